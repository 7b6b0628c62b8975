// All that a plot draws over its curves. The ink, the legend and the cursor come from this one list.
//
// A layer has a `label` and a `pen`, and may have `stretches` to stroke, `outlines` to shade and
// `marks`. One that can be read has `stops`, each with its `x`; `heightsAt` a place; and `read`,
// which gives the `height` and the `lines` of a stop.

import { heightThrough } from "./axis.js";
import { capitalised, counted, formatAgainst, formatNumber, formatRough } from "./format.js";
import { areSampled, groupsOf, PENS, rivalPen } from "./pens.js";

export function layersOf(store, bundle, frame) {
  const { selection } = store.state;
  const layers = [
    bands(store, bundle),
    threshold(store, frame),
    localEffects(store, bundle),
    averages(store, bundle),
    groups(store, bundle),
    selection &&
      line(
        store,
        bundle,
        "Average of the selected rows",
        PENS.selection,
        bundle.meanOf(selection.rows),
      ),
    outcomes(bundle, frame),
  ];
  return layers.flat().filter((layer) => layer && hasInk(layer));
}

function hasInk({ stretches, outlines, marks }) {
  return stretches?.length || outlines?.length || marks?.length;
}

/** One row's curve, which can be read at any slot. */
export function rowLayer(store, bundle, row, pen) {
  const { step } = bundle.series.curves;
  const track = bundle.tracks[row];
  const label = store.nameOfRow(row);
  const own = formatAgainst(store.predictions[row], store.threshold);
  const say = (height) => `about ${formatRough(height, 2 * step, isCentred(store) ? 3 : 6)}`;
  const heading = [label, `${capitalised(store.quantity)}: ${own}`];
  const dot = [bundle.axis.placeOf(bundle.axis.scale.observed[row]), track.own];
  return {
    ...readable(store, bundle, heading, [track], say),
    label,
    pen,
    row,
    stretches: bundle.axis.stretchesOf(track),
    marks: Number.isFinite(dot[0] + dot[1]) ? [dot] : [],
  };
}

function isCentred(store) {
  return store.state.centring !== "none";
}

/** The parts of a layer by which some tracks are read. `say` words their heights at a slot. */
function readable(store, { axis, start }, heading, tracks, say) {
  const { label } = axis.scale;
  const read = (slot) => {
    if (slot.point === null) return { height: Number.NaN, lines: undrawn(label, slot) };
    const heights = tracks.map(({ values, shift }) => values[slot.point] + shift);
    return {
      height: heights[0],
      lines: [...heading, ...heightLines(store, label, slot, start, say(...heights))],
    };
  };
  const heightsAt = (place) => tracks.map((track) => axis.heightAt(track, place));
  return { stops: axis.slots, heightsAt, read };
}

function heightLines(store, label, slot, start, amount) {
  const comparison = {
    start: `Compared with ${label} of ${start.text}`,
    own: "Compared with each row as it stands",
  }[store.state.centring];
  return [`With ${label} = ${slot.text}: ${comparison ? "changes by " : ""}${amount}`, comparison];
}

/** What is said of a slot that has rows and no curves. */
export function undrawn(label, { kind, text, rows }) {
  const which = kind === "missing" ? `${label} is missing` : text;
  return [`${which}, ${counted(rows, "row")}`, "No curves are drawn here."];
}

function about(height) {
  return `about ${formatNumber(height)}`;
}

function line(store, bundle, label, pen, track, heading = label) {
  const stretches = bundle.axis.stretchesOf(track);
  return { label, pen, stretches, ...readable(store, bundle, [heading], [track], about) };
}

function outlinesOf(axis, ends) {
  const [lower, upper] = ends.map((track) => axis.stretchesOf(track));
  return lower.map((stretch, i) => [...stretch, ...(upper[i] ?? []).reverse()]);
}

function bands(store, bundle) {
  const say = (low, high) => `${about(low)} to ${formatNumber(high)}`;
  return bundle.bands.map(({ label, ends, isOfRows }, i) => ({
    label,
    pen: isOfRows ? PENS.bands[i] : PENS.interval,
    outlines: outlinesOf(bundle.axis, ends),
    ...readable(store, bundle, [label], ends, say),
  }));
}

function threshold(store, frame) {
  const value = store.threshold;
  if (isCentred(store) || value === null || value < frame.low || value > frame.high) return null;
  const label = `Threshold ${formatNumber(value, 6)}`;
  return { label, pen: PENS.threshold, stretches: [frame.ruleAt(value)] };
}

/** The chosen model's average, and its rivals' unless groups need their colours. */
function averages(store, bundle) {
  const { data, state } = store;
  const rivals = [...data.models.keys()].filter((model) => model !== state.model);
  return [state.model, ...(state.colour === "none" ? rivals : [])].map((model) => {
    const name = data.models.length > 1 ? `Average of ${data.models[model]}` : "Average";
    const isRival = model !== state.model;
    const label = isRival && data.areRefits ? "Averages of other refits" : name;
    const pen = isRival ? rivalPen(data, model) : PENS.average;
    return line(store, bundle, label, pen, bundle.averages[model], name);
  });
}

function groups(store, bundle) {
  return groupsOf(store, bundle.feature).map((group) => {
    const mean = bundle.averageOf(group);
    const layer = line(store, bundle, group.label, group.pen, mean, `Average for ${group.label}`);
    if (!areSampled(store, bundle.series)) return { ...layer, group };
    const ends = [-2, 2].map((n) => {
      return { values: mean.values.map((y, i) => y + n * mean.errors[i]), shift: 0 };
    });
    return { ...layer, group, outlines: outlinesOf(bundle.axis, ends) };
  });
}

function localEffects(store, { axis, start, localEffects: points }) {
  const label = "Accumulated local effects";
  const heightsAt = (place) => [heightThrough(points, place)];
  const read = (slot) => {
    const [height] = heightsAt(slot.x);
    const lines = heightLines(store, axis.scale.label, slot, start, about(height));
    return { height, lines: [label, ...lines] };
  };
  const stops = axis.slots.filter(({ x }) => Number.isFinite(heightsAt(x)[0]));
  return { label, pen: PENS.ale, stretches: points.length ? [points] : [], stops, heightsAt, read };
}

/** Actual and predicted by bin. Bins of numbers are joined, and actual has a bar. */
function outcomes({ axis, outcomes: bins }, frame) {
  const clamped = (value) => Math.min(Math.max(value, frame.low), frame.high);
  const bars = bins
    .filter(({ low, high }) => low < high)
    .map(({ x, low, high }) => [low, high].map((end) => [x, clamped(end)]));
  const joined = bins.filter(({ x }) => !axis.isDown && x <= axis.view.high);
  const linesOf = ({ label, rows, actual, predicted, low, high }) => [
    `${axis.scale.label} ${label}, ${counted(rows, "row")}`,
    `Actual: ${formatNumber(actual, 4)}${low < high ? ` (${formatNumber(low)} to ${formatNumber(high)})` : ""}`,
    `Predicted: ${formatNumber(predicted, 4)}`,
  ];
  const labels = {
    predicted: "Predicted, for the same rows",
    actual: "Actual, \u00b1 2 standard errors",
  };
  return Object.entries(labels).map(([key, label]) => ({
    label,
    pen: PENS[key],
    stretches: [
      ...(joined.length > 1 ? [joined.map((bin) => [bin.x, bin[key]])] : []),
      ...(key === "actual" ? bars : []),
    ],
    marks: bins.map((bin) => [bin.x, bin[key]]),
    stops: bins,
    read: (bin) => ({ height: bin[key], lines: linesOf(bin) }),
  }));
}
