import { heightThrough } from "./axis.js";
import { breakable, html, refill } from "./dom.js";
import { capitalised, formatNumber, numberTicks, withMinus } from "./format.js";
import { placeLevels, placeTicks } from "./labels.js";

// From light to dark, so that it reads in grey as well.
const HEAT = [
  [247, 244, 205],
  [134, 203, 184],
  [45, 137, 184],
  [24, 42, 105],
];
const MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] };
const FEW_CELLS = 8; // up to which each is labelled
const N_TICKS = 6;

/** The average over two features, as a heat map with a cell for each two grid points. */
export class Pair {
  #canvas = html("canvas", {});
  #area = html("div", { class: "area", role: "application", tabindex: 0 }, this.#canvas);
  #side = html("div", { class: "edge side" });
  #foot = html("div", { class: "edge across" });
  #ruler = html("div", { class: "ruler" });
  #plot = html("div", { class: "plot" }, this.#ruler, this.#side, this.#area, this.#foot);
  #yLabel = html("p", { class: "y-label" });
  #xLabel = html("p", { class: "x-label" });
  #legend = html("div", { class: "legend" });
  #cell = null; // the last that was read, as its place across and up

  constructor(parent, pair, store, tooltip) {
    Object.assign(this, { pair, store });
    const heading = html("h4", {}, breakable(pair.name));
    const parts = [heading, this.#yLabel, this.#plot, this.#xLabel, this.#legend];
    parent.append(html("figure", { class: "pair" }, parts));
    store.watch(["model", "output", "fade", "printing"], () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#ruler);
    this.#area.ariaLabel = `The average by ${pair.name}. Arrow keys move between cells.`;
    const on = (type, react) => this.#area.addEventListener(type, react);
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

  /** Its sides run across and up. The one with more levels goes up, where names have room. */
  get #surface() {
    const { sides, values, support } =
      this.pair.surfaces[this.store.state.model][this.store.state.output];
    const [first, second] = sides.map(({ isLevel, texts }) => (isLevel ? texts.length : 0));
    const turned = (two) => (first > second ? two.toReversed() : two);
    const at = (cell) => {
      const [i, j] = turned(cell);
      const index = i * sides[1].texts.length + j;
      return { value: values[index], isFaded: this.store.state.fade && !support[index] };
    };
    return { sides: turned(sides), values, at };
  }

  #draw() {
    if (!this.#plot.clientWidth) return;
    const { sides, values } = this.#surface;
    const known = values.filter(Number.isFinite).sort();
    const [low, high] = [known[0], known.at(-1)];
    const remarks = this.#label(...sides);
    this.#area.classList.toggle("hatched", this.store.state.fade);
    this.#paint(low, high);
    const ramp = `background: linear-gradient(90deg, ${HEAT.map((rgb) => `rgb(${rgb})`)})`;
    const entries = [
      capitalised(this.store.quantity),
      [formatNumber(low), html("span", { class: "ramp", style: ramp }), formatNumber(high)],
      this.store.state.fade && [html("span", { class: "ramp hatched" }), "No row is near"],
      ...sides.map(({ label, note }) => note && `${label}. ${note}`),
      remarks,
    ];
    refill(
      this.#legend,
      entries.filter(Boolean).map((entry) => html("span", {}, entry)),
    );
  }

  /** Label both sides, and say so if some levels had no room. */
  #label(across, up) {
    refill(this.#xLabel, across.label);
    refill(this.#yLabel, up.label);
    const upward = ticksOf(up).map((tick) => ({ ...tick, share: 1 - tick.share }));
    if (up.isLevel) placeLevels(this.#side, up.texts.map((text) => ({ text })).reverse());
    else placeTicks(this.#side, upward, "y-tick", this.#plot);

    const place = () => placeTicks(this.#foot, ticksOf(across), "x-tick", this.#plot);
    this.#foot.classList.remove("upright");
    if (place() === across.texts.length || !across.isLevel) return null;
    this.#foot.classList.add("upright");
    const nUnnamed = across.texts.length - place();
    return nUnnamed > 0 && `${nUnnamed} levels of ${across.label} are named only on pointing.`;
  }

  /** A cell that is not painted shows the hatching behind it, which no value looks like. */
  #paint(low, high) {
    const { sides, at } = this.#surface;
    const { clientWidth: width, clientHeight: height } = this.#area;
    Object.assign(this.#canvas, { width, height });
    const context = this.#canvas.getContext("2d");
    const xs = Array.from(sides[0].edges, (share) => Math.round(share * width));
    const ys = Array.from(sides[1].edges, (share) => Math.round((1 - share) * height));
    for (const i of sides[0].texts.keys()) {
      for (const j of sides[1].texts.keys()) {
        const { value, isFaded } = at([i, j]);
        if (isFaded || !Number.isFinite(value)) continue;
        context.fillStyle = heatOf((value - low) / (high - low || 1));
        context.fillRect(xs[i], ys[j + 1], xs[i + 1] - xs[i], ys[j] - ys[j + 1]);
      }
    }
  }

  #cellUnder({ clientX, clientY }) {
    const { left, bottom, width, height } = this.#area.getBoundingClientRect();
    const shares = [(clientX - left) / width, (bottom - clientY) / height];
    const cell = this.#surface.sides.map(
      ({ edges }, i) => edges.findIndex((x) => x > shares[i]) - 1,
    );
    return Math.min(...cell) < 0 ? null : cell;
  }

  #describe(cell, tooltip) {
    if (!cell) return tooltip.hide();
    this.#cell = cell;
    const { sides, at } = this.#surface;
    const { value, isFaded } = at(cell);
    const lines = [
      `Average ${formatNumber(value, 4)}`,
      ...sides.map(({ label, texts }, i) => `${label} = ${withMinus(texts[cell[i]])}`),
      isFaded && "No row is near, so this is the model's guess.",
    ];
    const [across, up] = sides.map((side, i) => middleOf(side, cell[i]));
    const { clientWidth, clientHeight } = this.#area;
    tooltip.show(this.#area, { x: across * clientWidth, y: (1 - up) * clientHeight, lines });
  }
}

function middleOf({ edges }, cell) {
  return (edges[cell] + edges[cell + 1]) / 2;
}

/** By rank: the cells that stand apart, and then round numbers, or else the other cells' texts. */
function ticksOf(side) {
  const cells = side.texts.map((text, i) => ({ share: middleOf(side, i), text: withMinus(text) }));
  if (side.isLevel) return cells;
  const apart = cells.splice(cells.length - side.nApart).map((one) => ({ ...one, isNeeded: true }));
  const line = cells
    .map(({ share }, i) => [Number(side.texts[i]), share])
    .sort(([a], [b]) => a - b);
  if (cells.length <= FEW_CELLS) return [...apart, ...cells];
  if (line.some(([value]) => Number.isNaN(value))) {
    return [...apart, ...cells.filter((_, i) => i % Math.ceil(cells.length / N_TICKS) === 0)];
  }
  const round = numberTicks(line[0][0], line.at(-1)[0], N_TICKS);
  const placed = round.map(({ at, text }) => ({ share: heightThrough(line, at), text }));
  return [...apart, ...placed.filter(({ share }) => share >= 0)];
}

function heatOf(share) {
  const place = share * (HEAT.length - 1);
  const i = Math.min(Math.floor(place), HEAT.length - 2);
  return `rgb(${HEAT[i].map((start, c) => start + (place - i) * (HEAT[i + 1][c] - start))})`;
}
