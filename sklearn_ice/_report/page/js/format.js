const DAY_MS = 86_400_000;
// Of ticks: what they count in, its suffix, and the smallest step that takes it.
const UNITS = [
  [1, "", 1e15],
  [1e12, "T", 1e12],
  [1e9, "B", 1e9],
  [1e6, "M", 1e6],
  [1e3, "k", 5e3],
  [1, "", 0],
];

const formats = new Map(); // by digits, since making one is slow

export function formatNumber(value, digits = 3) {
  if (!Number.isFinite(value)) return "no value";
  if (!formats.has(digits)) {
    const options = { maximumSignificantDigits: digits, useGrouping: "min2" };
    formats.set(digits, new Intl.NumberFormat("en-US", options));
  }
  const size = Math.abs(value);
  const isExtreme = size >= 1e15 || (size > 0 && size < 1e-5);
  const text = isExtreme ? scientific(value, digits) : formats.get(digits).format(value + 0);
  return text.replace(/^-/, "\u2212");
}

function scientific(value, digits) {
  return Number(value.toPrecision(digits)).toExponential().replace("+", "");
}

export function counted(count, noun) {
  return `${count.toLocaleString("en-US")} ${noun}${count === 1 ? "" : "s"}`;
}

export function capitalised(text) {
  return text[0].toUpperCase() + text.slice(1);
}

/** As `formatNumber`, with enough digits to stay on its own side of a threshold. */
export function formatAgainst(value, threshold, digits = 3) {
  const side = (x) => Math.sign(x - threshold);
  let needed = digits;
  if (threshold !== null && Number.isFinite(value)) {
    while (side(Number(value.toPrecision(needed))) !== side(value)) needed++;
  }
  return formatNumber(value, needed);
}

/** A value that is known to within `error`, with no digit that could be wrong by more than one. */
export function formatRough(value, error, digits) {
  const unit = 10 ** Math.ceil(Math.log10(error));
  return formatNumber(error > 0 ? Math.round(value / unit) * unit : value, digits);
}

/** A row's value in a column, shortened if it is a number with many decimals. */
export function formatCell(column, row) {
  const text = column.texts[row];
  if (text === null) return "missing";
  const named = column.levelNames?.find(
    ([level]) => level === text || level === text.replace(/\.0$/, ""),
  );
  if (named) return named[1];
  if (!column.isNumber) return text;
  return text.includes(".") ? formatNumber(Number(text), 6) : withMinus(text);
}

/** A value as Python wrote it, with a minus sign if it is a negative number. */
export function withMinus(text) {
  return Number(text) < 0 ? text.replace(/^-/, "\u2212") : text;
}

/** At most about `count` round numbers from `low` to `high`, each with its text. */
export function numberTicks(low, high, count, smallestStep = 0) {
  const rough = Math.max((high - low) / count, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.85 * rough);
  const first = Math.ceil(low / step - 1e-9);
  const values = Array.from(
    { length: Math.floor(high / step + 1e-9) - first + 1 },
    (_, i) => (first + i) * step,
  );
  const [unit, suffix] = UNITS.find(([, , least]) => step >= least);
  return values.map((at) => ({ at, text: at ? formatNumber(at / unit, 13) + suffix : "0" }));
}

/** As `numberTicks`, for days since 1970. */
export function timeTicks(low, high, count, utcOffset) {
  const shift = utcOffset / 86_400;
  const days = (high - low) / count;
  if (days > 20) {
    const months = [1, 2, 3, 6, 12].find((n) => n * 30 >= days) ?? 12 * Math.ceil(days / 365);
    const year = new Date(low * DAY_MS).getUTCFullYear();
    return Array.from({ length: count + 14 }, (_, i) => Date.UTC(year, i * months) / DAY_MS)
      .map((day) => ({ at: day - shift, text: timeText(day, 0, months < 12 ? 7 : 4) }))
      .filter(({ at }) => low <= at && at <= high);
  }
  const [perDay, from, to] = days > 0.5 ? [1, 0, 10] : days > 0.02 ? [24, 5, 16] : [1440, 11, 16];
  return numberTicks((low + shift) * perDay, (high + shift) * perDay, count, 1).map(({ at }) => ({
    at: at / perDay - shift,
    text: timeText(at / perDay, from, to),
  }));
}

function timeText(days, from, to) {
  return new Date(Math.round(days * DAY_MS)).toISOString().slice(from, to).replace("T", " ");
}
