"""A classifier's `predict`, from its scores."""

from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._engines import clusters, links
from sklearn_ice._engines.base import Builder, Engine, Job, UnsupportedModel
from sklearn_ice._engines.composed import Composed, only
from sklearn_ice._model import exact_type

# These predict the likeliest class, as other libraries do, which need not have the highest score.
_BY_PROBABILITY = {"sklearn.BaggingClassifier"}
# These count votes or measure distances, and their engines give the label themselves.
_WITHOUT_SCORES = {"sklearn.SVC", "sklearn.NuSVC", *clusters.MODELS}


def predicted_class(job: Job, build_scores: Builder) -> Engine:
    model, kind = job.estimator, exact_type(job.estimator)
    if kind == "catboost.CatBoost":
        raise UnsupportedModel("CatBoost.predict is not the highest of its scores")
    if hasattr(model, "get_probability_threshold") and model.get_probability_threshold() != 0.5:
        raise UnsupportedModel("the model has its own probability threshold")
    if kind in _WITHOUT_SCORES:
        return build_scores(job)
    if job.predictor.predict(job.as_read(job.grid[:1].copy())).shape[1] > 1:
        raise UnsupportedModel("the predicted classes of several outputs are not composed")
    has_score = kind.startswith("sklearn.") and hasattr(model, "decision_function")
    by_score = has_score and kind not in _BY_PROBABILITY
    scores = build_scores(job.asking(model, "decision_function" if by_score else "predict_proba"))
    link = partial(_highest, job.predictor.label_values, scores.tolerance)
    return Composed([scores], only(link), hands_back=True)


def _highest(labels: Any, tolerance: float, scores: np.ndarray) -> np.ndarray:
    if len(scores) == 1:
        scores = np.concatenate([np.zeros_like(scores), scores])
    if len(scores) != len(labels):
        raise UnsupportedModel("the model does not have one score for each class")
    return links.highest(labels, tolerance, scores)
