"""A quantity that each row has at several steps, and how it moves."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Channel:
    """A channel of a window, or a group of lag columns."""

    values: np.ndarray  # (rows, steps)
    is_padding: np.ndarray | None  # of the same shape

    @cached_property
    def is_fixed(self) -> np.ndarray:
        """Which values stay put, and count in no mean."""
        is_gap = ~np.isfinite(self.values)
        return is_gap if self.is_padding is None else is_gap | self.is_padding

    @cached_property
    def has_fixed(self) -> bool:
        return bool(self.is_fixed.any())

    def distinct(self, most: int) -> np.ndarray:
        """Its values in ascending order, or at least more than `most` of them."""
        head = np.unique(self.values[:64][~self.is_fixed[:64]])
        return head if len(head) > most else np.unique(self.values[~self.is_fixed])

    def summary(self, steps: range, has_levels: bool) -> np.ndarray:
        """Each row's mean over some steps. Levels have none, so it is NaN where they differ."""
        values = self.values[:, steps.start : steps.stop]
        counts = ~self.is_fixed[:, steps.start : steps.stop]
        if len(steps) == 1 and values.dtype.kind in "iu" and counts.all():
            return values[:, 0].astype(np.int64)
        with np.errstate(invalid="ignore"):
            means = values.sum(axis=1, dtype=float, where=counts) / counts.sum(axis=1)
        if has_levels:
            means[((values != means[:, None]) & counts).any(axis=1)] = np.nan
        return means


@dataclass(frozen=True, eq=False)
class Move:
    """A column of the plain table, which moves some steps of a channel."""

    column: int
    channel: Channel
    place: Any  # of the channel in its input: a position, or the lag columns'
    steps: range
    own: np.ndarray  # the column's values as X has them
    is_set: bool  # whether each step takes the column's value, or else moves by as much as that

    def changes(self, values: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Which of these values of the column are not those of their rows."""
        return (values != self.own[origins]) & ~np.isnan(values)

    def applied(
        self, current: np.ndarray, values: np.ndarray, origins: np.ndarray, is_whole: Any
    ) -> np.ndarray:
        """The steps (cells, steps) of the rows at `origins`, once the column has these `values`.

        `is_whole` tells, for all the steps or for each, whether they hold only whole numbers.
        """
        new = values[:, None]
        if not self.is_set:
            own = self.own[origins, None]
            if np.any(is_whole):
                new = current + np.where(is_whole, np.rint(new - own), new - own)
            elif len(self.steps) == 1:  # the very value, on which a tree's threshold may turn
                new = current - own + new
            else:
                new = current + (new - own)
        stays = ~self.changes(values, origins)[:, None]
        if self.channel.has_fixed:
            stays = stays | self.channel.is_fixed[origins, self.steps.start : self.steps.stop]
        return np.where(stays, current, new) if stays.any() else np.broadcast_to(new, current.shape)
