// Density is counted in whole numbers, so that what is added and taken away cancels exactly.
const PART_BITS = 4;
const PARTS = 1 << PART_BITS; // of a pixel's height
const FULL = 32; // the weight of an ordinary stretch
const RISER = 12; // steps that all rows share would otherwise turn into solid bars
const FADED = 2; // where the data do not support the curve

/**
 * Paint curves as a density, one column of pixels at a time, so that the work stays in the cache.
 *
 * Stroking a thousand translucent paths takes a canvas far longer, and makes the last colour
 * drawn hide the others. `layers` are `{ rows, rgb }`, and `support` has a 0 for each faded point.
 */
export function paintCurves(canvas, frame, bundle, layers, support) {
  const ratio = Math.min(Math.max(devicePixelRatio, 1), 2);
  const width = Math.round(frame.width * ratio);
  const height = Math.round(frame.height * ratio);
  Object.assign(canvas, { width, height });
  const context = canvas.getContext("2d", { willReadFrequently: true }); // keeps it off the GPU
  const nRows = layers.reduce((sum, { rows }) => sum + rows.length, 0);
  if (!nRows) return;

  const halfWidth = Math.round((nRows < 30 ? 0.7 : 0.5) * ratio * PARTS);
  // Few curves, or much room, need more ink for each.
  const opacity = Math.min(1.5, (0.017 * (frame.bottom - frame.top)) / Math.sqrt(nRows) + 0.04);
  const tracers = layers.map(
    ({ rows }) => new Tracer(frame, bundle, rows, ratio, support, halfWidth),
  );
  const image = new ImageData(width, height);
  const [column, total] = [new Int32Array(height), new Int32Array(height)];
  for (let border = Math.ceil(frame.left * ratio); border <= frame.right * ratio; border++) {
    const place = placeOf(bundle, frame.xAt(border / ratio));
    total.fill(0);
    for (const [layer, { rgb }] of layers.entries()) {
      tracers[layer].advance(place, column);
      blend(image, border - 1, total, column, rgb, opacity);
    }
  }
  context.putImageData(image, 0, 0);
}

/** The grid points around `x`, and their mix, which is NaN where no segment is. */
function placeOf(bundle, x) {
  const inside = Math.min(Math.max(x, bundle.low), bundle.high);
  const { p0, p1, from, to, x0, x1 } = bundle.segmentAt(inside);
  const share = p0 === p1 || from === to ? 0 : (inside - from) / (to - from);
  return { p0, p1, share: x0 <= inside && inside <= x1 ? share : Number.NaN };
}

/**
 * Follows some rows' curves from left to right. Heights are in parts of a pixel.
 *
 * A column holds how each pixel's density differs from that of the pixel above, so a stretch costs
 * the same however steep it is. The frame's margin keeps every one inside.
 */
class Tracer {
  constructor(frame, bundle, rows, ratio, support, halfWidth) {
    Object.assign(this, { byPoint: bundle.byPoint, support, halfWidth });
    this.rows = Int32Array.from(rows);
    this.scale = ((frame.top - frame.bottom) / (frame.high - frame.low)) * ratio * PARTS;
    this.origins = new Float64Array(
      rows.map((row) => frame.y(bundle.tracks[row].shift) * ratio * PARTS),
    );
    this.heights = new Int32Array(rows.length); // 0 stands for a gap, as NaN | 0 gives
    // Curves that run flat are carried from column to column, which spares a tree model most work.
    this.flat = new Int32Array(Math.round(frame.height * ratio));
    this.flatWeights = new Int32Array(rows.length);
  }

  /** Go on to a place, and fill `column` with the stretches that lead there. */
  advance({ p0, p1, share }, column) {
    const { byPoint, support, halfWidth, rows, scale, origins, heights, flat, flatWeights } = this;
    const [left, right, nearest] = [byPoint[p0], byPoint[p1], share > 0.5 ? p1 : p0];
    column.fill(0);
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      const from = heights[i];
      const to = (origins[i] + scale * (left[row] + share * (right[row] - left[row]))) | 0;
      let weight = Math.abs(to - from) > 4 * halfWidth ? RISER : FULL;
      if (support && !support[row * byPoint.length + nearest]) weight = FADED;
      if (to === from && weight === flatWeights[i]) continue;

      if (flatWeights[i]) addStretch(flat, from, from, halfWidth, -flatWeights[i]);
      flatWeights[i] = to && to === from ? weight : 0;
      if (to && from) addStretch(to === from ? flat : column, from, to, halfWidth, weight);
      heights[i] = to;
    }
    for (let y = 0; y < flat.length; y++) column[y] += flat[y];
  }
}

function addStretch(column, from, to, halfWidth, weight) {
  addEdge(column, Math.min(from, to) - halfWidth, weight);
  addEdge(column, Math.max(from, to) + halfWidth, -weight);
}

/** Change the density from `y` down, sharing that between the two pixels around it. */
function addEdge(column, y, weight) {
  const late = weight * (y & (PARTS - 1));
  column[y >> PART_BITS] += weight * PARTS - late;
  column[(y >> PART_BITS) + 1] += late;
}

/** Each pixel takes the mean colour of the curves in it, and is more opaque the more there are. */
function blend({ data, width }, x, total, column, [red, green, blue], opacity) {
  let density = 0;
  for (let y = 0; y < column.length; y++) {
    density += column[y];
    if (!density) continue;
    total[y] += density;
    const share = density / total[y];
    const byte = 4 * (y * width + x);
    data[byte] += share * (red - data[byte]);
    data[byte + 1] += share * (green - data[byte + 1]);
    data[byte + 2] += share * (blue - data[byte + 2]);
    data[byte + 3] = 240 - 240 / (1 + opacity * ink(total[y] / (FULL * PARTS)));
  }
}

/** Beyond the first, each curve in a pixel counts for less, so that a lone one still shows. */
function ink(curves) {
  return curves > 1 ? 2 * Math.sqrt(curves) - 1 : curves;
}
