import { html, refill, svg } from "./dom.js";
import { capitalised, formatNumber, shortened } from "./format.js";
import { levelTicks } from "./frame.js";

// From light to dark, so that it reads in grey as well.
const HEAT = [
  [247, 244, 205],
  [134, 203, 184],
  [45, 137, 184],
  [24, 42, 105],
];
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
const PAIR_MARGIN = { left: 72, right: 6, top: 4, bottom: 20 };

/** The average over two features, as a heat map with a cell for each two grid points. */
export class Pair {
  #plot = html("div", { class: "plot", role: "application", tabindex: 0 });
  #cell = null; // the last that was read
  #yLabel = html("p", { class: "y-label" });
  #xLabel = html("p", { class: "x-label" });
  #legend = html("div", { class: "legend" });

  constructor(parent, pair, store, tooltip) {
    Object.assign(this, { pair, store });
    const parts = [html("h4", {}, pair.name), this.#yLabel, this.#plot, this.#xLabel, this.#legend];
    parent.append(html("figure", { class: "pair" }, parts));
    store.watch(["model", "output", "fade"], () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#plot);
    this.#plot.ariaLabel = `The average by ${pair.name}. Arrow keys move between cells.`;
    const on = (type, react) => this.#plot.addEventListener(type, react);
    on("pointermove", (event) => this.#describe(this.#cellUnder(event), tooltip));
    on("pointerdown", (event) => this.#describe(this.#cellUnder(event), tooltip));
    on("pointerleave", ({ pointerType }) => pointerType !== "touch" && tooltip.hide());
    on("blur", () => tooltip.hide());
    on("keydown", (event) => {
      if (!MOVES[event.key]) return;
      event.preventDefault();
      const moved = this.#surface.sides.map(({ texts }, i) =>
        Math.min(Math.max((this.#cell?.[i] ?? -1) + MOVES[event.key][i], 0), texts.length - 1),
      );
      this.#describe(moved, tooltip);
    });
  }

  get #surface() {
    return this.pair.surfaces[this.store.state.model][this.store.state.output];
  }

  #draw() {
    const { sides, values, support } = this.#surface;
    const { clientWidth: width, clientHeight: height } = this.#plot;
    if (!width) return;
    const { left, right, top, bottom } = PAIR_MARGIN;
    const down = sides[1].texts.length;
    this.edges = [
      sides[0].edges.map((share) => left + share * (width - left - right)),
      sides[1].edges.map((share) => height - bottom - share * (height - top - bottom)),
    ];
    const known = values.filter(Number.isFinite).sort();
    const [low, high] = [known[0], known.at(-1)];

    const canvas = html("canvas", { width, height });
    const context = canvas.getContext("2d");
    for (const [i, value] of values.entries()) {
      if (!Number.isFinite(value)) continue;
      const [column, row] = [Math.floor(i / down), i % down];
      const [x0, x1] = [column, column + 1].map((n) => Math.round(this.edges[0][n]));
      const [y1, y0] = [row, row + 1].map((n) => Math.round(this.edges[1][n]));
      context.globalAlpha = this.store.state.fade && !support[i] ? 0.2 : 1;
      context.fillStyle = heatOf((value - low) / (high - low || 1));
      context.fillRect(x0, y0, x1 - x0, y1 - y0);
    }

    const letters = (width - left) / 6;
    const longest = Math.max(...sides[0].texts.map(({ length }) => length));
    const across = sides[0].isLevel
      ? levelTicks(sides[0].texts, letters)
      : this.#spacedTicks(0, sides[0].texts, 6 * (longest + 3));
    const xTicks = across
      .filter(({ at, text }) => this.#middle(0, at) + 2.8 * text.length < width)
      .map(({ at, text }) =>
        svg("text", { x: this.#middle(0, at), y: height - 6, "text-anchor": "middle" }, text),
      );
    const upward = this.#spacedTicks(1, shortened(sides[1].texts, 11), sides[1].isLevel ? 12 : 36);
    const yTicks = upward.map(({ at, text }) =>
      svg(
        "text",
        { x: left - 5, y: this.#middle(1, at), dy: "0.33em", "text-anchor": "end" },
        text,
      ),
    );
    const box = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" };
    refill(this.#plot, canvas, svg("svg", box, xTicks, yTicks));
    refill(this.#xLabel, sides[0].label);
    refill(this.#yLabel, sides[1].label);
    const ramp = `background: linear-gradient(90deg, ${HEAT.map((rgb) => `rgb(${rgb})`)})`;
    refill(
      this.#legend,
      html("span", {}, capitalised(this.store.quantity)),
      html(
        "span",
        {},
        formatNumber(low),
        html("span", { class: "ramp", style: ramp }),
        formatNumber(high),
      ),
    );
  }

  #middle(side, at) {
    return (this.edges[side][at] + this.edges[side][at + 1]) / 2;
  }

  /** From the last cell backwards, so that a missing value keeps its label. */
  #spacedTicks(side, texts, pixels) {
    const ticks = [];
    for (const at of [...texts.keys()].reverse()) {
      const gap = Math.abs(this.#middle(side, at) - this.#middle(side, ticks.at(-1)?.at));
      if (!(gap < pixels)) ticks.push({ at, text: texts[at] });
    }
    return ticks;
  }

  #cellUnder({ clientX, clientY }) {
    const { left, top } = this.#plot.getBoundingClientRect();
    const [across, down] = this.edges;
    const cell = [
      across.findIndex((edge) => edge > clientX - left) - 1,
      down.findIndex((edge) => edge < clientY - top) - 1,
    ];
    return Math.min(...cell) < 0 ? null : cell;
  }

  #describe(cell, tooltip) {
    if (!cell) return tooltip.hide();
    this.#cell = cell;
    const { sides, values } = this.#surface;
    const lines = [
      `Average ${formatNumber(values[cell[0] * sides[1].texts.length + cell[1]], 4)}`,
      ...sides.map(({ label, texts }, i) => `${label} = ${texts[cell[i]]}`),
    ];
    tooltip.show(this.#plot, { x: this.#middle(0, cell[0]), y: this.#middle(1, cell[1]), lines });
  }
}

function heatOf(share) {
  const place = share * (HEAT.length - 1);
  const i = Math.min(Math.floor(place), HEAT.length - 2);
  return `rgb(${HEAT[i].map((start, c) => start + (place - i) * (HEAT[i + 1][c] - start))})`;
}
