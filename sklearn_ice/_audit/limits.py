"""The values that each row's feature may take in an audit."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._audit.checks import Check
from sklearn_ice._data import Column, Rows
from sklearn_ice._grid import neighbours
from sklearn_ice._messages import listing, unknown
from sklearn_ice._result import Axis


@dataclass(frozen=True, eq=False)
class Limits:
    """Ends are places on the feature's scale, one for all rows or one for each. NaN allows none."""

    low: np.ndarray
    high: np.ndarray
    levels: list[Any] | None = None
    is_given: bool = False

    @classmethod
    def unbounded(cls) -> Self:
        return cls(np.full(1, -np.inf), np.full(1, np.inf))

    @classmethod
    def of_numbers(cls, given: Any, like: Column, rows: Rows) -> Self:
        """From the `limits` argument, for a feature that has the values `like`."""
        if given is None:
            return cls.unbounded()
        refusal = ValueError(
            "limits must be the lowest and the highest value to allow, in that order: each None, "
            f"one value, or one for each row; got {str(given)[:80]}."
        )
        if isinstance(given, str | dict) or not isinstance(given, Collection) or len(given) != 2:
            raise refusal
        ends = []
        for end, default in zip(given, (-np.inf, np.inf)):
            column = rows.pick("An end of limits", end) if np.ndim(end) == 1 else None
            try:
                ends.append(np.full(1, default) if end is None else _places(column or end, like))
            except (TypeError, ValueError):
                raise refusal from None
        low, high = np.broadcast_arrays(*ends)
        wrong = np.flatnonzero(low > high)
        if len(wrong) and len(low) > 1:
            raise ValueError(
                f"limits has the lowest value above the highest for the rows "
                f"{listing(rows.index[wrong])}. Order them with numpy.minimum and numpy.maximum."
            )
        if len(wrong):
            raise refusal
        return cls(low, high, is_given=any(end is not None for end in given))

    @classmethod
    def of_levels(cls, given: Any, levels: np.ndarray) -> Self:
        """From the `limits` argument, for a feature that has these levels."""
        if given is None:
            return cls.unbounded()
        wanted = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
        for level in wanted:
            if np.ndim(level) or level not in list(levels):
                raise ValueError(
                    f"limits lists the levels to allow. {unknown('level', level, levels)}"
                )
        return replace(cls.unbounded(), levels=wanted, is_given=True)

    def __getitem__(self, rows: Any) -> Self:
        if len(self.low) == 1:
            return self
        return replace(self, low=self.low[rows], high=self.high[rows])

    @property
    def is_missing(self) -> np.ndarray:
        return np.isnan(self.low) | np.isnan(self.high)

    @property
    def finite_ends(self) -> np.ndarray:
        """Every limit that is a number."""
        ends = np.append(self.low, self.high)
        return ends[np.isfinite(ends)]

    def finite_ends_in(self, dtype: np.dtype) -> np.ndarray:
        """As `finite_ends`, each moved inward to a value that the dtype can hold."""
        first, last = self.held(dtype)
        is_known = ~self.is_missing
        return np.append(
            first[np.isfinite(self.low) & is_known], last[np.isfinite(self.high) & is_known]
        )

    def held(self, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last value of this dtype within the limits, if there is any."""
        low, high = np.where(self.is_missing, [[np.inf], [-np.inf]], [self.low, self.high])
        return _held(low, dtype, 1), _held(high, dtype, -1)

    def ends(self, usual: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lowest and highest value, from the `usual` two where open; and if there is any."""
        first, last = self.held(usual.dtype)
        low = np.where(self.low == -np.inf, usual[0], first)
        high = np.where(self.high == np.inf, usual[1], last)
        return low, high, (low <= high) & ~self.is_missing

    def allow(self, values: np.ndarray, places: np.ndarray) -> np.ndarray:
        """Shape (rows or 1, points): whether each value, at its place on the scale, is allowed."""
        if self.levels is not None:
            return np.array([[value in self.levels for value in values]])
        if values.dtype.kind == "f":  # so that 0.1 is within (0.1, 0.2) in single precision too
            with np.errstate(over="ignore"):
                low, high = (end.astype(values.dtype)[:, None] for end in (self.low, self.high))
            return (low <= values) & (values <= high)
        return (self.low[:, None] <= places) & (places <= self.high[:, None])


def read_limits(check: Check, axis: Axis, column: Column, rows: Rows) -> Limits:
    """The check's limits on this axis. Also refuses a direction on levels that have no order."""
    if not axis.is_categorical:
        return Limits.of_numbers(check.limits, column, rows)
    levels = axis.values[: len(axis.positions)]
    if check.needs_order and not axis.has_order and len(levels) > 1:
        name = check.feature.name
        raise ValueError(
            f"The levels of {name!r} have no order, so no direction: {listing(levels)}. Make the "
            "column an ordered categorical, or list the levels from lowest to highest as "
            f"custom_values={{{name!r}: [...]}}."
        )
    return Limits.of_levels(check.limits, levels)


def _places(end: Any, like: Column) -> np.ndarray:
    """Where a column of limits, or one value, lies on the scale of the feature `like`."""
    if not isinstance(end, Column):
        if np.ndim(end) or pd.isna(end):
            raise ValueError("one limit for all rows must be a single value")
        end = Column(np.array([end], object))
    if like.kind not in ("datetime", "duration"):
        return end.to_floats()
    if end.kind != like.kind:  # such as dates as text
        end = Column(like.hold_with_gaps(end))
    return end.numbers()


def _held(limits: np.ndarray, dtype: np.dtype, side: int) -> np.ndarray:
    """Each limit if the dtype can hold it, or else the next value on this side that it can."""
    info: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    is_inside = (float(info.min) < limits) & (limits < float(info.max))
    held = np.where(is_inside, limits, 0).astype(dtype)
    held = np.where(side * (held - limits) < 0, neighbours(held, side), held)
    lowest, highest = np.array([info.min, info.max], dtype)
    return np.where(is_inside, held, np.where(limits <= 0, lowest, highest))
