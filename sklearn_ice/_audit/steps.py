"""Keep only the points at which a row's own curve jumps.

A forest has tens of thousands of thresholds on a column, and few of them are on any one row's way.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._compute import Piece, Reducer
from sklearn_ice._model import Outputs


class Steps(NamedTuple):
    """The first point of each run of equal values, over all rows' curves laid end to end."""

    cells: np.ndarray  # ascending: row * n_points + point
    heights: np.ndarray  # (outputs, cells)

    def at(self, cells: np.ndarray) -> np.ndarray:
        return self.heights[:, self.cells.searchsorted(cells, "right") - 1]


@dataclass(eq=False)
class KeepSteps(Reducer[Steps]):
    outputs: Outputs
    n_points: int

    def reduce(self, block: np.ndarray, rows: slice | np.ndarray, points: slice) -> Any:
        is_first = np.ones(block.shape[1:], bool)
        np.any(block[..., 1:] != block[..., :-1], axis=0, out=is_first[:, 1:])
        row, point = np.divmod(np.flatnonzero(is_first), block.shape[2])
        heights = self.outputs.extract(block[:, row, point, None])[..., 0]
        return Steps(np.r_[rows][row] * self.n_points + points.start + point, heights)

    def combine(self, pieces: Iterable[Piece], n_points: int) -> Steps:
        cells, heights = (np.hstack(parts) for parts in zip(*(piece.value for piece in pieces)))
        if (np.diff(cells) > 0).all():
            return Steps(cells, heights)
        order = np.argsort(cells, kind="stable")
        return Steps(cells[order], heights[:, order])


def runs_of(
    several: Sequence[Steps], n_rows: int, n_points: int, n_regular: int, splits: Sequence[int]
) -> tuple[np.ndarray, np.ndarray]:
    """The points (rows, k) at which each row's runs start, and their heights (channels, rows, k).

    Runs are split at the `splits` too, and each point after the first `n_regular` is one by itself.
    A shorter list repeats the last regular point.
    """
    first, *others = several
    forced = np.arange(n_rows)[:, None] * n_points + [*splits, *range(n_regular - 1, n_points)]
    more = np.unique(np.concatenate([forced, *(one.cells for one in others)], axis=None))
    more = more[first.cells[first.cells.searchsorted(more, "right") - 1] != more]
    places = first.cells.searchsorted(more)
    cells = np.insert(first.cells, places, more)
    heights = np.insert(first.heights, places, first.heights[:, places - 1], axis=1)
    heights = np.vstack([heights, *(one.at(cells) for one in others)])

    n_apart = n_points - n_regular
    bounds = cells.searchsorted(np.arange(n_rows + 1) * n_points)[:, None]
    lasts = bounds[1:] - n_apart - 1
    regular = np.minimum(bounds[:-1] + np.arange((lasts - bounds[:-1]).max() + 1), lasts)
    chosen = np.hstack([regular, lasts + 1 + np.arange(n_apart)])
    return cells.take(chosen) - n_points * np.arange(n_rows)[:, None], heights.take(chosen, axis=1)
