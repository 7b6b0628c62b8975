import { html, refill, svg } from "./dom.js";
import { capitalised, clipped, formatNumber } from "./format.js";
import { levelTicks } from "./frame.js";

// From light to dark, so that it reads in grey as well.
const HEAT = [
  [247, 244, 205],
  [134, 203, 184],
  [45, 137, 184],
  [24, 42, 105],
];
const PAIR_MARGIN = { left: 64, right: 6, top: 4, bottom: 20 };

/** The average over two features, as a heat map with a cell for each two grid points. */
export class Pair {
  #plot = html("div", { class: "plot", role: "img" });
  #yLabel = html("p", { class: "y-label" });
  #xLabel = html("p", { class: "x-label" });
  #legend = html("div", { class: "legend" });

  constructor(parent, pair, store, tooltip) {
    Object.assign(this, { pair, store });
    const parts = [html("h4", {}, pair.name), this.#yLabel, this.#plot, this.#xLabel, this.#legend];
    parent.append(html("figure", { class: "pair" }, parts));
    store.watch(["model", "output", "fade"], () => this.#draw());
    new ResizeObserver(() => this.#draw()).observe(this.#plot);
    this.#plot.ariaLabel = `The average by ${pair.name}`;
    this.#plot.addEventListener("pointermove", (event) => this.#describe(event, tooltip));
    this.#plot.addEventListener("pointerleave", () => tooltip.hide());
  }

  get #surface() {
    return this.pair.surfaces[this.store.state.model][this.store.state.output];
  }

  #draw() {
    const { sides, values, support } = this.#surface;
    const { clientWidth: width, clientHeight: height } = this.#plot;
    if (!width) return;
    const { left, right, top, bottom } = PAIR_MARGIN;
    const [across, down] = sides.map(({ texts }) => texts.length);
    this.cell = [(width - left - right) / across, (height - top - bottom) / down];
    const known = values.filter(Number.isFinite).sort();
    const [low, high] = [known[0], known.at(-1)];

    const canvas = html("canvas", { width, height });
    const context = canvas.getContext("2d");
    for (const [i, value] of values.entries()) {
      if (!Number.isFinite(value)) continue;
      const [column, row] = [Math.floor(i / down), i % down];
      const [x0, x1] = [column, column + 1].map((n) => Math.round(left + n * this.cell[0]));
      const [y1, y0] = [row, row + 1].map((n) => Math.round(height - bottom - n * this.cell[1]));
      context.globalAlpha = this.store.state.fade && !support[i] ? 0.2 : 1;
      context.fillStyle = heatOf((value - low) / (high - low || 1));
      context.fillRect(x0, y0, x1 - x0, y1 - y0);
    }

    const xTicks = this.#ticks(sides[0], (width - left) / 6).map(({ at, text }) =>
      svg(
        "text",
        { x: left + (at + 0.5) * this.cell[0], y: height - 6, "text-anchor": "middle" },
        text,
      ),
    );
    const stride = Math.ceil((sides[1].isLevel ? 14 : 40) / this.cell[1]);
    const yTicks = sides[1].texts.map((text, at) => {
      const y = height - bottom - (at + 0.5) * this.cell[1];
      return (
        at % stride === stride >> 1 &&
        svg("text", { x: left - 5, y, dy: "0.33em", "text-anchor": "end" }, clipped(text, 10))
      );
    });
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

  #ticks({ texts, isLevel }, letters) {
    if (isLevel) return levelTicks(texts, letters);
    const longest = Math.max(...texts.map(({ length }) => length));
    const stride = Math.ceil((texts.length * (longest + 5)) / letters);
    return texts.map((text, at) => ({ at, text })).filter(({ at }) => at % stride === stride >> 1);
  }

  #describe({ offsetX: x, offsetY: y }, tooltip) {
    const { sides, values } = this.#surface;
    const column = Math.floor((x - PAIR_MARGIN.left) / this.cell[0]);
    const row = Math.floor((this.#plot.clientHeight - PAIR_MARGIN.bottom - y) / this.cell[1]);
    const texts = [sides[0].texts[column], sides[1].texts[row]];
    if (texts.includes(undefined)) return tooltip.hide();
    tooltip.show(this.#plot, x, y, [
      `Average ${formatNumber(values[column * sides[1].texts.length + row])}`,
      ...sides.map(({ label }, i) => `${label} = ${texts[i]}`),
    ]);
  }
}

function heatOf(share) {
  const place = share * (HEAT.length - 1);
  const i = Math.min(Math.floor(place), HEAT.length - 2);
  return `rgb(${HEAT[i].map((start, c) => start + (place - i) * (HEAT[i + 1][c] - start))})`;
}
