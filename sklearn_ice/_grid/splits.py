"""Where a tree model's answer can change along a column, to the last bit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Splits:
    """A model's thresholds on a column. A value cast to `precision` is above one or it is not."""

    thresholds: np.ndarray
    precision: type[np.floating]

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
