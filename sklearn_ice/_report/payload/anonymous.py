"""Panels that give no row away.

A curve tells where its row's values lie, and a grid may consist of such values. So these panels
have percentile bands in place of curves, on round numbers, and only levels that many rows share.
"""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.survey import Key
from sklearn_ice._data import Column
from sklearn_ice._report.payload.features import statistics_of
from sklearn_ice._report.payload.scales import (
    describe_levels,
    describe_numbers,
    reference_of,
    scale_for,
    trimmed_span,
)
from sklearn_ice._report.review import Review
from sklearn_ice._result import Sample
from sklearn_ice._result.centring import Anchor, Heights, centred
from sklearn_ice._scene import Scale
from sklearn_ice._scene.curve_set import CurveSet
from sklearn_ice._scene.statistics import quantile_curves

CROWD = 10  # rows among which one can hide
_ROWS_EACH = 3  # that one person counts for
_BANDS = [(0.1, 0.9), (0.25, 0.75)]
_N_POINTS = 81
_N_BINS = 16

# A scale for the page, and what takes curves onto it.
Blurred = tuple[dict[str, Any], Callable[[np.ndarray], np.ndarray]]


def anonymous_features(
    review: Review, aliases: Mapping[Hashable, str], named: set[int]
) -> dict[Hashable, dict[str, Any]]:
    """A panel for each drawn feature that has no alias, and whose values enough people share.

    A column of many texts may hold names, so the user must have `named` it.
    """
    sample = review.first.sample
    people = _people(sample)
    features = {}
    for name in review.features:
        reference = reference_of(review, name)
        scales = [scale_for(review, name, output) for output in review.outputs]
        blur = _common_levels if scales[0].axis.is_categorical else _round_numbers
        blurred = list(filter(None, (blur(scale, reference, people) for scale in scales)))
        feature = sample.schema.named(name)
        is_safe = named.intersection(feature.columns) or not _may_be_names(scales[0])
        if blurred and is_safe and name not in aliases:
            features[name] = {
                "name": str(name),
                "scales": [described for described, _ in blurred],
                "series": [
                    [
                        statistics_of(review, Key(model, name, output), aliases)
                        | _bands(review, Key(model, name, output), scale, resample)
                        for output, scale, (_, resample) in zip(review.outputs, scales, blurred)
                    ]
                    for model in review.models
                ],
            }
    return features


def _people(sample: Sample) -> list[np.ndarray]:
    """Codes for the reference rows, by each column or index level that may stand for a person."""
    table = sample.reference_table
    index = table.index_at(np.arange(len(table)))
    keys = [index.get_level_values(level) for level in range(index.nlevels)]
    keys = [key for key in keys if key.nunique() >= CROWD]
    keys += [one.read(table).to_numpy() for one in sample.schema if sample.identifies(one)]
    people = []
    for key in map(pd.Series, keys):
        texts = key.astype(str).str.strip()
        codes = pd.factorize(texts.mask(key.isna() | (texts == "")))[0]
        if 0 < codes.max() < np.count_nonzero(codes >= 0) - 1:  # several, and some repeat
            people.append(np.where(codes < 0, -1 - np.arange(len(codes)), codes))
    return people


def _counts_as_crowd(people: list[np.ndarray], groups: np.ndarray, rows: Any) -> np.ndarray:
    """For these reference rows in turn: whether each is among its person's first in its group."""
    counts = np.ones(len(groups), bool)
    for codes in people:
        counts &= (
            pd.Series(groups).groupby([groups, codes[rows]]).cumcount().to_numpy() < _ROWS_EACH
        )
    return counts


def _may_be_names(scale: Scale) -> bool:
    levels = scale.axis.values
    return sum(isinstance(level, str) for level in levels) >= CROWD


def _common_levels(scale: Scale, reference: Column, people: list[np.ndarray]) -> Blurred | None:
    """The levels that a crowd of rows have; None if there are none."""
    codes = scale.nearest(reference) + 1
    counts = np.bincount(codes)[1:]
    common = np.flatnonzero(
        np.bincount(codes, _counts_as_crowd(people, codes, slice(None)))[1:] >= CROWD
    )
    if not len(common):
        return None
    levels = [scale.texts[point] for point in common]
    return describe_levels(scale.label, levels, counts[common]), lambda curves: curves[:, common]


def _round_numbers(scale: Scale, reference: Column, people: list[np.ndarray]) -> Blurred | None:
    """Even steps between round numbers, short of the extreme rows; None if too few lie there."""
    places = scale.place(reference.numbers())
    known = np.flatnonzero(np.isfinite(places) & ~reference.equals_any(scale.axis.specials))
    rows = known[np.argsort(places[known])]
    inward = [x[_counts_as_crowd(people, np.zeros(len(x)), x)] for x in (rows, rows[::-1])]
    if min(map(len, inward)) < 2 * CROWD:
        return None
    low, high = np.clip([places[x[CROWD - 1]] for x in inward], *trimmed_span(scale, reference))
    if not low < high:
        return None
    unit = 10 ** np.floor(np.log10((high - low) / 5))
    x = np.linspace(np.ceil(low / unit) * unit, np.floor(high / unit) * unit, _N_POINTS)

    def resample(curves: np.ndarray) -> np.ndarray:
        if scale.edges is not None:
            return curves[:, np.searchsorted(scale.edges[1:-1], x)]
        order = np.argsort(scale.x)
        return np.array([np.interp(x, scale.x[order], curve[order]) for curve in curves])

    described = describe_numbers(scale, reference, x, np.arange(len(x)), [(x[0], x[-1])], _N_BINS)
    for window in described["windows"]:
        members = (np.flatnonzero((a <= places) & (places <= b)) for a, b, _ in window["bars"])
        crowds = (_counts_as_crowd(people, np.zeros(len(x)), x).sum() for x in members)
        window["bars"] = [bar for bar, n in zip(window["bars"], crowds) if min(n, bar[2]) >= CROWD]
    return described, resample


def _bands(review: Review, key: Key, scale: Scale, resample: Callable) -> dict[str, Any]:
    """One model's average for one output, between percentiles of its curves."""
    result = review.results[key.model]
    curve_set = CurveSet.of(result[key.feature], key.output, scale, result.quantity)
    weights = result.sample.weights
    curves = resample(curve_set.individual)
    average = resample(curve_set.average[None])[0]
    heights = Heights(curves, average, curve_set.own, curve_set.own_average)
    centrings = {"none": curves, "start": centred(heights, True, Anchor([0], [1.0])).individual}
    return {
        "average": average,
        "bands": {
            how: [list(quantile_curves(values, ends, weights)) for ends in _BANDS]
            for how, values in centrings.items()
        },
    }
