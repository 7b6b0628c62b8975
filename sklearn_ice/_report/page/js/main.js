import { Cards } from "./cards.js";
import { bindControls, bindFindings, keepFocus, printFailedChecks } from "./controls.js";
import { Inspector } from "./inspector.js";
import { LargePanel } from "./large.js";
import { Pair } from "./pair.js";
import { Store } from "./store.js";
import { followTheme } from "./theme.js";
import { Tooltip } from "./tooltip.js";
import { unpack } from "./unpack.js";

/** Define the empty element that ends each report, and starts it once it is on a page. */
export function register(name) {
  if (customElements.get(name)) return;
  customElements.define(
    name,
    class extends HTMLElement {
      connectedCallback() {
        if (!this.parentElement.shadowRoot) start(this.parentElement);
      }
    },
  );
}

async function start(host) {
  const report = host.querySelector(".ice-report");
  const style = (host.querySelector(":scope > template")?.content ?? host).querySelector("style");
  host.attachShadow({ mode: "open" }).append(style.cloneNode(true), report);
  style.remove();

  const store = new Store(await unpack(host.querySelector("script").textContent));
  followTheme(host, report, store);
  const template = report.querySelector(".explorer-template");
  report.querySelector(".needs-script").remove();
  if (!template) return;
  template.replaceWith(template.content);

  const find = (selector) => report.querySelector(selector);
  const tooltip = new Tooltip(find(".tooltip"));
  printFailedChecks(report, find(".large").cloneNode(true), store);
  const large = new LargePanel(find(".large"), store, tooltip);
  const reveal = () => {
    find(".explorer > .controls").scrollIntoView({ block: "start" });
    large.focus();
  };
  bindControls(find(".explorer"), store);
  bindFindings(find(".findings"), find(".back"), store, reveal);
  new Cards(find(".gallery"), store, tooltip, reveal);
  if (store.data.rows) new Inspector(find(".inspector"), store);
  for (const pair of store.data.pairs) new Pair(find(".pairs"), pair, store, tooltip);
  keepFocus(find(".explorer"), store, () => large.focus());
  store.announce();
}
