"""The values that each row's feature may take in an audit."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sklearn_ice._data import Column, Rows
from sklearn_ice._grid import neighbours
from sklearn_ice._messages import listing, unknown


@dataclass(frozen=True, eq=False)
class Limits:
    """Ends are places on the feature's scale, one for all rows or one for each. NaN allows none."""

    low: np.ndarray
    high: np.ndarray
    levels: list[Any] | None = None
    is_given: bool = False

    @classmethod
    def of_numbers(cls, given: Any, like: Column, rows: Rows) -> Self:
        if given is None:
            return cls(np.full(1, -np.inf), np.full(1, np.inf))
        refusal = ValueError(
            "limits must be the lowest and the highest value to allow, in that order: each None, "
            f"one value, or one for each row; got {str(given)[:80]}."
        )
        if isinstance(given, str | dict) or not isinstance(given, Collection) or len(given) != 2:
            raise refusal
        ends = []
        for end, default in zip(given, (-np.inf, np.inf)):
            column = None if np.ndim(end) != 1 else rows.pick("An end of limits", end)
            try:
                if column is None and end is not None:
                    column = Column(np.array([end], object))
                    if np.ndim(end) or column.missing.any():
                        raise ValueError
                ends.append(np.full(1, default) if column is None else _places(column, like))
            except (TypeError, ValueError):
                raise refusal from None
        low, high = np.broadcast_arrays(*ends)
        if len(wrong := np.flatnonzero(low > high)) and len(low) > 1:
            raise ValueError(
                f"limits has the lowest value above the highest for the rows "
                f"{listing(rows.index[wrong])}. Order them with numpy.minimum and numpy.maximum."
            )
        if len(wrong):
            raise refusal
        return cls(low, high, is_given=any(end is not None for end in given))

    @classmethod
    def of_levels(cls, given: Any, levels: np.ndarray) -> Self:
        if given is None:
            return cls(np.full(1, -np.inf), np.full(1, np.inf))
        wanted = [given] if isinstance(given, str) or not np.iterable(given) else list(given)
        for level in wanted:
            if np.ndim(level) or level not in list(levels):
                raise ValueError(
                    f"limits lists the levels to allow. {unknown('level', level, levels)}"
                )
        return cls(np.full(1, -np.inf), np.full(1, np.inf), wanted, True)

    def __getitem__(self, rows: Any) -> Self:
        if len(self.low) == 1:
            return self
        return replace(self, low=self.low[rows], high=self.high[rows])

    @property
    def is_missing(self) -> np.ndarray:
        return np.isnan(self.low) | np.isnan(self.high)

    @property
    def finite_ends(self) -> np.ndarray:
        ends = np.append(self.low, self.high)
        return ends[np.isfinite(ends)]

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
        """Shape (rows or 1, points)."""
        if self.levels is not None:
            return np.array([[value in self.levels for value in values]])
        if values.dtype.kind == "f":  # so that 0.1 is within (0.1, 0.2) in single precision too
            with np.errstate(over="ignore"):
                low, high = (end.astype(values.dtype)[:, None] for end in (self.low, self.high))
            return (low <= values) & (values <= high)
        return (self.low[:, None] <= places) & (places <= self.high[:, None])


def _places(column: Column, like: Column) -> np.ndarray:
    if like.kind in ("datetime", "duration") and column.kind != like.kind:
        column = Column(like.hold_with_gaps(column))  # such as dates as text
    return column.numbers() if like.kind in ("datetime", "duration") else column.to_floats()


def _held(limits: np.ndarray, dtype: np.dtype, side: int) -> np.ndarray:
    """Each limit if the dtype can hold it, or else the next value on this side that it can."""
    info: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    is_inside = (float(info.min) < limits) & (limits < float(info.max))
    held = np.where(is_inside, limits, 0).astype(dtype)
    held = np.where(side * (held - limits) < 0, neighbours(held, side), held)
    return np.where(is_inside, held, np.where(limits <= 0, *np.array([info.min, info.max], dtype)))
