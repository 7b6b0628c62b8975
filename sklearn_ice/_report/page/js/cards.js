import { Cursor } from "./cursor.js";
import { breakable, button, html, meter, refill } from "./dom.js";
import { formatNumber } from "./format.js";
import { followPointer } from "./gestures.js";
import { Plot } from "./plot.js";
import { traitsOf } from "./traits.js";

const LEVELS_PER_CELL = 11; // of the cards' grid, in height
const SHORT_NAME = 10; // letters of a level, for which a narrow card has room

/** The small panel of every feature: ranked, sortable and searchable. */
export class Cards {
  constructor(element, store, tooltip, reveal) {
    this.store = store;
    this.list = element.querySelector(".cards");
    this.noMatch = element.querySelector(".no-match");
    // First, so that a card is there again when its plot is drawn for paper.
    store.watch(["model", "output", "sort", "query", "fade", "printing"], () => this.#arrange());
    this.cards = store.data.features.map((feature, place) => {
      const open = () => {
        store.set({ feature: place });
        reveal();
      };
      const title = button("", open, { title: `Enlarge ${feature.name}` });
      const plot = new Plot(html("div", { class: "plot" }), store, { feature });
      followPointer(plot, new Cursor(plot, tooltip), open);
      return { feature, title, item: html("li", roomFor(feature), title, plot.element) };
    });
    store.watch(["selection"], () => store.state.sort === "selection" && this.#arrange());
    store.watch(["feature"], () => {
      for (const [place, { title }] of this.cards.entries()) {
        title.ariaPressed = place === store.state.feature;
      }
    });
  }

  #arrange() {
    const { sort, query, fade, printing } = this.store.state;
    const scoreOf = this.#scorer();
    const highest = Math.max(...this.cards.map(({ feature }) => scoreOf(feature))) || 1;
    for (const { feature, title, item } of this.cards) {
      item.hidden = !printing && !feature.name.toLowerCase().includes(query.trim().toLowerCase());
      const isUnknown = fade && !feature.scales[0].support;
      refill(
        title,
        html("span", { class: "name" }, breakable(feature.name)),
        html(
          "span",
          { class: "score" },
          isUnknown ? "not faded" : formatNumber(scoreOf(feature), 2),
          meter(scoreOf(feature) / highest),
        ),
      );
    }
    const sorted = this.cards.toSorted(({ feature: a }, { feature: b }) =>
      sort === "name"
        ? a.name.localeCompare(b.name, "en", { numeric: true })
        : scoreOf(b) - scoreOf(a),
    );
    // Moving a card that is in place would take the focus from it.
    if (sorted.some(({ item }, place) => item !== this.list.children[place])) {
      refill(
        this.list,
        sorted.map(({ item }) => item),
      );
    }
    this.noMatch.hidden = this.cards.some(({ item }) => !item.hidden);
  }

  #scorer() {
    const { store } = this;
    const { sort, selection } = store.state;
    if (sort === "selection" && selection) {
      const traits = traitsOf(store.data.rows.columns, selection.rows);
      const distances = new Map(traits.map(({ column, distance }) => [column.name, distance]));
      return (feature) => distances.get(feature.name) ?? 0;
    }
    return (feature) => store.seriesOf(feature)[sort === "heterogeneity" ? sort : "effect"];
  }
}

/** A card's attributes. One with many levels takes more rows, and with long names two columns. */
function roomFor({ scales: [{ kind, views }] }) {
  const slots = kind === "level" ? views[0].slots : [];
  const isWide = slots.some(([kind, text]) => kind === "level" && text.length > SHORT_NAME);
  return {
    class: `card ${slots.length ? "of-levels" : ""} ${isWide ? "wide" : ""}`,
    style: `grid-row: span ${Math.max(1, Math.ceil((slots.length + 2) / LEVELS_PER_CELL))}`,
  };
}
