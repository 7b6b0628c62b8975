"""Panels that give no row away.

A curve tells where its row's values lie, and a grid may consist of such values. So these panels
have percentile bands in place of curves, on round numbers, and only levels that many rows share.
"""

from collections.abc import Collection, Hashable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._analysis.survey import Key
from sklearn_ice._data import Column
from sklearn_ice._formats import level_text
from sklearn_ice._report.payload.crowds import CROWD, People
from sklearn_ice._report.payload.features import outcomes_of, statistics_of
from sklearn_ice._report.payload.scales import bars_of, describe_scale, describe_view, scale_for
from sklearn_ice._report.review import Review
from sklearn_ice._result.centring import Anchor, Heights, centred
from sklearn_ice._scene import AxisView, Scale, Slot, axis_view
from sklearn_ice._scene.curve_set import CurveSet
from sklearn_ice._scene.statistics import quantile_curves

_BANDS = [(0.1, 0.9), (0.25, 0.75)]
_MOST_STEPS = 100
_N_BINS = 16


class Blurred(NamedTuple):
    """An axis that holds nobody's value."""

    scale: Scale
    view: AxisView  # whose points count the round numbers, and then those of `kept`
    x: np.ndarray  # the round numbers
    kept: list[int]  # the scale's points for the levels and special values of a crowd
    share_hidden: float  # of the rows

    def resample(self, curves: np.ndarray) -> np.ndarray:
        """Curves in the scale's order, at the points of the view."""
        scale = self.scale
        if scale.edges is not None:
            along = curves[:, scale.axis.borders.searchsorted(self.x)]
        else:
            order = np.argsort(scale.x)
            along = np.array([np.interp(self.x, scale.x[order], one[order]) for one in curves])
        return np.hstack([along, curves[:, self.kept]])


def anonymous_features(
    review: Review, hidden: Collection[Hashable], named: set[int], large_group: int
) -> dict[Hashable, dict[str, Any]]:
    """A panel for each drawn feature that is not `hidden`, and whose values enough people share.

    A column of many texts may hold names, so the user must have `named` it.
    """
    sample = review.first.sample
    people = People(sample, sample.reference_table)
    features = {}
    for name in review.features:
        feature = sample.schema.named(name)
        column = feature.read(sample.reference_table)
        scales = [scale_for(review, name, output) for output in review.outputs]
        is_safe = named.intersection(feature.columns) or not _may_be_names(scales[0])
        if name in hidden or not is_safe:
            continue
        if axes := list(filter(None, (_blurred(scale, column, people) for scale in scales))):
            features[name] = {
                "name": review.labels.of(name),
                "scales": [_describe(axis, column, people) for axis in axes],
                "series": [
                    [
                        _series(review, Key(model, name, output), axis, large_group)
                        for output, axis in zip(review.outputs, axes)
                    ]
                    for model in review.models
                ],
            }
    return features


def _may_be_names(scale: Scale) -> bool:
    return sum(isinstance(level, str) for level in scale.axis.values) >= CROWD


def _blurred(scale: Scale, column: Column, people: People) -> Blurred | None:
    """The round numbers and the levels that a crowd of rows have; None if there are none."""
    view = axis_view(scale, column, is_brief=True)
    points = scale.nearest(column)
    x = np.empty(0)
    n_shown = 0
    if view.shown_range:
        numbers = scale.place(column.numbers())
        numbers[column.equals_any(scale.axis.specials)] = np.nan
        x = _round_numbers(numbers, view.shown_range, people)
        if not len(x):
            return None
        n_shown = int(((x[0] <= numbers) & (numbers <= x[-1])).sum())
    shared = [
        slot
        for slot in view.slots
        if slot.kind != "value"
        and slot.point is not None
        and people.are_crowd(points == slot.point)
    ]
    slots = [Slot("value", _text(scale, place), 0, i, place) for i, place in enumerate(x)]
    # Their own places follow from the extreme rows, so they get others, beyond every number.
    places = (1 + abs(x).max(initial=0)) * (2 + np.arange(len(shared)))
    slots += [slot._replace(point=len(x) + i, place=places[i]) for i, slot in enumerate(shared)]
    if not slots:
        return None
    n_shown += sum(slot.n_rows for slot in shared)
    baseline = 0 if len(x) else int(np.argmax([slot.n_rows for slot in slots]))
    view = AxisView(None, (x[0], x[-1]) if len(x) else None, slots, None, baseline)
    kept = [slot.point for slot in shared if slot.point is not None]
    return Blurred(scale, view, x, kept, 1 - n_shown / len(column))


def _round_numbers(places: np.ndarray, shown: tuple[float, float], people: People) -> np.ndarray:
    """Even steps between round numbers, short of the extreme rows; none if too few lie there."""
    known = np.flatnonzero(np.isfinite(places))
    rows = known[np.argsort(places[known])]
    inward = [people.that_count(rows), people.that_count(rows[::-1])]
    if min(map(len, inward)) < 2 * CROWD:
        return np.empty(0)
    low, high = np.clip([places[one[CROWD - 1]] for one in inward], *shown)
    if not low < high:
        return np.empty(0)
    least = (high - low) / _MOST_STEPS
    units = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    unit = units[units >= least][0]
    if (places[known] % 1 == 0).all():
        unit = max(unit, 1)
    multiples = np.arange(np.ceil(low / unit), np.floor(high / unit) + 1)
    return np.array([float(f"{x:.15g}") for x in unit * multiples])


def _text(scale: Scale, place: float) -> str:
    """A place in words, which come from that number alone."""
    if scale.axis.kind == "datetime":
        time = pd.Timestamp(round(place * 86_400), unit="s", tz=Column(scale.axis.values).timezone)
        return level_text(time)
    return scale.named(f"{place:.15g} {scale.unit or ''}".strip())


def _describe(axis: Blurred, column: Column, people: People) -> dict[str, Any]:
    """The scale, with only the bars of a crowd. All that it leaves out is one share."""
    places = axis.scale.place(column.numbers()) if len(axis.x) else np.empty(0)
    bars = [
        [low, high, n_rows]
        for low, high, n_rows in bars_of(axis.scale, column, axis.view, _N_BINS)
        if n_rows >= CROWD and people.are_crowd((low <= places) & (places <= high))
    ]
    view = describe_view(axis.view, bars)
    if axis.share_hidden:
        share = f"{axis.share_hidden:.0%}" if axis.share_hidden >= 0.01 else "under 1%"
        which = "extreme or rare values" if len(axis.x) else "rarer levels"
        view["note"] = f"Not shown: {share} of the rows, with {which}."
    return describe_scale(axis.scale, [view]) | {"edges": None}


def _series(review: Review, key: Key, axis: Blurred, large_group: int) -> dict[str, Any]:
    """One model's average for one output, between percentiles of its curves."""
    result = review.results[key.model]
    curve_set = CurveSet.of(result[key.feature], key.output, axis.scale, result.quantity)
    curves = axis.resample(curve_set.individual)
    [average] = axis.resample(curve_set.average[None])
    heights = Heights(curves, average, curve_set.own, curve_set.own_average)
    from_baseline = centred(heights, True, Anchor([axis.view.baseline], [1.0])).individual
    bins = outcomes_of(review, key, curve_set)
    return statistics_of(review, key) | {
        "average": average,
        "bands": {
            how: [list(quantile_curves(values, ends, result.sample.weights)) for ends in _BANDS]
            for how, values in {"none": curves, "start": from_baseline}.items()
        },
        "outcomes": [
            blurred
            for one in bins
            if one["rows"] >= large_group and (blurred := _blurred_bin(one, axis))
        ],
    }


def _blurred_bin(one: dict[str, Any], axis: Blurred) -> dict[str, Any] | None:
    """A bin of outcomes at a slot of the view, without its own ends; None if it has no slot."""
    if one["x"] is None:
        return None
    for point, slot in zip(axis.kept, axis.view.slots[len(axis.x) :]):
        if axis.scale.places[point] == one["x"]:
            return one | {"x": float(slot.place)}
    if not len(axis.x) or one["x"] in axis.scale.apart_x:
        return None
    slot = axis.view.slots[abs(axis.x - one["x"]).argmin()]
    side = "or less" if one["x"] < axis.x[0] else "or more" if one["x"] > axis.x[-1] else ""
    return one | {"x": float(slot.place), "label": f"around {slot.text} {side}".strip()}
