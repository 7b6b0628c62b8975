"""The panels: each feature's curves for every model and output, and the pairs."""

from collections.abc import Hashable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np

from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._audit import answers, words
from sklearn_ice._audit.inspection import Question, inspect_result
from sklearn_ice._audit.stats import Key
from sklearn_ice._data import Column
from sklearn_ice._messages import level_text
from sklearn_ice._report.data import ReportData
from sklearn_ice._report.payload.packing import quantised
from sklearn_ice._report.payload.scales import describe_scale, reference_of, scale_for, trimmed_span
from sklearn_ice._result import Curves
from sklearn_ice._scene import PanelBuilder, PlotOptions, Scale
from sklearn_ice._scene.curve_set import CurveSet


def features_of(data: ReportData) -> dict[Hashable, dict[str, Any]]:
    parents = {model: ResultView(data.results[model]) for model in data.models}
    return {name: _feature(data, parents, name) for name in data.features}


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


def _feature(
    data: ReportData, parents: dict[Hashable, ResultView], name: Hashable
) -> dict[str, Any]:
    curves, reference = data.first[name], reference_of(data, name)
    scales = [scale_for(data, name, output) for output in data.outputs]
    support = data.stats.support.get(name)
    return {
        "name": str(name),
        "isExact": curves.axis.is_whole,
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
                _series(data, Key(model, name, output), parent, scale, reference)
                for output, scale in zip(data.outputs, scales)
            ]
            for model, parent in parents.items()
        ],
    }


def _series(
    data: ReportData, key: Key, parent: ResultView, scale: Scale, reference: Column
) -> dict[str, Any]:
    curve_set = CurveSet.of(parent.result[key.feature], key.output, scale, parent.result.quantity)
    low, high = trimmed_span(scale, reference)
    in_view = ~((scale.places < low) | (scale.places > high))
    flips = None
    if data.threshold is not None:
        flips = _flips(CurveView(parent, *key[1:]), data.threshold, scale, high - low)
    return statistics_of(data, key) | {
        "curves": quantised(curve_set.individual, in_view),
        "average": curve_set.average,
        "ownAverage": np.array([curve_set.own_average]),
        "ale": None
        if curve_set.ale is None
        else {"x": curve_set.ale[:, 0], "y": curve_set.ale[:, 1]},
        "outcomes": outcomes_of(parent.result[key.feature], curve_set),
        "subgroups": _subgroups(data, key),
        "flips": flips,
    }


def outcomes_of(curves: Curves, curve_set: CurveSet) -> dict[str, Any] | None:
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


def _flips(view: CurveView, threshold: float, scale: Scale, width: float) -> dict[str, Any]:
    is_own = set(view.result.decision.thresholds) == {threshold}  # which also says how a tie goes
    question = Question(
        feature=view.feature, about_decisions=True, threshold=None if is_own else threshold
    )
    [answer] = answers.flips(inspect_result(view.result, question, [view.output]))
    table, axis = answer.table, scale.axis
    values, distances = table["value"].to_numpy(), np.ones(len(table))
    if not axis.is_categorical and len(table):
        start, end = (scale.locate(Column(table[x].to_numpy())) for x in ("observed", "value"))
        distances = np.nan_to_num(abs(end - start) / (width or 1), nan=1)
    is_at_edge = axis.kind == "float" and axis.cuts is not None
    texts = map(_past_edge, values, table["change"]) if is_at_edge else map(level_text, values)
    return {
        "rows": np.searchsorted(view.result.row_indices, table["position"]).astype(np.int32),
        "values": list(texts),
        "predictions": table["new_prediction"].to_numpy(np.float32),
        "distances": distances.astype(np.float16).astype(np.float32),  # only for sorting
    }


def _past_edge(value: float, change: float) -> str:
    """Six digits, rounded away from the row's own value so that they still flip it."""
    context = Context(prec=6, rounding=ROUND_CEILING if change > 0 else ROUND_FLOOR)
    return level_text(float(context.create_decimal(float(value))))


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
            {"label": side.name, "texts": side.texts, "isLevel": side.axis.is_categorical}
            for side in (panel.first, panel.second)
        ],
        "values": panel.values.astype(np.float32),
        "support": panel.support.astype(np.uint8),
    }
