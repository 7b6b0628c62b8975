import { html, refill } from "./dom.js";

const OFFSET = 14;

export class Tooltip {
  constructor(element) {
    this.element = element;
    element.parentElement.addEventListener("pointerdown", () => this.hide(), { capture: true });
  }

  /** Show some lines beside a point of `owner`, on whichever side has room. */
  show(owner, { x, y, lines }) {
    const { element } = this;
    refill(
      element,
      lines.filter(Boolean).map((line) => html("p", {}, line)),
    );
    element.hidden = false;
    const from = owner.getBoundingClientRect();
    const within = element.parentElement.getBoundingClientRect();
    const left = from.left - within.left + x;
    const before = left - OFFSET - element.offsetWidth;
    const overhang = x + OFFSET + element.offsetWidth - from.width;
    const place = overhang > 0 && before >= 0 ? before : left + OFFSET;
    element.style.left = `${Math.min(place, within.width - element.offsetWidth)}px`;
    element.style.top = `${from.top - within.top + y + OFFSET}px`;
  }

  hide() {
    this.element.hidden = true;
  }
}
