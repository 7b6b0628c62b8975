"""Wrappers that map one model's scores to a response. Their own code does the mapping."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from sklearn_ice._data import as_table
from sklearn_ice._engines.base import Builder, Engine, Job
from sklearn_ice._engines.blocks import CELLS_IN_CACHE
from sklearn_ice._engines.composed import Composed, only
from sklearn_ice._engines.rounding import Steep
from sklearn_ice._engines.wrappers.classes import predicted_class
from sklearn_ice._engines.wrappers.ensembles import mean
from sklearn_ice._model import Predictor, exact_type
from sklearn_ice._model.parts import members_of
from sklearn_ice._threads import calls_on_threads
from sklearn_ice._versions import CALIBRATES_LOGITS

_SMOOTH_INVERSES = (None, np.exp, np.expm1, np.exp2, np.sinh, np.square)
_SCALERS = {f"sklearn.{name}Scaler" for name in ("MaxAbs", "MinMax", "Robust", "Standard")}


def transformed_target(job: Job, build: Builder) -> Engine:
    transformer = job.estimator.transformer_
    is_smooth = exact_type(transformer) in _SCALERS or (
        exact_type(transformer) == "sklearn.FunctionTransformer"
        and transformer.inverse_func in _SMOOTH_INVERSES
    )
    engine = build(job.asking(job.estimator.regressor_))
    return _mapped(job, engine, transformer.inverse_transform, "predict", is_smooth)


def calibrated(job: Job, build: Builder) -> Engine:
    if job.predictor.label_values is not None:
        return predicted_class(job, build)
    return mean([_calibrated(job, fold, build) for fold in job.estimator.calibrated_classifiers_])


def _calibrated(job: Job, fold: Any, build: Builder) -> Engine:
    preference = ["decision_function", "predict_proba"][:: -1 if CALIBRATES_LOGITS else 1]
    method = next(name for name in preference if hasattr(fold.estimator, name))
    calibrator = copy.copy(fold)
    calibrator.estimator = _Echo(fold.estimator.classes_, method)
    takes_log = method == "predict_proba" and (CALIBRATES_LOGITS or fold.method != "sigmoid")
    is_smooth = fold.method in ("sigmoid", "temperature") and not takes_log
    engine = build(job.asking(fold.estimator, method))
    return _mapped(job, engine, calibrator.predict_proba, method, is_smooth)


def thresholded(job: Job, build: Builder) -> Engine:
    [(_, inner)] = members_of(job.estimator)
    if job.predictor.method != "predict":
        return build(job.asking(inner))
    method = job.estimator.response_method
    if method == "auto":
        method = "predict_proba" if hasattr(inner, "predict_proba") else "decision_function"
    decider = copy.copy(job.estimator)
    decider.estimator = decider.estimator_ = _Echo(inner.classes_, method)
    decide = partial(_predict, Predictor.of(decider, "predict"))
    return _mapped(job, build(job.asking(inner, method)), decide, method, is_smooth=False)


def _predict(predictor: Predictor, cells: np.ndarray) -> np.ndarray:
    return predictor.predict(as_table(cells))


def _mapped(
    job: Job, engine: Engine, function: Callable[[np.ndarray], Any], method: str, is_smooth: bool
) -> Engine:
    if is_smooth:  # and so known to be scikit-learn's own code, which may run on threads
        return Composed([engine], only(partial(cell_by_cell, function, n_threads=job.n_threads)))
    steep = Steep(partial(cell_by_cell, function), engine.tolerance, method == "predict_proba")
    return Composed([engine], only(steep), hands_back=True)


def cell_by_cell(
    function: Callable[[np.ndarray], Any], block: np.ndarray, n_threads: int = 1
) -> np.ndarray:
    """Apply a function of a matrix, with a row per cell, to an engine's output."""
    cells = block.reshape(len(block), -1).T
    pieces = np.array_split(cells, min(len(cells), 1 + block.size // CELLS_IN_CACHE))
    answers = calls_on_threads(function, pieces, min(n_threads, len(pieces)))
    mapped = [np.reshape(answer, (len(piece), -1)).T for answer, piece in zip(answers, pieces)]
    joined = np.empty((len(mapped[0]), len(cells)))
    return np.concatenate(mapped, axis=1, out=joined).reshape(-1, *block.shape[1:])


class _Echo(ClassifierMixin, BaseEstimator):
    """A classifier whose scores are its input, to stand in for a wrapper's member."""

    def __init__(self, classes: np.ndarray, method: str) -> None:
        self.classes, self.method, self.classes_ = classes, method, classes

    def fit(self, X: np.ndarray, y: np.ndarray) -> "_Echo":
        return self

    @available_if(lambda self: self.method == "predict_proba")
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X

    @available_if(lambda self: self.method == "decision_function")
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0] if X.shape[1] == 1 else X
