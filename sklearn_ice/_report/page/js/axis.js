import { numberTicks, timeTicks, withMinus } from "./format.js";

// As shares of the numbers' width.
const APART_GAP = 0.09; // before each special or missing point
const APART_WIDTH = 0.08;
const LEAST_END_STEP = 0.02; // or a step that only the lowest value has could not be seen
const LEDGE = 0.15; // half the flat stretch that stands for a level, as a share of its row

/**
 * One view of a feature's axis, laid out from `low` to `high`.
 *
 * A slot is a place that a reader can visit. It stands at `x`, and is the nearest up to `until`.
 * Its `point` on the grid is null if no curve is drawn there. All curves follow the same segments:
 * one runs from grid point `p0` at `x0` to `p1` at `x1`.
 */
export class Axis {
  constructor(scale, view) {
    Object.assign(this, { scale, view, isDown: scale.kind === "level" });
    const slots = view.slots.map(([kind, text, rows, point, place]) => {
      return { kind, text: withMinus(text), rows, point, place };
    });
    this.baseline = slots[view.baseline];
    if (this.isDown) this.#layLevels(slots);
    else this.#layNumbers(slots);
    for (const [i, slot] of this.slots.entries()) {
      slot.until ??= (slot.x + (this.slots[i + 1]?.x ?? Number.POSITIVE_INFINITY)) / 2;
    }
  }

  #layLevels(slots) {
    this.slots = slots.map((slot, x) => Object.assign(slot, { x }));
    this.low = -0.5;
    this.high = slots.length - 0.5;
    const drawn = slots.filter(({ point }) => point !== null);
    this.segments = joined(drawn.map(({ point, x }) => ledge(point, x - LEDGE, x + LEDGE)));
  }

  #layNumbers(slots) {
    const { low, high } = this.view;
    const width = high - low || Math.abs(low) / 10 || 1;
    const values = slots.filter(({ kind }) => kind === "value");
    for (const slot of values) slot.x = slot.place;
    if (this.scale.edges) this.segments = joined(this.#steps(values, LEAST_END_STEP * width));
    else if (values.length === 1) {
      this.segments = [ledge(values[0].point, low - width / 2, high + width / 2)];
    } else {
      this.segments = values.slice(1).map(({ point, x }, i) => {
        return { p0: values[i].point, p1: point, x0: values[i].x, x1: x };
      });
    }
    this.low = this.segments[0].x0;
    this.high = this.segments.at(-1).x1;

    const numbers = this.high - this.low;
    const apart = slots.filter(({ kind }) => kind === "special" || kind === "missing");
    values.at(-1).until = apart.length ? this.high + (APART_GAP * numbers) / 2 : undefined;
    for (const slot of apart) {
      const from = this.high + APART_GAP * numbers;
      this.high = from + APART_WIDTH * numbers;
      Object.assign(slot, { x: (from + this.high) / 2, ends: [from, this.high] });
      if (slot.point !== null) this.segments.push(ledge(slot.point, from, this.high));
    }
    this.slots = [...values, ...apart];
  }

  #steps(values, leastEnd) {
    const { edges } = this.scale;
    const { low, high } = this.view;
    const steps = values.map((slot) => {
      slot.until = edges[slot.point + 1];
      return ledge(slot.point, Math.max(edges[slot.point], low), Math.min(slot.until, high));
    });
    const [first, last] = [steps[0], steps.at(-1)];
    first.x0 = Math.min(low, first.x1 - leastEnd);
    last.x1 = Math.max(high, last.x0 + leastEnd);
    return steps;
  }

  shareOf(x) {
    return (x - this.low) / (this.high - this.low);
  }

  slotAt(x) {
    return this.slots.find(({ until }) => x <= until) ?? this.slots.at(-1);
  }

  /** The segment that holds `x`, or else the next. */
  segmentAt(x) {
    let [first, last] = [0, this.segments.length - 1];
    while (first < last) {
      const middle = (first + last) >> 1;
      if (x <= this.segments[middle].x1) last = middle;
      else first = middle + 1;
    }
    return this.segments[first];
  }

  /** A track's height at `x`, or at the nearest end of a segment. */
  heightAt({ values, shift }, x, { p0, p1, x0, x1 } = this.segmentAt(x)) {
    const share = p0 === p1 || x <= x0 ? 0 : Math.min((x - x0) / (x1 - x0), 1);
    if (share === 0 || share === 1) return values[share ? p1 : p0] + shift;
    return values[p0] + share * (values[p1] - values[p0]) + shift;
  }

  /** A track's vertices as `[x, height]`, in one list for each stretch without a gap. */
  stretchesOf({ values, shift }) {
    const stretches = [];
    let end = null;
    for (const { p0, p1, x0, x1 } of this.segments) {
      if (x0 === x1 || !Number.isFinite(values[p0] + values[p1] + shift)) continue;
      if (x0 !== end) stretches.push([]);
      stretches.at(-1).push([x0, values[p0] + shift], [x1, values[p1] + shift]);
      end = x1;
    }
    return stretches;
  }

  /** Where a place of the scale is drawn, or NaN if it is out of view. */
  placeOf(place) {
    const slot = this.slots.find((one) => one.kind !== "value" && one.place === place);
    if (slot) return slot.x;
    return !this.isDown && this.view.low <= place && place <= this.view.high ? place : Number.NaN;
  }

  /** Where a bin of outcomes is drawn. One beyond the numbers in view stands at their end. */
  placeOfBin({ x, isMissing }) {
    if (isMissing && x === null) return this.slots.find(({ kind }) => kind === "missing")?.x ?? NaN;
    const place = x === null ? Number.NaN : this.placeOf(x);
    if (this.isDown || x === null || !Number.isNaN(place)) return place;
    return Math.min(Math.max(x, this.view.low), this.view.high);
  }

  /** The labels of an axis of numbers or times, by rank, for room for about so many. */
  ticks(count) {
    const { kind, utcOffset } = this.scale;
    const { low, high, ticks } = this.view;
    const ofSlot = ({ x, text }) => ({ at: x, text });
    let found = ticks?.map(([at, text]) => ({ at, text: withMinus(text) }));
    found = found?.filter(({ at }) => low <= at && at <= high);
    if (low < high) {
      found ??=
        kind === "datetime"
          ? timeTicks(low, high, Math.ceil(count / 2), utcOffset)
          : numberTicks(low, high, count, kind === "integer" ? 1 : 0);
    }
    const apart = this.slots.filter(({ ends }) => ends);
    return [
      ...apart.map((slot) => ({ ...ofSlot(slot), isNeeded: true })),
      ...(found?.length ? found : [ofSlot(this.slots[0])]),
    ];
  }

  /** The histogram of an axis of numbers, as each bar's two ends and its count. */
  get bars() {
    const apart = this.slots.filter(({ ends, rows }) => ends && rows);
    return [...this.view.bars, ...apart.map(({ ends, rows }) => [...ends, rows])];
  }
}

function ledge(point, x0, x1) {
  return { p0: point, p1: point, x0, x1 };
}

/** Some ledges, with a segment from each to the next. Between steps that is a riser. */
function joined(ledges) {
  return ledges.flatMap((one, i) => {
    const before = ledges[i - 1];
    return before ? [{ p0: before.p1, p1: one.p0, x0: before.x1, x1: one.x0 }, one] : [one];
  });
}

/** Where the line through some `[x, height]`, sorted by `x`, is at `x`. NaN beyond its ends. */
export function heightThrough(points, x) {
  const next = points.findIndex(([at]) => at >= x);
  if (next < 0 || points[next][0] === x) return points[next]?.[1] ?? Number.NaN;
  if (next === 0) return Number.NaN;
  const [[x0, y0], [x1, y1]] = [points[next - 1], points[next]];
  return y0 + ((y1 - y0) * (x - x0)) / (x1 - x0);
}
