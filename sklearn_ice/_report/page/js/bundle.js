import { withMinus } from "./format.js";
import { unpackCurves } from "./unpack.js";

const APART_GAP = 0.09; // before each special or missing point, as a share of the window's width
const APART_WIDTH = 0.08;

/**
 * One feature's curves as the state has them: cut to a window, and centred.
 *
 * A track's height at a grid point is `values[point] + shift`, and at the row's own value `own`.
 * `byPoint[point][row]` has the same values, for work on all rows at one place.
 * All tracks follow the same `segments`, whether they are lines, steps or levels.
 */
export class Bundle {
  /** The bundle for the present state. The last is kept, since shared axes ask for every one. */
  static of(store, feature, tails = false) {
    const { model, output, centring } = store.state;
    const key = [model, output, centring].join();
    feature.bundles ??= [];
    const kept = feature.bundles[Number(tails)];
    if (kept?.key === key) return kept;
    feature.bundles[Number(tails)] = new Bundle(store, feature, tails, key);
    return feature.bundles[Number(tails)];
  }

  constructor(store, feature, tails, key) {
    const { model, output, centring } = store.state;
    this.key = key;
    this.weights = store.data.rows?.weights;
    this.feature = feature;
    this.series = store.seriesOf(feature);
    this.scale = feature.scales[output] ?? feature.scales[0];
    this.window = this.scale.windows.at(tails ? -1 : 0);
    this.segments = segmentsOf(this.scale, this.window);
    this.low = this.window.low;
    this.high = Math.max(this.window.high, this.segments.at(-1).x1);

    const known = this.segments.find(({ p0 }) => Number.isFinite(this.series.average[p0]));
    const { x0: start } = known ?? this.segments[0];
    this.start = this.valueAt(start, known);
    const centred = (values, shift, own) => {
      const first = this.heightAt({ values, shift }, start);
      const origin = { none: 0, own, start: first }[centring];
      return { values, shift: shift - origin, own: own - origin };
    };
    this.centred = centred;
    this.averages = feature.series.map((byOutput) =>
      centred(byOutput[output].average, 0, byOutput[output].ownAverage?.[0]),
    );
    this.average = this.averages[model];
    this.bands = (this.series.bands?.[centring] ?? []).map((ends) =>
      ends.map((values) => ({ values, shift: 0 })),
    );
    const { curves, average } = this.series;
    this.tracks = (curves ? unpackCurves(curves, average.length) : []).map((values, row) =>
      centred(values, curves.starts[row], store.predictions[row]),
    );
    this.byPoint = Array.from(average, () => new Float32Array(this.tracks.length));
    for (const [row, { values }] of this.tracks.entries()) {
      for (let point = 0; point < values.length; point++) this.byPoint[point][row] = values[point];
    }
    this.localEffects = this.#localEffects(centring);
    this.outcomes = this.#outcomes();
    this.extent = this.#extentOf(
      [...this.tracks, ...this.averages, ...this.bands.flat()],
      [
        ...this.localEffects.map(({ y }) => y),
        ...this.outcomes.flatMap(({ actual, predicted }) =>
          [actual, predicted].map((y) => y + this.average.shift),
        ),
      ],
    );
  }

  /** The segment that holds `x`, or else the nearest. */
  segmentAt(x) {
    let [first, last] = [0, this.segments.length - 1];
    while (first < last) {
      const middle = (first + last) >> 1;
      if (x <= this.segments[middle].x1) last = middle;
      else first = middle + 1;
    }
    return this.segments[first];
  }

  /** The nearest place to `x` at which the curves have a value. */
  snap(x) {
    const { x0, x1 } = this.segmentAt(x);
    return Math.min(Math.max(x, x0), x1);
  }

  /** The value nearest to `x` for which the model was asked: its place, grid point and text. */
  valueAt(x, segment = this.segmentAt(x)) {
    const { scale } = this;
    const { p0, p1, from, to, x0, x1, apart } = segment;
    if (apart) return { x: (x0 + x1) / 2, point: p0, text: apart.text };
    const isFirst = x1 < to || (x0 === from && x - from <= to - x);
    const point = isFirst ? p0 : p1;
    if (scale.kind === "level") return { x: point, point, text: scale.levels[point] };
    if (p0 !== p1) return { x: isFirst ? from : to, point, text: withMinus(scale.texts?.[point]) };
    // The model gives the same all along a step, so any value well inside it may be named.
    const round = scale.kind === "integer" ? Math.round(x) : Number(x.toPrecision(4));
    const margin = 1e-6 * Math.abs(round);
    const isInside = scale.hasSteps && from + margin < round && round < to - margin;
    return { x, point, text: withMinus(isInside ? String(round) : scale.texts?.[point]) };
  }

  /** Where a place of the scale is drawn, or NaN if it is out of view. */
  placeOf(x) {
    const beside = this.segments.find(({ apart }) => apart?.place === x);
    if (beside) return (beside.x0 + beside.x1) / 2;
    return this.low <= x && x <= this.window.high ? x : Number.NaN;
  }

  heightAt(track, x, segment = this.segmentAt(x)) {
    const { p0, p1, from, to } = segment;
    const share = p0 === p1 ? 0 : (x - from) / (to - from);
    const first = track.values[p0];
    return (share ? first + share * (track.values[p1] - first) : first) + track.shift;
  }

  /** Every row's height at `x`. */
  heightsAt(x) {
    const segment = this.segmentAt(x);
    return this.tracks.map((track) => this.heightAt(track, x, segment));
  }

  /** The rows whose curves pass through a box. Segments count, so it need not hold a grid point. */
  rowsThrough(left, right, bottom, top) {
    const crossed = this.segments.filter(({ x0, x1 }) => x1 >= left && x0 <= right);
    const passes = (track) =>
      crossed.some((segment) => {
        const isRiser = segment.from === segment.to;
        const [first, last] = [segment.p0, segment.p1].map((p) => track.values[p] + track.shift);
        const a = isRiser ? first : this.heightAt(track, Math.max(segment.x0, left), segment);
        const b = isRiser ? last : this.heightAt(track, Math.min(segment.x1, right), segment);
        return Math.max(a, b) >= bottom && Math.min(a, b) <= top;
      });
    return [...this.tracks.keys()].filter((row) => passes(this.tracks[row]));
  }

  /** The weighted mean of some drawn rows. `errors` are its standard errors, if they are a sample. */
  meanOf(rows) {
    const shifts = new Float64Array(rows.map((row) => this.tracks[row].shift));
    const weights = new Float64Array(rows.map((row) => this.weights?.[row] ?? 1));
    const errors = [];
    const values = this.byPoint.map((atPoint) => {
      let [sum, squares, total, totalOfSquares] = [0, 0, 0, 0];
      for (let i = 0; i < rows.length; i++) {
        const height = atPoint[rows[i]] + shifts[i];
        if (Number.isNaN(height)) continue;
        sum += weights[i] * height;
        squares += weights[i] * height * height;
        total += weights[i];
        totalOfSquares += weights[i] * weights[i];
      }
      const variance = Math.max(0, squares / total - (sum / total) ** 2);
      errors.push(Math.sqrt((variance * totalOfSquares) / (total * total - totalOfSquares)));
      return sum / total;
    });
    return { values, shift: 0, errors };
  }

  /** A group's average over all rows if Python gave that, or else over its drawn ones. */
  averageOf({ rows, column, code }) {
    const known = this.series.groupAverages[column];
    if (!known) return this.meanOf(rows);
    const length = this.byPoint.length + 1;
    const values = known.subarray(code * length, (code + 1) * length);
    return this.centred(values, 0, values.at(-1));
  }

  /** As in a figure, they meet the average where that is pinned, or else move along with it. */
  #localEffects(centring) {
    const { x = [], y } = this.series.ale ?? {};
    const points = Array.from(x, (at, i) => ({ x: at, y: y[i] })).filter((one) =>
      Number.isFinite(one.y),
    );
    const atStart = heightThrough(points, this.start.x);
    const shift = centring === "start" && !Number.isNaN(atStart) ? -atStart : this.average.shift;
    const ends = [this.low, this.window.high].map((x) => ({ x, y: heightThrough(points, x) }));
    return [ends[0], ...points.filter(({ x }) => this.low < x && x < this.window.high), ends[1]]
      .filter(({ y }) => !Number.isNaN(y))
      .map(({ x, y }) => ({ x, y: y + shift }));
  }

  /** The bins in view, with their means as they are. They are drawn with the average's shift. */
  #outcomes() {
    const { labels = [], x, actual, predicted, stderr, rows } = this.series.outcomes ?? {};
    const bins = labels.map((label, i) => ({
      label,
      x: this.placeOf(x[i]),
      actual: actual[i],
      predicted: predicted[i],
      stderr: stderr[i],
      rows: rows[i],
    }));
    return bins.filter((bin) => Number.isFinite(bin.x + bin.actual + bin.predicted));
  }

  #extentOf(tracks, heights) {
    const points = [...new Set(this.segments.flatMap(({ p0, p1 }) => [p0, p1]))];
    let low = Math.min(...heights);
    let high = Math.max(...heights);
    for (const { values, shift } of tracks) {
      for (const point of points) {
        const height = values[point] + shift;
        if (height < low) low = height;
        if (height > high) high = height;
      }
    }
    // Flat curves get an axis that does not magnify their rounding.
    const { rounding } = this.series;
    if (high - low > rounding) return [low, high];
    const level = low <= high && Math.abs(low) > rounding ? low : 0;
    const half = Math.max(Math.abs(level) / 20 || 1, 2 * rounding);
    return [level - half, level + half];
  }
}

/** Where the line through some points, sorted by `x`, is at `x`. NaN beyond its ends. */
export function heightThrough(points, x) {
  const next = points.findIndex((point) => point.x >= x);
  if (next < 0 || points[next].x === x) return points[next]?.y ?? Number.NaN;
  const [a, b] = [points[next - 1], points[next]];
  return a ? a.y + ((b.y - a.y) * (x - a.x)) / (b.x - a.x) : Number.NaN;
}

/**
 * A segment runs from grid point `p0` at `from` to `p1` at `to`, and shows from `x0` to `x1`.
 * Each special or missing point is one more, which holds it as `apart`.
 */
function segmentsOf({ x, points, apart }, { low, high }) {
  const segments = [];
  for (let i = 1; i < x.length; i++) {
    const [from, to, p0, p1] = [x[i - 1], x[i], points[i - 1], points[i]];
    if (to <= low || from >= high) continue;
    segments.push({ from, to, p0, p1, x0: Math.max(from, low), x1: Math.min(to, high) });
  }
  for (const [i, one] of apart.entries()) {
    const to = high + (i + 1) * (APART_GAP + APART_WIDTH) * (high - low);
    const from = to - APART_WIDTH * (high - low);
    segments.push({ from, to, p0: one.point, p1: one.point, x0: from, x1: to, apart: one });
  }
  return segments;
}
