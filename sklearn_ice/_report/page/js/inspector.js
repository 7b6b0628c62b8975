import { downloadRows } from "./csv.js";
import { breakable, button, html, meter, refill } from "./dom.js";
import {
  capitalised,
  counted,
  formatAgainst,
  formatCell,
  formatNumber,
  withMinus,
} from "./format.js";
import { traitsOf } from "./traits.js";

const N_TRAITS = 4;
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

  /** Pin the row with this label or identifier, or the next one if several have it. */
  #find(wanted) {
    const { labels, columns } = this.rows;
    const keys = [labels, ...columns.filter((one) => one.isIdentifier).map(({ texts }) => texts)];
    const matching = (read) =>
      [...labels.keys()].filter((row) =>
        keys.some((texts) => texts[row] !== null && read(texts[row]) === read(wanted)),
      );
    const exact = matching((text) => text);
    const found = exact.length ? exact : matching(loosely);
    if (!found.length) {
      this.store.set({ pinned: null });
      return wanted.trim() && this.#whyNotFound(wanted.trim());
    }
    this.store.set({ pinned: found[(found.indexOf(this.store.state.pinned) + 1) % found.length] });
    return found.length > 1 && `${found.length} rows match. Find again for the next.`;
  }

  #whyNotFound(wanted) {
    const { labels, labelRanges, nGiven, goByPosition } = this.rows;
    const drawn = `${labels.length.toLocaleString("en-US")} of ${counted(nGiven, "row")}`;
    const number = /^-?\d+$/.test(wanted) ? Number(wanted) : Number.NaN;
    if (labelRanges?.some(([first, last]) => first <= number && number <= last)) {
      return `Row ${goByPosition ? "at position " : ""}${wanted} is in the data, but was not drawn. This page draws ${drawn}.`;
    }
    if (goByPosition)
      return `No such row. This page knows rows by their position in the table, from 0 to ${nGiven - 1}.`;
    if (labelRanges || labels.length === nGiven) return "No row has that label.";
    return `No drawn row has that label. This page draws ${drawn}, and knows no others.`;
  }

  #pinnedRow() {
    const { store, rows } = this;
    const { pinned: row, output } = store.state;
    if (row === null) return null;
    const { models, thresholds, features } = store.data;
    const predictions = models.map((name, model) => {
      const value = rows.predictions[model][output][row];
      const quantity = capitalised(store.quantity);
      const text = formatAgainst(value, thresholds[model][output], 4);
      return [models.length > 1 ? `${quantity}, ${name}` : quantity, text];
    });
    return [
      html(
        "header",
        {},
        html("h3", {}, store.nameOfRow(row)),
        button("Unpin", () => store.set({ pinned: null })),
      ),
      html("h4", {}, "As it stands"),
      table("predictions", predictions),
      features.some((feature) => store.seriesOf(feature).flips) && this.#flips(row),
      html("h4", {}, "Values"),
      table(
        "values",
        rows.columns.map((column) => [column.name, formatCell(column, row)]),
      ),
    ];
  }

  #flips(row) {
    const { store } = this;
    const { threshold } = store;
    const { features, hasAllFeatures } = store.data;
    const flips = features.flatMap((feature) => {
      const found = store.seriesOf(feature).flips;
      const i = found?.rows.indexOf(row) ?? -1;
      if (i < 0) return [];
      const column = this.rows.columns.find(({ name }) => name === feature.name);
      const own = formatCell(column ?? { texts: feature.ownTexts }, row);
      const outcome =
        threshold === null ? found.classes[i] : formatAgainst(found.predictions[i], threshold);
      const cells = [feature.name, `${own} \u2192 ${withMinus(found.values[i])}`, outcome];
      return [{ cells, distance: found.distances[i] }];
    });
    flips.sort((a, b) => a.distance - b.distance);
    const isExact = features.every((feature) => store.seriesOf(feature).flips?.isExact);
    const none =
      isExact && hasAllFeatures
        ? "No change of one feature does that, within the range of the data."
        : `Nothing was found${hasAllFeatures ? "" : " among the features on this page"}.`;
    const remarks = [
      !flips.length && none,
      !isExact && "Not every value could be tried, so there may be others.",
    ];
    const side = Math.sign(store.predictions[row] - threshold);
    const way = { 1: "below", [-1]: "above" }[side] ?? "across";
    const heading =
      threshold === null
        ? "What changes the predicted class"
        : `What takes it ${way} ${formatNumber(threshold, 6)}`;
    return [
      html("h4", {}, heading),
      table(
        "flips",
        flips.map(({ cells }) => cells),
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

/** A text without what a reader may type otherwise: case, spaces around it, and idle decimals. */
function loosely(text) {
  return text
    .trim()
    .toLowerCase()
    .replace(/^(-?\d+)\.0$/, "$1");
}

function table(className, lines) {
  const rows = lines.map(([name, ...cells]) =>
    html(
      "tr",
      {},
      html("th", { scope: "row" }, breakable(name)),
      cells.map((cell) => html("td", {}, breakable(cell))),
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
