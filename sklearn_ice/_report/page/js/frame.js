import { svg } from "./dom.js";
import { numberTicks, shortened, timeTicks } from "./format.js";

const SLANTED_LETTERS = 18;

/** Where a plot's values lie on the screen, and its axes. */
export class Frame {
  constructor(width, height, bundle, [low, high], isLarge) {
    const margin = (high - low) / 30;
    Object.assign(this, { width, height, bundle, low: low - margin, high: high + margin });
    this.letter = isLarge ? 6.8 : 5.6; // the width of one, in the labels
    this.barHeight = isLarge ? 24 : 12;
    this.top = 6;
    const { levels = [] } = bundle.scale;
    const longest = Math.max(0, ...levels.map(({ length }) => length));
    this.isSlanted =
      isLarge && levels.length * (Math.min(longest, 16) + 1) * this.letter > width - 60;
    const labelHeight = this.isSlanted ? 14 + 4.5 * Math.min(longest, SLANTED_LETTERS) : 8;
    this.bottom = height - this.barHeight - labelHeight - (isLarge ? 16 : 12);
    this.yTicks = numberTicks(this.low, this.high, isLarge ? 7 : 4);
    const room = this.isSlanted ? 9 : 3; // the first slanted label hangs out to the left
    this.left = this.letter * Math.max(room, ...this.yTicks.map(({ text }) => text.length)) + 7;
    this.right = Math.max(width - 6, this.left + 1);
  }

  x(value) {
    const { low, high } = this.bundle;
    return this.left + ((value - low) / (high - low)) * (this.right - this.left);
  }

  y(value) {
    return this.bottom - ((value - this.low) / (this.high - this.low)) * (this.bottom - this.top);
  }

  xAt(pixel) {
    const { low, high } = this.bundle;
    return low + ((pixel - this.left) / (this.right - this.left)) * (high - low);
  }

  yAt(pixel) {
    return this.low + ((this.bottom - pixel) / (this.bottom - this.top)) * (this.high - this.low);
  }

  /** The vertices of a track on the screen, as one list for each stretch without a gap. */
  stretches(track) {
    const stretches = [];
    let end = null;
    for (const segment of this.bundle.segments) {
      const { x0, x1, from, to } = segment;
      if (from === to) continue; // a riser is the join of the two steps beside it
      const vertices = [x0, x1].map((x) => [
        this.x(x),
        this.y(this.bundle.heightAt(track, x, segment)),
      ]);
      if (!Number.isFinite(vertices[0][1] + vertices[1][1])) continue;
      if (x0 !== end) stretches.push([]);
      stretches.at(-1).push(...vertices);
      end = x1;
    }
    return stretches;
  }

  rule(value, className) {
    const y = Math.round(this.y(value)) + 0.5;
    return svg("line", { class: className, x1: this.left, x2: this.right, y1: y, y2: y });
  }

  axes() {
    const yAxis = this.yTicks.map(({ at, text }) => [
      this.rule(at, "gridline"),
      svg(
        "text",
        { class: "y-tick", x: this.left - 6, y: this.y(at), dy: "0.33em", "text-anchor": "end" },
        text,
      ),
    ]);
    let taken = Number.NEGATIVE_INFINITY; // up to where the labels so far reach
    const xAxis = this.#xTicks().map(({ at, text }) => {
      const half = (text.length * this.letter) / 2;
      const x = Math.min(Math.max(this.x(at), half), this.width - half - 3);
      if (x - half < taken) return null;
      taken = x + half;
      return svg("text", { class: "x-tick", x, y: this.height - 5, "text-anchor": "middle" }, text);
    });
    return [yAxis, this.isSlanted ? this.#slantedLevels() : xAxis, this.#histogram()];
  }

  #slantedLevels() {
    const { levels } = this.bundle.scale;
    const stride = Math.ceil((levels.length * 16) / (this.right - this.left));
    const y = this.bottom + this.barHeight + 14;
    return shortened(levels, SLANTED_LETTERS).map((level, at) => {
      const place = {
        transform: `translate(${this.x(at) + 4},${y}) rotate(-50)`,
        "text-anchor": "end",
      };
      return at % stride === stride >> 1 && svg("text", place, level);
    });
  }

  #xTicks() {
    const { scale, window, segments } = this.bundle;
    const letters = (this.x(window.high) - this.left) / this.letter;
    if (scale.kind === "level") return levelTicks(scale.levels, letters);
    const ticks =
      scale.kind === "datetime"
        ? timeTicks(window.low, window.high, Math.ceil(letters / 16), scale.utcOffset)
        : numberTicks(
            window.low,
            window.high,
            Math.min(9, letters / 6.5),
            scale.kind === "integer" ? 1 : 0,
          );
    const apart = segments
      .filter(({ apart }) => apart)
      .map(({ x0, x1, apart }) => ({ at: (x0 + x1) / 2, text: apart.text }));
    const end = apart.length ? this.x(apart[0].at) - 7 * this.letter : this.width;
    return [...ticks.filter(({ at }) => this.x(at) < end), ...apart];
  }

  #histogram() {
    const { window, segments } = this.bundle;
    const beside = segments.filter(({ apart }) => apart?.count);
    const bars = [...window.bars, ...beside.map(({ x0, x1, apart }) => [x0, x1, apart.count])];
    const tallest = Math.max(...bars.map(([, , count]) => count));
    const floor = this.bottom + this.barHeight + 4;
    const outlines = bars.map(([from, to, count]) => {
      const width = this.x(to) - this.x(from);
      const height = Math.max(1, (this.barHeight * count) / tallest);
      return `M${this.x(from)},${floor}v${-height}h${width > 3 ? width - 1 : width}v${height}`;
    });
    return svg("path", { class: "bar", d: outlines.join("") });
  }
}

/** As many levels as can be read in the room of so many letters. */
export function levelTicks(levels, letters) {
  const needed = Math.min(Math.max(...levels.map(({ length }) => length)), letters > 60 ? 10 : 4);
  const stride = Math.ceil((levels.length * (needed + 1)) / letters);
  const room = Math.floor((letters * stride) / levels.length - 0.5);
  return shortened(levels, room)
    .map((text, at) => ({ at, text }))
    .filter(({ at }) => at % stride === stride >> 1);
}

export function pathThrough(stretches) {
  const text = (vertex) => `${Math.round(10 * vertex[0]) / 10},${Math.round(10 * vertex[1]) / 10}`;
  // Most vertices of a step function lie inside a flat run.
  const turns = ([, y], i, all) => all[i - 1]?.[1] !== y || all[i + 1]?.[1] !== y;
  return stretches.map((vertices) => `M${vertices.filter(turns).map(text).join("L")}`).join("");
}
