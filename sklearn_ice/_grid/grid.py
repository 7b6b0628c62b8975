"""The values that one feature is swept over."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._data import Column, Values
from sklearn_ice._data.column import joined
from sklearn_ice._features import MAX_LEVELS
from sklearn_ice._result import Axis

MAX_POINTS = 100_000
_N_THINNED_LEVELS = 32
_THINNED_SHARES = np.array([0, 0.02, 0.08, 0.3, 0.7, 0.92, 0.98, 1])  # of the rows


class Sweep(NamedTuple):
    """All the values at which to ask a model for one feature."""

    values: Values
    drawn: slice  # where those of the grid itself are
    points: np.ndarray | None  # see `Measured`

    @property
    def further(self) -> np.ndarray:
        """Where the values are that are only measured."""
        return np.append(np.arange(self.drawn.start), np.arange(self.drawn.stop, len(self.values)))


@dataclass(frozen=True)
class Grid:
    """Values in the dtype of their column, and the axis that a result keeps of them."""

    values: Values
    axis: Axis
    # The grid on which statistics are taken, if that is another: see `Measured`.
    measured: "Grid | None" = None
    # The grid that this one was widened from, for a model that refuses the further values.
    narrow: "Grid | None" = None

    @classmethod
    def of(cls, values: Values, origin: str, is_categorical: bool = False, **more: Any) -> "Grid":
        column = Column(values)
        n_points = len(column) - column.n_missing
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

    @cached_property
    def sweep(self) -> Sweep:
        """These values, between the measured ones that they do not stand for."""
        if self.measured is None:
            return Sweep(self.values, slice(0, len(self)), None)
        axis = self.axis
        wide = self.measured
        n_regular = len(wide.axis.positions)
        points = axis.nearest(Column(wide.axis.values))
        is_below = np.zeros(len(wide), bool)
        if not (axis.is_whole or axis.is_categorical):
            points[:n_regular][axis.positions[points[:n_regular]] != wide.axis.positions] = -1
            is_below[:n_regular] = wide.axis.positions < axis.positions.min()
        before = np.flatnonzero(is_below)
        after = np.flatnonzero((points < 0) & ~is_below)
        points[np.append(before, after)] = len(self) + np.arange(len(before) + len(after))
        values = joined([wide.values.take(before), self.values, wide.values.take(after)])
        return Sweep(values, slice(len(before), len(before) + len(self)), points)

    def thinned(self) -> "Grid":
        """A few of the points, which still reach into the tails."""
        axis = self.axis
        n_regular = len(axis.positions)
        if axis.is_categorical or axis.counts is None:
            chosen = np.linspace(0, n_regular - 1, _N_THINNED_LEVELS).round().astype(int)
        else:
            order = axis.ascending
            near = order[~axis.is_far[order]]
            reached = (axis.counts[near] + 1 / len(axis)).cumsum()
            places = reached.searchsorted(_THINNED_SHARES * reached[-1])
            chosen = near[np.append(places.clip(max=len(near) - 1), len(near) // 2)]
        chosen = np.unique(chosen)
        kept = np.append(chosen, np.arange(n_regular, len(self)))
        thin = replace(
            axis,
            values=axis.values[kept],
            positions=axis.positions[chosen],
            origin="custom",
            counts=None if axis.counts is None else _merged_counts(axis, axis.counts, chosen, kept),
            edges=None,
            cuts=None,
        )
        return Grid(self.values.take(kept), thin)


def _merged_counts(
    axis: Axis, counts: np.ndarray, chosen: np.ndarray, kept: np.ndarray
) -> np.ndarray:
    """The counts at the `kept` points. Each `chosen` number takes over those nearest to it."""
    merged = counts[kept]
    if not axis.is_categorical:
        nearest = abs(axis.positions[:, None] - axis.positions[chosen]).argmin(axis=1)
        merged[: len(chosen)] = np.bincount(nearest, counts[: len(nearest)], len(chosen))
    return merged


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
