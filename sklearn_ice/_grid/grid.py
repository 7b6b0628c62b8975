"""The values that one feature is swept over."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sklearn_ice._data import Column, Values
from sklearn_ice._data.column import joined
from sklearn_ice._features import MAX_LEVELS
from sklearn_ice._result import Axis

MAX_POINTS = 100_000


@dataclass(frozen=True)
class Grid:
    """Values in the dtype of their column, and the axis that a result keeps of them."""

    values: Values
    axis: Axis

    @classmethod
    def of(cls, values: Values, origin: str, is_categorical: bool = False, **more: Any) -> "Grid":
        column = Column(values)
        n_points = len(column.present)
        positions = np.arange(n_points) * 1.0 if is_categorical else column.numbers()[:n_points]
        kind = "level" if is_categorical else column.kind
        placed: Any = {"values": column.to_numpy(), "positions": positions, "kind": kind}
        return cls(values, Axis(**placed, origin=origin, **more))

    def __len__(self) -> int:
        return len(self.values)

    def held_by(self, column: Column) -> "Grid":
        """In another dtype. This must come before any point is set apart."""
        held = Grid.of(column.hold(self.values), self.axis.origin, self.axis.is_categorical)
        placed = {name: getattr(held.axis, name) for name in ("values", "positions", "kind")}
        return Grid(held.values, replace(self.axis, **placed))

    def with_special_points(
        self, column: Column, specials: Sequence[float], missing: bool
    ) -> "Grid":
        """With the special values of a column, and then perhaps its missing value, at the end."""
        if not (specials or missing):
            return self
        values = joined([self.values, column.hold(specials)]) if specials else self.values
        if missing:
            values = column.spread(values, np.arange(len(values) + 1) == len(values))
        shown = Column(values, column.markers if missing else ()).to_numpy()
        return Grid(values, replace(self.axis, values=shown, specials=tuple(specials)))

    def thinned(self, n_points: int) -> "Grid":
        n_regular = len(self.axis.positions)
        chosen = np.unique(np.linspace(0, n_regular - 1, n_points).round().astype(int))
        kept = np.append(chosen, np.arange(n_regular, len(self)))
        axis = replace(self.axis, origin="custom", counts=None, edges=None, cuts=None)
        axis = replace(axis, values=axis.values[kept], positions=axis.positions[chosen])
        return Grid(self.values.take(kept), axis)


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
