// What the pointer and the keyboard do in a plot.

import { svg } from "./dom.js";
import { markReading, rowReading } from "./readings.js";

const REACH = 8; // pixels from the pointer within which a curve is hovered
const DRAG = 4; // pixels that tell a drag from a click
const KEY_STEPS = 20; // across the plot

/** Hover, click to pin, and drag to brush. `onEmptyClick` gets the clicks that hit no curve. */
export function followPointer(plot, tooltip, onEmptyClick) {
  const { element, store } = plot;
  const box = svg("rect", { class: "brush" });
  const overlay = svg("svg", {}, box);
  let start = null;
  let isOnMark = false;

  const positionOf = (event) => {
    const { left, top } = element.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  };
  const hover = ({ x, y }) => {
    const reading = markReading(plot, { x, y });
    isOnMark = Boolean(reading);
    if (reading) {
      store.set({ hovered: null });
      return tooltip.show(element, reading);
    }
    const place = plot.bundle.snap(plot.frame.xAt(x));
    const distances = plot.bundle.heightsAt(place).map((h) => Math.abs(plot.frame.y(h) - y));
    const nearestOf = (rows) => {
      const near = rows.filter((row) => distances[row] <= REACH);
      return near.sort((a, b) => distances[a] - distances[b])[0];
    };
    // Selected curves lie on top, so they are the ones that a reader aims at.
    const row = nearestOf(store.state.selection?.rows ?? []) ?? nearestOf([...distances.keys()]);
    pointAt(plot, tooltip, row ?? null, place);
  };
  const cancel = () => {
    start = null;
    overlay.remove();
    pointAt(plot, tooltip, null);
  };

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !plot.frame) return;
    start = positionOf(event);
    element.setPointerCapture(event.pointerId);
    hover(start);
  });
  element.addEventListener("pointermove", (event) => {
    if (!plot.frame) return;
    const now = positionOf(event);
    if (!start) return hover(now);
    if (!overlay.isConnected && Math.hypot(now.x - start.x, now.y - start.y) < DRAG) return;
    pointAt(plot, tooltip, null);
    box.setAttribute("x", Math.min(start.x, now.x));
    box.setAttribute("y", Math.min(start.y, now.y));
    box.setAttribute("width", Math.abs(start.x - now.x) || 1);
    box.setAttribute("height", Math.abs(start.y - now.y) || 1);
    element.append(overlay);
  });
  element.addEventListener("pointerup", (event) => {
    if (!start) return;
    if (overlay.isConnected) brush(plot, start, positionOf(event));
    else if (store.state.hovered !== null) togglePin(store);
    else if (!isOnMark) onEmptyClick();
    start = null;
    overlay.remove();
  });
  element.addEventListener("pointercancel", cancel);
  element.addEventListener("pointerleave", ({ pointerType }) => {
    if (pointerType !== "touch") cancel(); // a finger leaves as soon as it has tapped
  });
}

/** Arrows go along and between the curves, with Shift they select, and Enter pins. */
export function followKeys(plot, tooltip) {
  const { element, store } = plot;
  let step = KEY_STEPS; // the right end, where centred curves are furthest apart
  let run = null; // of Shift and arrows: the row where it began, and what was selected before

  element.addEventListener("keydown", (event) => {
    const across = { ArrowLeft: -1, ArrowRight: 1 }[event.key] ?? 0;
    const up = { ArrowDown: -1, ArrowUp: 1, PageDown: -25, PageUp: 25 }[event.key] ?? 0;
    if (event.key === "Enter" && store.state.hovered !== null) togglePin(store);
    if (!(across || up) || !plot.bundle) return;
    event.preventDefault();

    const { bundle } = plot;
    step = Math.min(Math.max(step + across, 0), KEY_STEPS);
    const place = bundle.snap(bundle.low + (step / KEY_STEPS) * (bundle.high - bundle.low));
    const heights = bundle.heightsAt(place);
    const order = [...heights.keys()]
      .filter((row) => !Number.isNaN(heights[row]))
      .sort((a, b) => heights[a] - heights[b]);
    const now = order.indexOf(store.state.hovered ?? store.state.pinned);
    const first = up > 0 ? 0 : order.length - 1;
    const next = now < 0 ? first : Math.min(Math.max(now + up, 0), order.length - 1);
    if (!(event.shiftKey && up) || run?.selection !== store.state.selection) run = null;
    if (event.shiftKey && up) {
      run ??= { anchor: order[now < 0 ? next : now], before: store.state.selection?.rows ?? [] };
      const ends = [order.indexOf(run.anchor), next];
      const passed = order.slice(Math.min(...ends), Math.max(...ends) + 1);
      const rows = new Set([...run.before, ...passed]);
      store.select(
        [...rows].sort((a, b) => a - b),
        `Picked in ${plot.feature.name}.`,
      );
      run.selection = store.state.selection;
    }
    pointAt(plot, tooltip, order[next] ?? null, place);
  });
  element.addEventListener("blur", () => pointAt(plot, tooltip, null));
}

function pointAt(plot, tooltip, row, place) {
  plot.store.set({ hovered: row });
  if (row === null) tooltip.hide();
  else tooltip.show(plot.element, rowReading(plot, row, place));
}

function togglePin(store) {
  const { hovered, pinned } = store.state;
  store.set({ pinned: hovered === pinned ? null : hovered });
}

function brush({ store, bundle, frame, feature }, a, b) {
  const rows = bundle.rowsThrough(
    frame.xAt(Math.min(a.x, b.x)),
    frame.xAt(Math.max(a.x, b.x)),
    frame.yAt(Math.max(a.y, b.y)),
    frame.yAt(Math.min(a.y, b.y)),
  );
  store.select(rows, `Brushed in ${feature.name}.`);
}
