"""Ask the model for every point, in large batches."""

from contextlib import suppress
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import Engine, Job, RowSweep, Sweep, rows_within_budget
from sklearn_ice._model import is_cheap_to_call, working_width

# Measured: a model is fastest while its working arrays fit in cache, unless each call costs much
# by itself, as it does in a pipeline or with a pool of threads.
_CELLS_IN_CACHE = 2**18
_FEWEST_ROWS = 2**11
_MOST_ROWS = 2**17


def batch_size(model: Any, like: Table) -> int:
    """Rows per call of the model, on tables like this one."""
    width = working_width(model)
    fastest = min(max(_FEWEST_ROWS, _CELLS_IN_CACHE // width), _MOST_ROWS)
    if not is_cheap_to_call(model):
        fastest = min(4 * fastest, 2 * _MOST_ROWS)
    return min(fastest, rows_within_budget(max(like.cells_per_row, width)))


class Batched(Engine):
    name, calls_model = "brute", True

    def __init__(self, job: Job, fallback_reason: str | None = None, size: int = 0) -> None:
        self.job, self.fallback_reason = job, fallback_reason
        self.batch_size = size or batch_size(job.estimator, job.grid)
        self.n_points = int(job.starts[-1])
        self.max_rows = max(1, self.batch_size // max(sweep.n_points for sweep in job.sweeps))

    def batches_within_budget(self) -> int:
        """How many batches the model may work on at once."""
        width = max(self.job.grid.cells_per_row, working_width(self.job.estimator))
        return rows_within_budget(self.batch_size * width, max_cells=2**27)

    def curves(self, rows: Table) -> np.ndarray:
        if len(self.job.sweeps) > 1 and len(rows) * self.n_points <= self.batch_size:
            with suppress(Exception):  # sweep by sweep, the error will name its feature
                return self._at_once(rows)
        blocks = [self._sweep(rows, sweep) for sweep in self.job.sweeps]
        curves = np.empty((*blocks[0].shape[:2], self.n_points))  # with each column together
        return np.concatenate(blocks, axis=2, out=curves)

    def _at_once(self, rows: Table) -> np.ndarray:
        """Every sweep in one call, which in a small job costs more than its rows do."""
        points, row_numbers = np.divmod(np.arange(len(rows) * self.n_points), len(rows))
        predicted = self.job.predictor.predict(self.job.cells(rows, row_numbers, points))
        return np.array(predicted.reshape(self.n_points, len(rows), -1).T, float, order="C")

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        predicted = self.job.predictor.predict(row_sweep.cells(rows))
        return np.array(predicted.T, float, order="C").reshape(-1, len(rows), row_sweep.n_points)

    def _sweep(self, rows: Table, sweep: Sweep) -> np.ndarray:
        blocks = []
        for start in range(0, sweep.n_points, self.batch_size):  # once, unless the grid is huge
            points = self.job.grid[start : min(start + self.batch_size, sweep.n_points)]
            # With a row's points side by side, a tree's branches are predictable and in cache.
            batch = rows.crossed(points, sweep.columns)
            try:
                predicted = self.job.predictor.predict(batch)
            except Exception as error:
                if sweep.columns:
                    error.add_note(self._note(sweep))
                raise
            blocks.append(predicted.T.reshape(-1, len(rows), len(points)))
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=2)

    def _note(self, sweep: Sweep) -> str:
        note = f"Raised while sklearn_ice was varying feature {sweep.name!r}."
        if self.job.grid.column(sweep.columns[0]).missing[sweep.n_points - 1]:
            note += " If the model takes no missing value there, vary it without include_missing."
        return note
