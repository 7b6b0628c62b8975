"""Activations without settings, under the names that Keras gives them."""

from collections.abc import Callable
from functools import partial

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks import activations as a
from sklearn_ice._engines.networks.tensor import Tensor

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def across_units(function: Callable[..., object], x: Tensor, setting: float = 0.0) -> Tensor:
    """An activation that looks at all of a row's units, which must then lie on the last axis."""
    if x.shape[-1:] != (x.offset.size,):
        raise UnsupportedModel(f"{function.__name__} is read only on vectors")
    return x.activated(function, setting)


def clipped(x: Tensor, low: float, high: float) -> Tensor:
    return (x + -low).activated(a.capped, high - low) + low


NAMED: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda x: x,
    "relu": lambda x: x.activated(a.leaky, 0.0),
    "leaky_relu": lambda x: x.activated(a.leaky, 0.2),
    "relu6": lambda x: clipped(x, 0, 6),
    "hard_tanh": lambda x: clipped(x, -1, 1),
    "hard_sigmoid": lambda x: clipped(x * (1 / 6) + 0.5, 0, 1),
    "hard_silu": lambda x: x.activated(a.hard_silu),
    "elu": lambda x: x.activated(a.elu, 1.0),
    "celu": lambda x: x.activated(a.elu, 1.0),
    "selu": lambda x: x.activated(a.elu, _SELU_ALPHA) * _SELU_SCALE,
    "tanh": lambda x: x.activated(a.tanh),
    "sigmoid": lambda x: x.activated(a.sigmoid),
    "log_sigmoid": lambda x: (x * -1).activated(a.softplus) * -1,
    "softplus": lambda x: x.activated(a.softplus),
    "softsign": lambda x: x.activated(a.softsign),
    "silu": lambda x: x.activated(a.silu),
    "gelu": lambda x: x.activated(a.gelu),
    "mish": lambda x: x.activated(a.mish),
    "exponential": lambda x: x.activated(a.exp),
    "softmax": partial(across_units, a.softmax),
    "log_softmax": partial(across_units, a.log_softmax),
}
