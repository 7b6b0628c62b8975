"""The panels: each feature's curves for every model and output, and the pairs."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._audit import words
from sklearn_ice._audit.stats import Key
from sklearn_ice._data import Column
from sklearn_ice._report.data import ReportData
from sklearn_ice._report.flips import Flips
from sklearn_ice._report.payload.packing import quantised
from sklearn_ice._report.payload.rows import texts_of
from sklearn_ice._report.payload.scales import describe_scale, reference_of, scale_for, trimmed_span
from sklearn_ice._result import Curves, ICEResult
from sklearn_ice._scene import PanelBuilder, PlotOptions, Scale
from sklearn_ice._scene.curve_set import CurveSet


def features_of(data: ReportData) -> dict[Hashable, dict[str, Any]]:
    return {name: _feature(data, name) for name in data.features}


def statistics_of(data: ReportData, key: Key) -> dict[str, Any]:
    line = data.stats.lines[key]
    view = CurveView(ResultView(data.results[key.model]), key.feature, key.output)
    partner = line["interacts_with"]
    return {
        "effect": float(np.nan_to_num(line["effect"])),
        "heterogeneity": float(np.nan_to_num(line["heterogeneity"])),
        "rounding": float(f"{view.rounding:.0e}"),  # in full, it would tell the largest value
        "partner": None if partner is None else data.name_of(partner),
    }


def _feature(data: ReportData, name: Hashable) -> dict[str, Any]:
    curves, reference = data.first[name], reference_of(data, name)
    scales = [scale_for(data, name, output) for output in data.outputs]
    support, is_column = data.stats.support.get(name), name in {x.name for x in data.columns}
    flips = {model: data.flips.of(model, name) for model in data.models}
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
                _series(data, Key(model, name, output), flips[model].get(output), scale, reference)
                for output, scale in zip(data.outputs, scales)
            ]
            for model in data.models
        ],
    }


def _series(
    data: ReportData, key: Key, flips: Flips | None, scale: Scale, reference: Column
) -> dict[str, Any]:
    result = data.results[key.model]
    curve_set = CurveSet.of(result[key.feature], key.output, scale, result.quantity)
    low, high = trimmed_span(scale, reference)
    in_view = ~((scale.places < low) | (scale.places > high))
    return statistics_of(data, key) | {
        "curves": quantised(curve_set.individual, in_view),
        "average": curve_set.average,
        "ownAverage": np.array([curve_set.own_average]),
        "ale": None
        if curve_set.ale is None
        else {"x": curve_set.ale[:, 0], "y": curve_set.ale[:, 1]},
        "outcomes": _outcomes(result[key.feature], curve_set),
        "subgroups": _subgroups(data, key),
        "groupAverages": _group_averages(data, key, scale),
        "flips": flips and _flips(flips, result, scale, high - low),
    }


def _outcomes(curves: Curves, curve_set: CurveSet) -> dict[str, Any] | None:
    if curves.outcomes is None or curve_set.outcomes is None:
        return None
    columns = dict(zip(("x", "actual", "predicted", "stderr"), curve_set.outcomes.T))
    labels = [words.span(label, label) for label in curves.outcomes.labels]
    return columns | {"labels": labels, "rows": curves.outcomes.rows.tolist()}


def _subgroups(data: ReportData, key: Key) -> dict[str, Any] | None:
    groups = data.stats.subgroups.get(key)
    if not (groups and groups.rules):
        return None
    return {
        "labels": [words.rule(rule) for rule in groups._rules],
        "inFull": [words.rule(rule, np.inf) for rule in groups._rules],
        "codes": groups.labels.to_numpy()[data.stats.drawn].astype(np.uint8),
        "caveat": groups.caveat and words.without_cure(groups.caveat),
    }


def _flips(flips: Flips, result: ICEResult, scale: Scale, width: float) -> dict[str, Any]:
    table, distances = flips.table, np.ones(len(flips.table))
    if not scale.axis.is_categorical and len(table):
        start, end = (scale.locate(Column(table[x].to_numpy())) for x in ("observed", "value"))
        distances = np.nan_to_num(abs(end - start) / (width or 1), nan=1, posinf=1).clip(max=1e4)
    return {
        "rows": np.searchsorted(result.row_indices, table["position"]).astype(np.int32),
        "values": flips.texts,
        "predictions": table["new_prediction"].to_numpy(float),
        "classes": flips.classes,
        "isExact": flips.is_exact,
        "distances": distances.astype(np.float16).astype(np.float32),  # only for sorting
    }


def _group_averages(data: ReportData, key: Key, scale: Scale) -> dict[int, np.ndarray]:
    """By the place of each column whose classes' averages over all rows are known."""
    found = (data.classes.averages.get((*key[:2], one.name)) for one in data.columns)
    points = np.append(scale.order, -1)
    return {i: x[key.output][:, points] for i, x in enumerate(found) if x is not None}


def pairs_of(data: ReportData) -> list[dict[str, Any]]:
    options = PlotOptions(sort_levels=True, show_support=True)
    builders = [PanelBuilder(data.paired[model], options) for model in data.models if data.paired]
    return [
        {
            "name": " and ".join(map(str, pair)),
            "surfaces": [
                [_surface(builder, pair, i) for i in data.outputs] for builder in builders
            ],
        }
        for pair in (builders[0].result.pairs if builders else ())
    ]


def _surface(builder: PanelBuilder, pair: tuple, output: int) -> dict[str, Any]:
    [panel] = builder.pair_panels(pair, output)
    assert panel.support is not None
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
        "support": panel.support.astype(np.uint8),
    }


def _cell_edges(scale: Scale) -> np.ndarray:
    """From 0 to 1. Each cell reaches halfway to its neighbours, however uneven the grid."""
    steps = abs(np.diff(scale.x)) if len(scale.x) > 1 else np.ones(1)
    halves = np.concatenate([steps[:1], steps, steps[-1:]])[: len(scale.x) + 1] / 2
    widths = halves[:-1] + halves[1:]
    apart = np.full(len(scale.apart_x), max(widths.sum() / 10, widths.mean()))
    edges = np.concatenate([[0], widths, apart]).cumsum()
    return edges / edges[-1]
