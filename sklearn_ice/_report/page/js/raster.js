// Density is counted in whole numbers, so that what is added and taken away cancels exactly.
const PART_BITS = 4;
const PARTS = 1 << PART_BITS; // of a pixel's height
const FULL = 32; // the weight of an ordinary stretch
const RISER = 12; // steps that all rows share would otherwise turn into solid bars
const FADED = 2; // where the data do not support the curve

/**
 * Paint curves as a density, one column of pixels at a time.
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

  const columns = columnsOf(frame, bundle, ratio);
  const grid = {
    width,
    halfWidth: Math.round((nRows < 30 ? 0.7 : 0.5) * ratio * PARTS),
    scale: ((frame.top - frame.bottom) / (frame.high - frame.low)) * ratio * PARTS,
    toY: (y) => frame.y(y) * ratio * PARTS,
  };
  // Few curves, or much room, need more ink for each.
  const opacity = Math.min(1.5, (0.017 * (frame.bottom - frame.top)) / Math.sqrt(nRows) + 0.04);
  const image = new ImageData(width, height);
  const total = new Float32Array(width * height);
  for (const { rows, rgb } of layers) {
    const changes = new Int32Array(width * height);
    for (const row of rows) {
      const { length } = bundle.tracks[row].values;
      const supported = support?.subarray(row * length, (row + 1) * length);
      addTrack(changes, grid, columns, bundle.tracks[row], supported);
    }
    blend(image, total, changes, rgb, opacity);
  }
  context.putImageData(image, 0, 0);
}

/** For each border between two columns of pixels: the grid points around it, and their mix. */
function columnsOf(frame, bundle, ratio) {
  const first = Math.ceil(frame.left * ratio);
  const n = Math.floor(frame.right * ratio) - first + 1;
  const [p0, p1, shares] = [new Int32Array(n), new Int32Array(n), new Float32Array(n)];
  for (let i = 0; i < n; i++) {
    const x = Math.min(Math.max(frame.xAt((first + i) / ratio), bundle.low), bundle.high);
    const segment = bundle.segmentAt(x);
    const isFlat = segment.p0 === segment.p1 || segment.from === segment.to;
    p0[i] = segment.p0;
    p1[i] = segment.p1;
    shares[i] = isFlat ? 0 : (x - segment.from) / (segment.to - segment.from);
    if (x < segment.x0 || x > segment.x1) shares[i] = Number.NaN;
  }
  return { first, p0, p1, shares };
}

/**
 * `changes` holds how each pixel's density differs from that of the pixel above. So a stretch
 * costs the same however steep it is. The frame's margin keeps every one inside.
 */
function addTrack(changes, grid, { first, p0, p1, shares }, { values, shift }, supported) {
  const { width, halfWidth, scale, toY } = grid;
  const origin = toY(shift);
  let previous = 0; // which stands for a gap, as NaN | 0 does
  for (let i = 0; i < shares.length; i++) {
    const left = values[p0[i]];
    const y = (origin + scale * (left + shares[i] * (values[p1[i]] - left))) | 0;
    if (y && previous) {
      const from = Math.min(y, previous) - halfWidth;
      const to = Math.max(y, previous) + halfWidth;
      let weight = to - from > 6 * halfWidth ? RISER : FULL;
      if (supported && !supported[shares[i] > 0.5 ? p1[i] : p0[i]]) weight = FADED;
      addEdge(changes, width, first + i - 1, from, weight);
      addEdge(changes, width, first + i - 1, to, -weight);
    }
    previous = y;
  }
}

/** Change the density from `y` down, sharing that between the two pixels around it. */
function addEdge(changes, width, x, y, weight) {
  const pixel = (y >> PART_BITS) * width + x;
  const late = weight * (y & (PARTS - 1));
  changes[pixel] += weight * PARTS - late;
  changes[pixel + width] += late;
}

/** Each pixel takes the mean colour of the curves in it, and is more opaque the more there are. */
function blend({ data, width }, total, changes, [red, green, blue], opacity) {
  for (let pixel = width; pixel < changes.length; pixel++) {
    changes[pixel] += changes[pixel - width]; // which makes it the density itself
    if (!changes[pixel]) continue;
    total[pixel] += changes[pixel];
    const share = changes[pixel] / total[pixel];
    const byte = 4 * pixel;
    data[byte] += share * (red - data[byte]);
    data[byte + 1] += share * (green - data[byte + 1]);
    data[byte + 2] += share * (blue - data[byte + 2]);
    data[byte + 3] = 240 - 240 / (1 + opacity * ink(total[pixel] / (FULL * PARTS)));
  }
}

/** Beyond the first, each curve in a pixel counts for less, so that a lone one still shows. */
function ink(curves) {
  return curves > 1 ? 2 * Math.sqrt(curves) - 1 : curves;
}
