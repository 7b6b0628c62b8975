"""Nearest neighbours, by a distance that adds up over columns."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    TOLERANCE,
    Engine,
    Job,
    Sweep,
    UnsupportedModel,
    floats_of,
    load_kernels,
    require_finite,
    rows_within_budget,
)
from sklearn_ice._threads import on_threads

MODELS = {"sklearn.KNeighborsClassifier", "sklearn.KNeighborsRegressor"}

_METRICS = {"euclidean": "sqeuclidean", "l2": "sqeuclidean"} | dict.fromkeys(
    ("cityblock", "l1", "manhattan"), "cityblock"
)


def build(job: Job) -> Engine:
    model = job.estimator
    metric = _METRICS.get(model.effective_metric_)
    if metric is None or model.effective_metric_params_ not in ({}, {"w": None}):
        raise UnsupportedModel("only Euclidean and Manhattan distances are split by column")
    if callable(model.weights) or getattr(model, "outputs_2d_", False):
        raise UnsupportedModel("custom weights and several sets of classes are not read")
    if sparse.issparse(model._fit_X) or model.n_neighbors >= model.n_samples_fit_:
        raise UnsupportedModel("the stored rows are sparse, or too few")
    if job.method == "auto" and job.is_small(model.n_samples_fit_):
        raise UnsupportedModel("the job is too small to be worth loading the compiled search")

    return Neighbors(job, metric)


class Neighbors(Engine):
    """Hands back a cell whose last neighbour is tied with the next, for the model to choose."""

    name, hands_back = "neighbors", True

    def __init__(self, job: Job, metric: Any) -> None:
        model = job.estimator
        self.job, self.metric, self.k = job, metric, model.n_neighbors
        self.stored, self.grid = np.asarray(model._fit_X, float), self._floats(job.grid)
        self.is_weighted = model.weights == "distance"
        if hasattr(model, "classes_"):
            self.targets = 1.0 * (model._y == np.arange(len(model.classes_))[:, None])
        else:
            self.targets = model._y.reshape(len(self.stored), -1).T.astype(float)
        dtypes = (model._fit_X.dtype, model._y.dtype)
        self.tolerance = max(TOLERANCE.get(dtype, self.tolerance) for dtype in dtypes)
        # Squared distances are worked out in double precision, whatever the data.
        is_single = metric == "cityblock" and model._fit_X.dtype == np.float32
        self.epsilon = float(np.finfo(np.float32 if is_single else float).eps)
        longest = max(sweep.n_points for sweep in job.sweeps)
        if longest > rows_within_budget(len(self.stored), 2**24):
            raise UnsupportedModel(
                "the distances from the grid to the stored rows take too much memory"
            )
        self.max_rows = rows_within_budget(max(len(self.stored), longest * self.k), 2**20)

    def _floats(self, table: Table) -> np.ndarray:
        values = floats_of(table, self.job.estimator)
        require_finite(values**2)
        return values

    def _size(self, values: np.ndarray) -> np.ndarray:
        return cdist(values, np.zeros((1, values.shape[1])), self.metric)

    def curves(self, rows: Table) -> np.ndarray:
        find_nearest = load_kernels("neighbors.search").find_nearest
        values = self._floats(rows)
        whole = cdist(values, self.stored, self.metric)

        def along(sweep: Sweep) -> np.ndarray:
            columns = list(sweep.columns)
            stored, points = self.stored[:, columns], self.grid[: sweep.n_points, columns]
            rest = cdist(values[:, columns], stored, self.metric)
            np.subtract(whole, rest, out=rest)
            shape = (len(rows), sweep.n_points, self.k + 1)
            nearest, distances = np.empty(shape, np.intp), np.empty(shape)
            find_nearest(rest, cdist(points, stored, self.metric), nearest, distances)
            # The model expands the square, so its rounding grows with the distance from the origin.
            sizes = self._size(values) + self._size(points).T + abs(distances[..., -1])
            return self._vote(nearest, distances, 64 * self.epsilon * sizes)

        return np.concatenate(on_threads(along, self.job.sweeps, self.job.n_threads), axis=2)

    def _vote(self, nearest: np.ndarray, distances: np.ndarray, noise: np.ndarray) -> np.ndarray:
        is_open = distances[..., -1] - distances[..., -2] <= noise
        weights = np.ones(self.k)
        if self.is_weighted:
            is_open |= distances.min(axis=-1) * self.tolerance <= noise
            power = -0.5 if self.metric == "sqeuclidean" else -1
            weights = np.where(is_open[..., None], 1, distances[..., :-1]) ** power
        votes = np.stack([np.vecdot(one.take(nearest)[..., :-1], weights) for one in self.targets])
        return np.where(is_open, np.nan, votes / weights.sum(axis=-1))
