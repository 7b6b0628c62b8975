"""What lies inside pipelines, searches and wrappers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from sklearn_ice._model.identity import exact_type

_SEARCHES = {
    "sklearn.GridSearchCV",
    "sklearn.RandomizedSearchCV",
    "sklearn.HalvingGridSearchCV",
    "sklearn.HalvingRandomSearchCV",
}
_SCORERS = {
    "sksurv.as_concordance_index_ipcw_scorer",
    "sksurv.as_cumulative_dynamic_auc_scorer",
    "sksurv.as_integrated_brier_score_scorer",
}
PIPELINES = {"sklearn.Pipeline", "imblearn.Pipeline"}
_METHODS = {"predict", "predict_proba", "decision_function", "transform"}


class Member(NamedTuple):
    """A model inside another, and the steps that the outer one's input takes to reach it."""

    steps: list[Any]
    model: Any


class ColumnSubset(NamedTuple):
    """The step by which an ensemble gives a member some of its columns, as an array."""

    positions: np.ndarray

    def transform(self, X: Any) -> Any:
        matrix = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)
        return matrix[:, self.positions]


def is_patched(model: Any) -> bool:
    """Whether a prediction method was replaced on the instance."""
    return not _METHODS.isdisjoint(getattr(model, "__dict__", ()))


def inner_model(model: Any) -> Any:
    """The model to which a search, a frozen estimator or a pipeline passes its input, or None."""
    if exact_type(model) in _SEARCHES:
        return getattr(model, "best_estimator_", None)
    if exact_type(model) in _SCORERS:
        return getattr(model, "estimator_", None)
    if exact_type(model) == "sklearn.FrozenEstimator":
        return model.estimator
    return model.steps[-1][1] if isinstance(model, Pipeline) and model.steps else None


def is_transparent(model: Any) -> bool:
    """Whether a model is known to return just what its `inner_model` does.

    A subclass or a patched instance may not, so only its own methods can be trusted.
    """
    is_subclass = isinstance(model, Pipeline) and exact_type(model) not in PIPELINES
    return inner_model(model) is not None and not is_subclass and not is_patched(model)


def look_through(model: Any) -> Any:
    """The model inside any searches and frozen estimators."""
    while is_transparent(model) and not isinstance(model, Pipeline):
        model = inner_model(model)
    return model


def first_reader(model: Any) -> Any:
    """The part that is checked against X. A pipeline knows no columns behind a "passthrough"."""
    model = look_through(model)
    is_blind = is_transparent(model) and isinstance(model.steps[0][1], str | None)
    return steps_of(model)[0] if is_blind else model


def final_step(model: Any) -> Any:
    """The innermost model, which tells what the outputs are. It need not give their values."""
    inner = inner_model(model)
    return model if inner is None else final_step(inner)


def steps_before(model: Any) -> list[Any]:
    """The transformers between a transparent model's input and its `inner_model`."""
    if not isinstance(model, Pipeline):
        return []
    skips_samplers = exact_type(model) == "imblearn.Pipeline"
    return [
        leaf
        for _, step in model.steps[:-1]
        if not (skips_samplers and hasattr(step, "fit_resample"))
        for leaf in steps_of(step)
    ]


def steps_of(step: Any) -> list[Any]:
    """What runs at prediction time, with nested pipelines laid end to end."""
    if step is None or isinstance(step, str):  # "passthrough"
        return []
    if is_transparent(step):
        return [*steps_before(step), *steps_of(inner_model(step))]
    return [step]


def members_of(model: Any) -> list[Member]:
    """The models that read a wrapper's input. Empty for any other model."""
    find = _MEMBERS.get(exact_type(model))
    return find(model) if find and not is_patched(model) else []


def _of_pipeline(model: Any) -> list[Member]:
    *steps, last = steps_of(model)
    return [Member(steps, last)]


def _as_they_are(models: Any) -> list[Member]:
    return [Member([], model) for model in models if not isinstance(model, str)]  # not "drop"


def _of_bagging(model: Any) -> list[Member]:
    pairs = zip(model.estimators_features_, model.estimators_)
    return [Member([ColumnSubset(columns)], member) for columns, member in pairs]


def _of_adaboost(model: Any) -> list[Member]:
    every = ColumnSubset(np.arange(model.n_features_in_))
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
