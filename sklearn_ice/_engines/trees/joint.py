"""Forests that split on combinations of levels, of which only those in the rows are tabulated."""

from dataclasses import replace

import numpy as np
from sklearn.utils import gen_batches

from sklearn_ice._data import Table, as_table
from sklearn_ice._engines.base import (
    Engine,
    Job,
    RowSweep,
    UnsupportedModel,
    reading,
    rows_within_budget,
)
from sklearn_ice._engines.batched import Batched
from sklearn_ice._engines.trees.engine import Trees
from sklearn_ice._engines.trees.ensemble import Ensemble
from sklearn_ice._engines.trees.forest import JointSplits

# With fewer points than this, calling the model is quicker than tabulating for each row.
_MIN_POINTS = 80
_MAX_ROWS = 4096  # each may be a combination, with an entry in thousands of sets


class JointTrees(Engine):
    """Sweeps of numbers leave a row's combination as it is. Sweeps of levels go to the model."""

    name = "trees"

    def __init__(self, job: Job, ensemble: Ensemble, splits: JointSplits) -> None:
        self.ensemble, self.splits = ensemble, splits
        self.is_called = [not {*sweep.columns}.isdisjoint(splits.columns) for sweep in job.sweeps]
        n_points = np.diff(job.starts) @ np.logical_not(self.is_called)
        is_small = n_points < _MIN_POINTS or job.is_small(ensemble.n_trees)
        if not n_points or (is_small and job.method == "auto"):
            raise UnsupportedModel(
                "the job is too small to repay tabulating the categorical features"
            )
        read, called = (
            replace(job, sweeps=tuple(s for s, x in zip(job.sweeps, self.is_called) if x == wanted))
            for wanted in (False, True)
        )
        self.job = replace(read, grid=self._numbers(job.grid, np.zeros(len(job.grid))))
        self.called, self.max_rows = called, min(_MAX_ROWS, rows_within_budget(job.grid.shape[1]))
        if called.sweeps:
            self.name, self.calls_model = "brute+trees", True
            self.fallback_reason = "the model is called for the levels of its categorical features"

    def curves(self, rows: Table) -> np.ndarray:
        trees, numbers = self._trees_for(rows)
        read = trees.curves(numbers)
        if not self.called.sweeps:
            return read
        by_model = Batched(self.called)
        blocks = gen_batches(len(rows), by_model.max_rows)
        called = np.concatenate([by_model.curves(rows[block]) for block in blocks], axis=1)
        by_sweep = {
            is_called: iter(np.split(curves, job.starts[1:-1], axis=2))
            for is_called, job, curves in [(False, self.job, read), (True, self.called, called)]
        }
        return np.concatenate([next(by_sweep[one]) for one in self.is_called], axis=2)

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        if np.isin(row_sweep.columns, self.splits.columns).any():
            raise UnsupportedModel("changes to levels that are split on jointly are not read")
        trees, numbers = self._trees_for(rows)
        return trees.row_sweep_curves(numbers, row_sweep)

    def _trees_for(self, rows: Table) -> tuple[Trees, Table]:
        with reading(self.job.estimator):
            combinations, sets = self.splits.tabulate(rows)
            numbers = self._numbers(rows, combinations)
        return Trees(self.job, self.ensemble.with_sets(sets)), numbers

    def _numbers(self, table: Table, combinations: np.ndarray) -> Table:
        numbers = np.zeros(table.shape)
        used = np.setdiff1d(self.ensemble.columns, self.splits.columns)
        numbers[:, used], numbers[:, self.splits.columns[0]] = table.to_floats(used), combinations
        return as_table(numbers)
