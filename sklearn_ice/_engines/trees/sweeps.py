"""A job's grids, as the kernels take them."""

from typing import NamedTuple

import numpy as np


class TreeSweeps(NamedTuple):
    """The columns that no sweep varies belong to a last sweep, of no points."""

    grid: np.ndarray  # (columns, points of a sweep)
    owners: np.ndarray  # int64: each column's sweep
    starts: np.ndarray  # int64: where each sweep starts in the output, then where all end

    def run_starts(self, is_categorical: np.ndarray) -> np.ndarray:
        """For each point of the output, whether a run starts there. See `run_starts`."""
        columns, points = run_starts(self.grid[:, None], is_categorical[:, None]).nonzero()
        by_sweep = np.zeros((len(self.starts) - 1, self.grid.shape[1]), bool)
        by_sweep[:, 0] = by_sweep[self.owners[columns], points] = True
        return by_sweep[np.arange(self.grid.shape[1]) < np.diff(self.starts)[:, None]]


def run_starts(values: np.ndarray, is_categorical: np.ndarray) -> np.ndarray:
    """Cut the points of (rows, columns, points) into runs that a split can part in one place only.

    In a run, each column only rises or only falls, and a category or a missing value stays.
    """
    earlier, later = values[..., :-1], values[..., 1:]
    way = (later > earlier).astype(np.int8) - (later < earlier)
    last_move = np.maximum.accumulate((way != 0) * np.arange(way.shape[-1]), axis=-1)
    ends = (np.isnan(earlier) != np.isnan(later)) | (way != 0) & is_categorical[..., None]
    ends[..., 1:] |= way[..., 1:] * np.take_along_axis(way, last_move[..., :-1], -1) < 0
    return np.pad(ends.any(axis=1), [(0, 0), (1, 0)], constant_values=True)
