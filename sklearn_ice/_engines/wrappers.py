"""Models that only rework the predictions of other models keep those models' engines."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

from sklearn_ice._engines.base import Builder, Engine, Job, StepAside
from sklearn_ice._engines.blocks import CELLS_IN_CACHE
from sklearn_ice._engines.composed import Composed, only
from sklearn_ice._engines.rounding import Steep
from sklearn_ice._model import exact_type
from sklearn_ice._versions import CALIBRATES_LOGITS


def build(job: Job, build_inner: Builder) -> Engine:
    engine = BUILDERS[exact_type(job.estimator)](job, build_inner)
    if engine.name == "brute":  # nothing to gain over calling the wrapper itself
        raise StepAside(engine.fallback_reason)
    return engine


def _transformed_target(job: Job, build_inner: Builder) -> Engine:
    inverse = partial(_cell_by_cell, job.estimator.transformer_.inverse_transform)
    engine = build_inner(job.asking(job.estimator.regressor_))
    return Composed([engine], only(Steep(inverse, engine.tolerance)), hands_back=True)


def _multi_output(job: Job, build_inner: Builder) -> Engine:
    members = [job.asking(member) for member in job.estimator.estimators_]
    if any(member.predictor.label_values is not None for member in members):
        raise StepAside("the predicted classes of several outputs are not composed")
    return Composed([build_inner(member) for member in members], _side_by_side)


def _voting(job: Job, build_inner: Builder) -> Engine:
    model = job.estimator
    if getattr(model, "voting", "soft") != "soft":
        raise StepAside("only soft voting is composed")
    if job.predictor.label_values is not None:
        return predicted_class(job, build_inner)
    given = [1] * len(model.estimators) if model.weights is None else model.weights
    weights = [weight for (_, member), weight in zip(model.estimators, given) if member != "drop"]
    members = [build_inner(job.asking(member)) for member in model.estimators_]
    return Composed(members, partial(_weighted_mean, weights))


def _calibrated(job: Job, build_inner: Builder) -> Engine:
    if job.predictor.label_values is not None:
        return predicted_class(job, build_inner)
    folds = [
        _calibrated_fold(job, fold, build_inner) for fold in job.estimator.calibrated_classifiers_
    ]
    return Composed(folds, partial(_weighted_mean, [1] * len(folds)))


def _calibrated_fold(job: Job, fold: Any, build_inner: Builder) -> Engine:
    preference = ["decision_function", "predict_proba"][:: -1 if CALIBRATES_LOGITS else 1]
    method = next(name for name in preference if hasattr(fold.estimator, name))
    engine = build_inner(job.asking(fold.estimator, method))
    calibrator = copy.copy(fold)
    calibrator.estimator = _Echo(fold.estimator.classes_, method)
    link = partial(_cell_by_cell, calibrator.predict_proba)
    is_smooth = fold.method != "isotonic" and method == "decision_function"
    if is_smooth or (fold.method == "sigmoid" and not CALIBRATES_LOGITS):
        return Composed([engine], only(link))
    steep = Steep(link, engine.tolerance, method == "predict_proba")
    return Composed([engine], only(steep), hands_back=True)


BUILDERS = {
    "sklearn.CalibratedClassifierCV": _calibrated,
    "sklearn.MultiOutputClassifier": _multi_output,
    "sklearn.MultiOutputRegressor": _multi_output,
    "sklearn.TransformedTargetRegressor": _transformed_target,
    "sklearn.VotingClassifier": _voting,
    "sklearn.VotingRegressor": _voting,
}


def predicted_class(job: Job, build_scores: Builder) -> Engine:
    """A classifier's `predict`: the class with the highest score."""
    model = job.estimator
    if exact_type(model) in ("sklearn.SVC", "sklearn.NuSVC", "catboost.CatBoost"):
        raise StepAside(f"{type(model).__name__}.predict is not the highest of its scores")
    if hasattr(model, "get_probability_threshold") and model.get_probability_threshold() != 0.5:
        raise StepAside("the model has its own probability threshold")
    if job.predictor.predict(job.grid[:1].copy()).shape[1] > 1:
        raise StepAside("the predicted classes of several outputs are not composed")
    # Other libraries pick the likeliest class, which need not be the sign of their score.
    has_score = exact_type(model).startswith("sklearn.") and hasattr(model, "decision_function")
    scores = build_scores(job.asking(model, "decision_function" if has_score else "predict_proba"))
    highest = partial(_highest, job.predictor.label_values, scores.tolerance)
    return Composed([scores], only(highest), hands_back=True)


def _highest(labels: Any, tolerance: float, scores: np.ndarray) -> np.ndarray:
    if len(scores) == 1:
        scores = np.concatenate([np.zeros_like(scores), scores])
    best = scores.max(axis=0)
    is_tied = (scores >= best - tolerance * (1 + abs(best))).sum(axis=0) > 1
    return np.where(is_tied, np.nan, labels[scores.argmax(axis=0)])[None]


class _Echo(ClassifierMixin, BaseEstimator):
    """A classifier whose scores are its input, so that scikit-learn's own code calibrates them."""

    def __init__(self, classes: np.ndarray, method: str) -> None:
        self.classes, self.method, self.classes_ = classes, method, classes

    @available_if(lambda self: self.method == "predict_proba")
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return X

    @available_if(lambda self: self.method == "decision_function")
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return X[:, 0] if X.shape[1] == 1 else X


def _cell_by_cell(function: Callable[[np.ndarray], Any], block: np.ndarray) -> np.ndarray:
    cells = block.reshape(len(block), -1).T
    pieces = np.array_split(cells, 1 + block.size // CELLS_IN_CACHE)
    mapped = [np.reshape(function(piece), (len(piece), -1)).T for piece in pieces]
    return np.concatenate(mapped, axis=1, dtype=float).reshape(-1, *block.shape[1:])


def _side_by_side(blocks: Iterator[np.ndarray]) -> np.ndarray:
    return np.concatenate(list(blocks))


def _weighted_mean(weights: Sequence[float], blocks: Iterator[np.ndarray]) -> np.ndarray:
    total = next(blocks)
    total *= weights[0]
    for block, weight in zip(blocks, weights[1:]):
        total += np.multiply(block, weight, out=block)
    return np.divide(total, sum(weights), out=total)
