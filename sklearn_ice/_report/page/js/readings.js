// What a tooltip says. Each gives `{ x, y, lines }`, where it belongs in the plot and its text.

import { heightThrough } from "./bundle.js";
import { capitalised, counted, formatAgainst, formatNumber, formatRough } from "./format.js";

const REACH = 5; // pixels

/** A row's curve, at the value nearest to `place` for which the model was asked. */
export function rowReading({ store, bundle, frame }, row, place) {
  const { centring } = store.state;
  const { x, point, text } = bundle.valueAt(place);
  const { values, shift } = bundle.tracks[row];
  const { label } = bundle.scale;
  const height = values[point] + shift;
  const { step } = bundle.series.curves;
  const rough = (digits) => formatRough(height, 2 * step, digits);
  const own = formatAgainst(store.predictions[row], store.threshold);
  return {
    x: frame.x(x),
    y: frame.y(Number.isFinite(height) ? height : frame.low),
    lines: [
      `Row ${store.data.rows.labels[row]}`,
      `${capitalised(store.quantity)}: ${own}`,
      `With ${label} = ${text}: ${centring === "none" ? `about ${rough(6)}` : `changes by about ${rough(3)}`}`,
      centring === "start" && `Compared with ${label} of ${bundle.start.text}`,
      centring === "own" && "Compared with the row as it stands",
    ],
  };
}

/** A bin of outcomes or the local effects, if either lies under the pointer. */
export function markReading({ store, bundle, frame }, { x, y }) {
  const isNear = (place, height) => Math.hypot(frame.x(place) - x, frame.y(height) - y) <= REACH;
  const bin = bundle.outcomes.find(({ x, actual, predicted }) =>
    [actual, predicted].some((height) => isNear(x, height + bundle.average.shift)),
  );
  if (bin) {
    const error = bin.stderr > 0 ? ` \u00b1 ${formatNumber(2 * bin.stderr, 2)}` : "";
    const lines = [
      `${bundle.scale.label} ${bin.label}, ${counted(bin.rows, "row")}`,
      `Actual: ${formatNumber(bin.actual, 4)}${error}`,
      `Predicted: ${formatNumber(bin.predicted, 4)}`,
    ];
    return { x, y, lines };
  }
  const place = frame.xAt(x);
  if (!isNear(place, heightThrough(bundle.localEffects, place))) return null;
  const value = bundle.valueAt(place);
  const height = heightThrough(bundle.localEffects, value.x);
  const what = store.state.centring === "none" ? "about" : "changes by about";
  const lines = [
    "Accumulated local effects",
    `With ${bundle.scale.label} = ${value.text}: ${what} ${formatNumber(height, 2)}`,
    "Each step is measured on the rows that really have such a value.",
  ];
  return Number.isNaN(height) ? null : { x, y, lines };
}
