import { Cursor } from "./cursor.js";
import { breakable, button, html, refill } from "./dom.js";
import { capitalised, counted, formatNumber } from "./format.js";
import { followKeys, followPointer } from "./gestures.js";
import { areSampled, legendKey, PENS } from "./pens.js";
import { Plot } from "./plot.js";

/** The large view of one feature, with its caption and the legend of all panels. */
export class LargePanel {
  #described = []; // what the caption and the legend were made from

  constructor(element, store, tooltip) {
    this.store = store;
    this.find = (selector) => element.querySelector(selector);
    this.plot = new Plot(this.find(".plot"), store, { onDraw: (plot) => this.#describe(plot) });
    if (!tooltip) return;
    Object.assign(this.plot.area, { tabIndex: 0, role: "application" });
    const cursor = new Cursor(this.plot, tooltip);
    followPointer(this.plot, cursor, () => store.set({ selection: null, pinned: null }));
    followKeys(this.plot, cursor);
  }

  focus() {
    this.plot.area.focus({ preventScroll: true });
  }

  /** Not on a mere hover, which would take a button from under the pointer. */
  #describe(plot) {
    const sources = [plot.layers, this.store.state.pinned];
    if (sources.every((one, i) => one === this.#described[i])) return;
    this.#described = sources;
    this.#caption(plot);
    refill(this.find(".legend"), this.#keys(plot), this.#remarks(plot));
  }

  #caption({ feature, bundle, area }) {
    const { quantity, state } = this.store;
    const { effect, heterogeneity, partner } = bundle.series;
    const { scale, isDown } = bundle.axis;
    const yLabel = {
      none: capitalised(quantity),
      start: `Change in ${quantity}, compared with ${scale.label} of ${bundle.start.text}`,
      own: `Change in ${quantity}, from the row's own`,
    }[state.centring];
    const statistics = [
      `Effect ${formatNumber(effect, 2)}`,
      heterogeneity
        ? `differs between rows by ${formatNumber(heterogeneity, 2)}`
        : "alike for all rows",
      partner !== null && `interacts most with ${partner}`,
    ];
    refill(this.find("h3"), breakable(feature.name));
    refill(this.find(".statistics"), statistics.filter(Boolean).join(" \u00b7 "));
    refill(this.find(".y-label"), yLabel);
    refill(this.find(".x-label"), !isDown && scale.label);
    this.find(".switch").hidden = scale.views.length < 2;
    refill(this.find(".switch span"), isDown ? "Show every level" : "Show the tails");
    area.ariaLabel = `${yLabel}, by ${feature.name}. Arrow keys and Space read the lines.`;
  }

  /** An entry for each pen in the plot. Layers with one label, as refits have, share theirs. */
  #keys({ layers, groups }) {
    const { store } = this;
    const { data, state } = store;
    const all = [
      data.rows &&
        !groups.length && { pen: PENS.curves, label: counted(data.rows.labels.length, "row") },
      ...layers,
      state.pinned !== null && { pen: PENS.pinned, label: store.nameOfRow(state.pinned) },
    ].filter(Boolean);
    const distinct = new Map(all.map((layer) => [layer.pen, layer]));
    return [...distinct.values()].map(({ pen, label, group }) => {
      if (!group) return html("span", {}, legendKey(pen, label));
      const { rows, inFull } = group;
      return button(legendKey(pen, label), () => store.select(rows, `${inFull}.`), {
        title: `Select these rows${inFull === label ? "" : `: ${inFull}`}`,
      });
    });
  }

  #remarks({ bundle: { series, axis }, groups }) {
    const { state } = this.store;
    const remarks = [
      series.ale &&
        "Local effects add up small steps, each measured only on rows that have such a value. " +
          "Where they part from the average, that rests on rows unlike any in the data.",
      series.outcomes.length > 0 &&
        state.centring !== "none" &&
        "To see what really happened, show the prediction itself.",
      groups.length > 0 &&
        areSampled(this.store, series) &&
        "A group's line is the average of its drawn rows, shaded to 2 standard errors.",
      state.colour === "subgroups" &&
        (series.subgroups
          ? `Each panel has subgroups of its own. ${series.subgroups.caveat ?? ""}`
          : "No subgroups are known for this feature."),
      state.fade &&
        (axis.scale.support
          ? "A curve is faint where no similar row has such a value."
          : "Extrapolation was not estimated for this feature."),
    ];
    return remarks.filter(Boolean).map((text) => html("span", {}, text));
  }
}
