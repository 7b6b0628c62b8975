"""Keras networks, of Keras 3 or of Keras 2 (`tf_keras`)."""

import inspect
import logging
import sys
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._data import Table, as_table
from sklearn_ice._messages import listing
from sklearn_ice._model.adapter import Adapter, Meaning, RawOutputs, Responses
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
    function_to_pass,
    half_precision_epsilon,
    slices_of_table,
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

    def check_table(self, table: Table) -> None:
        inputs = declared_inputs(self.model)
        names = input_names(self.model)
        shapes = [tuple(tensor.shape[1:]) for tensor in inputs]
        if names and all(set(shape) <= {1, None} for shape in shapes):
            if absent := [name for name in names if name not in (table.labels or [])]:
                raise ValueError(
                    f"The network has several inputs, and X has no column named {listing(absent)}. "
                    "Pass a data frame with a column per input, or a function that splits X."
                )
        elif names or any(len(shape) > 1 for shape in shapes):
            raise ValueError(
                f"The network reads rows of shape {' and '.join(map(str, shapes))}, but X must be "
                f"one table, with those numbers side by side. {self._cure(shapes)}"
            )
        super().check_table(table)

    def _cure(self, shapes: Sequence[Sequence[int | None]]) -> str:
        pieces = slices_of_table(shapes)
        structure = input_structure(self.model)
        if isinstance(structure, dict):
            batch = "{" + ", ".join(f"{key!r}: {x}" for key, x in zip(structure, pieces)) + "}"
        else:
            batch = pieces[0] if len(pieces) == 1 else f"[{', '.join(pieces)}]"
        return function_to_pass("X = np.asarray(X)", f"return network.predict_on_batch({batch})")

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
    if not (names := input_names(network)):
        return arranged_as_input(network, [as_numbers(X)])
    table = as_table(X)
    pairs = zip(map((table.labels or []).index, names), declared_inputs(network))
    return arranged_as_input(network, [_input(network, table, *pair) for pair in pairs])


def arranged_as_input(network: Any, parts: list[Any]) -> Any:
    """From a list in the order of `declared_inputs`."""
    if isinstance(structure := input_structure(network), dict):
        return dict(zip(structure, parts))
    return parts if input_names(network) else parts[0]


def _predict_table(network: Any, X: Any, **params: Any) -> Any:
    predicted = predict_batch(network, as_batch(network, X), **params)
    heads = set(getattr(network, "output_names", None) or ())
    if isinstance(predicted, list | tuple) and 1 < len(predicted) == len(heads):
        return dict(zip(network.output_names, predicted))
    return predicted


def _input(network: Any, table: Table, position: int, tensor: Any) -> Any:
    values = table.column(position).to_numpy().reshape(-1, *[1] * (len(tensor.shape) - 1))
    dtype = getattr(tensor.dtype, "name", tensor.dtype)
    if dtype is None:
        is_text = values.dtype.kind in "OU"
        dtype = "string" if is_text else "int64" if values.dtype.kind in "iu" else "float32"
    if dtype != "string":
        return values.astype(dtype)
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
    # Each new network is traced twice, which TensorFlow takes for a fault by the third network.
    log = logging.getLogger("tensorflow")
    log.addFilter(_is_not_about_tracing)
    try:
        if params or not _predicts_one_batch(network):
            return network.predict(batch, **{"verbose": 0, "batch_size": _length(batch)} | params)
        return network.predict_on_batch(batch)
    finally:
        log.removeFilter(_is_not_about_tracing)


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
