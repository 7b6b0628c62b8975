"""Keras networks, bare or inside a scikit-learn wrapper."""

import re
import sys
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks.encoders import CastColumns
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.readers import keras_layers, tensorflow_trace
from sklearn_ice._engines.networks.tensor import Tensor
from sklearn_ice._model import Predictor, exact_type, input_names, network_of
from sklearn_ice._model.identity import is_instance
from sklearn_ice._model.libraries.keras import arranged_as_input, as_batch, declared_inputs
from sklearn_ice._model.libraries.keras_heads import overrides
from sklearn_ice._model.libraries.keras_wrappers import KerasWrapper

_GRAPHS = ["keras.Functional", "keras.Sequential", "tf_keras.Functional", "tf_keras.Sequential"]
_PREDICTING = ("predict", "predict_on_batch", "predict_step")


def read(model: Any, method: str, inputs: Table) -> Network:
    if _is_on_accelerator(model):
        raise UnsupportedModel("the network runs on a GPU or a TPU, and is left to run there")
    if overrides(model, *_PREDICTING) or set(_PREDICTING) & set(vars(model)):
        raise UnsupportedModel("the network has a prediction method of its own")
    given = _inputs(model, inputs)
    try:  # stock layers need no trace, and are read on any backend
        graph, walk = _graph_of(model), _Walk()
        outputs = walk.graph(graph, [given[id(one)][0] for one in graph.inputs])
        returned, dtypes = _arranged(graph, outputs), walk.dtypes
    except UnsupportedModel:
        if not _runs_on_tensorflow(model):
            raise
        arranged = (arranged_as_input(model, list(part)) for part in zip(*given.values()))
        returned, dtypes = tensorflow_trace.trace(model, *arranged)
    if len(dtypes) != 1 or not dtypes <= {"float32", "float64"}:
        raise UnsupportedModel(f"the network computes in {' and '.join(sorted(dtypes))}")
    if isinstance(returned, Mapping):  # whose order, as predicted, depends on the backend
        returned = [returned[key] for key in Predictor.of(model, "auto").call(inputs.copy().native)]
    return Network.of(_leaves(returned), np.dtype(dtypes.pop()))


def _arranged(graph: Any, outputs: list[Tensor]) -> Any:
    if not isinstance(graph.output, Mapping):
        return outputs
    by_symbol = dict(zip(map(id, graph.outputs), outputs))
    return {name: by_symbol[id(symbol)] for name, symbol in graph.output.items()}


def _runs_on_tensorflow(model: Any) -> bool:
    is_keras_2 = is_instance(model, "tf_keras", "Model")
    return is_keras_2 or sys.modules["keras"].backend.backend() == "tensorflow"


def read_wrapper(model: Any, method: str, inputs: Table) -> Network:
    """The stock encoders of both libraries only reshape a network's output, or pick a class."""
    if exact_type(model).startswith("scikeras.") and not KerasWrapper(model).is_stock:
        raise UnsupportedModel("the wrapper has encoders of its own")
    if method == "predict" and hasattr(model, "classes_"):
        raise UnsupportedModel("the wrapper's predicted classes are not read")
    return read(network_of(model), method, inputs)


def _is_on_accelerator(model: Any) -> bool:
    """Keras 3 wraps each of the backend's variables, whose device every backend names."""
    devices = {str(getattr(getattr(one, "_value", one), "device", "")) for one in model.weights}
    return bool(re.search("gpu|cuda|rocm|tpu|mps|metal", " ".join(devices), re.IGNORECASE))


def _graph_of(model: Any) -> Any:
    if exact_type(model) not in _GRAPHS:
        raise UnsupportedModel(
            f"{type(model).__name__} is a subclassed model, whose call is not read"
        )
    if "call" in vars(model):
        raise UnsupportedModel("the network has had its call replaced")
    graph = model._functional if exact_type(model) == "keras.Sequential" else model
    if not getattr(graph, "inputs", None):
        raise UnsupportedModel("the network does not know the shape of its input")
    return graph


def _inputs(model: Any, table: Table) -> dict[int, tuple[Tensor, str]]:
    """For the identity of each declared input, its tensor and its dtype."""
    names, declared = input_names(model), declared_inputs(model)
    columns = [[(table.labels or []).index(name)] for name in names] or [
        list(range(table.shape[1]))
    ]
    batch = as_batch(model, table.native)
    inputs = {}
    for one, own, given in zip(declared or [None], columns, _in_order(batch), strict=True):
        dtype = keras_layers.dtype_of(given if getattr(one, "dtype", None) is None else one)
        if getattr(one, "dtype", None) is None and not names:
            dtype = model.compute_dtype
        shape = tuple(given.shape[1:])
        if dtype == "bfloat16" or np.prod(shape) != len(own):
            raise UnsupportedModel("an input is not a column or a row of the table")
        encoder = CastColumns(tuple(own), np.dtype(object if dtype == "string" else dtype))
        inputs[id(one)] = Tensor.of(encoder).reshaped(shape), dtype
    return inputs


def _in_order(batch: Any) -> list[Any]:
    if isinstance(batch, Mapping):
        return list(batch.values())
    return batch if isinstance(batch, list) else [batch]


class _Walk:
    """Passes tensors through a graph in the order that Keras does."""

    def __init__(self) -> None:
        self.dtypes: set[str] = set()  # of floats that layers and operations compute in

    def graph(self, graph: Any, inputs: Sequence[Tensor]) -> list[Tensor]:
        values = {id(symbol): x for symbol, x in zip(graph.inputs, inputs, strict=True)}
        for _, nodes in sorted(graph._nodes_by_depth.items(), reverse=True):
            for node in (node for node in nodes if not node.is_input):
                symbols = _leaves(node.outputs)
                for symbol, x in zip(symbols, self._node(node, symbols, values), strict=True):
                    if x.shape != tuple(symbol.shape[1:]):
                        raise UnsupportedModel(f"the shape of {symbol.name!r} is not as expected")
                    values[id(symbol)] = x
        return [values[id(symbol)] for symbol in graph.outputs]

    def _node(self, node: Any, symbols: list[Any], values: dict[int, Tensor]) -> list[Tensor]:
        if hasattr(node, "operation"):
            layer, args, kwargs = node.operation, node.arguments.args, node.arguments.kwargs
        else:  # Keras 2
            layer, args, kwargs = node.layer, node.call_args, node.call_kwargs
        kwargs = dict(kwargs)
        if kwargs.pop("training", None) not in (None, False):
            raise UnsupportedModel(f"{layer.name!r} is called with training=True")
        if any(mask is not None for mask in _leaves(kwargs.pop("mask", None))) or kwargs:
            raise UnsupportedModel(f"{layer.name!r} is called with a mask or with keywords")
        if "call" in vars(layer) or any(
            getattr(layer, hooks, None) for hooks in ("_forward_hooks", "_forward_pre_hooks")
        ):
            raise UnsupportedModel(f"{layer.name!r} has hooks, or has had its call replaced")
        if hasattr(layer, "layers"):
            return self._nested(_graph_of(layer), args[0], values)
        self.dtypes |= keras_layers.precision(layer, symbols[0])
        return [keras_layers.apply(layer, _filled(args, values), tuple(symbols[0].shape[1:]))]

    def _nested(self, graph: Any, given: Any, values: dict[int, Tensor]) -> list[Tensor]:
        if isinstance(given, Mapping) != isinstance(graph.input, Mapping):
            raise UnsupportedModel(f"{graph.name!r} is given its inputs in another structure")
        inputs = []
        for outer, inner in zip(_leaves(given), graph.inputs, strict=True):
            dtype = keras_layers.dtype_of(inner)
            if dtype != keras_layers.dtype_of(outer):
                self.dtypes.add(dtype)  # a cast
            inputs.append(values[id(outer)].reshaped(inner.shape[1:]))
        return self.graph(graph, inputs)


def _filled(structure: Any, values: dict[int, Tensor]) -> Any:
    if isinstance(structure, list | tuple):
        return tuple(_filled(part, values) for part in structure)
    return values.get(id(structure), structure)


def _leaves(structure: Any) -> list[Any]:
    """As Keras flattens a graph's inputs and outputs."""
    if isinstance(structure, Mapping):
        keys = structure if isinstance(structure, OrderedDict) else sorted(structure)
        structure = [structure[key] for key in keys]
    if isinstance(structure, list | tuple):
        return [leaf for part in structure for leaf in _leaves(part)]
    return [structure]


READERS = {
    "keras.Model": read,
    "keras.SKLearnClassifier": read_wrapper,
    "keras.SKLearnRegressor": read_wrapper,
    "scikeras.KerasClassifier": read_wrapper,
    "scikeras.KerasRegressor": read_wrapper,
}
