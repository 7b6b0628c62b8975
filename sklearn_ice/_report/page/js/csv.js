import { html } from "./dom.js";

// What a spreadsheet would take for a formula, or for a number, a date or a truth value.
const NOT_READ_AS_TEXT =
  /^[\t\r\n]|^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\s\d.,:/%e-]*\d[\s\d.,:/%e-]*$|^(true|false)$/i;

export function downloadRows(store, rows) {
  const { labels, labelsAreText, columns } = store.data.rows;
  const header = ["row", ...columns.map(({ name }) => name), store.quantity];
  const lines = rows.map((row) => [
    csvCell(labels[row], labelsAreText),
    ...columns.map(({ texts, isText }) => csvCell(texts[row], isText)),
    store.predictions[row],
  ]);
  const text = [header.map((name) => csvCell(name, true)), ...lines].join("\r\n");
  // Excel reads UTF-8 only after a byte order mark.
  const href = URL.createObjectURL(new Blob([`\ufeff${text}\r\n`], { type: "text/csv" }));
  html("a", { href, download: "selected-rows.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function csvCell(text, isText) {
  if (text === null) return "";
  const guarded = isText && NOT_READ_AS_TEXT.test(text) ? `'${text}` : text;
  return isText || /[",;\r\n]/.test(text) ? `"${guarded.replaceAll('"', '""')}"` : text;
}
