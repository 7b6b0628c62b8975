"""A feature's axis: the line that its curves follow, and the windows that a panel opens on it."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._means import mean_curve
from sklearn_ice._report.review import Review
from sklearn_ice._scene import Scale
from sklearn_ice._scene.scale import scale_of

Span = tuple[float, float]

_PERCENTILES = (0.02, 0.98)
_LEDGE = 0.15  # half the flat stretch that stands for a level
_N_BINS = 40


def scale_for(review: Review, name: Hashable, output: int) -> Scale:
    """A feature's axis, with levels that have no order sorted by their average."""
    averages = np.array([one[name].average[output] for one in review.results.values()])
    is_checked = any(
        one.check.kind == "monotone" and one.check.feature.name == name for one in review.answers
    )
    sort_by = None if is_checked else mean_curve(averages, None)  # or a fall would look like a rise
    return scale_of(str(name), review.first[name].axis, sort_by=sort_by)


def reference_of(review: Review, name: Hashable) -> Column:
    """A feature's values in the reference data."""
    sample = review.first.sample
    return sample.schema.named(name).read(sample.reference_table)


def trimmed_span(scale: Scale, reference: Column) -> Span:
    """The span without the long tails, which only grids of splits or distinct values run into."""
    low, high = scale.span
    if scale.axis.origin in ("splits", "distinct"):
        places = known_places(scale, reference)
        first, last = np.quantile(places, _PERCENTILES, method="nearest")
        tail = (last - first) / 4  # a shorter one does no harm
        if tail > 0:
            return first if first - low > tail else low, last if high - last > tail else high
    return low, high


def describe_scale(scale: Scale, reference: Column) -> dict[str, Any]:
    """The axis as the script reads it."""
    if scale.axis.is_categorical:
        return describe_levels(scale.label, scale.texts, scale.counts)
    x = scale.x
    points = np.arange(len(scale.x))
    if scale.edges is not None:
        x = scale.edges.repeat(2)[1:-1]
        points = points.repeat(2)
    spans = dict.fromkeys([trimmed_span(scale, reference), scale.span])
    counts = np.bincount(scale.nearest(reference) + 1, minlength=len(scale.order) + 1)[1:]
    special_points = [
        {"point": i, "place": scale.places[i], "text": scale.texts[i], "count": int(counts[i])}
        for i in range(len(scale.x), len(scale.order))
    ]
    texts = [scale.axis.text_at(point) for point in scale.order[: len(scale.x)]]
    described = describe_numbers(scale, reference, x, points, list(spans), _N_BINS)
    return described | {
        "apart": special_points,
        "texts": texts,
        "hasSteps": scale.edges is not None,
    }


def describe_levels(label: str, levels: list[str], counts: Any) -> dict[str, Any]:
    """An axis with a short ledge and a bar for each level."""
    places = np.arange(len(levels))
    bars = [[x - 0.3, x + 0.3, int(n)] for x, n in enumerate([] if counts is None else counts)]
    return {
        "label": label,
        "kind": "level",
        "levels": levels,
        "x": np.add.outer(places, [-_LEDGE, _LEDGE]),
        "points": places.repeat(2).astype(np.int32),
        "apart": [],
        "windows": [{"low": -0.4, "high": len(levels) - 0.6, "bars": bars}],
    }


def describe_numbers(
    scale: Scale,
    reference: Column,
    x: np.ndarray,
    points: np.ndarray,
    spans: list[Span],
    n_bins: int,
) -> dict[str, Any]:
    """An axis whose line has a vertex at each `x`, as high as the curves' point in `points`."""
    if np.ptp(x) == 0:  # a single value becomes a ledge
        half = abs(x[0]) / 20 or 0.5
        x = x[[0, -1]] + [-half, half]
        points = points[[0, -1]]
        spans = [(x[0], x[1])]
    order = np.argsort(x, kind="stable")
    zone = Column(scale.axis.values).timezone
    offset = scale.axis.values[0].utcoffset().total_seconds() if zone else 0
    return {
        "label": scale.label,
        "kind": scale.axis.kind,
        "utcOffset": offset,
        "x": x[order].astype(float),
        "points": points[order].astype(np.int32),
        "apart": [],
        "windows": [
            {
                "low": float(low),
                "high": float(high),
                "bars": _bars(scale, reference, low, high, n_bins),
            }
            for low, high in spans
        ],
    }


def _bars(scale: Scale, reference: Column, low: float, high: float, n_bins: int) -> list[list]:
    """A histogram, as each bar's two ends and its count."""
    edges = np.linspace(low, high, n_bins + 1)
    if scale.axis.kind == "integer":  # so that every bar holds as many whole numbers
        width = np.ceil((high - low) / n_bins)
        edges = np.ceil(low) - 0.5 + width * np.arange((high - low) // width + 2)
    counts = np.histogram(known_places(scale, reference), edges)[0]
    edges = edges.clip(low, high).tolist()
    return [[a, b, int(n)] for a, b, n in zip(edges, edges[1:], counts) if n]


def known_places(scale: Scale, reference: Column) -> np.ndarray:
    """Where the reference rows lie that have a quantity."""
    places = scale.place(reference.numbers())
    return places[np.isfinite(places) & ~reference.equals_any(scale.axis.specials)]
