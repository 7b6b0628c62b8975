"""The one place that looks inside pipelines and wrappers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from sklearn_ice._engines.base import StepAside
from sklearn_ice._model import exact_type, look_through

PIPELINES = {"sklearn.Pipeline", "imblearn.Pipeline"}
_METHODS = {"predict", "predict_proba", "decision_function", "transform"}


class Member(NamedTuple):
    """A model inside another, and the steps that the outer one's input takes to reach it."""

    steps: list[Any]
    model: Any


class Columns(NamedTuple):
    """The step by which an ensemble gives a member some of its columns, as an array."""

    positions: np.ndarray

    def transform(self, X: Any) -> Any:
        matrix = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        return matrix[:, self.positions]


def is_patched(model: Any) -> bool:
    """Whether a method was replaced on the instance, so that its type no longer says it all."""
    layers = (model, look_through(model))
    return any(_METHODS.intersection(getattr(layer, "__dict__", ())) for layer in layers)


def unwrapped(model: Any) -> Any:
    """The model itself, or the one that it merely forwards to."""
    if is_patched(model):
        raise StepAside(f"this {type(model).__name__} has had a prediction method replaced")
    return look_through(model)


def steps_of(step: Any) -> list[Any]:
    """What really runs at prediction time, with nested pipelines laid end to end."""
    if step is None or isinstance(step, str):  # "passthrough"
        return []
    if is_patched(step):
        return [step]
    step = look_through(step)
    if exact_type(step) not in PIPELINES:
        return [step]
    skips_samplers = exact_type(step) == "imblearn.Pipeline"
    return [
        leaf
        for _, inner in step.steps
        if not (skips_samplers and hasattr(inner, "fit_resample"))
        for leaf in steps_of(inner)
    ]


def members_of(model: Any) -> list[Member]:
    """The models that read a wrapper's input. Empty for any other model."""
    find = _MEMBERS.get(exact_type(model))
    return find(model) if find else []


def _of_pipeline(model: Any) -> list[Member]:
    *steps, last = steps_of(model)
    return [Member(steps, last)]


def _as_they_are(models: Any) -> list[Member]:
    return [Member([], model) for model in models if not isinstance(model, str)]  # not "drop"


def _of_bagging(model: Any) -> list[Member]:
    pairs = zip(model.estimators_features_, model.estimators_)
    return [Member([Columns(columns)], member) for columns, member in pairs]


def _of_adaboost(model: Any) -> list[Member]:
    every = Columns(np.arange(model.n_features_in_))
    return [Member([every], member) for member in model.estimators_]


_MEMBERS: dict[str, Callable[[Any], list[Member]]] = dict.fromkeys(PIPELINES, _of_pipeline) | {
    f"sklearn.{name}": find
    for names, find in {
        "AdaBoostClassifier AdaBoostRegressor": _of_adaboost,
        "BaggingClassifier BaggingRegressor": _of_bagging,
        "CalibratedClassifierCV": lambda model: _as_they_are(
            fold.estimator for fold in model.calibrated_classifiers_
        ),
        "FixedThresholdClassifier TunedThresholdClassifierCV": lambda model: _as_they_are(
            [getattr(model, "estimator_", model.estimator)]
        ),
        """MultiOutputClassifier MultiOutputRegressor OneVsRestClassifier StackingClassifier
        StackingRegressor VotingClassifier VotingRegressor""": lambda model: _as_they_are(
            model.estimators_
        ),
        "TransformedTargetRegressor": lambda model: _as_they_are([model.regressor_]),
    }.items()
    for name in names.split()
}
