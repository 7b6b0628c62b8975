"""Keras networks, bare or inside a scikit-learn wrapper."""

import re
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import prod
from operator import attrgetter
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._data.layout import Input
from sklearn_ice._engines.base import UnsupportedModel, reading
from sklearn_ice._engines.networks.encoders import Branch, CastColumns
from sklearn_ice._engines.networks.graph import Graph, PerRow
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.readers import keras_layers, tensorflow_trace
from sklearn_ice._engines.networks.tensor import Tensor
from sklearn_ice._model import Predictor, exact_type, input_names, network_of
from sklearn_ice._model.identity import is_instance
from sklearn_ice._model.libraries.keras import Keras, as_input, as_inputs, runs_on_tensorflow
from sklearn_ice._model.libraries.keras_heads import overrides
from sklearn_ice._model.libraries.keras_wrappers import KerasWrapper
from sklearn_ice._model.libraries.networks import mapped

_GRAPHS = ["keras.Functional", "keras.Sequential", "tf_keras.Functional", "tf_keras.Sequential"]
_PREDICTING = ("predict", "predict_on_batch", "predict_step")


def read(model: Any, method: str, inputs: Table) -> Network:
    _require_plain(model)
    given = _inputs(model, inputs)
    tensors = [one.tensor for one in _leaves(given)]
    try:  # stock layers need no trace, and are read on any backend
        graph, walk = _graph_of(model), _Walk()
        if inputs.layout is None or is_instance(model, "tf_keras", "Model"):
            outputs = walk.graph(graph, _all_known(tensors))
        else:
            outputs = walk.around_branches(_graph_for(model, inputs), tensors, inputs.layout.inputs)
        returned, dtypes = _arranged(graph, outputs), walk.dtypes
    except UnsupportedModel:
        if not runs_on_tensorflow(model):
            raise
        _all_known(tensors)
        arranged = (mapped(attrgetter(part), given) for part in ("tensor", "dtype"))
        returned, dtypes = tensorflow_trace.trace(model, *arranged)
    if len(dtypes) != 1 or not dtypes <= {"float32", "float64"}:
        raise UnsupportedModel(
            f"the network computes in {' and '.join(sorted(dtypes)) or 'branches'}"
        )
    return Network.of(_as_predicted(model, returned, inputs), np.dtype(dtypes.pop()))


def graph_with_outputs(model: Any, method: str, inputs: Table) -> tuple[Graph, list[int]]:
    """The graph of a network or its wrapper, and its outputs in the order of a prediction."""
    network = model if network_of(model) is model else _wrapped(model, method)
    if not Keras.recognises(network):
        raise UnsupportedModel("only the graph of a Keras network can be cut")
    _require_plain(network)
    graph = _graph_for(network, inputs)
    outputs = _arranged(graph.graph, graph.of(graph.graph.outputs))
    return graph, _as_predicted(network, outputs, inputs)


def _require_plain(model: Any) -> None:
    if _is_on_accelerator(model):
        raise UnsupportedModel("the network runs on a GPU or a TPU, and is left to run there")
    if overrides(model, *_PREDICTING) or set(_PREDICTING) & set(vars(model)):
        raise UnsupportedModel("the network has a prediction method of its own")


def _graph_for(model: Any, inputs: Table) -> Graph:
    layout = inputs.layout
    return Graph(model, _graph_of(model), layout.arranged(layout.inputs.index))


def _all_known(tensors: list[Tensor | None]) -> list[Tensor]:
    if None in tensors:
        raise UnsupportedModel("an input is not a column or a row of the table")
    return [one for one in tensors if one is not None]


def _as_predicted(model: Any, returned: Any, inputs: Table) -> list[Any]:
    """The outputs in the order of a prediction, which for a dict depends on the backend."""
    if isinstance(returned, Mapping):
        predicted = Predictor.of(model, "auto").call(inputs[:1].copy().for_model)
        returned = [returned[key] for key in predicted]
    return _leaves(returned)


def _arranged(graph: Any, outputs: list[Any]) -> Any:
    if not isinstance(graph.output, Mapping):
        return outputs
    by_symbol = dict(zip(map(id, graph.outputs), outputs))
    return {name: by_symbol[id(symbol)] for name, symbol in graph.output.items()}


def read_wrapper(model: Any, method: str, inputs: Table) -> Network:
    return read(_wrapped(model, method), method, inputs)


def _wrapped(model: Any, method: str) -> Any:
    """The stock encoders of both libraries only reshape a network's output, or pick a class."""
    if exact_type(model).startswith("scikeras.") and not KerasWrapper(model).is_stock:
        raise UnsupportedModel("the wrapper has encoders of its own")
    if method == "predict" and hasattr(model, "classes_"):
        raise UnsupportedModel("the wrapper's predicted classes are not read")
    return network_of(model)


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


@dataclass(frozen=True)
class _Given:
    tensor: Tensor | None  # None unless the input is columns of the table
    dtype: str


def _inputs(model: Any, table: Table) -> Any:
    """What each input is given, arranged as the network takes them."""
    names = input_names(model)
    if table.layout is not None:
        parts = table.layout.arranged(lambda one: _Part(one.at(table), one.columns))
    elif names:
        places = {name: (table.labels or []).index(name) for name in names}
        parts = {x: _Part(table.column(j).to_numpy(), [j]) for x, j in places.items()}
    else:
        parts = _Part(table.native, range(table.shape[1]))
    return as_inputs(model, parts, partial(_given, model, isinstance(parts, _Part)))


@dataclass(frozen=True)
class _Part:
    values: Any
    columns: Sequence[int]


def _given(model: Any, is_lone: bool, part: _Part, declared: Any) -> _Given:
    values = as_input(model, part.values, declared)
    is_declared = getattr(declared, "dtype", None) is not None
    dtype = keras_layers.dtype_of(declared if is_declared else values)
    if not is_declared and (is_lone or dtype.startswith("float")):
        dtype = model.compute_dtype
    shape = tuple(values.shape[1:])
    if dtype == "bfloat16" or prod(shape) != len(part.columns):
        return _Given(None, dtype)
    encoder = CastColumns(tuple(part.columns), np.dtype(object if dtype == "string" else dtype))
    return _Given(Tensor.of(encoder).reshaped(shape), dtype)


class _Walk:
    """Passes tensors through a graph in the order that Keras does."""

    def __init__(self) -> None:
        self.dtypes: set[str] = set()  # of floats that layers and operations compute in

    def graph(self, graph: Any, inputs: Sequence[Tensor]) -> list[Tensor]:
        values = {id(symbol): x for symbol, x in zip(graph.inputs, inputs, strict=True)}
        for _, nodes in sorted(graph._nodes_by_depth.items(), reverse=True):
            for node in (node for node in nodes if not node.is_input):
                values |= self._outputs(node, values)
        return [values[id(symbol)] for symbol in graph.outputs]

    def around_branches(
        self, graph: Graph, tensors: Sequence[Tensor | None], inputs: Sequence[Input]
    ) -> list[Tensor]:
        """As `graph`, where what cannot be read becomes a branch that the network itself runs."""
        values = {id(x): one for x, one in zip(graph.graph.inputs, tensors) if one is not None}
        branches: dict[int, Tensor] = {}

        def value(symbol: Any) -> Tensor:
            if id(symbol) not in values and id(symbol) not in branches:
                shape = symbol.shape[1:]
                if None in shape or "float" not in keras_layers.dtype_of(symbol):
                    raise UnsupportedModel(f"{symbol.name!r} is no vector of numbers")
                branch = Branch(PerRow(graph, graph.of([symbol]), inputs), prod(shape))
                branches[id(symbol)] = Tensor.of(branch).reshaped(shape)
            return (values if id(symbol) in values else branches)[id(symbol)]

        for node in graph.nodes:
            if any(id(symbol) in values for symbol in node.input_tensors):
                with suppress(UnsupportedModel), reading(graph.model):
                    given = {id(symbol): value(symbol) for symbol in node.input_tensors}
                    values |= self._outputs(node, given)
        return list(map(value, graph.graph.outputs))

    def _outputs(self, node: Any, values: dict[int, Tensor]) -> dict[int, Tensor]:
        symbols = _leaves(node.outputs)
        found = self._node(node, symbols, values)
        if [one.shape for one in found] != [tuple(symbol.shape[1:]) for symbol in symbols]:
            raise UnsupportedModel(f"the shape of {symbols[0].name!r} is not as expected")
        return dict(zip(map(id, symbols), found))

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
