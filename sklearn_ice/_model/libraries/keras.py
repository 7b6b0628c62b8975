"""Keras networks, of Keras 3 or of Keras 2 (`tf_keras`)."""

import inspect
import logging
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from sklearn_ice._data import Table, as_table, is_frame, to_pandas
from sklearn_ice._messages import listing
from sklearn_ice._model.adapter import Adapter, Expected, Meaning, RawOutputs, Responses
from sklearn_ice._model.identity import is_instance
from sklearn_ice._model.libraries.keras_heads import (
    PACKAGES,
    head_of,
    is_regression_loss,
    loss_names,
    meaning_of,
    overrides,
    symbols_of,
)
from sklearn_ice._model.libraries.networks import (
    as_numbers,
    half_precision_epsilon,
    mapped,
)


class Keras(Adapter):
    @staticmethod
    def recognises(model: Any) -> bool:
        return any(is_instance(model, package, "Model") for package in PACKAGES)

    @property
    def network(self) -> Any:
        return self.model

    def responses(self) -> Responses:
        predict = partial(_predict_table, self.model)
        if meaning_of(self.model) == "probability":
            found: Responses = {"predict_proba": predict, "predict": predict}
            if head_of(self.model) in ("sigmoid", "softmax"):
                found["decision_function"] = partial(_logits, self.model)
            return found
        return {"predict": predict}

    def hidden_widths(self) -> list[int]:
        kernels = [weight for weight in self.model.weights if "kernel" in weight.name]
        return [max(kernel.shape, default=0) // 2 for kernel in kernels]

    def meaning(self, method: str, rows: Table) -> Meaning | None:
        return meaning_of(self.model)

    @property
    def loss(self) -> str:
        return " ".join(loss_names(self.model))

    def why_not_mean(self) -> str | None:
        if "" in loss_names(self.model) and meaning_of(self.model) != "probability":
            return "whatever its own loss makes it"
        return super().why_not_mean()

    @property
    def raw_outputs(self) -> RawOutputs | None:
        losses = loss_names(self.model)
        if len(losses) == 1 and "categorical" in losses[0]:
            return "competing"
        return None if losses and all(map(is_regression_loss, losses)) else "unknown"

    def epsilon(self) -> float:
        dtypes = {str(layer.compute_dtype) for layer in self.model._flatten_layers()}
        return half_precision_epsilon(dtypes)

    def is_fitted(self) -> bool:
        return self.model.built

    def n_columns(self) -> int | None:
        inputs = declared_inputs(self.model)
        return inputs[0].shape[-1] if inputs and not input_names(self.model) else None

    def levels_by_name(self) -> Mapping[Any, Sequence[Any]]:
        """The vocabularies of the lookups that read a named input as it comes."""
        names = dict(zip(map(id, declared_inputs(self.model)), input_names(self.model)))
        return {
            names[id(layer.input)]: layer.get_vocabulary(include_special_tokens=False)
            for layer in (self.model.layers if names else ())
            if type(layer).__name__ in ("IntegerLookup", "StringLookup")
            and id(getattr(layer, "input", None)) in names
        }

    def inputs(self) -> list[Expected]:
        declared = declared_inputs(self.model)
        structure = input_structure(self.model)
        names = list(structure) if isinstance(structure, dict) else [x.name for x in declared]
        found = [
            Expected(
                name,
                tuple(tensor.shape[1:]),
                has_channels_last=True,
                mask_value=_mask_value(self.model, tensor),
                has_levels=any(map(_is_lookup, _readers(tensor))),
            )
            for name, tensor in zip(names, declared)
        ]
        if isinstance(structure, dict):  # as Keras matches a list to them
            found.sort(key=lambda one: one.name or "")
        return found or [Expected(None, None, True, _mask_value(self.model, None))]

    def check_table(self, table: Table) -> None:
        names = input_names(self.model)
        shapes = [tuple(tensor.shape[1:]) for tensor in declared_inputs(self.model)]
        if names and all(set(shape) <= {1, None} for shape in shapes):
            if absent := [name for name in names if name not in (table.labels or [])]:
                raise ValueError(
                    f"The network has several inputs, and X has no column named {listing(absent)}. "
                    "Pass a data frame with a column per input, or a dict of the inputs."
                )
        elif names or any(len(shape) > 1 for shape in shapes):
            raise ValueError(
                f"The network reads rows of shape {' and '.join(map(str, shapes))}, but X is one "
                "table. Pass what it was trained on: windows, a dict or a list of its inputs, or "
                "a stream of batches."
            )
        super().check_table(table)

    def check_keywords(self, names: Collection[str], per_row: Collection[str]) -> None:
        if not overrides(self.model, "predict"):
            self.refuse_other_offsets(per_row)


def network_behind(model: Any) -> Any:
    """The network, if this is its stock `predict`, which would print a bar for every batch."""
    network: Any = getattr(model, "__self__", None)
    is_predict = Keras.recognises(network) and model.__name__ == "predict"
    return network if is_predict and not overrides(network, "predict") else model


class _Input(NamedTuple):
    """What a subclassed model remembers of one of its named inputs."""

    shape: tuple[int | None, ...]
    dtype: None = None


def input_structure(network: Any) -> Any:
    if (structure := getattr(network, "input", None)) is not None:
        return structure
    shapes = (network.get_build_config() or {}).get("input_shape")
    if isinstance(shapes, dict):
        return {name: _Input((None, *shape[1:])) for name, shape in shapes.items()}
    return None


def declared_inputs(network: Any) -> list[Any]:
    structure = input_structure(network)
    if isinstance(structure, dict):
        return list(structure.values())
    return symbols_of(network, "inputs")


def input_names(network: Any) -> list[str]:
    """The columns that a Keras network reads one by one; none if it reads one matrix."""
    inputs = declared_inputs(network)
    structure = input_structure(network)
    if isinstance(structure, dict):
        is_matrix = len(inputs) == 1 and tuple(inputs[0].shape[1:]) not in ((), (1,))
        return [] if is_matrix else list(structure)
    return [tensor.name for tensor in inputs] if len(inputs) > 1 else []


def _logits(network: Any, X: Any) -> Any:
    """Keras leaves them on the output of a sigmoid or a softmax, for its own losses."""
    logits = getattr(network(as_batch(network, X), training=False), "_keras_logits", None)
    if logits is None:
        raise ValueError(
            "This network keeps no logits beside its probabilities. Use "
            "response_method='log_odds', or pass a network that ends before the activation."
        )
    return logits.detach() if hasattr(logits, "detach") else logits


def as_batch(network: Any, X: Any) -> Any:
    """X in the structure, shapes and dtypes that the network takes."""
    if not isinstance(X, Mapping | list | tuple) and (names := input_names(network)):
        table = as_table(X)
        X = {name: table.column((table.labels or []).index(name)).to_numpy() for name in names}
    return as_inputs(network, X, partial(as_input, network))


def as_inputs(network: Any, X: Any, function: Callable[[Any, Any], Any]) -> Any:
    """Arranged as the network's inputs: a function of each part of X, and of its declared input."""
    declared = declared_inputs(network)
    structure = input_structure(network)
    if not declared:
        return mapped(lambda part: function(part, None), X)
    names = list(structure) if isinstance(structure, dict) else [one.name for one in declared]
    if isinstance(X, Mapping):
        parts = list(X.values()) if len(X) == 1 else [X[name] for name in names]
    elif isinstance(X, list | tuple):
        parts = [X[sorted(names).index(x)] for x in names] if isinstance(structure, dict) else [*X]
    else:
        parts = [X]
    if len(parts) != len(declared):
        raise ValueError(f"The network takes {len(declared)} inputs, and X has {len(parts)}.")
    parts = list(map(function, parts, declared))
    if isinstance(structure, dict):
        return dict(zip(structure, parts))
    return parts if len(parts) > 1 else parts[0]


def _predict_table(network: Any, X: Any, **params: Any) -> Any:
    predicted = predict_batch(network, as_batch(network, X), **params)
    heads = set(getattr(network, "output_names", None) or ())
    if isinstance(predicted, list | tuple) and 1 < len(predicted) == len(heads):
        return dict(zip(network.output_names, predicted))
    return predicted


def as_input(network: Any, values: Any, declared: Any) -> Any:
    """One input in the shape and the dtype that the network declares, if it does."""
    dtype = getattr(declared, "dtype", None)
    dtype = getattr(dtype, "name", dtype)
    if is_frame(values) and dtype == "string":
        values = to_pandas(values).to_numpy()
    elif is_frame(values) or issparse(values):
        values = as_numbers(values)
    values = np.asarray(values)
    if declared is not None and values.ndim != len(declared.shape):
        values = values.reshape(len(values), *(n or -1 for n in declared.shape[1:]))
    is_text = dtype == "string" or (dtype is None and isinstance(values.flat[0], str))
    if not is_text:
        values = values if values.dtype.kind in "iuf" else _as_numbers(values)
        is_double = dtype is None and declared is not None and values.dtype.kind == "f"
        return values.astype(dtype or ("float32" if is_double else values.dtype), copy=False)
    if is_instance(network, "tf_keras", "Model"):
        return values.astype(object)
    return sys.modules["keras"].ops.convert_to_tensor(values.astype(object), "string")


def predict_batch(network: Any, batch: Any, **params: Any) -> Any:
    """`predict` spends 70 ms setting up, then works 32 rows at a time; this takes 1 ms."""
    batch = batch.toarray() if hasattr(batch, "toarray") else batch
    if overrides(network, "predict"):
        taken = inspect.signature(network.predict).parameters.values()
        is_talkative = any(one.name == "verbose" or one.kind is one.VAR_KEYWORD for one in taken)
        return network.predict(batch, **({"verbose": 0} if is_talkative else {}) | params)
    if not params and _takes_either_rank(network):
        return _eagerly(network, batch)
    # Each new network is traced twice, which TensorFlow takes for a fault by the third network.
    log = logging.getLogger("tensorflow")
    log.addFilter(_is_not_about_tracing)
    try:
        if params or not _predicts_one_batch(network):
            return network.predict(batch, **{"verbose": 0, "batch_size": _length(batch)} | params)
        return network.predict_on_batch(batch)
    finally:
        log.removeFilter(_is_not_about_tracing)


def _takes_either_rank(network: Any) -> bool:
    """Whether an input may come as a vector or as a column.

    The function that TensorFlow keeps for `predict` breaks for good once it has seen both.
    """
    has_scalars = any(tuple(x.shape[1:]) in ((), (1,)) for x in declared_inputs(network))
    return has_scalars and runs_on_tensorflow(network) and _predicts_one_batch(network)


def runs_on_tensorflow(network: Any) -> bool:
    is_keras_2 = is_instance(network, "tf_keras", "Model")
    return is_keras_2 or sys.modules["keras"].backend.backend() == "tensorflow"


def _eagerly(network: Any, batch: Any) -> Any:
    tf = sys.modules["tensorflow"]
    returned = network(tf.nest.map_structure(tf.convert_to_tensor, batch), training=False)
    return tf.nest.map_structure(np.asarray, returned)


def _predicts_one_batch(network: Any) -> bool:
    """Whether `predict_on_batch` does what `predict` does."""
    n_steps = getattr(network, "_steps_per_execution", None)  # Keras 2 would look for more batches
    casts = getattr(network, "autocast", True)  # or else only `predict` casts doubles
    is_plain = casts and (n_steps is None or n_steps == 1)
    return bool(is_plain) and not overrides(network, "predict_step")  # which would get a tuple


def _length(batch: Any) -> int:
    if isinstance(batch, Mapping):
        return _length(list(batch.values()))
    return _length(batch[0]) if isinstance(batch, list | tuple) else np.shape(batch)[0]


def _is_not_about_tracing(record: logging.LogRecord) -> bool:
    return "triggered tf.function retracing" not in str(record.msg)


def _as_numbers(values: np.ndarray) -> np.ndarray:
    return as_numbers(values.reshape(len(values), -1)).reshape(values.shape)


def _readers(tensor: Any) -> list[Any]:
    """The layers that are given a declared input as it comes."""
    layer = getattr(tensor, "_keras_history", [None])[0]
    nodes = getattr(layer, "_outbound_nodes", ())
    return [getattr(node, "operation", None) or node.layer for node in nodes]


def _is_lookup(layer: Any) -> bool:
    return type(layer).__name__ in ("StringLookup", "IntegerLookup", "Hashing", "FeatureSpace")


def _mask_value(network: Any, tensor: Any) -> float | None:
    """That of a Masking layer on this input; or on any, if the network's graph is not known."""
    readers = _readers(tensor) or [network]
    layers = (layer for reader in readers for layer in getattr(reader, "_flatten_layers", list)())
    return next((x.mask_value for x in layers if type(x).__name__ == "Masking"), None)
