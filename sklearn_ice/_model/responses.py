"""How to ask a model for each of its responses, through pipelines and searches."""

import copy
import inspect
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

from sklearn_ice._messages import listing
from sklearn_ice._model import parts
from sklearn_ice._model.adapter import Responses
from sklearn_ice._model.libraries import adapter_for, final_adapter


def responses(model: Any) -> Responses:
    """The model's own, and any that its last step's library adds. The default comes first."""
    own = adapter_for(model).responses()
    inner = parts.inner_model(model)
    if inner is None:
        return own
    last = parts.final_step(model)
    return {name: call for name, call in own.items() if not hasattr(last, name)} | {
        name: partial(_ask, model, name, ask_inner)
        for name, ask_inner in responses(inner).items()
        if hasattr(model, name) or parts.is_transparent(model)
    }


def _ask(model: Any, method: str, ask_inner: Callable[..., Any], X: Any, **params: Any) -> Any:
    """Use the model's own method, unless the keywords would not reach the last step through it.

    A search takes no keywords, and some offsets are known only to our adapter of the last step.
    """
    offsets = set(params).intersection(final_adapter(model).offsets)
    passes_keywords = isinstance(model, Pipeline) and not offsets
    if hasattr(model, method) and (not params or passes_keywords):
        return getattr(model, method)(X, **params)
    if not parts.is_transparent(model):
        return getattr(_taking(model, method, offsets), method)(X, **params)
    for step in parts.steps_before(model):
        X = step.transform(X)
    return ask_inner(X, **params)


def _taking(model: Any, method: str, offsets: Collection[str]) -> Any:
    """The model, or else a copy of the pipeline whose last step understands these offsets."""
    inner = parts.inner_model(model)
    if set(offsets) <= set(inspect.signature(getattr(inner, method)).parameters):
        return model
    if parts.is_patched(model):  # a copy's method would still call the original
        raise ValueError(
            f"This {type(model).__name__} has had a method replaced, so {listing(offsets)} cannot "
            "be passed to the model inside. Use a subclass, or pass a function of X."
        )
    pipeline = copy.copy(model)
    last = copy.copy(inner)
    vars(last).update(responses(inner))
    pipeline.steps = [*model.steps[:-1], (model.steps[-1][0], last)]
    return pipeline
