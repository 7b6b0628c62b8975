"""Recognise models without importing their libraries."""

import sys
from typing import Any

import numpy as np

_SEARCHES = {
    "sklearn.GridSearchCV",
    "sklearn.RandomizedSearchCV",
    "sklearn.HalvingGridSearchCV",
    "sklearn.HalvingRandomSearchCV",
}


def exact_type(model: Any) -> str:
    """Such as "sklearn.Ridge". A user's subclass, which may predict otherwise, never matches."""
    return f"{type(model).__module__.partition('.')[0]}.{type(model).__qualname__}"


def is_instance(model: Any, module: str, name: str) -> bool:
    return isinstance(model, getattr(sys.modules.get(module), name, ()))


def look_through(model: Any) -> Any:
    """The model that a fitted search or a frozen estimator merely forwards to."""
    if exact_type(model) in _SEARCHES and hasattr(model, "best_estimator_"):
        return look_through(model.best_estimator_)
    if exact_type(model) == "sklearn.FrozenEstimator":
        return look_through(model.estimator)
    return model


def final_step(model: Any) -> Any:
    model = look_through(model)
    if is_instance(model, "sklearn.pipeline", "Pipeline") and model.steps:
        return final_step(model.steps[-1][1])
    return model


def classes_of(model: Any) -> np.ndarray | list[np.ndarray] | None:
    """A classifier's labels; one array per output if it has several."""
    classes = getattr(final_step(model), "classes_", None)
    if classes is None or not len(classes):
        return None
    return list(classes) if isinstance(classes[0], np.ndarray) else np.asarray(classes)
