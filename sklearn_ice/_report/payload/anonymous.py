"""Panels that give no row away.

A curve tells where its row's values lie, and a grid may consist of such values. So these panels
have percentile bands in place of curves, on round numbers, and only levels that many rows share.
"""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._report.findings.survey import Key
from sklearn_ice._report.payload.features import statistics_of
from sklearn_ice._report.payload.rulers import (
    describe_levels,
    describe_scale,
    reference_of,
    ruler_for,
    trimmed_span,
)
from sklearn_ice._report.review import Review
from sklearn_ice._scene import Ruler
from sklearn_ice._scene.statistics import quantile_curves
from sklearn_ice._scene.tracks import Tracks

CROWD = 10  # rows among which one can hide
_MIN_ROWS = 5 * CROWD
_BANDS = [(0.1, 0.9), (0.25, 0.75)]
_N_POINTS, _N_BINS = 81, 16

# A ruler for the page, and what takes curves onto it.
Blurred = tuple[dict[str, Any], Callable[[np.ndarray], np.ndarray]]


def check_crowd(n_rows: int) -> None:
    if n_rows < _MIN_ROWS:
        raise ValueError(
            f"include_rows=False needs the curves of at least {_MIN_ROWS} rows, since the average "
            f"of {n_rows} would give them away. Pass more rows."
        )


def anonymous_features(review: Review) -> dict[Hashable, dict[str, Any]]:
    features = {}
    for name in review.features:
        reference = reference_of(review, name)
        rulers = [ruler_for(review, name, output) for output in review.outputs]
        blur = _common_levels if rulers[0].axis.is_categorical else _round_numbers
        if blurred := [one for ruler in rulers if (one := blur(ruler, reference))]:
            features[name] = {
                "name": str(name),
                "rulers": [described for described, _ in blurred],
                "series": [
                    [
                        _series(review, Key(model, name, output), ruler, carry)
                        for output, ruler, (_, carry) in zip(review.outputs, rulers, blurred)
                    ]
                    for model in review.models
                ],
            }
    return features


def _common_levels(ruler: Ruler, reference: Column) -> Blurred | None:
    counts = np.bincount(ruler.nearest(reference) + 1, minlength=len(ruler.order) + 1)[1:]
    if not len(common := np.flatnonzero(counts >= CROWD)):
        return None
    levels = [ruler.texts[point] for point in common]
    return describe_levels(ruler.label, levels, counts[common]), lambda curves: curves[:, common]


def _round_numbers(ruler: Ruler, reference: Column) -> Blurred | None:
    places = ruler.place(reference.numbers())
    if len(places := np.sort(places[np.isfinite(places)])) < 2 * CROWD:
        return None
    low, high = np.clip(places[[CROWD - 1, -CROWD]], *trimmed_span(ruler, reference))
    if not low < high:
        return None
    unit = 10 ** np.floor(np.log10((high - low) / 5))
    x = np.linspace(np.ceil(low / unit) * unit, np.floor(high / unit) * unit, _N_POINTS)

    def carry(curves: np.ndarray) -> np.ndarray:
        if ruler.edges is not None:
            return curves[:, np.searchsorted(ruler.edges[1:-1], x)]
        order = np.argsort(ruler.x)
        return np.array([np.interp(x, ruler.x[order], curve[order]) for curve in curves])

    return describe_scale(ruler, reference, x, np.arange(len(x)), [(x[0], x[-1])], _N_BINS), carry


def _series(review: Review, key: Key, ruler: Ruler, carry: Callable) -> dict[str, Any]:
    result = review.results[key.model]
    tracks, weights = Tracks.of(result[key.feature], key.output, ruler), result.sample.weights
    curves = carry(tracks.individual)
    with np.errstate(invalid="ignore"):
        centrings = {"none": curves, "start": curves - curves[:, :1]}
    return statistics_of(review, key) | {
        "average": carry(tracks.average[None])[0],
        "bands": {
            how: [list(quantile_curves(values, ends, weights)) for ends in _BANDS]
            for how, values in centrings.items()
        },
    }
