"""Some rows' curves along one feature, in the form that every audit reads."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sklearn_ice._audit.bisection import Bisection
from sklearn_ice._audit.limits import Limits
from sklearn_ice._data import Column, Rows
from sklearn_ice._data.column import are_numbers, is_among
from sklearn_ice._formats import level_text, shortest_within
from sklearn_ice._grid import neighbours
from sklearn_ice._result import Axis


class SpecialPoints(NamedTuple):
    """The special and missing values, which have no place on the feature's scale."""

    values: np.ndarray
    heights: np.ndarray  # (channels, rows, those values)


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan:
    """Arrays over points have shape (rows, points), or (1, points) if all rows share them.

    The *channels* are the model's outputs, and then perhaps the labels of its `predict`.
    """

    rows: Rows
    limits: Limits
    observed: np.ndarray
    start: np.ndarray  # the place of each row's own value; NaN if it is missing or has none
    own: np.ndarray  # (channels, rows)
    points: np.ndarray  # the feature's values, ascending
    places: np.ndarray  # the same as floats
    is_allowed: np.ndarray
    heights: np.ndarray  # (channels, rows, points)
    median: float  # the place from which a row without a value is measured
    # If each point stands for a step: the first and the last allowed value of that.
    steps: tuple[np.ndarray, np.ndarray] | None = None
    has_runs: bool = False  # whether a step may span many thresholds, and its point is at its start
    # For levels: whether their order means anything, and how rare each is.
    is_categorical: bool = False
    is_ordered: bool = True
    rarity: np.ndarray | None = None
    special_points: SpecialPoints | None = None
    bisection: Bisection | None = None  # if the model can be asked between the points

    @classmethod
    def on_axis(
        cls,
        axis: Axis,
        heights: np.ndarray,
        own: np.ndarray,
        rows: Rows,
        observed: np.ndarray,
        limits: Limits,
        runs: np.ndarray | None = None,
    ) -> Self:
        """The scan of curves on a grid.

        On a splits grid each row may have steps of its own, which start at its `runs` of points.
        """
        column = Column(observed)
        order = _ascending(axis)
        n_points = len(order)
        values = axis.values[order]
        if axis.is_categorical:
            places = np.arange(n_points, dtype=float)
            start = np.append(np.argsort(order), [np.nan, np.nan])[axis.nearest(column)]
        else:
            places = axis.positions[order]
            start = column.numbers()
        median = places[median_point(axis)]
        if runs is not None:
            places = places.take(runs)
            values = places if values.dtype == places.dtype else values.take(runs)
        steps = _steps(axis, limits, runs)
        if steps is None:
            points = values[None]
            is_allowed = limits.allow(values, places)
        else:
            points = values.astype(steps[0].dtype, copy=False)
            if limits.is_given or axis.specials:
                points = np.minimum(np.maximum(points, steps[0]), steps[1])
            is_allowed = steps[0] <= steps[1]
        codes = axis.markers + axis.specials
        if codes and are_numbers(values):
            is_allowed = is_allowed & ~is_among(values.astype(float), codes)
            start[is_among(column.to_floats(), codes)] = np.nan
        counts = _counts(axis)
        is_in_order = np.array_equal(order, np.arange(n_points))
        n_regular = heights.shape[-1] - axis.n_apart
        specials = SpecialPoints(axis.values[n_points:], heights[..., n_regular:])
        return cls(
            rows=rows,
            limits=limits,
            observed=observed,
            start=start,
            own=own,
            points=np.atleast_2d(points),
            places=np.atleast_2d(places),
            is_allowed=is_allowed,
            heights=heights[..., :n_regular] if is_in_order else heights[..., order],
            median=median,
            steps=steps,
            has_runs=runs is not None,
            is_categorical=axis.is_categorical,
            is_ordered=axis.has_order,
            rarity=1 - counts / counts.sum(),
            special_points=specials if axis.n_apart else None,
        )

    @property
    def ends(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's lowest and highest allowed value, or place for levels, if it has any."""
        values = (
            self.points
            if self.points.dtype.kind in "iu" and not self.is_categorical
            else self.places
        )
        first, last, is_allowed = np.broadcast_arrays(
            *self.steps or (values, values), self.is_allowed
        )
        rows = np.arange(len(is_allowed))
        return first[rows, is_allowed.argmax(axis=1)], last[
            rows, -1 - is_allowed[:, ::-1].argmax(axis=1)
        ]

    def with_infinite_ends(self) -> Self:
        """The scan with those of its special points that have a place in the order."""
        scan = self
        specials = self.special_points
        for point, value in enumerate(specials.values if specials else ()):
            if specials and isinstance(value, float | np.floating) and np.isinf(value):
                scan = scan._extended(float(value), specials.heights[..., point])
        return scan

    def _extended(self, infinity: float, heights: np.ndarray) -> Self:
        def joined(array: np.ndarray, end: Any) -> np.ndarray:
            shape = np.broadcast_shapes(array.shape[:-1], np.shape(end))
            parts = [np.broadcast_to(array, (*shape, array.shape[-1]))]
            parts.insert(infinity > 0, np.broadcast_to(end, shape)[..., None].astype(array.dtype))
            return np.concatenate(parts, axis=-1)

        limit = self.limits.high if infinity > 0 else self.limits.low
        return replace(
            self,
            points=joined(self.points, infinity),
            places=joined(self.places, infinity),
            is_allowed=joined(self.is_allowed, (limit == infinity) & ~self.limits.is_missing),
            heights=joined(self.heights, heights),
            steps=self.steps and (joined(self.steps[0], infinity), joined(self.steps[1], infinity)),
        )

    def at(self, array: np.ndarray, rows: Any, points: Any) -> Any:
        """Entries of an array over points, whether or not the rows share it."""
        return array[rows if len(array) > 1 else 0, points]

    def short_value(self, row: int, point: int) -> str:
        """A point's value, with as few digits as leave the prediction as it is."""
        value = self.at(self.points, row, point)
        if self.is_categorical or self.points.dtype.kind != "f" or np.isinf(value):
            return level_text(value)
        low = high = float(value)
        if self.steps is not None:
            low, high = (float(self.at(end, row, point)) for end in self.steps)
        elif self.bisection is not None:
            distances = abs(self.at(self.points, row, slice(None)) - value)
            slack = 1e-4 * distances.min(where=distances > 0, initial=abs(value))
            low -= slack
            high += slack
        return shortest_within(low, high, value, self.points.dtype.type)


def are_flags(values: np.ndarray) -> bool:
    """Whether these numbers are 0 and 1, between which there is nothing to try."""
    return bool(np.isin(values, (0, 1)).all() and values.min() < values.max())


def infinities_in(*columns: Column) -> tuple[float, ...]:
    """The infinite values that these columns hold."""
    floats = [one.to_floats() for one in columns if one.kind == "float"]
    return tuple(end for end in (-np.inf, np.inf) if any((one == end).any() for one in floats))


def span_of(axis: Axis) -> Any:
    """A list of the axis's levels, or else a tuple of its lowest and its highest value."""
    values = pd.Series(axis.values[axis.ascending]).tolist()
    if axis.is_categorical:
        return values
    return (values[0], values[-1]) if axis.edges is None else tuple(axis.edges[[0, -1]].tolist())


def median_point(axis: Axis) -> int:
    """Its rank among the regular points."""
    counts = _counts(axis)
    return int(np.searchsorted(counts.cumsum(), counts.sum() / 2))


def _counts(axis: Axis) -> np.ndarray:
    """The rows at each regular point from the lowest up, of which none is quite 0."""
    order = _ascending(axis)
    return np.ones(len(order)) if axis.counts is None else axis.counts[order] + 1 / len(axis)


def _steps(
    axis: Axis, limits: Limits, runs: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray] | None:
    """The first and the last allowed value of each step, if the axis has steps."""
    if axis.cuts is None:
        return None
    reach = Limits.unbounded()
    if axis.specials and axis.edges is not None:  # beyond its edges lie only the special values
        reach = Limits(axis.edges[:1], axis.edges[-1:])
    lowest, highest = reach.held(axis.cuts.dtype)
    first, last = limits.held(axis.cuts.dtype)
    lows = np.append(lowest, neighbours(axis.cuts, 1))[None]
    highs = np.append(axis.cuts, highest)[None]
    if runs is not None:
        lasts = runs.copy()
        np.maximum(runs[:, 1:] - 1, runs[:, :-1], out=lasts[:, :-1])
        lows = lows.take(runs)
        highs = highs.take(lasts)
    if not limits.is_given:
        return lows, highs
    return np.maximum(lows, first[:, None]), np.minimum(highs, last[:, None])


def _ascending(axis: Axis) -> np.ndarray:
    """The regular points from the lowest up, with levels that are numbers in numeric order."""
    if axis.is_ordered or not axis.has_order:
        return axis.ascending
    return np.argsort(axis.values[: len(axis.positions)].astype(float), kind="stable")
