import { Bundle } from "./bundle.js";
import { button, html, refill, svg } from "./dom.js";
import { numberTicks } from "./format.js";
import { Frame } from "./frame.js";
import { placeLevels, placeTicks } from "./labels.js";
import { later } from "./later.js";
import { layersOf, rowLayer } from "./layers.js";
import { groupsOf, inkOf, PENS } from "./pens.js";
import { paintCurves } from "./raster.js";
import { resolveColour } from "./theme.js";

export const LOOK = ["model", "output", "centring", "colour", "fade", "sharedY", "theme"];

const TICK_SPACING = 50; // pixels, about

/**
 * One feature's curves, in three parts that are redrawn apart: all curves, the selected ones with
 * the layers, and the hovered and pinned row. A plot that is out of view catches up later.
 */
export class Plot {
  #stale = new Set();
  #isInView = false;
  #side = html("div", { class: "edge side" });
  #foot = html("div", { class: "edge across" });
  #bars = svg("svg", { class: "bars", "aria-hidden": true, preserveAspectRatio: "none" });
  #note = html("p", { class: "left-out" });
  #grid = sheet();
  #curves = html("canvas", {});
  #selected = html("canvas", {});
  #lines = sheet();
  #marks = sheet();
  area = html(
    "div",
    { class: "area" },
    this.#grid,
    this.#curves,
    this.#selected,
    this.#lines,
    this.#marks,
  );

  /** The large plot has no `feature` of its own. It shows that of the state, and calls `onDraw`. */
  constructor(element, store, { feature = null, onDraw = null }) {
    Object.assign(this, { element, store, ownFeature: feature, isLarge: !feature, onDraw });
    const ruler = html("div", { class: "ruler" }); // whose size, unlike the plot's, no label changes
    element.append(ruler, this.#side, this.area, this.#bars, this.#foot, this.#note);
    this.#makeRoom();

    const redraw = () => this.#refresh("curves", "selection", "marks");
    store.watch([...LOOK, "printing", ...(feature ? [] : ["feature", "tails"])], redraw);
    store.watch(["selection"], () => this.#refresh("selection"));
    store.watch(["hovered", "pinned"], () => this.#refresh("marks"));
    new ResizeObserver(redraw).observe(ruler);
    new IntersectionObserver((entries) => {
      this.#isInView = entries.at(-1).isIntersecting;
      this.#refresh();
    }).observe(element);
  }

  get feature() {
    return this.ownFeature ?? this.store.data.features[this.store.state.feature];
  }

  /** Take the height that the levels need, so that the page does not jump when they are drawn. */
  #makeRoom() {
    const [{ kind, views }] = this.feature.scales;
    const { slots } = views.at(this.isLarge && this.store.state.tails ? -1 : 0);
    this.element.classList.toggle("down", kind === "level");
    this.element.style.setProperty("--levels", kind === "level" ? slots.length : 0);
  }

  #refresh(...parts) {
    for (const part of parts) this.#stale.add(part);
    if (this.#isInView || this.isLarge || this.store.state.printing) this.#draw();
    else later(this.#draw);
  }

  #draw = () => {
    if (this.#stale.has("curves")) {
      if (!this.element.clientWidth) return;
      this.#drawCurves();
    }
    if (this.#stale.has("selection")) this.#drawSelection();
    if (this.#stale.has("marks")) this.#drawMarks();
    if (this.#stale.size) this.onDraw?.(this);
    this.#stale.clear();
  };

  #drawCurves() {
    const { store } = this;
    this.#makeRoom();
    this.bundle = Bundle.of(store, this.feature, this.isLarge && store.state.tails);
    const frame = new Frame(this.bundle.axis, this.#extent());
    const ticks = frame.axis.isDown ? this.#labelLevels(frame) : this.#labelNumbers(frame);
    frame.fit(this.area.getBoundingClientRect());
    this.frame = frame;
    for (const one of [this.#grid, this.#lines, this.#marks]) {
      one.setAttribute("viewBox", `0 0 ${frame.width} ${frame.height}`);
    }
    const d = frame.pathThrough(ticks.map(({ at }) => frame.ruleAt(at)));
    refill(this.#grid, svg("path", { class: "gridline", d }));
    this.groups = groupsOf(store, this.feature);
    const everyone = { rows: [...this.bundle.tracks.keys()], pen: PENS.curves };
    this.#paint(this.#curves, this.groups.length ? this.groups : [everyone]);
  }

  #extent() {
    const { data, state } = this.store;
    const others = state.sharedY ? data.features.map((one) => Bundle.of(this.store, one)) : [];
    const ends = [this.bundle, ...others].flatMap(({ extent }) => extent);
    return [Math.min(...ends), Math.max(...ends)];
  }

  /** Label the prediction on one edge, and return its ticks. */
  #labelValues(frame, edge, count) {
    const ticks = numberTicks(frame.low, frame.high, count);
    const placed = ticks.map((tick) => ({ ...tick, share: frame.shareOf(tick.at) }));
    placeTicks(edge, placed, "y-tick", this.element);
    return ticks;
  }

  #roomForTicks() {
    return Math.min(Math.max(this.area.clientWidth / TICK_SPACING, 2.5), 9);
  }

  #labelNumbers(frame) {
    const { axis } = frame;
    const values = this.#labelValues(frame, this.#side, this.isLarge ? 7 : 4);
    const ticks = axis.ticks(this.#roomForTicks());
    const placed = ticks.map((tick) => ({ ...tick, share: axis.shareOf(tick.at) }));
    placeTicks(this.#foot, placed, "x-tick", this.element);
    refill(this.#note, axis.view.note);
    this.#drawBars(axis);
    return values;
  }

  #labelLevels(frame) {
    const { axis } = frame;
    const { store } = this;
    const canUnfold = this.isLarge && axis.view !== axis.scale.views.at(-1);
    const unfold = () => store.set({ tails: true });
    const levels = axis.slots.map((slot) => ({
      ...slot,
      className:
        slot === this.bundle.start && store.state.centring === "start" ? "start" : slot.kind,
      control: canUnfold && slot.kind === "other_levels" ? button(slot.text, unfold) : null,
    }));
    placeLevels(this.#side, levels);
    refill(this.#note, axis.slots.every(({ point }) => point !== null) && axis.view.note);
    return this.#labelValues(frame, this.#foot, this.#roomForTicks());
  }

  /** The histogram, in a box that is stretched to the plot. */
  #drawBars(axis) {
    const { bars } = axis;
    const tallest = Math.max(...bars.map(([, , count]) => count));
    const outlines = bars.map(([from, to, count]) => {
      const [left, right] = [from, to].map((x) => 1000 * axis.shareOf(x));
      const height = Math.max(6, (100 * count) / tallest);
      return `M${left},100v${-height}h${Math.max(0.94 * (right - left), 4)}v${height}`;
    });
    this.#bars.setAttribute("viewBox", "0 0 1000 100");
    refill(this.#bars, svg("path", { class: "bar", d: outlines.join("") }));
  }

  #paint(canvas, groups) {
    const inks = groups.map(({ rows, pen }) => ({
      rows,
      rgb: resolveColour(canvas, this.store.state.theme, pen.colour),
    }));
    const support = this.store.state.fade ? this.bundle.axis.scale.support : null;
    paintCurves(canvas, this.frame, this.bundle, inks, support);
  }

  #drawSelection() {
    const { store, bundle, frame } = this;
    const { selection } = store.state;
    this.#curves.classList.toggle("dimmed", Boolean(selection));
    const isSelected = new Set(selection?.rows);
    const selected = (
      this.groups.length ? this.groups : [{ ...selection, pen: PENS.selection }]
    ).map(({ rows = [], pen }) => ({ rows: rows.filter((row) => isSelected.has(row)), pen }));
    this.#paint(this.#selected, selected);
    this.layers = layersOf(store, bundle, frame);
    refill(this.#lines, inkOf(this.layers, frame, this.isLarge));
  }

  #drawMarks() {
    const { store, bundle, frame } = this;
    const drawn = ["pinned", "hovered"].filter((how) => store.state[how] !== null);
    refill(
      this.#marks,
      drawn.map((how) => {
        const layer = rowLayer(store, bundle, store.state[how], PENS[how]);
        return svg("g", { class: `${how}-row` }, inkOf([layer], frame, this.isLarge));
      }),
    );
  }
}

/** Paper is laid out without a script's knowing, so a sheet must stretch as a canvas does. */
function sheet() {
  return svg("svg", { "aria-hidden": true, preserveAspectRatio: "none" });
}
