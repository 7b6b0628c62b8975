"""What each Keras layer and operation does at prediction time, known by its exact type."""

import sys
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add
from types import ModuleType
from typing import Any

import numpy as np

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks import activations as a
from sklearn_ice._engines.networks.encoders import embedded
from sklearn_ice._engines.networks.readers.named import NAMED, across_units, clipped
from sklearn_ice._engines.networks.tensor import Tensor, concatenated

_LOOKUPS = ("CategoryEncoding", "Discretization", "Hashing", "IntegerLookup", "StringLookup")
_RESHAPES = ("Flatten", "Reshape", "ops.ExpandDims", "ops.Squeeze")
# TensorFlow's own functions of these names have the defaults of Keras's.
_IN_TENSORFLOW = "elu gelu leaky_relu relu relu6 selu sigmoid silu softmax softplus softsign tanh"


def apply(layer: Any, given: Sequence[Any], shape: tuple[int, ...]) -> Tensor:
    """`shape` is that of one row of the output, as Keras has worked it out."""
    kind = _kind(layer)
    _require(None not in shape, layer)
    if kind in _RESHAPES:
        _require(getattr(layer, "data_format", None) != "channels_first", layer)
        _require(given[0].offset.size == np.prod(shape), layer)
        return given[0].reshaped(shape)
    if kind == "Embedding":
        _require(not layer.mask_zero, layer)  # later layers would act on the mask
        return given[0].looked_up(partial(embedded, _values(layer.embeddings)), shape)
    if kind in _LOOKUPS:
        is_each_alone = layer.output_mode in ("int", "one_hot") or given[0].offset.size == 1
        _require(is_each_alone and not layer.sparse and not getattr(layer, "invert", 0), layer)
        return given[0].looked_up(partial(_run, layer), shape)
    if kind not in _LAYERS:
        raise UnsupportedModel(f"the layer {type(layer).__name__} is not read")
    return _LAYERS[kind](layer, *given)


def is_known(layer: Any) -> bool:
    is_stock = _kind(layer) in (*_RESHAPES, "Embedding", *_LOOKUPS, *_LAYERS)
    return is_stock and "call" not in vars(layer)


def precision(layer: Any, output: Any) -> set[str]:
    """The dtype that a layer or an operation computes in, unless it only handles codes."""
    if _kind(layer) in _LOOKUPS:
        return set()
    if hasattr(layer, "dtype_policy"):  # whose name also tells of quantisation and mixed precision
        return {layer.dtype_policy.name}
    return {dtype_of(output)} if "float" in dtype_of(output) else set()


def dtype_of(symbol: Any) -> str:
    return str(getattr(symbol.dtype, "name", symbol.dtype))


def _kind(layer: Any) -> str | None:
    module, name = type(layer).__module__, type(layer).__name__
    if module.startswith("keras.src.ops."):
        return f"ops.{name}"
    return name if module.startswith(("keras.src.layers.", "tf_keras.src.layers.")) else None


def _library(layer: Any) -> ModuleType:
    return sys.modules[type(layer).__module__.partition(".")[0]]


def _require(is_known: bool, layer: Any) -> None:
    if not is_known:
        raise UnsupportedModel(f"the settings of the layer {layer.name!r} are not read")


def _values(tensor: Any, absent: float = 0.0) -> np.ndarray:
    return np.array(absent if tensor is None else _to_numpy(tensor), float)


def _to_numpy(tensor: Any) -> np.ndarray:
    if hasattr(tensor, "detach"):
        tensor = tensor.detach()
    return np.asarray(tensor.numpy() if hasattr(tensor, "numpy") else tensor)


def _run(layer: Any, values: np.ndarray) -> np.ndarray:
    """Let the layer itself code the values: it knows its vocabulary, hashes and bins best."""
    try:
        if values.dtype == object:
            values = sys.modules["tensorflow"].constant(values, "string")
        return _to_numpy(layer(values))
    except Exception as error:
        raise UnsupportedModel(f"the layer {layer.name!r} refuses some of the values") from error


def _activated(layer: Any, x: Tensor) -> Tensor:
    function, library = layer.activation, _library(layer)
    if function is None:
        return x
    if hasattr(function, "dtype_policy"):  # a layer, such as LeakyReLU()
        _require(function.dtype_policy.name == layer.dtype_policy.name, layer)
        return apply(function, [x], x.shape)
    tensorflow = getattr(sys.modules.get("tensorflow"), "nn", None)
    for name, activate in NAMED.items():
        if library.__name__ == "tf_keras" and name == "hard_sigmoid":  # has another slope there
            continue
        if function is getattr(library.activations, name, None) or (
            name in _IN_TENSORFLOW.split() and function is getattr(tensorflow, name, None)
        ):
            return activate(x)
    raise UnsupportedModel(
        f"the activation {getattr(function, '__name__', function)!r} is not read"
    )


def _dense(layer: Any, x: Tensor) -> Tensor:
    # With LoRA, `kernel` includes the update.
    return _activated(layer, x @ _values(layer.kernel) + _values(layer.bias))


def _on_last_axis(layer: Any, x: Tensor) -> None:
    _require(np.ravel(layer.axis).tolist() in ([-1], [len(x.shape)]), layer)


def _batch_normalization(layer: Any, x: Tensor) -> Tensor:
    _on_last_axis(layer, x)
    _require(getattr(layer, "adjustment", None) is None, layer)
    gamma, beta = (layer.gamma if layer.scale else None), (layer.beta if layer.center else None)
    scale = _values(gamma, 1) / np.sqrt(_values(layer.moving_variance) + layer.epsilon)
    return (x + -_values(layer.moving_mean)) * scale + _values(beta)


def _layer_normalization(layer: Any, x: Tensor) -> Tensor:
    _on_last_axis(layer, x)
    _require(not getattr(layer, "rms_scaling", False), layer)
    x = across_units(a.normalised, x, layer.epsilon)
    return x * _values(layer.gamma, 1) + _values(layer.beta)


def _normalization(layer: Any, x: Tensor) -> Tensor:
    mean, floor = _values(layer.mean), _library(layer).backend.epsilon()
    spread = np.maximum(np.sqrt(_values(layer.variance)), floor)
    return x * spread + mean if layer.invert else (x + -mean) * (1 / spread)


def _rescaling(layer: Any, x: Tensor) -> Tensor:
    _require(_library(layer).backend.image_data_format() == "channels_last", layer)
    scale, offset = (
        _values(one).astype(layer.compute_dtype) for one in (layer.scale, layer.offset)
    )
    return x * scale + offset


def _relu(layer: Any, x: Tensor) -> Tensor:
    _require(layer.threshold == 0 and (layer.max_value is None or not layer.negative_slope), layer)
    if layer.max_value is None:
        return x.activated(a.leaky, float(layer.negative_slope))
    return clipped(x, 0, float(layer.max_value))


def _leaky_relu(layer: Any, x: Tensor) -> Tensor:
    slope = layer.negative_slope if hasattr(layer, "negative_slope") else layer.alpha
    _require(0 <= slope <= 1, layer)  # beyond which some backends take max(x, slope * x)
    return x.activated(a.leaky, float(slope))


def _prelu(layer: Any, x: Tensor) -> Tensor:
    return x.activated(a.leaky, np.broadcast_to(_values(layer.alpha), x.shape).ravel())


def _softmax(layer: Any, x: Tensor) -> Tensor:
    _on_last_axis(layer, x)
    return NAMED["softmax"](x)


def _sliced(operation: Any, x: Tensor, key: Any) -> Tensor:
    is_plain = isinstance(key, tuple) and all(
        part is None or part is ... or isinstance(part, int | slice) for part in key
    )
    keeps_rows = is_plain and (
        key[0] == slice(None) or (key[0] is ... and len(key) <= x.offset.ndim)
    )
    _require(keeps_rows, operation)
    return x.mapped(lambda values: values[key])


def _sum(_: Any, x: Any, y: Any, sign: int = 1) -> Tensor:
    x, y = (one if isinstance(one, Tensor) else _values(one) for one in (x, y))
    return x + y * sign if isinstance(x, Tensor) else y * sign + x


def _product(operation: Any, x: Any, y: Any) -> Tensor:
    x, y = (x, y) if isinstance(x, Tensor) else (y, x)
    _require(not isinstance(y, Tensor), operation)
    return x * _values(y)


def _quotient(operation: Any, x: Any, y: Any) -> Tensor:
    _require(not isinstance(y, Tensor) and bool(_values(y).all()), operation)
    return x * (1 / _values(y))


_UNCHANGED = "ActivityRegularization AlphaDropout Dropout GaussianDropout GaussianNoise Identity"
_LAYERS: dict[str | None, Callable[..., Tensor]] = {
    **dict.fromkeys(_UNCHANGED.split(), lambda _, x: x),
    "Dense": _dense,
    "BatchNormalization": _batch_normalization,
    "LayerNormalization": _layer_normalization,
    "Normalization": _normalization,
    "Rescaling": _rescaling,
    "Activation": _activated,
    "ReLU": _relu,
    "LeakyReLU": _leaky_relu,
    "PReLU": _prelu,
    "ELU": lambda layer, x: x.activated(a.elu, float(layer.alpha)),
    "Softmax": _softmax,
    "Add": lambda _, parts: reduce(add, parts),
    "Subtract": lambda _, parts: parts[0] + parts[1] * -1,
    "Average": lambda _, parts: reduce(add, parts) * (1 / len(parts)),
    "Concatenate": lambda layer, parts: concatenated(parts, layer.axis),
    "ops.Concatenate": lambda operation, parts: concatenated(parts, operation.axis),
    "ops.GetItem": _sliced,
    "ops.Add": _sum,
    "ops.Subtract": partial(_sum, sign=-1),
    "ops.Multiply": _product,
    "ops.Divide": _quotient,
    "ops.TrueDivide": _quotient,
}
