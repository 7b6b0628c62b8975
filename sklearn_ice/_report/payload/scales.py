"""A feature's axis as the script reads it, with the views that a panel opens on it."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._means import mean_curve
from sklearn_ice._report.review import Review
from sklearn_ice._scene import AxisView, Scale, axis_view
from sklearn_ice._scene.scale import scale_of

_N_BINS = 40


def scale_for(review: Review, name: Hashable, output: int) -> Scale:
    """A feature's axis, with levels that have no order sorted by their average, highest first."""
    averages = np.array([one[name].average[output] for one in review.results.values()])
    is_checked = any(
        one.check.kind == "monotone" and one.check.feature.name == name for one in review.answers
    )
    sort_by = (
        None if is_checked else -mean_curve(averages, None)
    )  # or a fall would look like a rise
    return scale_of(
        review.labels.of(name),
        review.first[name].axis,
        sort_by=sort_by,
        level_names=review.labels.levels.get(name),
    )


def values_of(review: Review, name: Hashable) -> Column:
    """A feature's values in the rows that an axis counts: those of X, or a larger reference."""
    sample = review.sample
    return sample.schema.named(name).read(max(sample.table, sample.reference_table, key=len))


def views_of(scale: Scale, column: Column) -> list[AxisView]:
    """The view without long tails and rare levels, and then the whole one if that is another."""
    brief = axis_view(scale, column, is_brief=True)
    whole = axis_view(scale, column)
    is_whole = (brief.shown_range, len(brief.slots)) == (whole.shown_range, len(whole.slots))
    return [whole] if is_whole and brief.note() == whole.note() else [brief, whole]


def describe_scale(scale: Scale, views: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """What all views of an axis share, and those views."""
    zone = None if scale.axis.is_categorical else Column(scale.axis.values).timezone
    return {
        "label": scale.label,
        "kind": scale.axis.kind,
        "utcOffset": scale.axis.values[0].utcoffset().total_seconds() if zone else 0,
        "edges": None if scale.edges is None else scale.edges.astype(float),
        "views": list(views),
    }


def describe_view(view: AxisView, bars: list[list]) -> dict[str, Any]:
    """Each slot is a list, since a page holds thousands."""
    low, high = view.shown_range or (0, 0)
    return {
        "low": float(low),
        "high": float(high),
        "slots": [
            [kind, text, n_rows, point, None if np.isnan(place) else float(place)]
            for kind, text, n_rows, point, place in view.slots
        ],
        "baseline": view.baseline,
        "ticks": view.ticks if view.shown_range else None,
        "note": view.note(),
        "bars": bars,
    }


def bars_of(scale: Scale, column: Column, view: AxisView, n_bins: int = _N_BINS) -> list[list]:
    """A histogram of a number, as each bar's two ends and its count."""
    if view.shown_range is None:
        return []
    low, high = view.shown_range
    edges = np.linspace(low, high, n_bins + 1)
    if scale.axis.kind == "integer":  # so that every bar holds as many whole numbers
        width = max(np.ceil((high - low) / n_bins), 1)
        edges = np.ceil(low) - 0.5 + width * np.arange((high - low) // width + 2)
    places = scale.place(column.numbers()[~column.equals_any(scale.axis.specials)])
    counts = np.histogram(places[(low <= places) & (places <= high)], edges)[0]
    edges = edges.clip(low, high).tolist()
    return [[a, b, int(n)] for a, b, n in zip(edges, edges[1:], counts) if n]
