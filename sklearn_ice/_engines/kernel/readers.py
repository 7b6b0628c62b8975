"""Read a model as a weighted sum of kernels."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._model import exact_type


@dataclass(frozen=True)
class Expansion:
    """f(x) = intercept + kernel(x / length_scale, centres) @ weights.

    The kernel is exp(-gamma * |x - c|²) or, given a degree, (gamma * x·c + constant) ** degree.
    """

    centres: np.ndarray
    weights: np.ndarray
    intercept: Any = 0.0
    gamma: float = 1.0
    length_scale: Any = 1.0
    degree: int | None = None
    constant: float = 0.0

    def at_centres(self, n_centres: int) -> np.ndarray:
        """The kernel between a few of the centres and all of them."""
        some = self.centres[:: 1 + len(self.centres) // n_centres]
        if self.degree is None:
            return np.exp(-self.gamma * cdist(some, self.centres, "sqeuclidean"))
        return (self.gamma * some @ self.centres.T + self.constant) ** self.degree


def _dense(matrix: Any) -> np.ndarray:
    if not sparse.issparse(matrix):
        return np.asarray(matrix, dtype=float)
    if matrix.shape[0] * matrix.shape[1] > 2**24:
        raise UnsupportedModel("the model's sparse training rows are too large to hold dense")
    return matrix.toarray().astype(float)


def _expansion(model: Any, centres: np.ndarray, weights: np.ndarray, gamma: float) -> Expansion:
    if model.kernel == "rbf":
        return Expansion(centres, weights, gamma=gamma)
    if model.kernel == "linear":
        return Expansion(
            weights.T @ centres, np.eye(weights.shape[1], dtype=weights.dtype), degree=1
        )
    if model.kernel in ("poly", "polynomial") and model.degree in range(1, 9):
        degree = int(model.degree)
        return Expansion(centres, weights, gamma=gamma, degree=degree, constant=model.coef0)
    raise UnsupportedModel(
        f"only RBF and polynomial kernels factor by column, not {model.kernel!r}"
    )


def _read_svm(model: Any) -> Expansion:
    weights, classes = _dense(model.dual_coef_).T, getattr(model, "classes_", None)
    if classes is not None and np.count_nonzero(model.n_support_) != len(classes):
        raise UnsupportedModel("a class had no weight in the fit, so libsvm numbers them anew")
    if weights.shape[1] > 1:  # one score per pair of classes
        owners = np.repeat(np.arange(len(model.classes_)), model.n_support_)
        weights = np.column_stack(
            [
                (owners == i) * weights[:, j - 1] + (owners == j) * weights[:, i]
                for i, j in combinations(range(len(model.classes_)), 2)
            ]
        )
    expansion = _expansion(model, _dense(model.support_vectors_), weights, model._gamma)
    return replace(expansion, intercept=model.intercept_)


def _read_kernel_ridge(model: Any) -> Expansion:
    centres = _dense(model.X_fit_)
    gamma = 1 / centres.shape[1] if model.gamma is None else model.gamma
    return _expansion(model, centres, model.dual_coef_.reshape(len(centres), -1), gamma)


def _read_gaussian_process(model: Any) -> Expansion:
    amplitude, length_scale, constant = _read_kernel(model.kernel_)
    alpha = model.alpha_.reshape(len(model.alpha_), -1) * model._y_train_std
    if length_scale is None:
        raise UnsupportedModel(f"the kernel {model.kernel_} has no RBF term")
    intercept = model._y_train_mean + constant * alpha.sum(axis=0)
    centres = _dense(model.X_train_) / length_scale
    return Expansion(centres, amplitude * alpha, intercept, 0.5, length_scale)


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
    raise UnsupportedModel(f"the kernel {kernel} is not one RBF with constants and white noise")


READERS = {
    "sklearn.SVR": _read_svm,
    "sklearn.NuSVR": _read_svm,
    "sklearn.SVC": _read_svm,
    "sklearn.NuSVC": _read_svm,
    "sklearn.OneClassSVM": _read_svm,
    "sklearn.KernelRidge": _read_kernel_ridge,
    "sklearn.GaussianProcessRegressor": _read_gaussian_process,
}
