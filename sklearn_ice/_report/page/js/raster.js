const FADED = 0.06; // the weight of a stretch that the data do not support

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
    height,
    top: frame.top * ratio,
    bottom: frame.bottom * ratio,
    halfWidth: (nRows < 30 ? 0.7 : 0.5) * ratio,
    toY: (y) => frame.y(y) * ratio,
  };
  // Few curves, or much room, need more ink for each.
  const opacity = Math.min(1.5, (0.017 * (frame.bottom - frame.top)) / Math.sqrt(nRows) + 0.04);
  const image = new ImageData(width, height);
  const total = new Float32Array(width * height);
  for (const { rows, rgb } of layers) {
    const density = new Float32Array(width * height);
    for (const row of rows) {
      const { length } = bundle.tracks[row].values;
      const supported = support?.subarray(row * length, (row + 1) * length);
      addTrack(density, grid, columns, bundle.tracks[row], supported);
    }
    blend(image, total, density, rgb, opacity);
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

/** `density` is stored column by column. */
function addTrack(density, grid, { first, p0, p1, shares }, { values, shift }, supported) {
  const { height, top, bottom, halfWidth, toY } = grid;
  const origin = toY(shift);
  const scale = toY(shift + 1) - origin;
  let previous = Number.NaN;
  for (let i = 0; i < shares.length; i++) {
    const y = origin + scale * (values[p0[i]] + shares[i] * (values[p1[i]] - values[p0[i]]));
    const from = Math.max(Math.min(y, previous) - halfWidth, top);
    const to = Math.min(Math.max(y, previous) + halfWidth, bottom);
    // Risers get less ink, or steps that all rows share would turn into solid bars.
    let weight = to - from > 6 * halfWidth ? 0.4 : 1;
    if (supported && !supported[shares[i] > 0.5 ? p1[i] : p0[i]]) weight *= FADED;
    const column = (first + i - 1) * height;
    for (let pixel = from | 0; pixel < to; pixel++) {
      density[column + pixel] += weight * (Math.min(to, pixel + 1) - Math.max(from, pixel));
    }
    previous = y;
  }
}

/** Each pixel takes the mean colour of the curves in it, and is more opaque the more there are. */
function blend({ data, width, height }, total, density, rgb, opacity) {
  for (let x = 0; x < width; x++) {
    for (let y = 0, from = x * height; y < height; y++, from++) {
      if (!density[from]) continue;
      total[from] += density[from];
      const share = density[from] / total[from];
      const to = 4 * (y * width + x);
      for (let c = 0; c < 3; c++) data[to + c] += share * (rgb[c] - data[to + c]);
      data[to + 3] = 240 - 240 / (1 + opacity * ink(total[from]));
    }
  }
}

/** Beyond the first, each curve in a pixel counts for less, so that a lone one still shows. */
function ink(density) {
  return density > 1 ? 2 * Math.sqrt(density) - 1 : density;
}
