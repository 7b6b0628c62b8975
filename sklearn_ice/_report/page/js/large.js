import { button, html, refill } from "./dom.js";
import { capitalised, counted, formatNumber } from "./format.js";
import { followKeys, followPointer } from "./gestures.js";
import { areSampled, averagesOf, groupsOf, legendKey, PENS } from "./lines.js";
import { LOOK, Plot } from "./plot.js";

/** The large view of one feature, with its caption and the legend of all panels. */
export class LargePanel {
  constructor(element, store, tooltip) {
    this.store = store;
    this.find = (selector) => element.querySelector(selector);
    store.watch([...LOOK, "feature"], () => this.#caption());
    store.watch([...LOOK, "feature", "selection", "pinned"], () => this.#legend());
    this.plot = new Plot(this.find(".plot"), store);
    if (store.data.rows && tooltip) {
      followPointer(this.plot, tooltip, () => store.set({ selection: null, pinned: null }));
      followKeys(this.plot, tooltip);
    }
  }

  focus() {
    this.plot.element.focus({ preventScroll: true });
  }

  #caption() {
    const { feature } = this.plot;
    const { quantity, state } = this.store;
    const { effect, heterogeneity, partner } = this.store.seriesOf(feature);
    const [scale] = feature.scales;
    const yLabel = {
      none: capitalised(quantity),
      start: `Change in ${quantity}, from the left end`,
      own: `Change in ${quantity}, from the row's own`,
    }[state.centring];
    const statistics = [
      `Effect ${formatNumber(effect, 2)}`,
      heterogeneity
        ? `differs between rows by ${formatNumber(heterogeneity, 2)}`
        : "alike for all rows",
      partner !== null && `interacts most with ${partner}`,
    ];
    refill(this.find("h3"), feature.name);
    refill(this.find(".statistics"), statistics.filter(Boolean).join(" \u00b7 "));
    refill(this.find(".y-label"), yLabel);
    refill(this.find(".x-label"), scale.label);
    this.find(".switch").hidden = scale.windows.length < 2;
    this.plot.element.ariaLabel = `${yLabel}, by ${feature.name}. Arrow keys move between rows.`;
  }

  #legend() {
    const { store } = this;
    const { data, state } = store;
    const { feature } = this.plot;
    const series = store.seriesOf(feature);
    const entry = (pen, label) => html("span", {}, legendKey(pen, label));
    const remark = (text) => html("span", {}, text);
    const column = data.rows?.columns[state.colour];
    const groups = groupsOf(store, feature).map(({ label, inFull, rows, pen }) => {
      const text = (rule) => (column ? `${column.name}: ${rule}` : rule);
      return button(legendKey(pen, text(label)), () => store.select(rows, `${text(inFull)}.`), {
        title: `Select these rows${inFull === label ? "" : `: ${inFull}`}`,
      });
    });
    const labelOf = (model) => {
      if (data.areRefits && model !== state.model) return "Averages of other refits";
      return data.models.length > 1 ? `Average of ${data.models[model]}` : "Average";
    };
    const averages = new Map(averagesOf(store).map(({ model, pen }) => [pen, labelOf(model)]));
    refill(
      this.find(".legend"),
      data.rows && !groups.length && entry(PENS.curves, counted(data.rows.labels.length, "row")),
      [...averages].map(([pen, label]) => entry(pen, label)),
      groups,
      state.selection && entry(PENS.selection, "Average of the selected rows"),
      state.pinned !== null && entry(PENS.pinned, `Row ${data.rows.labels[state.pinned]}`),
      series.ale && entry(PENS.ale, "Accumulated local effects"),
      series.outcomes && [
        entry(PENS.actual, "Actual, \u00b1 2 standard errors"),
        entry(PENS.predicted, "Predicted, for the same rows"),
      ],
      state.centring === "none" &&
        store.threshold !== null &&
        entry(PENS.threshold, `Threshold ${formatNumber(store.threshold, 6)}`),
      series.ale &&
        remark(
          "Local effects add up small steps, each measured only on rows that have such a value. " +
            "Where they part from the average, that rests on rows unlike any in the data.",
        ),
      series.outcomes &&
        state.centring !== "none" &&
        remark("Actual and predicted are shifted with the average. Point at one for its value."),
      groups.length > 0 &&
        areSampled(store, series) &&
        remark("A group's line is the average of its drawn rows, shaded to 2 standard errors."),
      state.colour === "subgroups" &&
        remark(
          series.subgroups
            ? `Each panel has subgroups of its own. ${series.subgroups.caveat ?? ""}`
            : "No subgroups are known for this feature.",
        ),
      state.fade &&
        !feature.scales[0].support &&
        remark("Extrapolation was not estimated for this feature."),
    );
  }
}
