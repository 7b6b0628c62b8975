// How each layer is drawn. A panel and its legend share these.

import { html, svg } from "./dom.js";

// Patterns tell lines apart wherever colours do not. None is that of the selection.
const DASHES = ["", "3 1.5", "2 3", "9 3 2 3", "14 4", "4 4", "9 3 2 3 2 3", "1 5", "5 2"];
const RAMP = ["#2f6fd6", "#1ba3b5", "#7aa63a", "#e09a1b", "#d1402e"];

export const PENS = {
  average: { colour: "var(--ink)", width: 2.2 },
  refit: { colour: "var(--ink)", width: 0.7 },
  selection: { colour: "var(--selected)", width: 2.2, dash: "7 3" },
  ale: { colour: "var(--unsure)", width: 2, dash: "12 3 2 3" },
  actual: { colour: "var(--actual)", width: 1.2, mark: "circle" },
  predicted: { colour: "var(--actual)", width: 1.2, dash: "2 2", mark: "square" },
  hovered: { colour: "var(--link)", width: 2, mark: "dot" },
  pinned: { colour: "var(--pinned)", width: 2.6, mark: "dot" },
  bands: [0.25, 0.44].map((keyOpacity) => ({ colour: "var(--curve)", keyOpacity })), // they overlap
  interval: { colour: "var(--ink)", keyOpacity: 0.25 },
  curves: { colour: "var(--curve)", width: 1 },
  threshold: { colour: "var(--ink)", width: 1, dash: "4 4" },
};

/** The pen of a model that is not the chosen one. A series runs along the ramp. */
export function rivalPen({ areRefits, areOrdered, models, palette }, model) {
  if (areRefits) return PENS.refit;
  const colour = areOrdered
    ? alongRamp(model, models.length)
    : palette[(model + 2) % palette.length];
  return { colour, width: 2, dash: DASHES[1 + (model % (DASHES.length - 2))] };
}

function alongRamp(place, count) {
  return RAMP[Math.round((place * (RAMP.length - 1)) / Math.max(1, count - 1))];
}

/** The groups that a feature's curves are coloured by, each as `{ label, rows, pen }`. */
export function groupsOf(store, feature) {
  const { colour } = store.state;
  if (colour === "none") return [];
  const classes =
    colour === "subgroups"
      ? store.seriesOf(feature).subgroups
      : store.data.rows.columns[colour].classes;
  if (!classes) return [];
  const nKnown = classes.labels.length - Number(classes.hasMissing ?? false);
  const colourOf = (code) => {
    if (code === nKnown) return "var(--muted)";
    if (!classes.isOrdered || nKnown > RAMP.length) return store.data.palette[code];
    return alongRamp(code, nKnown);
  };
  const column = store.data.rows.columns[colour];
  const named = (rule) => (column ? `${column.name}: ${rule}` : rule);
  const groups = classes.labels.map((label, code) => ({
    label: named(label),
    inFull: named(classes.inFull?.[code] ?? label),
    column: colour,
    code,
    rows: [...classes.codes.keys()].filter((row) => classes.codes[row] === code),
    pen: { colour: colourOf(code), width: 2.2, dash: DASHES[code] },
  }));
  return groups.filter(({ rows }) => rows.length);
}

/** Whether the groups' averages rest on a sample of the rows. */
export function areSampled({ data, state }, series) {
  return data.rows?.labels.length < data.rows?.nGiven && !series.groupAverages[state.colour];
}

/** Draw layers: their shades, then their lines, then their marks. */
export function inkOf(layers, frame, isLarge) {
  const lines = layers.filter(({ stretches }) => stretches?.length);
  const paths = lines.map(({ stretches, pen }) => [frame.pathThrough(stretches), pen]);
  return [
    layers.map(({ outlines, pen }) => outlines && shade(frame.pathThrough(outlines), pen)),
    strokes(paths, isLarge ? 1 : 0.75),
    layers.flatMap(({ marks = [], pen }) =>
      marks.map((point) => mark(pen, ...frame.at(...point), isLarge ? 1 : 0.6)),
    ),
  ];
}

function shade(d, { colour }, opacity = 0.25) {
  return svg("path", { class: "band", d, style: `fill: ${colour}; opacity: ${opacity}` });
}

/** Draw `[path, pen]` pairs. All halos come first, so that none wipes out a line beside it. */
function strokes(lines, scale = 1) {
  const paths = (className) =>
    lines.map(([d, { colour, width, dash = "" }]) => {
      const style = `--width: ${width * scale}px; --colour: ${colour}; --dash: ${dash || "none"}`;
      return svg("path", { class: className, d, style });
    });
  return svg("g", {}, paths("halo"), paths("line"));
}

/** A filled circle, an open square or an open dot. */
function mark({ colour, mark: shape }, x, y, scale = 1) {
  const size = scale * (shape === "dot" ? 4.5 : 3.5);
  const style = `stroke: ${colour}; fill: ${shape === "circle" ? colour : "var(--paper)"}`;
  const box = { x: x - size, y: y - size, width: 2 * size, height: 2 * size };
  return svg("rect", { class: `mark ${shape}`, style, rx: shape === "square" ? 0 : size, ...box });
}

export function legendKey(pen, label) {
  const parts = pen.keyOpacity
    ? shade("M0,-1h26v10H0", pen, pen.keyOpacity)
    : [strokes([["M0,4H26", pen]]), pen.mark && mark(pen, 13, 4)];
  return [svg("svg", { width: 26, height: 8 }, parts), html("span", {}, label)];
}
