// What the pointer and the keyboard do in a plot.

import { svg } from "./dom.js";

const DRAG = 4; // pixels that tell a drag from a click
const PAGE = 25; // rows that Page Up and Page Down pass
const STRIDES = 10; // along the plot, with Shift

/** Hover, click to pin, and drag to brush. `onEmptyClick` gets the clicks that mean nothing else. */
export function followPointer(plot, cursor, onEmptyClick) {
  const { area, store } = plot;
  const box = svg("rect", { class: "brush" });
  const overlay = svg("svg", {}, box);
  let start = null;

  const pixelOf = ({ clientX, clientY }) => {
    const { left, top } = area.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const cancel = () => {
    start = null;
    overlay.remove();
    cursor.clear();
  };

  area.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !plot.frame) return;
    start = pixelOf(event);
    area.setPointerCapture(event.pointerId);
    cursor.pointAt(start, event.pointerType);
  });
  area.addEventListener("pointermove", (event) => {
    if (!plot.frame) return;
    const now = pixelOf(event);
    if (!start) return cursor.pointAt(now, event.pointerType);
    const [width, height] = now.map((pixel, i) => Math.abs(pixel - start[i]));
    if (!store.data.rows || (!overlay.isConnected && Math.hypot(width, height) < DRAG)) return;
    cursor.clear();
    box.setAttribute("x", Math.min(start[0], now[0]));
    box.setAttribute("y", Math.min(start[1], now[1]));
    box.setAttribute("width", width || 1);
    box.setAttribute("height", height || 1);
    area.append(overlay);
  });
  area.addEventListener("pointerup", (event) => {
    if (!start) return;
    if (overlay.isConnected) brush(plot, start, pixelOf(event));
    else if (store.state.hovered !== null) togglePin(store);
    else if (!(cursor.layer && event.pointerType === "touch")) onEmptyClick(); // a tap is to read
    start = null;
    overlay.remove();
  });
  area.addEventListener("pointercancel", cancel);
  area.addEventListener("pointerleave", ({ pointerType }) => {
    if (pointerType !== "touch") cancel(); // a finger leaves as soon as it has tapped
  });
}

/** Arrows go along a line and between lines, Space to the next kind of line, and Enter pins. */
export function followKeys(plot, cursor) {
  const { area, store } = plot;
  const rows = new RowWalk(plot);

  area.addEventListener("keydown", (event) => {
    if (!plot.bundle || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" && store.state.hovered !== null) togglePin(store);
    const { along, across, kind } = moveOf(event.key, plot.bundle.axis.isDown);
    if (!(along || across || kind)) return;
    event.preventDefault();

    // Arrows go between the rows, and from any other line on to the next.
    const turn = kind || (plot.layers.includes(cursor.layer) ? Math.sign(across) : 0);
    const layer = layerAfter(plot, cursor.layer, turn);
    if (layer === undefined) return;
    const stops = layer?.stops ?? plot.bundle.axis.slots;
    const stride = event.shiftKey ? Math.ceil(stops.length / STRIDES) : 1;
    const from = stops.indexOf(cursor.stopOf({ stops }, cursor.stop?.x ?? firstPlace(plot.bundle)));
    const stop = stops[clamped(from + along * stride, stops)];
    const row = layer ? null : rows.step(stop, turn ? 0 : across, event.shiftKey);
    if (row !== undefined) cursor.moveTo(layer ?? cursor.ofRow(row), stop);
  });
  area.addEventListener("blur", () => cursor.clear());
  store.watch(["feature", "tails", "output"], () => {
    cursor.stop = null;
    if (cursor.layer) cursor.clear();
  });
}

/** The layer so many places on among those that can be read. The rows come first, as null. */
function layerAfter({ layers, store }, current, count) {
  const readable = layers.filter(({ stops }) => stops?.length);
  if (store.data.rows) readable.unshift(null);
  return readable.at((Math.max(0, readable.indexOf(current)) + count) % readable.length);
}

/** Levels run down the page, so there the arrows trade their parts. */
function moveOf(key, isDown) {
  const right = { ArrowLeft: -1, ArrowRight: 1 }[key] ?? 0;
  const down = { ArrowUp: -1, ArrowDown: 1 }[key] ?? 0;
  const far = Number.MAX_SAFE_INTEGER;
  return {
    along: { Home: -far, End: far }[key] ?? (isDown ? down : right),
    across: { PageDown: -PAGE, PageUp: PAGE }[key] ?? (isDown ? right : -down),
    kind: Number(key === " "),
  };
}

/** The first level, or the end of the numbers, where centred curves are furthest apart. */
function firstPlace({ axis }) {
  return axis.isDown ? axis.low : axis.view.high;
}

function clamped(index, items) {
  return Math.min(Math.max(index, 0), items.length - 1);
}

/** Goes from row to row in the order of their heights, and selects those that it passes. */
class RowWalk {
  #run = null; // of Shift and arrows: the row where it began, and what was selected before

  constructor(plot) {
    this.plot = plot;
  }

  /** The row so many further up at a slot. Without a step, one that has a gap there is kept. */
  step(slot, count, selects) {
    const { bundle, store, feature } = this.plot;
    const current = store.state.hovered ?? store.state.pinned;
    if (!count && current !== null) return current;
    const heights = bundle.heightsAt(slot.x);
    const order = [...heights.keys()]
      .filter((row) => !Number.isNaN(heights[row]))
      .sort((a, b) => heights[a] - heights[b]);
    const now = order.indexOf(current);
    const first = count > 0 ? 0 : order.length - 1;
    const next = now < 0 ? first : clamped(now + count, order);
    if (!(selects && count) || this.#run?.selection !== store.state.selection) this.#run = null;
    if (selects && count && order.length) {
      const before = store.state.selection?.rows ?? [];
      this.#run ??= { anchor: order[now < 0 ? next : now], before };
      const ends = [order.indexOf(this.#run.anchor), next];
      const passed = order.slice(Math.min(...ends), Math.max(...ends) + 1);
      const rows = [...new Set([...this.#run.before, ...passed])].sort((a, b) => a - b);
      store.select(rows, `Picked in ${feature.name}.`);
      this.#run.selection = store.state.selection;
    }
    return order[next];
  }
}

function togglePin(store) {
  const { hovered, pinned } = store.state;
  store.set({ pinned: hovered === pinned ? null : hovered });
}

function brush({ store, bundle, frame, feature }, ...corners) {
  const [a, b] = corners.map((pixel) => frame.locate(pixel));
  const [places, values] = ["place", "value"].map((key) => [a[key], b[key]].sort((x, y) => x - y));
  store.select(bundle.rowsThrough(...places, ...values), `Brushed in ${feature.name}.`);
}
