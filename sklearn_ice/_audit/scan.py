"""Some rows' curves along one feature, in the form that every audit reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from sklearn_ice._audit import words
from sklearn_ice._audit.limits import Limits
from sklearn_ice._data import Column, Rows
from sklearn_ice._data.column import are_numbers, is_among
from sklearn_ice._grid import neighbours
from sklearn_ice._messages import level_text
from sklearn_ice._result import Axis, Quantity


class Rounding(NamedTuple):
    """A difference that the model's arithmetic alone could make, judged row by row."""

    quantity: Quantity
    typical: np.ndarray  # for each output, the size of a usual prediction

    @classmethod
    def of(cls, quantity: Quantity, predictions: np.ndarray) -> Self:
        sizes = np.nan_to_num(abs(predictions), posinf=0)
        return cls(quantity, 4 * np.quantile(sizes, 0.75, axis=1, method="lower"))

    @property
    def unit(self) -> float:
        return max(16 * self.quantity.epsilon, 1e-12)

    def floor(self, output: int, largest: np.ndarray) -> np.ndarray:
        """The least size of each row's terms, given the `largest` value on its curve.

        A value near 0 is a difference of terms of the usual size. But a row that stays far below
        the others is judged on its own scale.
        """
        # A log turns the model's relative rounding into an absolute one.
        least = max(self.quantity.magnitude, self.quantity.scale == "log")
        return np.maximum(np.minimum(self.typical[output], 1e3 * largest), least)


# See `Bisection.refine`.
Refine = Callable[..., tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Scan:
    """Arrays over points have shape (rows, points), or (1, points) if all rows share them.

    The *channels* are the model's outputs, and then perhaps the labels of its `predict`.
    """

    rows: Rows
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
    # For levels: whether their order means anything, and how rare each is.
    is_categorical: bool = False
    is_ordered: bool = True
    rarity: np.ndarray | None = None
    # The special and missing values, and the heights there (channels, rows, those values).
    apart: tuple[np.ndarray, np.ndarray] | None = None
    refine: Refine | None = None

    @classmethod
    def on_axis(
        cls,
        axis: Axis,
        heights: np.ndarray,
        own: np.ndarray,
        rows: Rows,
        observed: np.ndarray,
        limits: Limits,
    ) -> Self:
        """From curves on a grid that all rows share."""
        column, order = Column(observed), _ascending(axis)
        values, places, steps = axis.values[order], axis.positions[order], None
        if axis.is_categorical:
            places = np.arange(len(order), dtype=float)
            start = np.append(np.argsort(order), [np.nan, np.nan])[axis.nearest(column)]
        else:
            start = column.numbers()
        if axis.cuts is None:
            points, is_allowed = values[None], limits.allow(values, places)
        else:
            first, last = (end[:, None] for end in limits.held(axis.cuts.dtype))
            reach = tuple(axis.edges[[0, -1]]) if axis.specials and axis.edges is not None else None
            lowest, highest = Limits.of_numbers(reach, column, rows).held(axis.cuts.dtype)
            steps = (
                np.maximum(np.append(lowest, neighbours(axis.cuts, 1)), first),
                np.minimum(np.append(axis.cuts, highest), last),
            )
            points = np.minimum(np.maximum(values.astype(axis.cuts.dtype), steps[0]), steps[1])
            is_allowed = steps[0] <= steps[1]
        if (codes := axis.markers + axis.specials) and are_numbers(values):
            is_allowed = is_allowed & ~is_among(values.astype(float), codes)
            start[is_among(column.to_floats(), codes)] = np.nan
        counts = np.ones(len(order)) if axis.counts is None else axis.counts[order] + 1 / len(axis)
        is_in_order = np.array_equal(order, np.arange(len(order)))
        return cls(
            rows=rows,
            observed=observed,
            start=start,
            own=own,
            points=points,
            places=places[None],
            is_allowed=is_allowed,
            heights=heights[..., : len(order)] if is_in_order else heights[..., order],
            median=places[np.searchsorted(counts.cumsum(), counts.sum() / 2)],
            steps=steps,
            is_categorical=axis.is_categorical,
            is_ordered=has_order(axis),
            rarity=1 - counts / counts.sum(),
            apart=(axis.values[len(order) :], heights[..., len(order) :]) if axis.n_apart else None,
        )

    def at(self, array: np.ndarray, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Entries of an array over points, whether or not the rows share it."""
        return array[rows if len(array) > 1 else 0, points]

    def text(self, row: int, point: int) -> str:
        """A point's value, with as few digits as leave the prediction as it is."""
        value = self.points[min(row, len(self.points) - 1), point]
        if self.is_categorical or self.points.dtype.kind != "f":
            return level_text(value)
        if self.steps is not None:
            low, high = (float(end[min(row, len(end) - 1), point]) for end in self.steps)
        else:
            others = abs(self.points[min(row, len(self.points) - 1)] - value)
            slack = 1e-4 * others.min(where=others > 0, initial=abs(value)) if self.refine else 0
            low, high = float(value) - slack, float(value) + slack
        return words.between(low, high, value, self.points.dtype.type)


def has_order(axis: Axis) -> bool:
    """Levels that are numbers have one, whatever their dtype."""
    return axis.is_ordered or are_numbers(axis.values[: len(axis.positions)])


def _ascending(axis: Axis) -> np.ndarray:
    if axis.is_ordered or not has_order(axis):
        return axis.ascending
    return np.argsort(axis.values[: len(axis.positions)].astype(float), kind="stable")
