"""Scores that are a sum of one term per column, in closed form."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    Blocks,
    Engine,
    Entry,
    Job,
    RowSweep,
    reading,
    require_finite,
    rows_within_budget,
)
from sklearn_ice._engines.blocks import CELLS_IN_CACHE, in_blocks
from sklearn_ice._engines.links import Link, classes_at_odds, identity, one_versus_rest, softmax
from sklearn_ice._means import mean_of, totals

_LARGEST_EXPONENT = 700  # of a float


def _sums_of_others(terms: np.ndarray) -> np.ndarray:
    """For each term on the last axis but the final one, the sum of those before and after it.

    Subtracting it from the total would lose the rest beside an outlier.
    """
    others = terms[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    others[..., 1:] += terms[..., :-2].cumsum(axis=-1)
    return others


class Additive(Engine):
    """A curve's score is the terms of the other columns plus the term of the grid."""

    def __init__(self, job: Job, intercept: np.ndarray, link: Link) -> None:
        self.model, self.link, self.n_threads = job.estimator, link, job.n_threads
        self.intercept = np.reshape(intercept, (-1, 1, 1))
        self.owners, self.sizes = job.owners(), np.diff(job.starts)
        on_grid = self._terms(job.grid, self.owners, len(self.sizes) + 1)
        self.grid_terms = np.dstack([on_grid[:, None, :n, i] for i, n in enumerate(self.sizes)])
        n_terms = on_grid[:, 0].size
        self.max_rows = rows_within_budget(max(job.grid.cells_per_row, n_terms))

    @abstractmethod
    def sums(
        self, table: Table, columns: np.ndarray, groups: np.ndarray, n_groups: int
    ) -> np.ndarray:
        """The terms of each group, (scores, rows, groups). The table holds only `columns`."""

    def _terms(
        self, table: Table, groups: np.ndarray, n_groups: int, columns: np.ndarray | None = None
    ) -> np.ndarray:
        columns = np.arange(table.shape[1]) if columns is None else columns
        with reading(self.model), np.errstate(over="ignore", invalid="ignore"):
            terms = self.sums(table, columns, groups, n_groups)
        require_finite(terms)
        return terms

    def curves(self, rows: Table) -> np.ndarray:
        terms = self._terms(rows, self.owners, len(self.sizes) + 1)
        others = self.intercept + _sums_of_others(terms)
        on_grid, link = self.grid_terms, self.link
        join: np.ufunc = np.add
        is_logistic = len(terms) == 1 and link in (softmax, one_versus_rest)
        if is_logistic and abs(others).max() + abs(on_grid).max() < _LARGEST_EXPONENT:
            # The odds are a product, so no cell needs an exponential of its own.
            others, on_grid = np.exp(-others), np.exp(-on_grid)
            join, link = np.multiply, classes_at_odds

        def score(block: slice) -> np.ndarray:
            scores = others[:, block].repeat(self.sizes, axis=2)
            return join(scores, on_grid, out=scores)

        shape = (len(terms), len(rows), on_grid.shape[2])
        size = max(1, CELLS_IN_CACHE // on_grid.size)
        return in_blocks(score, link, shape, size, self.n_threads)

    def pooled(self, blocks: Blocks) -> Blocks:
        """Rows whose terms have the same weighted sum as those of these."""
        return blocks

    def averages(self, blocks: Blocks, entries: Sequence[Entry]) -> list[np.ndarray]:
        if self.link is not identity:
            return super().averages(blocks, entries)
        n_groups = len(self.sizes) + 1
        sums = [totals(self._terms(x, self.owners, n_groups), w) for x, w in self.pooled(blocks)]
        terms = mean_of(np.sum(sums, axis=0))
        on_grids = np.split(self.grid_terms[:, 0], self.sizes.cumsum()[:-1], axis=1)
        found = []
        for first, *second in entries:
            others = np.delete(terms, [first, *second], axis=1).sum(axis=1, keepdims=True)
            average = self.intercept[:, 0] + others + on_grids[first]
            found.append(average[..., None] + on_grids[second[0]][:, None] if second else average)
        return found

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        columns, values, n_points = row_sweep
        is_changed = np.isin(np.arange(rows.shape[1]), columns)
        others = self.intercept + self._terms(rows, is_changed.astype(int), 2)[..., :1]
        terms = self._terms(values, 0 * columns, 1, columns)
        return self.link(others + terms.reshape(-1, len(rows), n_points))
