import { rowLayer, undrawn } from "./layers.js";

// In pixels. A line wins over the rows around it only from nearer than a lone one is read.
const REACH = 16;
const AMONG_ROWS = { mouse: 3, touch: 8 };
const MARK_AMONG_ROWS = 14;

/**
 * What a plot's reader is at: a layer or a row, and one of its stops. The pointer and the keys
 * both move this, so they give the same readings.
 */
export class Cursor {
  layer = null;
  stop = null;

  constructor(plot, tooltip) {
    Object.assign(this, { plot, tooltip });
  }

  /** The tooltip stands at `pixel`, or else at what is read. */
  moveTo(layer, stop, pixel = null) {
    const { frame, area, store } = this.plot;
    Object.assign(this, { layer, stop });
    store.set({ hovered: layer.row ?? null });
    const { height, lines } = layer.read(stop);
    const [x, y] = pixel ?? frame.at(stop.x, Number.isFinite(height) ? height : frame.low);
    this.tooltip.show(area, { x, y, lines });
  }

  clear() {
    this.layer = null;
    this.plot.store.set({ hovered: null });
    this.tooltip.hide();
  }

  ofRow(row) {
    return rowLayer(this.plot.store, this.plot.bundle, row);
  }

  /** The stop of a layer that stands for a place. */
  stopOf({ stops }, place) {
    const slot = this.plot.bundle.axis.slotAt(place);
    return stops.includes(slot) ? slot : nearest(stops, ({ x }) => Math.abs(x - place));
  }

  /** Go to what lies under a pointer, or nowhere. */
  pointAt(pixel, pointerType) {
    const { bundle, frame, layers } = this.plot;
    const { place, value } = frame.locate(pixel);
    const offset = (height) => Math.abs(frame.across(height) - frame.across(value));
    const slot = bundle.axis.slotAt(place);
    const found = layers
      .filter(({ stops }) => stops?.length)
      .flatMap((layer) => {
        if (!layer.heightsAt) {
          return layer.marks.map((mark, i) => {
            const [x, y] = frame.at(...mark);
            const distance = Math.hypot(x - pixel[0], y - pixel[1]);
            return {
              layer,
              stop: layer.stops[i],
              distance,
              rank: distance <= MARK_AMONG_ROWS ? 0 : 3,
            };
          });
        }
        if (!layer.stops.includes(slot) || slot.point === null) return [];
        const distance = Math.min(...layer.heightsAt(place).map(offset));
        const isClose = distance <= (AMONG_ROWS[pointerType] ?? AMONG_ROWS.mouse);
        return { layer, stop: slot, distance, rank: isClose ? 1 : 3 };
      });
    const row =
      slot.point === null ? undefined : this.#rowNear(bundle.heightsAt(place).map(offset));
    if (row !== undefined) found.push({ row, stop: slot, distance: 0, rank: 2 });
    // Of layers that coincide, the one on top is read.
    const inReach = found.filter(({ distance }) => distance <= REACH).reverse();
    const best = nearest(inReach, ({ rank, distance }) => rank * 2 * REACH + Math.round(distance));
    if (best) return this.moveTo(best.layer ?? this.ofRow(best.row), best.stop, pixel);
    if (slot.point !== null) return this.clear();
    const read = () => ({ lines: undrawn(bundle.axis.scale.label, slot) });
    return this.moveTo({ read }, slot, pixel);
  }

  /** Selected curves lie on top, so they are the ones that a reader aims at. */
  #rowNear(distances) {
    const among = (rows, reach) =>
      nearest(
        rows.filter((row) => distances[row] <= reach),
        (row) => distances[row],
      );
    const selected = this.plot.store.state.selection?.rows ?? [];
    return among(selected, REACH / 2) ?? among([...distances.keys()], REACH);
  }
}

function nearest(items, distanceOf) {
  return items.reduce(
    (best, item) => (distanceOf(item) < distanceOf(best) ? item : best),
    items[0],
  );
}
