"""A linear model of polynomial terms.

Each term is a factor from the swept columns times a factor from the rest, so a sweep is one matrix
product, over only the terms that it touches.
"""

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    Engine,
    Job,
    RowSweep,
    UnsupportedModel,
    floats_of,
    require_finite,
    rows_within_budget,
)
from sklearn_ice._engines.blocks import CELLS_IN_CACHE, in_blocks
from sklearn_ice._engines.links import Link
from sklearn_ice._threads import one_thread_each


class Polynomial(Engine):
    name = "linear"

    def __init__(
        self, job: Job, powers: np.ndarray, coef: np.ndarray, intercept: np.ndarray, link: Link
    ) -> None:
        if job.grid.is_sparse:
            raise UnsupportedModel("polynomial terms of a sparse matrix are not folded")
        self.job, self.coef, self.link = job, coef, link
        self.intercept = np.reshape(intercept, (-1, 1, 1))
        # The columns that each term multiplies, padded with -1, which is a column of ones.
        reached = powers.cumsum(axis=1)
        self.factors = np.column_stack(
            [
                np.where(reached[:, -1] > degree, (reached > degree).argmax(axis=1), -1)
                for degree in range(max(1, reached.max()))
            ]
        )
        self.grid = self._columns(job.grid)
        self.max_rows = rows_within_budget(len(powers))

    def _columns(self, table: Table) -> np.ndarray:
        values = floats_of(table, self.job.estimator)
        require_finite(values)
        return np.ascontiguousarray(np.vstack([values.T, np.ones(len(table))]))

    def curves(self, rows: Table) -> np.ndarray:
        values, starts = self._columns(rows), self.job.starts
        terms = _products(values, self.factors)
        scores = np.empty((len(self.coef), len(rows), starts[-1]))
        with one_thread_each():  # or BLAS's threads would go on spinning beside the link's
            for (_, columns, n_points), start in zip(self.job.sweeps, starts):
                swept, weights = self._split(values, terms, columns)
                on_grid = _products(self.grid[:, :n_points], swept)
                np.matmul(weights, on_grid, out=scores[..., start : start + n_points])
        return self._respond(scores)

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        values = self._columns(rows)
        swept, weights = self._split(values, _products(values, self.factors), row_sweep.columns)
        places = np.where(swept < 0, -1, row_sweep.columns.searchsorted(swept))
        cells = self._columns(row_sweep.values).reshape(-1, len(rows), row_sweep.n_points)
        scores = np.zeros((len(self.coef), len(rows), row_sweep.n_points))
        for factors, weight in zip(places, weights.transpose(2, 0, 1)):
            scores += weight[..., None] * cells[factors].prod(axis=0)
        return self._respond(scores)

    def _split(
        self, values: np.ndarray, terms: np.ndarray, columns: tuple[int, ...] | np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The distinct products of swept columns, and their weights (scores, rows, products)."""
        is_swept = np.isin(np.arange(len(values)), columns)[self.factors]
        is_touched = is_swept.any(axis=1)
        factors, is_swept = self.factors[is_touched], is_swept[is_touched]
        swept, kinds = np.unique(
            np.sort(np.where(is_swept, factors, -1)), axis=0, return_inverse=True
        )
        rest = _products(values, np.where(is_swept, -1, factors))
        weights = [(self.coef * ~is_touched) @ terms]
        coef = self.coef[:, is_touched]
        for kind in range(len(swept)):
            is_kind = kinds.ravel() == kind
            weights.append(coef[:, is_kind] @ rest[is_kind])
        return np.vstack([np.full(self.factors.shape[1], -1), swept]), np.stack(weights, axis=2)

    def _respond(self, scores: np.ndarray) -> np.ndarray:
        require_finite(scores)
        size = max(1, CELLS_IN_CACHE // scores[:, 0].size)
        return in_blocks(
            lambda rows: scores[:, rows] + self.intercept,
            self.link,
            scores.shape,
            size,
            self.job.n_threads,
        )


def _products(columns: np.ndarray, factors: np.ndarray) -> np.ndarray:
    products = columns[factors[:, 0]]
    for more in factors.T[1:]:
        products *= columns[more]
    return products
