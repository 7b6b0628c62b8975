"""Keras networks, bare or inside a scikit-learn wrapper."""

import copy
import logging
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_ice._data import NotNumeric, Table, as_table
from sklearn_ice._messages import listing
from sklearn_ice._model.identity import is_instance


def is_network(model: Any) -> bool:
    return is_instance(model, "keras", "Model")


def is_wrapper(model: Any) -> bool:
    return (
        is_instance(model, "scikeras.wrappers", "BaseWrapper")
        or is_instance(model, "keras.wrappers", "SKLearnClassifier")
        or is_instance(model, "keras.wrappers", "SKLearnRegressor")
    )


def network_of(model: Any) -> Any:
    """The network that a model is or wraps, or None."""
    inner = getattr(model, "model_", None) if is_wrapper(model) else model
    inner = inner.network if isinstance(inner, _QuietNetwork) else inner
    return inner if is_network(inner) else None


def head(network: Any) -> str | None:
    """Name the last activation, such as "softmax", "sigmoid" or "linear", if it can be seen."""
    outputs = getattr(network, "outputs", None)
    if not outputs or len(outputs) > 1:  # a subclassed model may call its layers in any order
        return None
    layer = network.layers[-1]
    if is_network(layer):
        return head(layer)
    if is_instance(layer, "keras.layers", "Softmax"):
        return "softmax"
    return getattr(getattr(layer, "activation", None), "__name__", None)


def responses(network: Any) -> dict[str, Callable[[Any], Any]]:
    found: dict[str, Callable[[Any], Any]] = {"predict": partial(_predict_table, network)}
    if head(network) in ("softmax", "sigmoid"):
        found["predict_proba"] = found["predict"]
    return found


def input_width(network: Any, table: Table) -> int | None:
    """How many columns the network reads, if it says so."""
    inputs = getattr(network, "inputs", None) or []
    if _input_names(network):
        if absent := [name for name in _input_names(network) if name not in (table.labels or [])]:
            raise ValueError(
                f"The network has several inputs, and X has no column named {listing(absent)}. "
                "Pass a data frame with a column per input, or a function that splits X."
            )
        return None
    if inputs and len(inputs[0].shape) > 2:
        raise ValueError(
            f"The network reads inputs of shape {inputs[0].shape}, but X must be a table. "
            "Pass a function that reshapes the table and calls the network."
        )
    return inputs[0].shape[-1] if inputs else None


def _input_names(network: Any) -> list[str]:
    """The columns that the network reads one by one; none if it reads one matrix."""
    if not getattr(network, "inputs", None):
        return []
    structure = getattr(network, "input", None)
    if isinstance(structure, dict):
        is_matrix = len(structure) == 1 and tuple(network.inputs[0].shape[1:]) not in ((), (1,))
        return [] if is_matrix else list(structure)
    return [tensor.name for tensor in network.inputs] if len(network.inputs) > 1 else []


def _predict_table(network: Any, X: Any) -> Any:
    table, structure = as_table(X), getattr(network, "input", None)
    if names := _input_names(network):
        tensors = structure.values() if isinstance(structure, dict) else network.inputs
        labels = table.labels or []
        batch: Any = [_input(table, labels.index(name), t) for name, t in zip(names, tensors)]
    elif isinstance(X, np.ndarray) and X.dtype.kind in "iuf":
        batch = [X]
    else:
        try:
            batch = [table.to_floats(range(table.shape[1]))]
        except NotNumeric as error:
            raise ValueError(
                f"The network reads numbers, but {error}. Pass a function that encodes X and "
                "calls the network."
            ) from None
    if isinstance(structure, dict):
        return _predict(network, dict(zip(structure, batch)))
    return _predict(network, batch if names else batch[0])


def _input(table: Table, position: int, tensor: Any) -> Any:
    values = table.column(position).to_numpy().reshape(-1, *[1] * (len(tensor.shape) - 1))
    if tensor.dtype == "string":
        return sys.modules["keras"].ops.convert_to_tensor(values.astype(object), "string")
    return values.astype(tensor.dtype)


def _predict(network: Any, batch: Any) -> Any:
    """`predict` spends 70 ms setting up, then works 32 rows at a time; this takes 1 ms."""
    if type(network).predict is not sys.modules["keras"].Model.predict:
        return network.predict(batch, verbose=0)
    # Each new network is traced twice, which TensorFlow takes for a fault by the third network.
    log = logging.getLogger("tensorflow")
    log.addFilter(_is_not_about_tracing)
    try:
        return network.predict_on_batch(batch.toarray() if hasattr(batch, "toarray") else batch)
    finally:
        log.removeFilter(_is_not_about_tracing)


def _is_not_about_tracing(record: logging.LogRecord) -> bool:
    return "triggered tf.function retracing" not in str(record.msg)


class _QuietNetwork:
    """Stands in for a wrapper's network, and predicts in one silent batch."""

    def __init__(self, network: Any) -> None:
        self.network = network

    def predict(self, x: Any, **_: Any) -> Any:
        return _predict(self.network, x)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.network(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "network"), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _QuietNetwork, (self.network,)


def quietened(model: Any) -> Any:
    """`model`, with each Keras wrapper in it, however deep, replaced by a fast and silent copy.

    Only the objects on the way to a wrapper are copied, shallowly. None is changed.
    """
    return _quietened(model, ()) if "keras" in sys.modules else model


def _quietened(item: Any, parents: tuple[int, ...]) -> Any:
    if id(item) in parents:
        return item
    parents = (*parents, id(item))
    changes: dict[str, Any] = {}
    if type(item) in (list, tuple):
        members = [_quietened(member, parents) for member in item]
        return item if all(new is old for new, old in zip(members, item)) else type(item)(members)
    if is_wrapper(item) and hasattr(item, "model_"):
        changes["model_"] = _QuietNetwork(item.model_)
        if getattr(item, "X_dtype_", None) == np.float32:
            changes["X_dtype_"] = np.dtype(float)  # scikeras would refuse what Keras just casts
    elif isinstance(item, BaseEstimator) or type(item).__module__ == "sklearn.calibration":
        parts = {name: _quietened(part, parents) for name, part in vars(item).items()}
        changes = {name: part for name, part in parts.items() if part is not vars(item)[name]}
    if not changes:
        return item
    twin = copy.copy(item)
    vars(twin).update(changes)
    return twin


def holds_network(model: Any) -> bool:
    return is_network(model) or quietened(model) is not model
