"""Where a tree model's answer can change along a column, to the last bit."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np


@dataclass(frozen=True)
class Splits:
    """A model's thresholds on a column. A value cast to `precision` is above one or it is not."""

    thresholds: np.ndarray
    precision: type[np.floating]
    # More thresholds, where a step such as a log stops giving numbers. The model may refuse what
    # lies beyond them, so they count only where the data goes.
    breaks: np.ndarray = field(default_factory=lambda: np.empty(0))

    def reaching(self, low: float, high: float) -> "Splits":
        """With the breaks that lie between these values among the thresholds."""
        met = self.breaks[(low <= self.breaks) & (self.breaks < high)]
        return replace(self, thresholds=np.union1d(self.thresholds, met))

    def isolating_zero(self, dtype: np.dtype) -> "Splits":
        """With an interval of its own for 0, among the values of this dtype."""
        zero = np.zeros(1, dtype)
        below = neighbours(zero, -1) if dtype.kind != "u" else zero
        return Splits(np.unique(np.r_[self.last_below(dtype), below, 0.0]), np.float64)

    def seen(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return values.astype(self.precision).astype(float)

    def last_below(self, dtype: np.dtype) -> np.ndarray:
        """For each threshold, the largest value of this dtype that is not above it."""
        with np.errstate(over="ignore"):
            near = self.thresholds.astype(self.precision)
            near = np.where(near > self.thresholds, np.nextafter(near, -np.inf), near)
            # Values up to halfway to the next number of that precision are rounded down to it.
            halfway = near.astype(float) / 2 + np.nextafter(near, np.inf).astype(float) / 2
            if dtype.kind != "f":
                limits = np.iinfo(dtype)
                halfway = np.floor(halfway).clip(limits.min, np.nextafter(limits.max, 0))
                halfway = np.ceil(halfway)
            last = halfway.astype(dtype)
        return np.where(self.seen(last) > self.thresholds, neighbours(last, -1), last)

    @classmethod
    def union(cls, several: Sequence["Splits"], dtype: np.dtype) -> "Splits":
        if len(several) == 1:
            return several[0]
        lasts = np.concatenate([splits.last_below(dtype) for splits in several])
        return cls(np.unique(lasts.astype(float)), np.float64)


def neighbours(values: np.ndarray, side: int) -> np.ndarray:
    """The next value that the dtype can hold, upwards (1) or downwards (-1)."""
    if values.dtype.kind == "f":
        return np.nextafter(values, values.dtype.type(side * np.inf))
    return values + 1 if side > 0 else values - 1


def halfway(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """With as many of the dtype's values on each side, so that 64 halvings end any bisection."""
    below = to_ranks(low)
    above = to_ranks(high)
    return from_ranks((below & above) + ((below ^ above) >> 1), low.dtype)


def to_ranks(values: np.ndarray) -> np.ndarray:
    """Integers that count a dtype's values in order."""
    if values.dtype.kind != "f":
        return values.astype(np.int64)
    return np.where(values < 0, -1, 1) * abs(values).view(f"i{values.itemsize}").astype(np.int64)


def from_ranks(ranks: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind != "f":
        return ranks.astype(dtype)
    sizes = abs(ranks).astype(f"i{dtype.itemsize}").view(dtype)
    return np.where(ranks < 0, -sizes, sizes)
