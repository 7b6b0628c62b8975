"""Reach the models inside pipelines, searches and ensembles, and change none of them."""

import copy
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.base import BaseEstimator

from sklearn_ice._model.adapter import Responses
from sklearn_ice._model.identity import final_step, is_instance, look_through
from sklearn_ice._model.libraries import adapter_for, final_adapter, network_of


def responses(model: Any) -> Responses:
    """How to ask for each response, as the last step's library would have it."""
    inner, own = look_through(model), adapter_for(model).responses()
    if is_instance(inner, "sklearn.pipeline", "Pipeline") and inner.steps:
        last = responses(inner.steps[-1][1])
        through: Responses = {
            name: partial(_after_steps, inner, call) for name, call in last.items()
        }
    elif inner is not model:
        through = responses(inner)
    else:
        return own
    added = {name: call for name, call in own.items() if not hasattr(final_step(model), name)}
    return added | {name: partial(_ask, model, name, call) for name, call in through.items()}


def _ask(model: Any, method: str, through: Callable[..., Any], X: Any, **params: Any) -> Any:
    """The model's own method is the truth. But a search takes no keywords, nor LightGBM offsets."""
    is_pipeline = is_instance(model, "sklearn.pipeline", "Pipeline")
    takes_params = is_pipeline and not set(params).intersection(final_adapter(model).offsets)
    if hasattr(model, method) and (not params or takes_params):
        return getattr(model, method)(X, **params)
    return through(X, **params)


def _after_steps(pipeline: Any, call: Callable[..., Any], X: Any, **params: Any) -> Any:
    for _, step in pipeline.steps[:-1]:
        if hasattr(step, "transform") and not hasattr(step, "fit_resample"):
            X = step.transform(X)
    return call(X, **params)


def with_stand_ins(model: Any) -> Any:
    """A model with each wrapped network in it, however deep, replaced by its stand-in.

    Only the objects on the way to one are copied, shallowly.
    """
    return _replaced(model, ()) if {"keras", "skorch"} & sys.modules.keys() else model


def _replaced(item: Any, parents: tuple[int, ...]) -> Any:
    if id(item) in parents:
        return item
    parents = (*parents, id(item))
    if type(item) in (list, tuple):
        members = [_replaced(x, parents) if _may_nest(x) else x for x in item]
        return item if all(new is old for new, old in zip(members, item)) else type(item)(members)
    if (twin := adapter_for(item).stand_in()) is not item or not _may_nest(item):
        return twin
    parts = {name: _replaced(x, parents) for name, x in vars(item).items() if _may_nest(x)}
    if all(part is vars(item)[name] for name, part in parts.items()):
        return item
    twin = copy.copy(item)
    vars(twin).update(parts)
    return twin


def _may_nest(item: Any) -> bool:
    return (
        type(item) in (list, tuple)
        or isinstance(item, BaseEstimator)
        or type(item).__module__ == "sklearn.calibration"
    )


def holds_network(model: Any) -> bool:
    return network_of(model) is not None or with_stand_ins(model) is not model
