"""The panels: each feature's curves for every model and output, and the pairs."""

from collections.abc import Hashable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

import numpy as np

from sklearn_ice._analysis.flips import flips_of
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._data import Column
from sklearn_ice._messages import level_text
from sklearn_ice._report import words
from sklearn_ice._report.findings.survey import Key
from sklearn_ice._report.payload.packing import quantised
from sklearn_ice._report.payload.rulers import describe_ruler, reference_of, ruler_for, trimmed_span
from sklearn_ice._report.review import Review
from sklearn_ice._scene import Choices, Ruler, Stage
from sklearn_ice._scene.tracks import Tracks


def features_of(review: Review) -> dict[Hashable, dict[str, Any]]:
    parents = {model: ResultView(review.results[model]) for model in review.models}
    return {name: _feature(review, parents, name) for name in review.features}


def statistics_of(review: Review, key: Key) -> dict[str, Any]:
    line = review.survey.lines[key]
    view = CurveView(ResultView(review.results[key.model]), key.feature, key.output)
    partner = line["interacts_with"]
    return {
        "effect": float(np.nan_to_num(line["effect"])),
        "heterogeneity": float(np.nan_to_num(line["heterogeneity"])),
        "rounding": float(f"{view.rounding:.0e}"),  # in full, it would tell the largest value
        "partner": None if partner is None else str(partner),
    }


def _feature(review: Review, parents: dict[Hashable, ResultView], name: Hashable) -> dict[str, Any]:
    curves, reference = review.first[name], reference_of(review, name)
    rulers = [ruler_for(review, name, output) for output in review.outputs]
    support = review.survey.support.get(name)
    return {
        "name": str(name),
        "isExact": curves.axis.is_whole,
        # Levels without an order are sorted anew for each output.
        "rulers": [
            describe_ruler(ruler, reference)
            | {
                "observed": _observed(ruler, Column(curves.observed)),
                "support": support and support.of_drawn[:, ruler.order].astype(np.uint8),
            }
            for ruler in rulers[: 1 if curves.axis.is_ordered else None]
        ],
        "series": [
            [
                _series(review, Key(model, name, output), parent, ruler, reference)
                for output, ruler in zip(review.outputs, rulers)
            ]
            for model, parent in parents.items()
        ],
    }


def _observed(ruler: Ruler, column: Column) -> np.ndarray:
    """A missing number lies at infinity, since the page puts that point beside its window."""
    places = ruler.locate(column)
    return places if ruler.axis.is_categorical else np.where(column.missing, np.inf, places)


def _series(
    review: Review, key: Key, parent: ResultView, ruler: Ruler, reference: Column
) -> dict[str, Any]:
    tracks = Tracks.of(parent.result[key.feature], key.output, ruler)
    low, high = trimmed_span(ruler, reference)
    in_view = ~((ruler.places < low) | (ruler.places > high))
    flips = None
    if review.threshold is not None:
        flips = _flips(CurveView(parent, *key[1:]), review.threshold, ruler, high - low)
    return statistics_of(review, key) | {
        "curves": quantised(tracks.individual, in_view),
        "average": tracks.average,
        "ownAverage": np.array([tracks.own_average]),
        "ale": None if tracks.ale is None else {"x": tracks.ale[:, 0], "y": tracks.ale[:, 1]},
        "subgroups": _subgroups(review, key),
        "flips": flips,
    }


def _subgroups(review: Review, key: Key) -> dict[str, Any] | None:
    groups = review.survey.subgroups.get(key)
    if not (groups and groups.rules):
        return None
    return {
        "labels": [words.rule(rule) for rule in groups.rules],
        "codes": groups.labels.to_numpy()[review.survey.drawn].astype(np.uint8),
        "caveat": groups.caveat,
    }


def _flips(view: CurveView, threshold: float, ruler: Ruler, width: float) -> dict[str, Any]:
    table, axis = flips_of(view, threshold), ruler.axis
    values, distances = table["value"].to_numpy(), np.ones(len(table))
    if not axis.is_categorical and len(table):
        start, end = (ruler.locate(Column(table[x].to_numpy())) for x in ("observed", "value"))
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


def pairs_of(review: Review) -> list[dict[str, Any]]:
    choices = Choices(sort_levels=True, show_support=True)
    stages = [Stage(review.paired[model], choices) for model in review.models if review.paired]
    return [
        {
            "name": " and ".join(map(str, pair)),
            "surfaces": [[_surface(stage, pair, i) for i in review.outputs] for stage in stages],
        }
        for pair in (stages[0].result.pairs if stages else ())
    ]


def _surface(stage: Stage, pair: tuple, output: int) -> dict[str, Any]:
    [panel] = stage.pair_panels(pair, output)
    assert panel.support is not None
    return {
        "sides": [
            {"label": side.name, "texts": side.texts, "isLevel": side.axis.is_categorical}
            for side in (panel.first, panel.second)
        ],
        "values": panel.values.astype(np.float32),
        "support": panel.support.astype(np.uint8),
    }
