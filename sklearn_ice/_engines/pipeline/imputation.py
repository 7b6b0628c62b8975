"""Fill the gaps along a sweep as a KNNImputer does, without its distances from every cell.

The imputer adds up its neighbours in no fixed order, so the last bits of its mean are unknown, and
a tree may split on them. The curves are therefore computed at the lowest value that the mean may
have, and again at the highest. Where the two differ, the cell is handed back to the model.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.utils import gen_batches

from sklearn_ice._engines.base import load_kernels, rows_within_budget
from sklearn_ice._model import exact_type
from sklearn_ice._model.parts import is_patched

_EPSILON = np.finfo(float).eps


def is_plain_imputer(step: Any) -> bool:
    """Whether a step only puts the plain mean of the nearest stored rows in place of each NaN."""
    return (
        exact_type(step) == "sklearn.KNNImputer"
        and not (is_patched(step) or step.add_indicator)
        and (step.metric, step.weights) == ("nan_euclidean", "uniform")
        and isinstance(step.missing_values, float)
        and np.isnan(step.missing_values)
        and step._fit_X.dtype == float
        and step._valid_mask.all()
        and len(step._fit_X) > step.n_neighbors
    )


@dataclass(frozen=True)
class Bound:
    """The end of a mean's rounding at which to fill gaps, and a record of where that mattered."""

    sign: int
    is_rounded: np.ndarray  # for each row

    @classmethod
    def of(cls, sign: int, n_rows: int) -> Self:
        return cls(sign, np.zeros(n_rows, bool))

    def take_rounded(self) -> np.ndarray:
        """The positions of the rows that were rounded since the last call."""
        rounded = np.flatnonzero(self.is_rounded)
        self.is_rounded[:] = False
        return rounded


class Donors:
    """An imputer's stored rows. Its distance is a mean square over the columns that both have."""

    def __init__(self, imputer: Any) -> None:
        self.k = imputer.n_neighbors
        self.stored = imputer._fit_X
        self.is_present = ~np.isnan(self.stored)
        values = np.nan_to_num(self.stored)
        self.terms = np.vstack([self.is_present.T, -2 * values.T, values.T**2])
        self.largest_norm = np.vecdot(values, values).max()

    def cells(
        self, rows: np.ndarray, columns: np.ndarray, points: np.ndarray, sign: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each row with each point in `columns`, and for each row whether a mean was rounded.

        The cells have shape (rows, points, width). Some, as with a tie, are left to the imputer.
        """
        own = rows.copy()
        own[:, columns] = np.nan
        moved = np.full((len(points), rows.shape[1]), np.nan)
        moved[:, columns] = points
        cells = np.fmax(own[:, None], moved)
        is_rounded = np.zeros(len(rows), bool)
        size = rows_within_budget(len(self.stored), 2**19)
        for some_rows, some_points in product(_alike(own, size), _alike(moved, size)):
            is_gap = np.isnan(cells[some_rows[0], some_points[0]])
            if not is_gap.any():
                continue
            # A row whose only gap is at the sweep's missing point is not worth a second curve.
            may_round = bool(np.delete(is_gap, columns).any())
            filled, slack = self._filled(own[some_rows], moved[some_points], may_round)
            cells[np.ix_(some_rows, some_points)] = filled + sign * slack
            is_rounded[some_rows] |= slack.any(axis=(1, 2))
        return cells, is_rounded

    def _filled(
        self, own: np.ndarray, moved: np.ndarray, may_round: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Cells that all have the same gaps, filled, and how far off each value may be."""
        find_nearest = load_kernels("neighbors.search").find_nearest
        cells = np.fmax(own[:, None], moved)
        is_gap = np.isnan(cells[0, 0])
        n_shared = self.is_present @ (1.0 - is_gap)
        terms = self.terms / n_shared.clip(1)
        rest, on_grid = _squares(own, terms), _squares(moved, terms)
        # The imputer expands the square too, so its rounding grows with the norms.
        noise = 16 * len(is_gap) * _EPSILON * (np.nansum(cells**2, axis=2) + self.largest_norm)

        nearest = np.empty((*noise.shape, self.k + 1), np.intp)
        distances = np.empty(nearest.shape)
        is_sure = np.ones(noise.shape, bool)
        means = cells.copy()
        slack = np.zeros(cells.shape)
        for column in np.flatnonzero(is_gap):
            is_donor = self.is_present[:, column] & (n_shared > 0)
            find_nearest(np.where(is_donor, rest, np.inf), on_grid, nearest, distances)
            is_sure &= distances[..., -1] > distances[..., -2] + noise
            donated = self.stored[nearest[..., :-1], column]
            means[..., column], slack[..., column] = _mean_and_slack(donated)
        is_sure &= may_round | ~slack.any(axis=2)
        means[~is_sure] = cells[~is_sure]
        slack[~is_sure] = 0
        return means, slack


def _squares(rows: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Shape (rows, stored): the sums of x² - 2xy + y², where `terms` has what depends on y."""
    values = np.nan_to_num(rows)
    squares = np.hstack([values**2, values, ~np.isnan(rows)]) @ terms
    return np.maximum(squares, 0, out=squares)


def _alike(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """The positions of the rows, in groups of at most `size` that have the same gaps."""
    _, patterns = np.unique(np.packbits(np.isnan(rows), axis=1), axis=0, return_inverse=True)
    groups = (np.flatnonzero(patterns == pattern) for pattern in range(patterns.max() + 1))
    return [group[part] for group in groups for part in gen_batches(len(group), size)]


def _mean_and_slack(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean along the last axis, and how far another order of adding could move it."""
    values = np.sort(values)  # so that the same neighbours always give the same bits
    unit = np.spacing(abs(values).sum(axis=-1, keepdims=True))
    steps = values / unit
    is_exact = (steps == np.rint(steps)).all(axis=-1)  # as with whole numbers: no sum rounds
    return values.mean(axis=-1), np.where(is_exact, 0, 2 * unit[..., 0])
