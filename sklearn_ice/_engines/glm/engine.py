"""Along a feature, only the terms that read it change."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    Blocks,
    Engine,
    Entry,
    Job,
    Sweep,
    UnsupportedModel,
    reading,
    require_finite,
    rows_within_budget,
)
from sklearn_ice._engines.blocks import CELLS_IN_CACHE, in_blocks
from sklearn_ice._engines.glm.terms import LinearModel, Term
from sklearn_ice._engines.links import identity


class TermByTerm(Engine):
    """A curve's score is its row's other terms, the grid's own terms, and those that mix both."""

    name = "linear"
    hands_back = True  # a missing value, of which each library makes something else

    def __init__(self, job: Job, model: LinearModel) -> None:
        self.job = replace(job, rows=None)
        self.model = model
        self.sizes = np.diff(job.starts)
        self.runs_user_code = any(
            factor.kind == "expression" for term in model.terms for factor in term.factors
        )
        swept = [set(sweep.columns) for sweep in job.sweeps]
        columns = [term.columns for term in model.terms]
        # Each of shape (sweeps, terms).
        self.is_outside = np.array([[one.isdisjoint(x) for x in columns] for one in swept])
        self.is_inside = np.array([[x <= one for x in columns] for one in swept]) & ~self.is_outside
        is_mixed = ~(self.is_outside | self.is_inside)
        self.mixed = {
            i: [term for term, flag in zip(model.terms, flags) if flag]
            for i, flags in enumerate(is_mixed)
            if flags.any()
        }
        self.max_rows = rows_within_budget(model.coef.size)

    def curves(self, rows: Table) -> np.ndarray:
        table, is_gap = self._with_grid(rows)
        others, on_grid = self._sums(table, rows)
        starts = self.job.starts
        mixed = {
            i: self._mixed(table, self.job.sweeps[i], terms) for i, terms in self.mixed.items()
        }

        def score(block: slice) -> np.ndarray:
            scores = others[:, block].repeat(self.sizes, axis=2)
            scores += np.hstack(on_grid)[:, None]
            for i, (by_row, by_point) in mixed.items():
                scores[..., starts[i] : starts[i + 1]] += by_row[:, block] * by_point
            return scores

        shape = (len(others), len(rows), starts[-1])
        size = max(1, CELLS_IN_CACHE // (shape[0] * shape[2]))
        curves = in_blocks(score, self.model.link, shape, size, self.job.n_threads)
        if "sample_weight" in rows.row_params:  # by which glum multiplies
            curves *= rows.row_params["sample_weight"][:, None]
        if is_gap.any():
            curves[:, self._cells_with_gaps(is_gap[: len(rows)], is_gap[len(rows) :])] = np.nan
        return curves

    def averages(self, blocks: Blocks, entries: Sequence[Entry]) -> list[np.ndarray]:
        is_plain = self.model.link is identity and "sample_weight" not in self.job.grid.row_params
        if not is_plain or self.mixed or any(len(entry) > 1 for entry in entries):
            return super().averages(blocks, entries)
        total: np.ndarray = np.zeros(1)
        weight = 0.0
        for rows, weights in blocks:
            table, is_gap = self._with_grid(rows)
            if is_gap.any():
                raise UnsupportedModel("the data has missing values")
            others, on_grid = self._sums(table, rows)
            total = total + np.einsum("srk,r->sk", others, weights)
            weight += weights.sum()
        return [total[:, [i]] / weight + on_grid[i] for (i,) in entries]

    def _with_grid(self, rows: Table) -> tuple[Table, np.ndarray]:
        """The rows and then the grid, with another row's value in each gap; and where those are."""
        table = rows.stacked_on([self.job.grid])
        is_gap = np.zeros(table.shape, bool)
        filled = {}
        for j in self.model.columns:
            column = table.column(j)
            is_gap[:, j] = column.missing
            if column.missing.any():
                sources = np.where(column.missing, column.missing.argmin(), np.arange(len(table)))
                filled[j] = column.values.take(sources)
        return table.with_columns(filled) if filled else table, is_gap

    def _sums(self, table: Table, rows: Table) -> tuple[np.ndarray, list[np.ndarray]]:
        """The terms that each sweep leaves alone (scores, rows, sweeps), and those along it."""
        values = self._values(table, self.model.terms)
        of_rows = values[..., : len(rows)]
        others = np.tensordot(of_rows, self.is_outside, (0, 1)) + self.model.intercept
        params = rows.row_params
        with np.errstate(all="ignore"):
            offsets = params.get("offset", 0) + np.log(params.get("exposure", 1))
        require_finite(offsets)
        on_grid = np.tensordot(self.is_inside, values[..., len(rows) :], (1, 0))
        return others + np.reshape(offsets, (-1, 1)), [
            x[:, :n] for x, n in zip(on_grid, self.sizes)
        ]

    def _mixed(
        self, table: Table, sweep: Sweep, terms: list[Term]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The terms that read a sweep and other columns: two arrays whose product is their sum."""
        n_rows = len(table) - len(self.job.grid)
        rows = table[:n_rows]
        points = table[n_rows : n_rows + sweep.n_points]
        is_slope = len(sweep.columns) == 1 and all(
            term.kinds_for(sweep.columns) == ["number"] for term in terms
        )
        if is_slope:
            slopes = self._values(rows.with_floats(sweep.columns[0], np.ones(n_rows)), terms)
            return slopes.sum(axis=0)[..., None], points.to_floats(sweep.columns)[:, 0]
        # Levels are few, so each row is set to each of them.
        size = max(1, self.max_rows // len(points))
        parts = [
            self._values(rows[first : first + size].crossed(points, sweep.columns), terms).sum(0)
            for first in range(0, n_rows, size)
        ]
        return np.hstack(parts).reshape(-1, n_rows, len(points)), np.ones(1)

    def _values(self, table: Table, terms: Sequence[Term]) -> np.ndarray:
        with reading(self.job.estimator), np.errstate(all="ignore"):
            values = self.model.values(table, terms)
        require_finite(values)
        return values

    def _cells_with_gaps(self, in_rows: np.ndarray, in_grid: np.ndarray) -> np.ndarray:
        """Shape (rows, points): whether a cell has a missing value, from where the tables do."""
        parts = []
        for _, columns, n_points in self.job.sweeps:
            elsewhere = np.delete(in_rows, columns, axis=1).any(axis=1, keepdims=True)
            parts.append(elsewhere | in_grid[:n_points, columns].any(axis=1))
        return np.hstack(parts)
