/** The report's data, and the state of the page. Every view draws from here and writes to here. */
export class Store {
  state = {
    feature: 0,
    model: 0,
    output: 0,
    centring: "start",
    colour: "none",
    fade: false,
    sharedY: false,
    tails: false,
    query: "",
    sort: "effect",
    // Rows are known by their place among the drawn rows.
    hovered: null,
    pinned: null,
    selection: null, // or { rows, source, total }
    theme: null,
    printing: false,
  };
  #watchers = [];

  constructor(data) {
    this.data = data;
    Object.assign(this.state, data.start);
  }

  /** Call `react` whenever one of these parts of the state changes. */
  watch(keys, react) {
    this.#watchers.push({ keys, react });
  }

  set(changes) {
    const changed = Object.keys(changes).filter((key) => changes[key] !== this.state[key]);
    Object.assign(this.state, changes);
    this.announce(changed);
  }

  announce(changed = Object.keys(this.state)) {
    for (const { keys, react } of this.#watchers) {
      if (keys.some((key) => changed.includes(key))) react();
    }
  }

  /** Select drawn rows. `total` counts those of all rows that they stand for, if that is known. */
  select(rows, source, total = null) {
    this.set({ selection: rows.length ? { rows, source, total } : null });
  }

  seriesOf(feature, model = this.state.model) {
    return feature.series[model][this.state.output];
  }

  nameOfRow(row) {
    const { labels, goByPosition } = this.data.rows;
    return `Row ${goByPosition ? "at position " : ""}${labels[row]}`;
  }

  get predictions() {
    return this.data.rows.predictions[this.state.model][this.state.output];
  }

  /** Where the decision changes, or null if no one number tells. */
  get threshold() {
    return this.data.thresholds[this.state.model][this.state.output];
  }

  get quantity() {
    return this.data.outputs[this.state.output].quantity;
  }
}
