"""Models that sum an RBF kernel over stored rows.

The kernel is a product over columns, so it factors into a term for the swept columns and a term
for the rest, and a sweep is one matrix product.
"""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    TOLERANCE,
    Engine,
    Job,
    StepAside,
    reading,
    require_finite,
    rows_within_budget,
)
from sklearn_ice._engines.composed import Composed, only
from sklearn_ice._model import exact_type

_CENTRES_PER_BLOCK = 128  # with 512 rows, the working arrays stay in cache
_MAX_ROWS = 512
# A sum with a term this large has lost the digits that subtracting the term would need.
_MAX_SUBTRACTED_EXPONENT = 1e3
# exp(-300) is nothing, but its square is still a normal float; subnormals are very slow.
_MAX_EXPONENT = 300.0


@dataclass(frozen=True)
class _Expansion:
    """f(x) = intercept + exp(-gamma * |x / length_scale - centres|²) @ weights."""

    centres: np.ndarray
    weights: np.ndarray
    intercept: Any = 0.0
    gamma: float = 1.0
    length_scale: Any = 1.0


def _dense(matrix: Any) -> np.ndarray:
    if not sparse.issparse(matrix):
        return np.asarray(matrix, dtype=float)
    if matrix.shape[0] * matrix.shape[1] > 2**24:
        raise StepAside("the model's sparse training rows are too large to hold dense")
    return matrix.toarray().astype(float)


def _require_rbf(model: Any) -> None:
    if model.kernel != "rbf":
        raise StepAside(f"only the RBF kernel factors by column, not {model.kernel!r}")


def _read_svm(model: Any) -> _Expansion:
    _require_rbf(model)
    weights = _dense(model.dual_coef_).T
    if weights.shape[1] > 1:  # one score per pair of classes
        classes = np.repeat(np.arange(len(model.classes_)), model.n_support_)
        weights = np.column_stack(
            [
                (classes == i) * weights[:, j - 1] + (classes == j) * weights[:, i]
                for i, j in combinations(range(len(model.classes_)), 2)
            ]
        )
    return _Expansion(_dense(model.support_vectors_), weights, model.intercept_, model._gamma)


def _read_kernel_ridge(model: Any) -> _Expansion:
    _require_rbf(model)
    centres = _dense(model.X_fit_)
    gamma = 1 / centres.shape[1] if model.gamma is None else model.gamma
    return _Expansion(centres, model.dual_coef_.reshape(len(centres), -1), gamma=gamma)


def _read_gaussian_process(model: Any) -> _Expansion:
    amplitude, length_scale, constant = _read_kernel(model.kernel_)
    alpha = model.alpha_.reshape(len(model.alpha_), -1) * model._y_train_std
    if length_scale is None:
        raise StepAside(f"the kernel {model.kernel_} has no RBF term")
    intercept = model._y_train_mean + constant * alpha.sum(axis=0)
    centres = _dense(model.X_train_) / length_scale
    return _Expansion(centres, amplitude * alpha, intercept, 0.5, length_scale)


def _read_kernel(kernel: Any) -> tuple[float, Any, float]:
    """Write a kernel as amplitude * RBF(length_scale) + constant."""
    kind = exact_type(kernel)
    if kind == "sklearn.RBF":
        return 1.0, np.asarray(kernel.length_scale, dtype=float), 0.0
    if kind in ("sklearn.ConstantKernel", "sklearn.WhiteKernel"):  # noise is 0 at a new point
        return 0.0, None, getattr(kernel, "constant_value", 0.0)
    if kind in ("sklearn.Sum", "sklearn.Product"):
        (a1, scale1, c1), (a2, scale2, c2) = _read_kernel(kernel.k1), _read_kernel(kernel.k2)
        if scale1 is None or scale2 is None:
            scale = scale2 if scale1 is None else scale1
            if kind == "sklearn.Sum":
                return a1 + a2, scale, c1 + c2
            return a1 * c2 + a2 * c1, scale, c1 * c2
    raise StepAside(f"the kernel {kernel} is not one RBF with constants and white noise")


MODELS = {
    "sklearn.SVR": _read_svm,
    "sklearn.NuSVR": _read_svm,
    "sklearn.SVC": _read_svm,
    "sklearn.NuSVC": _read_svm,
    "sklearn.OneClassSVM": _read_svm,
    "sklearn.KernelRidge": _read_kernel_ridge,
    "sklearn.GaussianProcessRegressor": _read_gaussian_process,
}


def build(job: Job) -> Engine:
    model, method = job.estimator, job.predictor.method
    if method != ("decision_function" if hasattr(model, "decision_function") else "predict"):
        raise StepAside(
            f"of {type(model).__name__}, only the decision_function is a sum of kernels"
        )
    engine = Kernel(job, MODELS[exact_type(model)](model))
    if len(getattr(model, "classes_", ())) > 2 and model.decision_function_shape == "ovr":
        return Composed([engine], only(_Votes(len(model.classes_))), hands_back=True)
    return engine


@dataclass(frozen=True)
class _Votes:
    """A multiclass SVM's score: the class's wins, and less than a third of one for its margins."""

    n_classes: int

    def __call__(self, margins: np.ndarray) -> np.ndarray:
        wins, total = np.zeros((2, self.n_classes, *margins.shape[1:]))
        for margin, (i, j) in zip(margins, combinations(range(self.n_classes), 2)):
            wins[i] += margin >= 0
            wins[j] += margin < 0
            total[i] += margin
            total[j] -= margin
        wins[:, (abs(margins) < 1e-9).any(axis=0)] = np.nan
        return wins + total / (3 * (abs(total) + 1))


class Kernel(Engine):
    name = "kernel"

    def __init__(self, job: Job, expansion: _Expansion) -> None:
        self.model, self.sweeps, self.starts = job.estimator, job.sweeps, job.starts
        self.expansion = expansion
        self.grid = self._scaled(job.grid)
        self.max_rows = min(
            _MAX_ROWS, rows_within_budget(max(job.grid.shape[1], _CENTRES_PER_BLOCK))
        )
        # A nearly singular fit has huge weights that cancel, in the model's own sum as in ours.
        cancellation = np.finfo(float).eps * abs(expansion.weights).sum(axis=0).max()
        precision = TOLERANCE.get(expansion.weights.dtype, self.tolerance)
        self.tolerance = max(precision, min(10 * cancellation, 1e-3))

    def _scaled(self, table: Table) -> np.ndarray:
        with reading(self.model):
            values = table.to_floats(range(table.shape[1]))
        require_finite(values)
        return values / self.expansion.length_scale

    def curves(self, rows: Table) -> np.ndarray:
        values, expansion = self._scaled(rows), self.expansion
        scores = np.empty((expansion.weights.shape[1], len(rows), self.starts[-1]))
        scores[...] = np.reshape(expansion.intercept, (-1, 1, 1))
        for first in range(0, len(expansion.centres), _CENTRES_PER_BLOCK):
            block = slice(first, first + _CENTRES_PER_BLOCK)
            part = replace(
                expansion, centres=expansion.centres[block], weights=expansion.weights[block]
            )
            self._add(part, values, scores)
        return scores

    def _add(self, part: _Expansion, values: np.ndarray, scores: np.ndarray) -> None:
        # cdist takes differences before it squares them, so it is accurate far from the origin.
        whole = cdist(values, part.centres, "sqeuclidean")
        for sweep, start in zip(self.sweeps, self.starts):
            swept = list(sweep.columns)
            centres = part.centres[:, swept]
            rest = _distances(values[:, swept], centres)
            far = np.flatnonzero(rest.max(axis=1) * part.gamma > _MAX_SUBTRACTED_EXPONENT)
            with np.errstate(invalid="ignore"):
                np.subtract(whole, rest, out=rest)
            if len(far):
                rest[far] = _distances(
                    *(np.delete(x, swept, 1) for x in (values[far], part.centres))
                )
            on_grid = _distances(centres, self.grid[: sweep.n_points, swept])
            weighted = _rbf(on_grid, part.gamma) * part.weights.T[:, :, None]
            scores[..., start : start + sweep.n_points] += _rbf(rest, part.gamma) @ weighted


def _distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    if a.shape[1] != 1:
        return cdist(a, b, "sqeuclidean")
    differences = a - b.T
    with np.errstate(over="ignore"):
        return np.square(differences, out=differences)


def _rbf(distances: np.ndarray, gamma: float) -> np.ndarray:
    distances *= -gamma
    return np.exp(np.maximum(distances, -_MAX_EXPONENT, out=distances), out=distances)
