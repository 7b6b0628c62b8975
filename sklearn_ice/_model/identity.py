"""Recognise models without importing their libraries."""

import sys
from functools import lru_cache
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline


def library_of(thing: Any) -> str:
    """The top-level package that defines a class or a function."""
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def exact_type(model: Any) -> str:
    """Such as "sklearn.Ridge". A user's subclass, which may predict otherwise, never matches."""
    kind: Any = type(model)
    return _name_of(kind)


@lru_cache
def _name_of(kind: type) -> str:
    return f"{library_of(kind)}.{kind.__qualname__}"


def is_instance(model: Any, module: str, *names: str) -> bool:
    if (loaded := sys.modules.get(module)) is None:
        return False
    return isinstance(model, tuple([getattr(loaded, name, ()) for name in names]))


def estimator_type(model: Any) -> str | None:
    """Such as "regressor" or "clusterer", if the model says so in the old way or the new."""
    if type(model) is Pipeline and model.steps and isinstance(model[-1], BaseEstimator):
        return estimator_type(model[-1])  # since the pipeline's own tags ask every step
    declared = getattr(model, "_estimator_type", None)
    if declared is None and isinstance(model, BaseEstimator):
        try:
            return model.__sklearn_tags__().estimator_type
        except AttributeError:  # tags written for another release of scikit-learn
            return None
    return declared
