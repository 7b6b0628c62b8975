// Density is counted in whole numbers, so that what is added and taken away cancels exactly.
const PART_BITS = 4;
const PARTS = 1 << PART_BITS; // of a pixel's height
const FULL = 32; // the weight of an ordinary stretch
const RISER = 12; // steps that all rows share would otherwise turn into solid bars
const FADED = 2; // where the data do not support the curve
const LONGEST = 16_000; // pixels of a canvas that every browser allows

/**
 * Paint curves as a density, one line of pixels across the plot at a time, so that the work stays in the cache.
 *
 * Stroking a thousand translucent paths takes a canvas far longer, and makes the last colour
 * drawn hide the others. `layers` are `{ rows, rgb }`, and `support` has a 0 for each faded point.
 */
export function paintCurves(canvas, frame, bundle, layers, support) {
  const ratio = Math.min(Math.max(devicePixelRatio, 1), 2, LONGEST / frame.length);
  const width = Math.max(1, Math.round(frame.width * ratio));
  const height = Math.max(1, Math.round(frame.height * ratio));
  Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true }); // keeps it off the GPU
  const nRows = layers.reduce((sum, { rows }) => sum + rows.length, 0);
  if (!nRows) return;

  const halfWidth = Math.round((nRows < 30 ? 0.7 : 0.5) * ratio * PARTS);
  // Few curves, or much room, need more ink for each.
  const opacity = Math.min(1.5, (0.017 * Math.min(frame.breadth, 400)) / Math.sqrt(nRows) + 0.04);
  const tracers = layers.map(
    ({ rows }) => new Tracer(frame, bundle, rows, ratio, support, halfWidth),
  );
  const image = new ImageData(width, height);
  const [length, breadth] = frame.oriented(width, height);
  const [alongStride, acrossStride] = frame.oriented(4, 4 * width); // in bytes
  const total = new Int32Array(breadth);
  for (let border = 0; border <= length; border++) {
    const place = placeOf(bundle.axis, frame.placeAt(border / ratio));
    const target = { data: image.data, start: (border - 1) * alongStride, stride: acrossStride };
    total.fill(0);
    for (const [layer, { rgb }] of layers.entries()) {
      blend(target, total, tracers[layer].advance(place), rgb, opacity);
    }
  }
  context.putImageData(image, 0, 0);
}

/** The grid points around `x`, and their mix, which is NaN where no segment is. */
function placeOf(axis, x) {
  const inside = Math.min(Math.max(x, axis.low), axis.high);
  const { p0, p1, x0, x1 } = axis.segmentAt(inside);
  const share = p0 === p1 || x0 === x1 ? 0 : (inside - x0) / (x1 - x0);
  return { p0, p1, share: x0 <= inside && inside <= x1 ? share : Number.NaN };
}

/**
 * Follows some rows' curves along the plot. Heights are in parts of a pixel.
 *
 * A column holds how each pixel's density differs from that of the pixel above, so a stretch costs
 * the same however steep it is. The frame's margin keeps every one inside.
 */
class Tracer {
  constructor(frame, bundle, rows, ratio, support, halfWidth) {
    Object.assign(this, { byPoint: bundle.byPoint, support, halfWidth });
    this.rows = Int32Array.from(rows);
    this.scale =
      ((frame.across(frame.high) - frame.across(frame.low)) / (frame.high - frame.low)) *
      ratio *
      PARTS;
    this.origins = new Float64Array(
      rows.map((row) => frame.across(bundle.tracks[row].shift) * ratio * PARTS),
    );
    // At the last two places. 0 stands for a gap, since that is how NaN is stored.
    this.heights = [new Int32Array(rows.length), new Int32Array(rows.length)];
    this.column = new Int32Array(Math.round(frame.breadth * ratio));
    this.step = Number.NaN;
    this.nRepeats = 0;
  }

  /** Go on to a place, and return the column of the stretches that lead there. */
  advance({ p0, p1, share }) {
    const { byPoint, support, halfWidth, rows, scale, origins, column } = this;
    // Along a step, one column of flat stretches serves for all.
    const step = p0 === p1 && share === 0 ? p0 : Number.NaN;
    this.nRepeats = step === this.step ? this.nRepeats + 1 : 0;
    this.step = step;
    if (this.nRepeats > 1) return column;

    const [left, right, nearest] = [byPoint[p0], byPoint[p1], share > 0.5 ? p1 : p0];
    const [before, heights] = this.heights.reverse();
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      heights[i] = origins[i] + scale * (left[row] + share * (right[row] - left[row]));
    }
    column.fill(0);
    for (let i = 0; i < rows.length; i++) {
      const from = before[i];
      const to = heights[i];
      if (!(to && from)) continue;
      // Bit masks, since a branch on which way a curve goes would be mispredicted half the time.
      const upward = (to - from) & ((to - from) >> 31);
      const top = from + upward;
      const bottom = to - upward;
      let weight = FULL + ((RISER - FULL) & ((4 * halfWidth + top - bottom) >> 31));
      if (support && !support[rows[i] * byPoint.length + nearest]) weight = FADED;
      addEdge(column, top - halfWidth, weight);
      addEdge(column, bottom + halfWidth, -weight);
    }
    return column;
  }
}

/** Change the density from `y` down, sharing that between the two pixels around it. */
function addEdge(column, y, weight) {
  const late = weight * (y & (PARTS - 1));
  column[y >> PART_BITS] += weight * PARTS - late;
  column[(y >> PART_BITS) + 1] += late;
}

/** Each pixel takes the mean colour of the curves in it, and is more opaque the more there are. */
function blend({ data, start, stride }, total, column, [red, green, blue], opacity) {
  let density = 0;
  for (let y = 0; y < column.length; y++) {
    density += column[y];
    if (!density) continue;
    total[y] += density;
    const byte = start + y * stride;
    if (total[y] === density) {
      data[byte] = red;
      data[byte + 1] = green;
      data[byte + 2] = blue;
    } else {
      const share = density / total[y];
      data[byte] += share * (red - data[byte]);
      data[byte + 1] += share * (green - data[byte + 1]);
      data[byte + 2] += share * (blue - data[byte + 2]);
    }
    data[byte + 3] = 240 - 240 / (1 + opacity * ink(total[y] / (FULL * PARTS)));
  }
}

/** Beyond the first, each curve in a pixel counts for less, so that a lone one still shows. */
function ink(curves) {
  return curves > 1 ? 2 * Math.sqrt(curves) - 1 : curves;
}
