"""Keras networks whose graph is known, bare or inside a scikit-learn wrapper."""

import re
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks.encoders import CastColumns
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.readers import keras_layers
from sklearn_ice._engines.networks.tensor import Tensor
from sklearn_ice._model import Predictor, exact_type, input_names, network_of

_GRAPHS = ["keras.Functional", "keras.Sequential", "tf_keras.Functional", "tf_keras.Sequential"]
_REPLACEABLE = {"call", "predict", "predict_on_batch", "predict_step"}


def read(model: Any, method: str, inputs: Table) -> Network:
    if _is_on_accelerator(model):
        raise UnsupportedModel("the network runs on a GPU or a TPU, and is left to run there")
    graph, trace = _graph_of(model), _Trace()
    outputs = trace.graph(graph, _inputs(model, graph, inputs))
    if len(trace.dtypes) != 1 or not trace.dtypes <= {"float32", "float64"}:
        raise UnsupportedModel(f"the network computes in {' and '.join(sorted(trace.dtypes))}")
    if isinstance(graph.output, Mapping):  # whose order, as predicted, depends on the backend
        traced = dict(zip(map(id, graph.outputs), outputs))
        returned = Predictor.of(model, "auto").call(inputs.copy().native)
        outputs = [traced[id(graph.output[name])] for name in returned]
    return Network.of(outputs, np.dtype(trace.dtypes.pop()))


def read_wrapper(model: Any, method: str, inputs: Table) -> Network:
    """The stock encoders of both libraries only reshape a network's output, or pick a class."""
    if exact_type(model).startswith("scikeras."):
        encoder = model.feature_encoder_
        is_stock = (
            exact_type(encoder) == "sklearn.FunctionTransformer"
            and encoder.func is None
            and exact_type(model.target_encoder_)
            in ("scikeras.ClassifierLabelEncoder", "scikeras.RegressorTargetEncoder")
        )
        if not is_stock:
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
    if _REPLACEABLE & set(vars(model)):
        raise UnsupportedModel("the network has had a method replaced")
    graph = model._functional if exact_type(model) == "keras.Sequential" else model
    if not getattr(graph, "inputs", None):
        raise UnsupportedModel("the network does not know the shape of its input")
    return graph


def _inputs(model: Any, graph: Any, table: Table) -> list[Tensor]:
    columns: dict[int, Sequence[int]] = {}
    if names := input_names(model):
        declared = model.input.values() if isinstance(model.input, Mapping) else graph.inputs
        labels = table.labels or []
        columns = {
            id(one): [labels.index(name)] for name, one in zip(names, declared) if name in labels
        }
    elif (width := graph.inputs[0].shape[-1]) is not None:
        columns = {id(graph.inputs[0]): range(width)}
    tensors = []
    for one in graph.inputs:
        shape, dtype = tuple(one.shape[1:]), keras_layers.dtype_of(one)
        if id(one) not in columns or None in shape or np.prod(shape) != len(columns[id(one)]):
            raise UnsupportedModel(f"the input {one.name!r} is not a column or a row of the table")
        if dtype == "bfloat16":
            raise UnsupportedModel(f"the input {one.name!r} is of {dtype}")
        encoder = CastColumns(
            tuple(columns[id(one)]), np.dtype(object if dtype == "string" else dtype)
        )
        tensors.append(Tensor.of(encoder).reshaped(shape))
    return tensors


class _Trace:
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
    **dict.fromkeys(_GRAPHS, read),
    "keras.SKLearnClassifier": read_wrapper,
    "keras.SKLearnRegressor": read_wrapper,
    "scikeras.KerasClassifier": read_wrapper,
    "scikeras.KerasRegressor": read_wrapper,
}
