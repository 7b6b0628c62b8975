"""The panels: each feature's curves for every model and output, and the pairs."""

from collections.abc import Hashable, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.survey import Key
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._findings import words
from sklearn_ice._report.flips import Flips
from sklearn_ice._report.payload.packing import quantised
from sklearn_ice._report.payload.rows import texts_of
from sklearn_ice._report.payload.scales import (
    bars_of,
    describe_scale,
    describe_view,
    scale_for,
    values_of,
    views_of,
)
from sklearn_ice._report.review import Review
from sklearn_ice._result import ICEResult
from sklearn_ice._scene import AxisView, PanelBuilder, PlotOptions, Scale
from sklearn_ice._scene.curve_set import CurveSet


def features_of(review: Review, columns: Sequence[Feature]) -> dict[Hashable, dict[str, Any]]:
    """A panel for each drawn feature, on a page that holds these `columns`."""
    return {name: _feature(review, name, columns) for name in review.features}


def statistics_of(review: Review, key: Key) -> dict[str, Any]:
    """What a panel says of one model's curves for one output."""
    line = review.survey.lines[key]
    view = CurveView(ResultView(review.results[key.model]), key.feature, key.output)
    partner = line["interacts_with"]
    return {
        "effect": float(np.nan_to_num(line["effect"])),
        "heterogeneity": float(np.nan_to_num(line["heterogeneity"])),
        "rounding": float(f"{view.rounding:.0e}"),  # in full, it would tell the largest value
        "partner": None if partner is None else review.labels.of(partner),
    }


def _feature(review: Review, name: Hashable, columns: Sequence[Feature]) -> dict[str, Any]:
    """One feature's axes, and its curves for each model and output."""
    curves = review.first[name]
    column = values_of(review, name)
    # Levels without an order are sorted anew for each output.
    outputs = review.outputs[: 1 if curves.axis.is_ordered else None]
    scales = [scale_for(review, name, output) for output in outputs]
    views = [views_of(scale, column) for scale in scales]
    support = review.survey.support.get(name)
    is_column = any(one.name == name for one in columns)
    return {
        "name": review.labels.of(name),
        # A dummy that was checked alone is no column of the page.
        "ownTexts": None if is_column else texts_of(Column(curves.observed)),
        "scales": [
            describe_scale(scale, [describe_view(x, bars_of(scale, column, x)) for x in its_views])
            | {
                "observed": scale.locate(Column(curves.observed)),
                "support": support and support.of_drawn[:, scale.order].astype(np.uint8),
            }
            for scale, its_views in zip(scales, views)
        ],
        "series": [
            [
                _series(review, Key(model, name, output), scale, its_views[0], columns)
                for output, scale, its_views in zip(review.outputs, cycle(scales), cycle(views))
            ]
            for model in review.models
        ],
    }


def _series(
    review: Review, key: Key, scale: Scale, view: AxisView, columns: Sequence[Feature]
) -> dict[str, Any]:
    """One model's curves for one output, with all that is drawn beside them."""
    result = review.results[key.model]
    curve_set = CurveSet.of(result[key.feature], key.output, scale, result.quantity)
    in_view = np.isin(range(len(scale.order)), [x.point for x in view.slots if x.point is not None])
    low, high = view.shown_range or (0, 0)
    flips = review.flips[key.model, key.feature].get(key.output)
    ale = curve_set.ale
    interval = curve_set.interval
    return statistics_of(review, key) | {
        "curves": quantised(curve_set.individual, in_view),
        "average": curve_set.average,
        "ownAverage": np.array([curve_set.own_average]),
        "interval": None if interval is None else list(interval),
        "ale": None if ale is None else {"x": ale[:, 0], "y": ale[:, 1]},
        "outcomes": outcomes_of(review, key, curve_set),
        "subgroups": _subgroups(review, key),
        "groupAverages": _group_averages(review, key, scale, columns),
        "flips": flips and _flips(flips, result, scale, high - low),
    }


def outcomes_of(review: Review, key: Key, curve_set: CurveSet) -> list[dict[str, Any]]:
    """The bins of `y`. Their heights are actual, predicted, and the ends of actual's bar."""
    bins = review.results[key.model][key.feature].outcomes
    if bins is None or curve_set.outcomes is None:
        return []
    return [
        {
            "label": review.labels.of_level(key.feature, words.span(label, label)),
            "rows": int(n_rows),
            "isMissing": pd.isna(label) is True,
            "x": None if np.isnan(line[0]) else float(line[0]),
            "heights": line[1:],
        }
        for label, n_rows, line in zip(bins.labels, bins.rows, curve_set.outcomes)
    ]


def _subgroups(review: Review, key: Key) -> dict[str, Any] | None:
    """The rules that sort the curves, and each drawn row's group, if there are any."""
    groups = review.survey.subgroups.get(key)
    if not (groups and groups.rules):
        return None
    rules = list(map(review.labels.on_rule, groups._rules))
    return {
        "labels": [words.rule(rule) for rule in rules],
        "inFull": [words.rule(rule, np.inf) for rule in rules],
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
        "values": list(map(scale.named, flips.texts)),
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
    builders = [
        PanelBuilder(review.paired[model], options, labels=review.labels) for model in review.models
    ]
    return [
        {
            "name": " and ".join(map(review.labels.of, pair)),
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
                "nApart": len(side.apart_x),
                "edges": _cell_edges(side),
                "note": view.note(in_shares=True) if view else "",
            }
            for side, view in zip((panel.first, panel.second), panel.views)
        ],
        "values": panel.values.astype(np.float32),
        "support": support.astype(np.uint8),
    }


def _cell_edges(scale: Scale) -> np.ndarray:
    """Edges from 0 to 1. Each cell reaches halfway to its neighbours, however uneven the grid."""
    steps = abs(np.diff(scale.x)) if len(scale.x) > 1 else np.ones(1)
    halves = np.concatenate([steps[:1], steps, steps[-1:]])[: len(scale.x) + 1] / 2
    widths = halves[:-1] + halves[1:]
    if scale.axis.is_categorical:
        return np.linspace(0, 1, len(scale.order) + 1)
    special = np.full(len(scale.apart_x), max(widths.sum() / 10, widths.mean()))
    edges = np.concatenate([[0], widths, special]).cumsum()
    return edges / edges[-1]
