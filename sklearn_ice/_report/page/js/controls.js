import { html, refill } from "./dom.js";
import { LargePanel } from "./large.js";
import { Store } from "./store.js";

const AT_PANEL = "panel"; // the state in the history, after following a finding

/** Tie each named control to the part of the state that has its name. */
export function bindControls(explorer, store) {
  for (const control of explorer.querySelectorAll("[name]")) bind(control, control.name, store);
  explorer.addEventListener("keydown", ({ key, target }) => {
    if (key === "Escape" && target.type !== "search") store.set({ selection: null, pinned: null });
  });
}

function bind(control, name, store) {
  const property = control.type === "checkbox" ? "checked" : "value";
  const read = "number" in control.dataset ? Number : (value) => value;
  control.addEventListener("input", () => store.set({ [name]: read(control[property]) }));
  store.watch([name], () => {
    control[property] = store.state[name];
  });
}

/**
 * Let each finding lead to its panel and back, and those about one output follow the choice.
 *
 * On a page of its own the browser's Back does the same. A notebook's history is not ours.
 */
export function bindFindings(findings, back, store, reveal) {
  const hasHistory = !findings.closest(".guest");
  const isAtPanel = () => hasHistory && history.state === AT_PANEL;
  let origin = null;
  const goBack = () => {
    if (origin) store.set({ output: store.data.findings[origin.dataset.finding].output });
    const target = origin?.checkVisibility() ? origin : findings;
    target.scrollIntoView({ block: target === findings ? "start" : "center" });
    target.focus({ preventScroll: true });
  };
  for (const link of findings.querySelectorAll("[data-finding]")) {
    link.hidden = false;
    link.addEventListener("click", () => {
      origin = link;
      if (hasHistory && !isAtPanel()) {
        history.scrollRestoration = "manual";
        history.pushState(AT_PANEL, "");
      }
      showFinding(link, store);
      reveal();
    });
  }
  back.addEventListener("click", () => (isAtPanel() ? history.back() : goBack()));
  if (hasHistory) addEventListener("popstate", () => (isAtPanel() ? reveal() : goBack()));
  for (const select of findings.querySelectorAll("select")) {
    select.parentElement.hidden = false;
    bind(select, "output", store);
  }
  store.watch(["output", "printing"], () => {
    const { output, printing } = store.state;
    for (const topic of findings.querySelectorAll("[data-output]")) {
      topic.hidden = !printing && Number(topic.dataset.output) !== output;
    }
  });
}

function showFinding(link, store) {
  const { rows, total, ...view } = store.data.findings[link.dataset.finding];
  store.set({ colour: "none", sharedY: false, ...view });
  store.select(rows, headlineOf(link), total);
}

function headlineOf(link) {
  return link.dataset.headline.trim();
}

/** On paper, where nothing can be enlarged, every failed check gets a large panel of its own. */
export function printFailedChecks(report, blankPanel, store) {
  const place = report.querySelector(".failed-checks");
  const links = report.querySelectorAll(".finding.failed [data-finding]");
  store.watch(["printing"], () => {
    refill(place);
    for (const link of store.state.printing ? links : []) {
      const [panel, own] = [blankPanel.cloneNode(true), new Store(store.data)];
      panel.prepend(html("p", { class: "failure" }, `Failed: ${headlineOf(link)}`));
      place.append(panel);
      showFinding(link, own);
      own.set({ theme: store.state.theme, printing: true });
      new LargePanel(panel, own);
      own.announce();
    }
  });
}

/** When the element with the focus goes away, as a Clear button does, give it to `fallback`. */
export function keepFocus(explorer, store, fallback) {
  let focused = null;
  explorer.addEventListener("focusin", ({ target }) => {
    focused = target;
  });
  store.watch(
    ["selection", "pinned", "tails"],
    () => focused && !focused.isConnected && fallback(),
  );
}
