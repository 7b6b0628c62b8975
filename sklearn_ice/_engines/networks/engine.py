"""Run a network over blocks of rows, on threads."""

from collections.abc import Callable
from math import ceil

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    TOLERANCE,
    Engine,
    Job,
    RowSweep,
    UnsupportedModel,
    load_kernels,
    reading,
    rows_within_budget,
)
from sklearn_ice._engines.blocks import CELLS_IN_CACHE, in_blocks
from sklearn_ice._engines.links import both_classes
from sklearn_ice._engines.networks.network import Network, NetworkSweeps
from sklearn_ice._model import network_of


def require_large(job: Job, n_units: int) -> None:
    """Step aside if a network of so many units does the job sooner than numba loads."""
    if job.method == "auto" and job.is_small(n_units):
        raise UnsupportedModel("the job is too small to be worth loading the compiled kernels")


class Networks(Engine):
    name = "network"

    def __init__(self, job: Job, network: Network) -> None:
        require_large(job, sum(layer.width for layer in network.layers))
        self.job, self.network, self.tolerance = job, network, TOLERANCE[network.dtype]
        # What a missing value gives depends on the backend, so a bare network is asked for such
        # cells. The other models refuse them.
        self.hands_back = network_of(job.estimator) is job.estimator
        self.columns, weights = network.columns, network.first_weights
        bias = np.concatenate([layer.bias for layer in network.first_layers])
        if job.affine is not None:
            if not network.reads_plain_numbers:
                raise UnsupportedModel(
                    "the network looks up or truncates what an affine step gives it"
                )
            matrix, offset = job.affine.matrix[:, self.columns], job.affine.offset[self.columns]
            self.columns = np.arange(len(matrix))
            weights, bias = matrix @ weights, bias + offset @ weights
        self.runner = load_kernels("networks.kernels").CompiledNetwork(network, weights, bias)
        self.max_rows = rows_within_budget(len(self.columns))

        owners = np.append(job.owners(), len(job.sweeps))[self.columns]
        sizes = np.diff(job.starts)
        grid, is_non_finite = self._features(job.grid)
        values = [grid[:size, owners == i] for i, size in enumerate(sizes)]
        self.sweeps = NetworkSweeps(owners, job.starts, values)
        self.scores_of = self.runner.prepared(self.sweeps)
        self.is_non_finite_point = np.concatenate(
            [is_non_finite[:size, owners == i].any(axis=1) for i, size in enumerate(sizes)]
        )

    def curves(self, rows: Table) -> np.ndarray:
        features, is_non_finite = self._features(rows)
        cells, size = (len(rows), len(self.is_non_finite_point)), self.runner.cells_per_block
        curves = self._in_blocks(lambda block: self.scores_of(features[block]), *cells, size)
        if is_non_finite.any() or self.is_non_finite_point.any():
            n_non_finite = np.zeros((len(self.sweeps.starts), len(rows)), int)
            np.add.at(n_non_finite, self.sweeps.owners, is_non_finite.T)
            is_elsewhere = n_non_finite[:-1] < n_non_finite.sum(
                axis=0
            )  # a sweep replaces only its own
            reads_non_finite = is_elsewhere.T.repeat(np.diff(self.job.starts), axis=1)
            self._hand_back(curves, reads_non_finite | self.is_non_finite_point)
        return curves

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        features, is_non_finite = self._features(rows)
        values, is_non_finite_value = self._features(row_sweep.values, row_sweep.columns)
        is_kept = ~np.isin(self.columns, row_sweep.columns)
        cells = (len(rows), row_sweep.n_points)
        values = values.reshape(*cells, values.shape[1])
        owners, starts = is_kept.astype(int), np.array([0, row_sweep.n_points])

        def score(block: slice) -> np.ndarray:
            sweeps = NetworkSweeps(owners, starts, [np.concatenate(values[block])])
            return self.runner.prepared(sweeps)(features[block])

        n_units = self.network.first_weights.shape[1]  # what each cell adds to them is written out
        size = min(self.runner.cells_per_block, 2 * CELLS_IN_CACHE // n_units)
        curves = self._in_blocks(score, *cells, size)
        is_non_finite_row = np.any(is_non_finite[:, is_kept], axis=1)
        self._hand_back(
            curves, is_non_finite_row[:, None] | np.any(is_non_finite_value, axis=1).reshape(cells)
        )
        return curves

    def _hand_back(self, curves: np.ndarray, cells: np.ndarray) -> None:
        if cells.any() and not self.hands_back:
            raise UnsupportedModel(
                "the data has missing or huge values, which the model may refuse"
            )
        curves[:, cells] = np.nan

    def _features(
        self, table: Table, columns: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The features, and which of them are non-finite or large enough to overflow."""
        with reading(self.job.estimator):
            if self.job.affine is None:
                features = self.network.features(table, columns)
            else:
                features = table.to_floats()
        is_non_finite = ~(abs(features) < float(np.finfo(self.network.dtype).max) ** 0.4)
        features[is_non_finite] = 0
        return features, is_non_finite

    def _in_blocks(
        self, score: Callable[[slice], np.ndarray], n_rows: int, n_points: int, n_cells: int
    ) -> np.ndarray:
        n_threads = self.job.n_threads
        blocks_per_thread = ceil(n_rows * n_points / n_cells / n_threads)
        size = ceil(n_rows / blocks_per_thread / n_threads)
        shape = (self.network.scores.width, n_rows, n_points)
        return in_blocks(score, self._link, shape, size, n_threads)

    def _link(self, scores: np.ndarray) -> np.ndarray:
        values = scores if self.runner.ends_in_sigmoid else self.network.responses(scores)
        return both_classes(values) if self.job.predictor.method == "predict_proba" else values
