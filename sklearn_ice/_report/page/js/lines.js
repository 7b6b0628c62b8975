// The lines that are drawn one by one, over the curves. A panel and its legend share them.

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
  hovered: { colour: "var(--link)", width: 2 },
  pinned: { colour: "var(--pinned)", width: 2.6 },
  curves: { colour: "var(--curve)", width: 1 },
  threshold: { colour: "var(--ink)", width: 1, dash: "4 4" },
};

/** The models whose averages are drawn, each as `{ model, pen }`. Groups need the rivals' pens. */
export function averagesOf({ data, state }) {
  const penOf = (model) =>
    data.areRefits
      ? PENS.refit
      : { colour: data.palette[model + 2], width: 2, dash: DASHES[model + 2] };
  const rivals = [...data.models.keys()]
    .filter((model) => model !== state.model && state.colour === "none")
    .map((model) => ({ model, pen: penOf(model) }));
  return [{ model: state.model, pen: PENS.average }, ...rivals];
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
    return RAMP[Math.round((code * (RAMP.length - 1)) / Math.max(1, nKnown - 1))];
  };
  const groups = classes.labels.map((label, code) => ({
    label,
    inFull: classes.inFull?.[code] ?? label,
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

/** Draw `[path, pen]` pairs. All halos come first, so that none wipes out a line beside it. */
export function strokes(lines, scale = 1) {
  const paths = (className) =>
    lines.map(([d, { colour, width, dash = "" }]) => {
      const style = `--width: ${width * scale}px; --colour: ${colour}; --dash: ${dash || "none"}`;
      return svg("path", { class: className, d, style });
    });
  return svg("g", {}, paths("halo"), paths("line"));
}

/** A filled circle or an open square. */
export function mark({ colour, mark }, x, y, size = 3.5) {
  const style = `stroke: ${colour}; fill: ${mark === "circle" ? colour : "var(--paper)"}`;
  const box = { x: x - size, y: y - size, width: 2 * size, height: 2 * size };
  return svg("rect", { class: `mark ${mark}`, style, rx: mark === "circle" ? size : 0, ...box });
}

export function legendKey(pen, label) {
  const parts = [strokes([["M0,4H26", pen]]), pen.mark && mark(pen, 13, 4)];
  const key = svg("svg", { width: 26, height: 8 }, parts);
  return [key, html("span", {}, label)];
}
