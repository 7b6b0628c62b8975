"""Read any Keras model from the graph that TensorFlow makes of its call.

A stock layer is read whole where it can be, since some are no longer known by their operations.
"""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from inspect import signature
from itertools import islice
from typing import Any

import numpy as np

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks import activations as a
from sklearn_ice._engines.networks.readers import keras_layers, tracing
from sklearn_ice._engines.networks.readers.named import NAMED
from sklearn_ice._engines.networks.readers.tracing import N_ROWS, Value, by_row
from sklearn_ice._engines.networks.tensor import Tensor

_ARITHMETIC = """Add AddN AddV2 BatchMatMulV2 BiasAdd BroadcastTo ConcatV2 Cumsum Einsum EnsureShape
    ExpandDims GatherV2 Identity MatMul Mean Mul Neg Pack RealDiv Reshape Slice Split SplitV Squeeze
    StopGradient StridedSlice Sub Sum Tile Transpose Unpack"""
_ACTIVATIONS = {
    **{name: NAMED[name.lower()] for name in ("Elu", "Relu", "Relu6", "Selu", "Sigmoid", "Tanh")},
    **{name: NAMED[name.lower()] for name in ("Softmax", "Softplus", "Softsign")},
    "Abs": tracing.absolute,
    "Exp": NAMED["exponential"],
    "LogSoftmax": NAMED["log_softmax"],
}


def trace(model: Any, inputs: Any, dtypes: Any) -> tuple[Any, set[str]]:
    """The outputs as the model arranges them, and the dtypes of floats that it computes in.

    `inputs` are arranged as the model takes them, and so are their `dtypes`.
    """
    tf, graph = sys.modules["tensorflow"], _Graph()
    specs = tf.nest.map_structure(
        lambda x, dtype: tf.TensorSpec((N_ROWS, *x.shape), dtype), inputs, dtypes
    )
    returned = []

    def call(symbols: Any) -> None:
        graph.bind(tf.nest.flatten(symbols), tf.nest.flatten(inputs))
        returned.append(model(symbols, training=False))

    layers = list(model._flatten_layers())
    with tracing.left_as_found(layers):
        for layer in filter(keras_layers.is_known, layers):
            vars(layer)["call"] = graph.recording(layer)
        # Without AutoGraph, a branch on the data raises.
        captures = tf.function(call, autograph=False).get_concrete_function(specs).graph.captures
    graph.bind([inner for _, inner in captures], [outer for outer, _ in captures])
    return tf.nest.map_structure(lambda x: by_row(graph.value(x)), returned[-1]), graph.dtypes


class _Graph:
    """Works back from the outputs. A value is ours if it depends on the input, or else eager."""

    def __init__(self) -> None:
        self.tf = sys.modules["tensorflow"]
        self.values: dict[Any, Any] = {}
        self.calls: dict[Any, tuple[Any, Any]] = {}  # an output's layer, and what that was given
        self.dtypes: set[str] = set()

    def bind(self, symbols: Any, values: Any) -> None:
        self.values.update({symbol.ref(): value for symbol, value in zip(symbols, values)})

    def recording(self, layer: Any) -> Callable[..., Any]:
        original = layer.call

        @wraps(original)
        def call(given: Any, *args: Any, **kwargs: Any) -> Any:
            output = original(given, *args, **kwargs)
            is_plain = all(x is None or x is False for x in self.tf.nest.flatten([args, kwargs]))
            if is_plain and all(output is not x for x in self.tf.nest.flatten(given)):
                self.calls[output.ref()] = layer, given
            return output

        return call

    def value(self, symbol: Any) -> Any:
        key = symbol.ref()
        if key not in self.values:
            value = self._of_layer(symbol) if key in self.calls else None
            self.values[key] = self._of_operation(symbol) if value is None else value
        if isinstance(self.values[key], Value) and symbol.dtype.is_floating:
            self.dtypes.add(symbol.dtype.name)
        return self.values[key]

    def _of_layer(self, symbol: Any) -> Tensor | None:
        layer, symbols = self.calls[symbol.ref()]
        values = [self.value(one) for one in self.tf.nest.flatten(symbols)]
        with suppress(UnsupportedModel):  # such as an activation of the user's own
            given = self.tf.nest.pack_sequence_as(symbols, list(map(by_row, values)))
            value = keras_layers.apply(layer, [given], tuple(symbol.shape[1:]))
            self.dtypes |= keras_layers.precision(layer, symbol)
            return value
        return None

    def _of_operation(self, symbol: Any) -> Any:
        operation, kind = symbol.op, symbol.op.type
        if kind == "Const":
            return self.tf.constant(self.tf.get_static_value(symbol), symbol.dtype)
        if operation.op_def.is_stateful and kind != "ReadVariableOp":
            raise UnsupportedModel(f"the operation {kind} is random, or keeps a state")
        inputs = [self.value(one) for one in operation.inputs]
        operands = [x for x in inputs if isinstance(x, Value)]
        if not operands:
            return self._run(symbol, inputs)
        if kind in _ARITHMETIC.split() and (kind != "Mean" or symbol.dtype.is_floating):
            return tracing.arithmetic(kind, partial(self._in_doubles, symbol, inputs), operands)
        if kind in ("Maximum", "Minimum"):
            return (tracing.larger if kind == "Maximum" else tracing.smaller)(*inputs)
        if kind == "LeakyRelu":
            return by_row(inputs[0]).activated(a.leaky, operation.get_attr("alpha"))
        if kind == "Cast" and symbol.dtype.is_floating:
            return inputs[0]
        if kind == "Cast" and symbol.dtype in (self.tf.int32, self.tf.int64):
            return tracing.truncated(by_row(inputs[0]))
        if kind not in _ACTIVATIONS:
            raise UnsupportedModel(f"the operation {kind} is not read")
        return _ACTIVATIONS[kind](by_row(inputs[0]))

    def _in_doubles(self, symbol: Any, inputs: list[Any], batches: list[np.ndarray]) -> np.ndarray:
        left = iter(batches)
        filled = [next(left) if isinstance(x, Value) else x for x in inputs]
        return np.asarray(self._run(symbol, filled, doubled=True))

    def _run(self, symbol: Any, inputs: list[Any], doubled: bool = False) -> Any:
        """Run the operation behind a symbol. `doubled` puts all but indices in float64."""
        operation, left, arguments = symbol.op, iter(inputs), []
        inferred = set()
        for one in operation.op_def.input_arg:
            inferred |= {one.type_attr, one.number_attr}
            count = operation.get_attr(one.number_attr) if one.number_attr else 1
            values = list(islice(left, count))
            if doubled and one.type_attr in ("T", "Tparams"):
                values = [np.asarray(x, float) for x in values]
            arguments.append(values if one.number_attr else values[0])
        settings = [one.name for one in operation.op_def.attr if one.name not in inferred]
        # The function's parameters have other names than the operation's, but the same order:
        # the inputs, the settings that have no default, and then the others.
        defaults = {one.name: one.HasField("default_value") for one in operation.op_def.attr}
        arguments += map(operation.get_attr, sorted(settings, key=defaults.__getitem__))
        function = getattr(self.tf.raw_ops, operation.type)
        result = function(**dict(zip(signature(function).parameters, arguments)))
        return self.tf.nest.flatten(result)[symbol.value_index]
