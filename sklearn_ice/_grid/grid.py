"""The values that one feature is swept over."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_ice._data import Column, Values
from sklearn_ice._result import Axis

MAX_LEVELS = 1_000
MAX_POINTS = 100_000


@dataclass(frozen=True)
class Grid:
    """Values in the dtype of their column, and the axis that a result keeps of them."""

    values: Values
    axis: Axis

    @classmethod
    def of(cls, values: Values, origin: str, is_categorical: bool = False, **more: Any) -> "Grid":
        return cls(values, Axis(**_placed(values, is_categorical), origin=origin, **more))

    def __len__(self) -> int:
        return len(self.values)

    def held_by(self, column: Column) -> "Grid":
        return self._holding(column.hold_with_gaps(Column(self.values)))

    def with_missing(self, column: Column) -> "Grid":
        if self.axis.has_missing:
            return self
        return self._holding(column.spread(self.values, np.arange(len(self) + 1) == len(self)))

    def thinned(self, n_points: int) -> "Grid":
        chosen = np.unique(np.linspace(0, len(self) - 1, n_points).round().astype(int))
        return Grid.of(self.values.take(chosen), "custom", self.axis.is_categorical)

    def _holding(self, values: Values) -> "Grid":
        return Grid(values, replace(self.axis, **_placed(values, self.axis.is_categorical)))


def _placed(values: Values, is_categorical: bool) -> dict[str, Any]:
    column = Column(values)
    n_points = len(column.present)
    positions = np.arange(n_points, dtype=float) if is_categorical else column.numbers()[:n_points]
    kind = "level" if is_categorical else column.kind
    return {"values": column.to_numpy(), "positions": positions, "kind": kind}


def check_size(name: Hashable, size: int, is_categorical: bool) -> None:
    if is_categorical and size > MAX_LEVELS:
        raise ValueError(
            f"Feature {name!r} has {size:,} levels; the limit is {MAX_LEVELS:,}. "
            "Choose some of them with custom_values."
        )
    if size > MAX_POINTS:
        raise ValueError(
            f"The grid of {name!r} has {size:,} points; the limit is {MAX_POINTS:,}. "
            "Pass fewer custom_values, or use a grid_resolution with another grid_method."
        )
