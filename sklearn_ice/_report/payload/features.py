"""The panels: each feature's curves for every model and output, and the pairs."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from sklearn_ice._analysis.survey import Key
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._findings import words
from sklearn_ice._report.flips import Flips
from sklearn_ice._report.payload.packing import quantised
from sklearn_ice._report.payload.rows import texts_of
from sklearn_ice._report.payload.scales import describe_scale, reference_of, scale_for, trimmed_span
from sklearn_ice._report.review import Review
from sklearn_ice._result import Curves, ICEResult
from sklearn_ice._scene import PanelBuilder, PlotOptions, Scale
from sklearn_ice._scene.curve_set import CurveSet


def features_of(review: Review, columns: Sequence[Feature]) -> dict[Hashable, dict[str, Any]]:
    """A panel for each drawn feature, on a page that holds these `columns`."""
    return {name: _feature(review, name, columns) for name in review.features}


def statistics_of(review: Review, key: Key, aliases: Mapping[Hashable, str]) -> dict[str, Any]:
    """What a panel says of one model's curves for one output."""
    line = review.survey.lines[key]
    view = CurveView(ResultView(review.results[key.model]), key.feature, key.output)
    partner = line["interacts_with"]
    return {
        "effect": float(np.nan_to_num(line["effect"])),
        "heterogeneity": float(np.nan_to_num(line["heterogeneity"])),
        "rounding": float(f"{view.rounding:.0e}"),  # in full, it would tell the largest value
        "partner": None if partner is None else aliases.get(partner, str(partner)),
    }


def _feature(review: Review, name: Hashable, columns: Sequence[Feature]) -> dict[str, Any]:
    """One feature's axes, and its curves for each model and output."""
    curves = review.first[name]
    reference = reference_of(review, name)
    scales = [scale_for(review, name, output) for output in review.outputs]
    support = review.survey.support.get(name)
    is_column = any(one.name == name for one in columns)
    return {
        "name": str(name),
        # A dummy that was checked alone is no column of the page.
        "ownTexts": None if is_column else texts_of(Column(curves.observed)),
        # Levels without an order are sorted anew for each output.
        "scales": [
            describe_scale(scale, reference)
            | {
                "observed": scale.locate(Column(curves.observed)),
                "support": support and support.of_drawn[:, scale.order].astype(np.uint8),
            }
            for scale in scales[: 1 if curves.axis.is_ordered else None]
        ],
        "series": [
            [
                _series(review, Key(model, name, output), scale, reference, columns)
                for output, scale in zip(review.outputs, scales)
            ]
            for model in review.models
        ],
    }


def _series(
    review: Review, key: Key, scale: Scale, reference: Column, columns: Sequence[Feature]
) -> dict[str, Any]:
    """One model's curves for one output, with all that is drawn beside them."""
    result = review.results[key.model]
    curve_set = CurveSet.of(result[key.feature], key.output, scale, result.quantity)
    low, high = trimmed_span(scale, reference)
    in_view = ~((scale.places < low) | (scale.places > high))
    flips = review.flips[key.model, key.feature].get(key.output)
    ale = curve_set.ale
    return statistics_of(review, key, {}) | {
        "curves": quantised(curve_set.individual, in_view),
        "average": curve_set.average,
        "ownAverage": np.array([curve_set.own_average]),
        "ale": None if ale is None else {"x": ale[:, 0], "y": ale[:, 1]},
        "outcomes": _outcomes(result[key.feature], curve_set),
        "subgroups": _subgroups(review, key),
        "groupAverages": _group_averages(review, key, scale, columns),
        "flips": flips and _flips(flips, result, scale, high - low),
    }


def _outcomes(curves: Curves, curve_set: CurveSet) -> dict[str, Any] | None:
    """Actual and predicted by bin, if `y` was given."""
    if curves.outcomes is None or curve_set.outcomes is None:
        return None
    columns = dict(zip(("x", "actual", "predicted", "low", "high"), curve_set.outcomes.T))
    labels = [words.span(label, label) for label in curves.outcomes.labels]
    return columns | {"labels": labels, "rows": curves.outcomes.rows.tolist()}


def _subgroups(review: Review, key: Key) -> dict[str, Any] | None:
    """The rules that sort the curves, and each drawn row's group, if there are any."""
    groups = review.survey.subgroups.get(key)
    if not (groups and groups.rules):
        return None
    return {
        "labels": [words.rule(rule) for rule in groups._rules],
        "inFull": [words.rule(rule, np.inf) for rule in groups._rules],
        "codes": groups.labels.to_numpy()[review.survey.drawn].astype(np.uint8),
        "caveat": groups._caveat and f"{groups._caveat.text}.",
    }


def _flips(flips: Flips, result: ICEResult, scale: Scale, width: float) -> dict[str, Any]:
    """The drawn rows' nearest flips. Their distances are shares of the panel's `width`."""
    table = flips.table
    distances = np.ones(len(flips.table))
    if not scale.axis.is_categorical and len(table):
        start, end = (scale.locate(Column(table[x].to_numpy())) for x in ("observed", "value"))
        distances = np.nan_to_num(abs(end - start) / (width or 1), nan=1, posinf=1).clip(max=1e4)
    return {
        "rows": np.searchsorted(result.sample.positions, table["position"]).astype(np.int32),
        "values": flips.texts,
        "predictions": table["new_prediction"].to_numpy(float),
        "classes": flips.classes,
        "isExact": flips.is_exact,
        "distances": distances.astype(np.float16).astype(np.float32),  # only for sorting
    }


def _group_averages(
    review: Review, key: Key, scale: Scale, columns: Sequence[Feature]
) -> dict[int, np.ndarray]:
    """The classes' averages over all rows, by the place of each column that has them."""
    found = (review.survey.group_averages.get((key.model, key.feature, x.name)) for x in columns)
    points = np.append(scale.order, -1)
    return {i: x[key.output][:, points] for i, x in enumerate(found) if x is not None}


def pairs_of(review: Review) -> list[dict[str, Any]]:
    """A panel for each pair of features."""
    if not review.paired:
        return []
    options = PlotOptions(sort_levels=True, show_support=True)
    builders = [PanelBuilder(review.paired[model], options) for model in review.models]
    return [
        {
            "name": " and ".join(map(str, pair)),
            "surfaces": [
                [_surface(builder, pair, i) for i in review.outputs] for builder in builders
            ],
        }
        for pair in builders[0].result.pairs
    ]


def _surface(builder: PanelBuilder, pair: tuple, output: int) -> dict[str, Any]:
    """One model's average over a pair, for one output."""
    [panel] = builder.pair_panels(pair, output)
    support = np.ones(panel.values.shape) if panel.support is None else panel.support
    return {
        "sides": [
            {
                "label": side.name,
                "texts": side.texts,
                "isLevel": side.axis.is_categorical,
                "edges": _cell_edges(side),
            }
            for side in (panel.first, panel.second)
        ],
        "values": panel.values.astype(np.float32),
        "support": support.astype(np.uint8),
    }


def _cell_edges(scale: Scale) -> np.ndarray:
    """Edges from 0 to 1. Each cell reaches halfway to its neighbours, however uneven the grid."""
    steps = abs(np.diff(scale.x)) if len(scale.x) > 1 else np.ones(1)
    halves = np.concatenate([steps[:1], steps, steps[-1:]])[: len(scale.x) + 1] / 2
    widths = halves[:-1] + halves[1:]
    special = np.full(len(scale.apart_x), max(widths.sum() / 10, widths.mean()))
    edges = np.concatenate([[0], widths, special]).cumsum()
    return edges / edges[-1]
