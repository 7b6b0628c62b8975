"""Run a network over blocks of rows, on threads."""

from collections.abc import Callable

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    TOLERANCE,
    Change,
    Engine,
    Job,
    StepAside,
    can_compile,
    reading,
    rows_within_budget,
)
from sklearn_ice._engines.blocks import CELLS_IN_CACHE, in_blocks
from sklearn_ice._engines.links import both_classes
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.plain import Plain
from sklearn_ice._engines.networks.sweeps import Runner, Sweeps
from sklearn_ice._model import network_of

# Predictions times units that are not worth loading numba for, let alone compiling.
_SMALL_JOB = 2.5e7


class Networks(Engine):
    name = "network"

    def __init__(self, job: Job, network: Network) -> None:
        self.job, self.network, self.tolerance = job, network, TOLERANCE[network.dtype]
        # What a missing value gives depends on the backend, so a bare network is asked for such
        # cells. The other models refuse them.
        self.hands_back = network_of(job.estimator) is job.estimator
        self.columns, weights = network.columns, network.first_weights
        bias = np.concatenate([layer.bias for layer in network.first_layers])
        if job.affine is not None:
            if not network.reads_plain_numbers:
                raise StepAside("the network looks up or truncates what an affine step gives it")
            matrix, offset = job.affine.matrix[:, self.columns], job.affine.offset[self.columns]
            self.columns = np.arange(len(matrix))
            weights, bias = matrix @ weights, bias + offset @ weights
        self.runner = _runner(job, network)(network, weights, bias)
        self.max_rows = rows_within_budget(len(self.columns))

        owners, sizes = job.owners()[self.columns], np.diff(job.starts)
        grid, is_wild = self._features(job.grid)
        values = [grid[:size, owners == i] for i, size in enumerate(sizes)]
        self.sweeps = Sweeps(owners, job.starts, values)
        self.scores_of = self.runner.prepared(self.sweeps)
        self.is_wild_point = np.concatenate(
            [is_wild[:size, owners == i].any(axis=1) for i, size in enumerate(sizes)]
        )

    def curves(self, rows: Table) -> np.ndarray:
        features, is_wild = self._features(rows)
        cells, size = (len(rows), len(self.is_wild_point)), self.runner.cells_per_block
        curves = self._in_blocks(lambda block: self.scores_of(features[block]), *cells, size)
        if is_wild.any() or self.is_wild_point.any():
            n_wild = np.zeros((len(self.sweeps.starts), len(rows)), int)
            np.add.at(n_wild, self.sweeps.owners, is_wild.T)
            is_elsewhere = n_wild[:-1] < n_wild.sum(axis=0)  # a sweep replaces only its own
            reads_wild = is_elsewhere.T.repeat(np.diff(self.job.starts), axis=1)
            self._hand_back(curves, reads_wild | self.is_wild_point)
        return curves

    def changed(self, rows: Table, change: Change) -> np.ndarray:
        features, is_wild = self._features(rows)
        values, is_wild_value = self._features(change.values, change.columns)
        is_kept = ~np.isin(self.columns, change.columns)
        cells = (len(rows), change.n_points)
        values = values.reshape(*cells, values.shape[1])
        owners, starts = is_kept.astype(int), np.array([0, change.n_points])

        def score(block: slice) -> np.ndarray:
            sweeps = Sweeps(owners, starts, [np.concatenate(values[block])])
            return self.runner.prepared(sweeps)(features[block])

        n_units = self.network.first_weights.shape[1]  # what each cell adds to them is written out
        size = min(self.runner.cells_per_block, 2 * CELLS_IN_CACHE // n_units)
        curves = self._in_blocks(score, *cells, size)
        is_wild_row = np.any(is_wild[:, is_kept], axis=1)
        self._hand_back(curves, is_wild_row[:, None] | np.any(is_wild_value, axis=1).reshape(cells))
        return curves

    def _hand_back(self, curves: np.ndarray, cells: np.ndarray) -> None:
        if cells.any() and not self.hands_back:
            raise StepAside("the data has missing or huge values, which the model may refuse")
        curves[:, cells] = np.nan

    def _features(
        self, table: Table, columns: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The features, and which of them are wild: missing, or large enough to overflow."""
        with reading(self.job.estimator):
            if self.job.affine is None:
                features = self.network.features(table, columns)
            else:
                features = table.to_floats()
        is_wild = ~(abs(features) < float(np.finfo(self.network.dtype).max) ** 0.4)
        features[is_wild] = 0
        return features, is_wild

    def _in_blocks(
        self, score: Callable[[slice], np.ndarray], n_rows: int, n_points: int, n_cells: int
    ) -> np.ndarray:
        size = max(1, n_cells // n_points)
        shape = (self.network.scores.width, n_rows, n_points)
        return in_blocks(score, self._link, shape, size, self.job.n_threads)

    def _link(self, scores: np.ndarray) -> np.ndarray:
        values = self.network.responses(scores)
        return both_classes(values) if self.job.predictor.method == "predict_proba" else values


def _runner(job: Job, network: Network) -> Callable[..., Runner]:
    n_units = sum(layer.width for layer in network.layers)
    if job.n_rows * int(job.starts[-1]) * n_units < _SMALL_JOB or not can_compile():
        return Plain
    from sklearn_ice._engines.networks.kernels import Compiled

    return Compiled
