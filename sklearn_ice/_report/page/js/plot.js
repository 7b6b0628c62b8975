import { Bundle } from "./bundle.js";
import { html, refill, svg } from "./dom.js";
import { Frame, pathThrough } from "./frame.js";
import { later } from "./later.js";
import { areSampled, averagesOf, groupsOf, mark, PENS, strokes } from "./lines.js";
import { paintCurves } from "./raster.js";
import { resolveColour } from "./theme.js";

export const LOOK = ["model", "output", "centring", "colour", "fade", "sharedY", "theme"];

/**
 * One feature's curves, in three layers that are redrawn apart: all curves, the selected ones, and
 * the hovered and pinned row. A plot that is out of view catches up later.
 */
export class Plot {
  #stale = new Set();
  #isInView = false;
  #axes = svg("svg", { "aria-hidden": true });
  #curves = html("canvas", {});
  #selected = html("canvas", {});
  #lines = svg("svg", { "aria-hidden": true });
  #marks = svg("svg", { "aria-hidden": true });

  /** The large plot has no `feature` of its own, and shows that of the state. */
  constructor(element, store, feature = null) {
    Object.assign(this, { element, store, ownFeature: feature, isLarge: !feature });
    element.append(this.#axes, this.#curves, this.#selected, this.#lines, this.#marks);

    const redraw = () => this.#refresh("curves", "selection", "marks");
    store.watch([...LOOK, "printing", ...(feature ? [] : ["feature", "tails"])], redraw);
    store.watch(["selection"], () => this.#refresh("selection"));
    store.watch(["hovered", "pinned"], () => this.#refresh("marks"));
    new ResizeObserver(redraw).observe(element);
    new IntersectionObserver((entries) => {
      this.#isInView = entries.at(-1).isIntersecting;
      this.#refresh();
    }).observe(element);
  }

  get feature() {
    return this.ownFeature ?? this.store.data.features[this.store.state.feature];
  }

  #refresh(...layers) {
    for (const layer of layers) this.#stale.add(layer);
    if (this.#isInView || this.store.state.printing) this.#draw();
    else later(this.#draw);
  }

  #draw = () => {
    if (this.#stale.has("curves")) {
      if (!this.element.clientWidth) return;
      this.#drawCurves();
    }
    if (this.#stale.has("selection")) this.#drawSelection();
    if (this.#stale.has("marks")) this.#drawMarks();
    this.#stale.clear();
  };

  #drawCurves() {
    const { store, element } = this;
    const { clientWidth: width, clientHeight: height } = element;
    this.bundle = Bundle.of(store, this.feature, this.isLarge && store.state.tails);
    this.frame = new Frame(width, height, this.bundle, this.#extent(), this.isLarge);
    for (const layer of [this.#axes, this.#lines, this.#marks]) {
      // Paper is laid out without a script's knowing, so every layer must stretch as a canvas does.
      layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
      layer.setAttribute("preserveAspectRatio", "none");
    }
    refill(this.#axes, this.frame.axes(), this.bundle.bands.map(this.#band, this));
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

  #paint(canvas, groups) {
    const layers = groups.map(({ rows, pen }) => ({
      rows,
      rgb: resolveColour(canvas, this.store.state.theme, pen.colour),
    }));
    const support = this.store.state.fade ? this.bundle.scale.support : null;
    paintCurves(canvas, this.frame, this.bundle, layers, support);
  }

  #drawSelection() {
    const { store, bundle, frame } = this;
    const { selection, centring } = store.state;
    this.#curves.classList.toggle("dimmed", Boolean(selection));
    const isSelected = new Set(selection?.rows);
    const selected = (
      this.groups.length ? this.groups : [{ ...selection, pen: PENS.selection }]
    ).map(({ rows = [], pen }) => ({ rows: rows.filter((row) => isSelected.has(row)), pen }));
    this.#paint(this.#selected, selected);

    const { threshold } = store;
    const isInView = threshold !== null && frame.low < threshold && threshold < frame.high;
    const groups = this.groups.map((group) => [bundle.averageOf(group), group.pen]);
    refill(
      this.#lines,
      centring === "none" && isInView && frame.rule(threshold, "threshold"),
      areSampled(store, bundle.series) && groups.map(([mean, pen]) => this.#error(mean, pen)),
      this.#strokes([
        [this.#through(bundle.localEffects), PENS.ale],
        ...[
          ...averagesOf(store).map(({ model, pen }) => [bundle.averages[model], pen]),
          ...groups,
          ...(selection ? [[bundle.meanOf(selection.rows), PENS.selection]] : []),
        ].map(([track, pen]) => [frame.stretches(track), pen]),
      ]),
      this.#outcomes(),
    );
  }

  #drawMarks() {
    const { hovered, pinned } = this.store.state;
    refill(
      this.#marks,
      pinned !== null && this.#row(pinned, PENS.pinned, "pinned-row"),
      hovered !== null && this.#row(hovered, PENS.hovered, "hovered-row"),
    );
  }

  /** Of `[stretches, pen]` pairs. */
  #strokes(lines) {
    const drawn = lines.filter(([stretches]) => stretches.length);
    const paths = drawn.map(([stretches, pen]) => [pathThrough(stretches), pen]);
    return strokes(paths, this.isLarge ? 1 : 0.75);
  }

  #band(ends) {
    const [lower, upper] = ends.map((track) => this.frame.stretches(track));
    const outlines = lower.map((stretch, i) => [...stretch, ...(upper[i] ?? []).reverse()]);
    return svg("path", { class: "band", d: pathThrough(outlines) });
  }

  /** Two standard errors around a mean. */
  #error({ values, errors }, { colour }) {
    const ends = [-2, 2].map((n) => ({
      values: values.map((y, i) => y + n * errors[i]),
      shift: 0,
    }));
    const band = this.#band(ends);
    band.style.fill = colour;
    return band;
  }

  #through(points) {
    return points.length ? [points.map(({ x, y }) => [this.frame.x(x), this.frame.y(y)])] : [];
  }

  #outcomes() {
    const { bundle, frame } = this;
    const yOf = (value) => frame.y(value + bundle.average.shift);
    const clamped = (value) => Math.min(Math.max(yOf(value), frame.top), frame.bottom);
    const bars = bundle.outcomes
      .filter(({ stderr }) => stderr > 0)
      .map(({ x, actual, stderr }) =>
        [-2, 2].map((n) => [frame.x(x), clamped(actual + n * stderr)]),
      );
    const joined = bundle.outcomes.filter(
      ({ x }) => !bundle.scale.levels && x <= bundle.window.high,
    );
    const lineOf = (key) => joined.map((bin) => ({ x: bin.x, y: bin[key] + bundle.average.shift }));
    return [
      this.#strokes([[bars, PENS.actual]]),
      ["predicted", "actual"].map((key) => [
        this.#strokes([[this.#through(lineOf(key)), PENS[key]]]),
        bundle.outcomes.map((bin) =>
          mark(PENS[key], frame.x(bin.x), yOf(bin[key]), this.isLarge ? 3.5 : 2),
        ),
      ]),
    ].flat(3);
  }

  /** A row's curve, with a dot at its own value. */
  #row(row, pen, className) {
    const { bundle, frame } = this;
    const track = bundle.tracks[row];
    const x = bundle.placeOf(bundle.scale.observed[row]);
    const hasDot = Number.isFinite(x + track.own);
    const centre = { cx: frame.x(x), cy: frame.y(track.own), r: this.isLarge ? 4.5 : 3 };
    const dot =
      hasDot && svg("circle", { class: "dot", style: `stroke: ${pen.colour}`, ...centre });
    return svg("g", { class: className }, this.#strokes([[frame.stretches(track), pen]]), dot);
  }
}
