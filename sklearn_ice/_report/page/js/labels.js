// The text beside a plot. It is HTML, so the browser lays it out and tells how much room it takes.

import { breakable, html, meter, refill } from "./dom.js";

const GAP = 6; // pixels between two labels

/**
 * Label an edge of a plot. Ticks are `{ share, text, isNeeded }`, the most important first.
 *
 * One that has no room is left out, or if it is needed, goes a line further. Returns how many are
 * shown. `within` is the element that no label may leave.
 */
export function placeTicks(edge, ticks, className, within) {
  const labels = ticks.map(({ share, text }) =>
    html("span", { class: `tick ${className}`, style: `--at: ${100 * share}%` }, text),
  );
  refill(edge, labels);
  const isAcross = edge.classList.contains("across");
  const bounds = within.getBoundingClientRect();
  const boxes = labels.map((label) => label.getBoundingClientRect());
  const lines = [];
  for (const [i, box] of boxes.entries()) {
    const shift = Math.max(bounds.left - box.left, Math.min(bounds.right - box.right, 0));
    const [from, to] = isAcross ? [box.left + shift, box.right + shift] : [box.top, box.bottom];
    const gap = isAcross && box.width > box.height ? GAP : 0;
    const isFree = (line) => line.every((taken) => to + gap <= taken[0] || taken[1] + gap <= from);
    let line = lines.findIndex(isFree);
    if (line < 0) line = lines.length;
    if (line > 0 && !(isAcross && ticks[i].isNeeded)) {
      labels[i].remove();
      continue;
    }
    lines[line] = [...(lines[line] ?? []), [from, to]];
    if (isAcross) labels[i].style.cssText += `--shift: ${shift}px; --line: ${line}`;
  }
  return edge.children.length;
}

/** Give each level a row of an edge, with its name and perhaps its count of rows. */
export function placeLevels(edge, levels) {
  const most = Math.max(...levels.map(({ rows }) => rows));
  edge.style.setProperty("--digits", `${most.toLocaleString("en-US").length}ch`);
  refill(
    edge,
    levels.map(({ text, rows, control, className = "" }) =>
      html(
        "div",
        { class: `level ${className}` },
        control ?? html("span", { class: "level-name" }, breakable(text)),
        most > 0 && html("span", { class: "count" }, rows.toLocaleString("en-US")),
        most > 0 && meter(rows / most),
      ),
    ),
  );
}
