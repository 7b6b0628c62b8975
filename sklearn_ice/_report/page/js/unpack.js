// The inverse of packing.py.

const ARRAY_TYPES = {
  uint8: Uint8Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};
const GAP_CODE = -(2 ** 15);

export async function unpack(base64) {
  const characters = atob(base64);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();

  const length = new DataView(buffer).getUint32(0, true);
  return JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 8, length)), (_, value) =>
    value?.$array
      ? new ARRAY_TYPES[value.$array](buffer, 8 + length + value.offset, value.length)
      : value,
  );
}

/** One array for each row, of its curve's distance from where it starts. */
export function unpackCurves({ deltas, step }, nPoints) {
  const heights = new Float32Array(deltas.length);
  const curves = [];
  for (let start = 0; start < deltas.length; start += nPoints) {
    let code = 0;
    for (let i = start; i < start + nPoints; i++) {
      code = ((code + deltas[i]) << 16) >> 16; // wraps as 16 bits do
      heights[i] = code === GAP_CODE ? Number.NaN : code * step;
    }
    curves.push(heights.subarray(start, start + nPoints));
  }
  return curves;
}
