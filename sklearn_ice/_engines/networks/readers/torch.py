"""A plain `torch.nn.Sequential` as it acts in evaluation mode, bare or inside skorch."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks import activations as a
from sklearn_ice._engines.networks.encoders import CastColumns
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.readers.named import NAMED, across_units, clipped
from sklearn_ice._engines.networks.tensor import Tensor
from sklearn_ice._model import exact_type

_DTYPES = {"torch.float32": np.dtype(np.float32), "torch.float64": np.dtype(float)}


def read(module: Any, method: str, inputs: Table) -> Network:
    if any(hasattr(module, name) for name in ("predict", "predict_proba", "decision_function")):
        raise UnsupportedModel("the module has a prediction method of its own")
    output, dtype = _trace(module)
    return Network.of([output], dtype)


def read_skorch(model: Any, method: str, inputs: Table) -> Network:
    torch, skorch = sys.modules["torch"], sys.modules["skorch"]
    is_batched_as_usual = (
        model.dataset is skorch.dataset.Dataset
        and model.iterator_valid is torch.utils.data.DataLoader
        and not model.get_params_for("dataset")
        and set(model.get_params_for("iterator_valid")) <= {"batch_size", "num_workers"}
    )
    if not is_batched_as_usual:
        raise UnsupportedModel("the skorch model loads its data in a way of its own")
    classes = list(getattr(model, "classes_", ()))
    if getattr(model, "threshold", 0.5) != 0.5 or classes != list(range(len(classes))):
        raise UnsupportedModel("the skorch model does not predict the label of its likeliest class")
    x, dtype = _trace(model.module_)
    last_step = model._get_predict_nonlinearity()
    adds_a_class = last_step in (skorch.utils._sigmoid_then_2d, skorch.utils._make_2d_probs)
    if adds_a_class and (method != "predict_proba" or x.shape != (1,)):
        raise UnsupportedModel("the skorch model puts 1 minus its output beside the output")
    if isinstance(last_step, partial) and last_step.func is torch.softmax:
        if last_step.args or last_step.keywords != {"dim": -1}:
            raise UnsupportedModel("the skorch model's softmax is not across its outputs")
        x = NAMED["softmax"](x)
    elif last_step is skorch.utils._sigmoid_then_2d:
        x = NAMED["sigmoid"](x)
    elif last_step not in (skorch.utils._identity, skorch.utils._make_2d_probs):
        raise UnsupportedModel("the skorch model has a predict_nonlinearity of its own")
    return Network.of([x], dtype)


def _trace(module: Any) -> tuple[Tensor, np.dtype]:
    kinds = {(one.device.type, str(one.dtype)) for one in module.parameters()}
    if len(kinds) != 1:
        raise UnsupportedModel("the network's weights are not all of one type, on one device")
    [(device, dtype)] = kinds
    if device != "cpu" or dtype not in _DTYPES:
        raise UnsupportedModel(f"the network has {dtype} weights on the device {device!r}")
    widths = [one.in_features for one in module.modules() if exact_type(one) == "torch.Linear"]
    if not widths:
        raise UnsupportedModel("the network has no linear layer")
    x = Tensor.of(CastColumns(tuple(range(widths[0])), _DTYPES[dtype]))
    return _apply(module, x), _DTYPES[dtype]


def _apply(module: Any, x: Tensor) -> Tensor:
    nn, name = sys.modules["torch.nn"], type(module).__name__
    if name not in _MODULES or type(module) is not getattr(nn, name):
        raise UnsupportedModel(f"the module {name} is not read")
    everywhere = nn.modules.module
    hooks = [module._forward_hooks, module._forward_pre_hooks]
    hooks += [everywhere._global_forward_hooks, everywhere._global_forward_pre_hooks]
    if any(hooks) or "forward" in vars(module):
        raise UnsupportedModel(f"a {name} has hooks, or has had its forward replaced")
    return _MODULES[name](module, x)


def _values(tensor: Any, absent: float = 0.0) -> np.ndarray:
    return np.array(absent if tensor is None else tensor.detach().numpy(), float)


def _sequential(module: Any, x: Tensor) -> Tensor:
    for member in module:
        x = _apply(member, x)
    return x


def _batch_norm(module: Any, x: Tensor) -> Tensor:
    if module.running_mean is None:
        raise UnsupportedModel("batch normalisation without running statistics mixes the rows")
    scale = _values(module.weight, 1) / np.sqrt(_values(module.running_var) + module.eps)
    return (x + -_values(module.running_mean)) * scale + _values(module.bias)


def _layer_norm(module: Any, x: Tensor) -> Tensor:
    _require(tuple(module.normalized_shape) == x.shape, module)
    x = across_units(a.normalised, x, module.eps)
    return x * _values(module.weight, 1) + _values(module.bias)


def _softmax(function: Callable[..., Any], module: Any, x: Tensor) -> Tensor:
    _require(module.dim in (None, -1, 1), module)
    return across_units(function, x)


def _softplus(module: Any, x: Tensor) -> Tensor:
    _require(module.threshold >= 20, module)  # beyond which torch takes it for the identity
    return (x * module.beta).activated(a.softplus) * (1 / module.beta)


def _flatten(module: Any, x: Tensor) -> Tensor:
    _require(module.start_dim in (1, -1) or x.offset.size == 1, module)
    return x


def _require(is_known: bool, module: Any) -> None:
    if not is_known:
        raise UnsupportedModel(f"the settings of {module!r} are not read")


def _named(name: str) -> Callable[[Any, Tensor], Tensor]:
    return lambda _, x: NAMED[name](x)


_MODULES: dict[str, Callable[[Any, Tensor], Tensor]] = {
    "Sequential": _sequential,
    "Linear": lambda m, x: x @ _values(m.weight).T + _values(m.bias),
    "BatchNorm1d": _batch_norm,
    "LayerNorm": _layer_norm,
    "Flatten": _flatten,
    **dict.fromkeys(["Identity", "Dropout", "AlphaDropout"], _named("linear")),
    "LeakyReLU": lambda m, x: x.activated(a.leaky, m.negative_slope),
    "PReLU": lambda m, x: x.activated(a.leaky, _values(m.weight)),
    "RReLU": lambda m, x: x.activated(a.leaky, (m.lower + m.upper) / 2),
    **dict.fromkeys(["Hardtanh", "ReLU6"], lambda m, x: clipped(x, m.min_val, m.max_val)),
    "ELU": lambda m, x: x.activated(a.elu, m.alpha),
    "CELU": lambda m, x: (x * (1 / m.alpha)).activated(a.elu, 1.0) * m.alpha,
    "GELU": lambda m, x: x.activated({"none": a.gelu, "tanh": a.tanh_gelu}[m.approximate]),
    "Softplus": _softplus,
    "Softmax": partial(_softmax, a.softmax),
    "LogSoftmax": partial(_softmax, a.log_softmax),
    "Hardsigmoid": _named("hard_sigmoid"),
    "Hardswish": _named("hard_silu"),
    "LogSigmoid": _named("log_sigmoid"),
    **{
        name: _named(name.lower())
        for name in ("ReLU", "SELU", "Tanh", "Sigmoid", "Softsign", "SiLU", "Mish")
    },
}

READERS = {
    "torch.Sequential": read,
    "skorch.NeuralNet": read_skorch,
    "skorch.NeuralNetBinaryClassifier": read_skorch,
    "skorch.NeuralNetClassifier": read_skorch,
    "skorch.NeuralNetRegressor": read_skorch,
}
