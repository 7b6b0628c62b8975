import { Axis, heightThrough } from "./axis.js";
import { unpackCurves } from "./unpack.js";

const BAND_LABELS = ["Middle 80% of the rows", "Middle 50% of the rows"];

/**
 * One feature's curves as the state has them: on one view of its axis, and centred.
 *
 * A track's height at a grid point is `values[point] + shift`, and at the row's own value `own`.
 * `byPoint[point][row]` has the same values, for work on all rows at one place.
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
    const scale = feature.scales[output] ?? feature.scales[0];
    this.axis = new Axis(scale, scale.views.at(tails ? -1 : 0));
    const { baseline, slots } = this.axis;
    const isKnown = ({ point }) => Number.isFinite(this.series.average[point]);
    this.start = [baseline, ...slots].find(isKnown) ?? baseline;

    const centred = (values, shift, own) => {
      const origin = { none: 0, own, start: values[this.start.point] + shift }[centring];
      return { values, shift: shift - origin, own: own - origin };
    };
    this.centred = centred;
    this.averages = feature.series.map((byOutput) =>
      centred(byOutput[output].average, 0, byOutput[output].ownAverage?.[0]),
    );
    this.average = this.averages[model];
    this.bands = this.#bands(centring);
    const { curves, average } = this.series;
    this.tracks = (curves ? unpackCurves(curves, average.length) : []).map((values, row) =>
      centred(values, curves.starts[row], store.predictions[row]),
    );
    this.byPoint = Array.from(average, () => new Float32Array(this.tracks.length));
    for (const [row, { values }] of this.tracks.entries()) {
      for (let point = 0; point < values.length; point++) this.byPoint[point][row] = values[point];
    }
    this.localEffects = this.#localEffects(centring);
    this.outcomes = centring === "none" ? this.#outcomes() : []; // or they would be misread
    this.extent = this.#extentOf(
      [...this.tracks, ...this.averages, ...this.bands.flatMap(({ ends }) => ends)],
      [
        ...this.localEffects.map(([, height]) => height),
        ...this.outcomes.flatMap(({ actual, predicted }) => [actual, predicted]),
      ],
    );
  }

  /** Every row's height at `x`. */
  heightsAt(x) {
    const segment = this.axis.segmentAt(x);
    return this.tracks.map((track) => this.axis.heightAt(track, x, segment));
  }

  /** The rows whose curves pass through a box. Segments count, so it need not hold a grid point. */
  rowsThrough(left, right, bottom, top) {
    const { axis } = this;
    const crossed = axis.segments.filter(({ x0, x1 }) => x1 >= left && x0 <= right);
    const passes = (track) =>
      crossed.some((segment) => {
        const isRiser = segment.x0 === segment.x1;
        const a = axis.heightAt(track, left, segment);
        const b = isRiser
          ? track.values[segment.p1] + track.shift
          : axis.heightAt(track, right, segment);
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

  /** Percentiles of the rows, and the noise of a cross-validated fit, which is not centred. */
  #bands(centring) {
    const { bands, interval } = this.series;
    const tracksOf = (ends) => ends.map((values) => ({ values, shift: 0 }));
    const found = (bands?.[centring] ?? []).map((ends, i) => {
      return { label: BAND_LABELS[i], ends: tracksOf(ends), isOfRows: true };
    });
    if (!interval || centring !== "none") return found;
    return [...found, { label: "95% interval of the average", ends: tracksOf(interval) }];
  }

  /** As `[x, height]`. They meet the average where that is pinned, or else move along with it. */
  #localEffects(centring) {
    const { axis } = this;
    const { x = [], y } = this.series.ale ?? {};
    let points = Array.from(x, (at, i) => [axis.isDown ? axis.placeOf(at) : at, y[i]]);
    points = points.filter(([at, height]) => Number.isFinite(at + height));
    const atStart = heightThrough(points, this.start.x);
    const shift = centring === "start" && !Number.isNaN(atStart) ? -atStart : this.average.shift;
    if (!axis.isDown) {
      const { low, high } = axis.view;
      const [first, last] = [low, high].map((end) => [end, heightThrough(points, end)]);
      points = [first, ...points.filter(([at]) => low < at && at < high), last];
    }
    return points.map(([at, height]) => [at, height + shift]).filter(([, y]) => !Number.isNaN(y));
  }

  /** The bins in view, in the order of the axis. */
  #outcomes() {
    const bins = this.series.outcomes.map((bin) => {
      const [actual, predicted, low, high] = bin.heights;
      return { ...bin, x: this.axis.placeOfBin(bin), actual, predicted, low, high };
    });
    const known = bins.filter(({ x, actual, predicted }) =>
      Number.isFinite(x + actual + predicted),
    );
    return known.sort((a, b) => a.x - b.x);
  }

  #extentOf(tracks, heights) {
    const points = this.axis.slots.map(({ point }) => point).filter((point) => point !== null);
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
