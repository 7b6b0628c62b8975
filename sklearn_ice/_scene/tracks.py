"""One model's curves of one feature and output, on their way to being drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._means import mean_curve
from sklearn_ice._messages import level_text, unknown
from sklearn_ice._result import Centring, Curves
from sklearn_ice._scene.ruler import Ruler
from sklearn_ice._scene.statistics import height_at


class Anchor(NamedTuple):
    """The place at which curves are pinned: one of the ruler's points, or between two."""

    x: float
    points: list[int]
    shares: list[float]

    def height(self, curves: np.ndarray) -> Any:
        return (curves[..., self.points] * self.shares).sum(axis=-1)


def anchor_along(ruler: Ruler, share: float, averages: np.ndarray) -> Anchor:
    """The point at a share of the grid, or the nearest at which all `averages` have a value."""
    n_points = len(ruler.x)
    ranks = np.arange(n_points) if ruler.axis.is_categorical else ruler.order[:n_points]
    is_gap = ~np.isfinite(averages[:, :n_points]).all(axis=0)
    point = np.lexsort([ranks, abs(ranks - round(share * (n_points - 1))), is_gap])[0]
    return Anchor(ruler.x[point], [point], [1.0])


def anchor_at(ruler: Ruler, value: Any, like: Column) -> Anchor:
    """The anchor at a value of the feature, written as a user writes one of `like`'s."""
    values, text = ruler.axis.values[ruler.order], level_text(value)
    if ruler.axis.is_categorical or (ruler.axis.has_missing and text == "missing"):
        if text not in ruler.texts:
            raise ValueError(unknown(f"anchor of {ruler.name!r}", value, list(values)))
        point = ruler.texts.index(text)
        return Anchor(ruler.places[point], [point], [1.0])
    try:
        is_time = ruler.axis.kind in ("datetime", "duration")
        column = Column(like.hold([value]) if is_time else np.array([float(value)]))
        [x] = ruler.place(column.numbers())
    except (TypeError, ValueError):
        x = np.nan
    low, high = ruler.span
    if not low - 1e-6 * (high - low) <= x <= high + 1e-6 * (high - low):
        ends = ruler.axis.values[ruler.axis.ascending[[0, -1]]]
        raise ValueError(
            f"The anchor of {ruler.name!r} must be a value from {level_text(ends[0])} to "
            f"{level_text(ends[1])}, which its curves span; got {value!r}. To widen them, compute "
            "with percentiles or custom_values."
        )
    if ruler.edges is not None:
        return Anchor(x, list(ruler.nearest(column)), [1.0])
    order = np.argsort(ruler.x, kind="stable")
    below, share = divmod(np.interp(x, ruler.x[order], np.arange(len(order))), 1)
    shares = [float(1 - share), float(share)] if share else [1.0]
    return Anchor(x, list(order[int(below) :][: len(shares)]), shares)


@dataclass(frozen=True, eq=False)
class Tracks:
    """Points are in the order of the ruler."""

    ruler: Ruler
    individual: np.ndarray  # (kept rows, points)
    average: np.ndarray
    own: np.ndarray  # each row's own prediction
    own_average: float
    ale: np.ndarray | None  # (its own points, 2): x and y

    @classmethod
    def of(cls, curves: Curves, output: int, ruler: Ruler) -> Self:
        average = curves.average[output, ruler.order]
        return cls(
            ruler,
            curves.individual[output][:, ruler.order],
            average,
            curves.own[output],
            curves.own_average[output],
            _ale_beside(curves, output, ruler, average),
        )

    @classmethod
    def mean_of(cls, several: Sequence[Self]) -> Self:
        def mean(name: str) -> Any:
            stacked = np.array([getattr(one, name) for one in several])
            return mean_curve(stacked.reshape(len(several), -1), None).reshape(stacked.shape[1:])

        ale = None if any(one.ale is None for one in several) else mean("ale")
        parts = map(mean, ("individual", "average", "own", "own_average"))
        return cls(several[0].ruler, *parts, ale)  # type: ignore[call-arg]

    def centered(self, how: Centring, anchor: Anchor) -> Self:
        """As `Curves.centered`, at any anchor."""
        shift, average_shift, ale = self.own, self.own_average, self.ale
        ale_shift = average_shift
        if how != "observed":
            shift, average_shift = anchor.height(self.individual), anchor.height(self.average)
            # Where ALE does not reach the anchor, it moves with the average.
            ale_shift = np.nan if ale is None else height_at(anchor.x, *ale.T)
            ale_shift = average_shift if np.isnan(ale_shift) else ale_shift
        level = average_shift if how == "average" else 0.0
        return replace(
            self,
            individual=self.individual - shift[:, None] + level,
            average=self.average - (average_shift - level),
            own=self.own - shift + level,
            ale=None if ale is None else ale - [0, ale_shift - level],
        )

    def slopes(self, own_x: np.ndarray) -> Self:
        """As `Curves.derivative`. A row's own slope is that of its curve at `own_x`."""
        ruler, n_points = self.ruler, len(self.ruler.x)
        axis = replace(ruler.axis, positions=ruler.axis.positions[ruler.order[:n_points]])
        individual, ale = axis.slopes(self.individual), self.ale
        if ale is not None:
            ale = np.column_stack([ruler.x, axis.slopes(_on_points(ale, ruler))])
        own = [height_at(x, ruler.x, curve[:n_points]) for x, curve in zip(own_x, individual)]
        average = axis.slopes(self.average)
        return replace(self, individual=individual, average=average, own=np.array(own), ale=ale)


def _on_points(ale: np.ndarray, ruler: Ruler) -> np.ndarray:
    return np.array([height_at(x, *ale.T) for x in ruler.x])


def _ale_beside(curves: Curves, output: int, ruler: Ruler, average: np.ndarray) -> Any:
    """ALE over the ruler's span, raised until it has the average's mean over the data."""
    if curves.ale is None:
        return None
    positions, values = curves.ale.positions, curves.ale.values[output]
    if ruler.axis.is_categorical:
        by_level = np.full(len(ruler.x), np.nan)
        by_level[positions.astype(int)] = values
        ale = np.column_stack([ruler.x, by_level[ruler.order[: len(ruler.x)]]])
    else:
        edges = ruler.place(positions)
        x = np.unique(edges.clip(*ruler.span))
        ale = np.column_stack([x, np.interp(x, edges, values, np.nan, np.nan)])
    assert ruler.counts is not None
    distance = average[: len(ruler.x)] - _on_points(ale, ruler)
    [level] = mean_curve(distance[:, None], ruler.counts[: len(ruler.x)].astype(float))
    return ale + [0, curves.own_average[output] if np.isnan(level) else level]  # noqa: RUF005
