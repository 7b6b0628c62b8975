import { downloadRows } from "./csv.js";
import { button, html, meter, refill } from "./dom.js";
import { capitalised, counted, formatCell, formatNumber } from "./format.js";
import { traitsOf } from "./traits.js";

const N_TRAITS = 4;
const N_FLIPS = 6;
const FEW_ROWS = 20;

/** The side bar: find a row, read the pinned one, and see what sets the selected ones apart. */
export class Inspector {
  constructor(element, store) {
    this.store = store;
    this.rows = store.data.rows;
    const [selected, pinned] = element.querySelectorAll("section");
    store.watch(["pinned", "model", "output"], () => refill(pinned, this.#pinnedRow()));
    store.watch(["selection"], () => refill(selected, this.#selection()));

    const form = element.querySelector("form");
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      refill(form.querySelector("p"), this.#find(form.querySelector("input").value));
    });
  }

  /** Pin the row with this label, or the next one if several have it. Says what it could not do. */
  #find(wanted) {
    const { labels } = this.rows;
    const matching = (read) =>
      [...labels.keys()].filter((row) => read(labels[row]) === read(wanted));
    const exact = matching((text) => text);
    const found = exact.length ? exact : matching((text) => text.trim().toLowerCase());
    if (!found.length)
      return `No drawn row has that label. This page has ${counted(labels.length, "row")}.`;
    this.store.set({ pinned: found[(found.indexOf(this.store.state.pinned) + 1) % found.length] });
    return found.length > 1 && `${found.length} rows have that label. Find again for the next.`;
  }

  #pinnedRow() {
    const { store, rows } = this;
    const { pinned: row, output } = store.state;
    if (row === null) return null;
    const { models, threshold } = store.data;
    const predictions = models.map((name, model) => {
      const value = rows.predictions[model][output][row];
      const quantity = capitalised(store.quantity);
      return [models.length > 1 ? `${quantity}, ${name}` : quantity, formatNumber(value, 4)];
    });
    return [
      html(
        "header",
        {},
        html("h3", {}, `Row ${rows.labels[row]}`),
        button("Unpin", () => store.set({ pinned: null })),
      ),
      html("h4", {}, "As it stands"),
      table("predictions", predictions),
      threshold !== null && this.#flips(row),
      html("h4", {}, "Values"),
      table(
        "values",
        rows.columns.map((column) => [column.name, formatCell(column, row)]),
      ),
    ];
  }

  #flips(row) {
    const { store } = this;
    const { features, threshold } = store.data;
    const flips = features.flatMap((feature) => {
      const { rows, values, predictions, distances } = store.seriesOf(feature).flips;
      const i = rows.indexOf(row);
      if (i < 0) return [];
      const own = formatCell(
        this.rows.columns.find(({ name }) => name === feature.name),
        row,
      );
      const cells = [feature.name, `${own} \u2192 ${values[i]}`, formatNumber(predictions[i])];
      return [{ cells, distance: distances[i] }];
    });
    flips.sort((a, b) => a.distance - b.distance);
    const remarks = [
      !flips.length && "No change of one feature does that.",
      flips.length > N_FLIPS && `The nearest ${N_FLIPS} of ${flips.length}.`,
      !features.every(({ isExact }) => isExact) && "Only the values on the curves were tried.",
    ];
    return [
      html(
        "h4",
        {},
        `What takes it ${store.predictions[row] > threshold ? "below" : "above"} ${threshold}`,
      ),
      table(
        "flips",
        flips.slice(0, N_FLIPS).map(({ cells }) => cells),
      ),
      html("p", { class: "aside" }, remarks.filter(Boolean).join(" ")),
    ];
  }

  #selection() {
    const { store } = this;
    if (!store.state.selection) return null;
    const { rows, source, total } = store.state.selection;
    const traits = traitsOf(this.rows.columns, rows).filter(({ distance }) => distance > 0);
    const others = this.rows.labels.length - rows.length;
    const part =
      total > rows.length ? ` These are the drawn ones among ${counted(total, "row")}.` : "";
    return [
      html(
        "header",
        {},
        html("h3", {}, `${counted(rows.length, "row")} selected`),
        button("CSV", () => downloadRows(store, rows), { title: "Download these rows" }),
        button("Clear", () => store.set({ selection: null })),
      ),
      html("p", { class: "aside" }, source + part),
      traits.length &&
        html("h4", {}, `What sets them apart from the other ${others.toLocaleString("en-US")}`),
      html("ul", { class: "traits" }, traits.slice(0, N_TRAITS).map(traitItem)),
      traits.length &&
        Math.min(rows.length, others) < FEW_ROWS &&
        html("p", { class: "aside" }, "With so few rows on one side, this may be chance."),
    ];
  }
}

function table(className, lines) {
  const rows = lines.map(([name, ...cells]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, name),
      cells.map((cell) => html("td", {}, cell)),
    ),
  );
  return html("table", { class: className }, rows);
}

function traitItem({ column, label, inside, outside }) {
  const bar = (name, share) =>
    html(
      "div",
      { class: "share" },
      name,
      meter(share),
      html("span", {}, `${Math.round(100 * share)}%`),
    );
  return html(
    "li",
    {},
    html("p", {}, html("strong", {}, column.name), ` is ${label}`),
    bar("Selected", inside),
    bar("Others", outside),
  );
}
