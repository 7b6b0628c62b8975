"""What a layer does to its sums. The kernels trace these same formulas, so each is written once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr


class Activation(NamedTuple):
    function: Callable[..., Any]
    # For `leaky`, the slope below zero, perhaps one for each unit.
    setting: float | np.ndarray = 0.0

    def __call__(self, sums: np.ndarray) -> np.ndarray:
        """Units lie along the last axis."""
        if self.function is leaky and not np.any(self.setting):
            return np.maximum(sums, 0)
        with np.errstate(over="ignore", invalid="ignore"):
            return self.function(sums, np.asarray(self.setting, sums.dtype))


def leaky(x: Any, slope: Any) -> Any:
    """ReLU, its leaky and parametric kinds, and with a slope of 1 the identity."""
    return np.maximum(x, 0) + slope * np.minimum(x, 0)


def capped(x: Any, cap: Any) -> Any:
    return np.minimum(np.maximum(x, 0), cap)


def tanh(x: Any, _: Any) -> Any:
    return np.tanh(x)


def sigmoid(x: Any, _: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def elu(x: Any, alpha: Any) -> Any:
    return np.maximum(x, 0) + alpha * np.expm1(np.minimum(x, 0))


def softplus(x: Any, _: Any) -> Any:
    return np.maximum(x, 0) + np.log1p(np.exp(-abs(x)))


def softsign(x: Any, _: Any) -> Any:
    return x / (1 + abs(x))


def silu(x: Any, _: Any) -> Any:
    return x / (1 + np.exp(-x))


def hard_silu(x: Any, _: Any) -> Any:
    return x * capped(x * (1 / 6) + 0.5, 1)


def gelu(x: Any, _: Any) -> Any:
    return x * ndtr(x)


def tanh_gelu(x: Any, _: Any) -> Any:
    return x * sigmoid((8 / np.pi) ** 0.5 * x * (1 + 0.044715 * x * x), _)


def mish(x: Any, _: Any) -> Any:
    grown = np.exp(np.minimum(x, 20))  # tanh(softplus(x)) is a ratio of polynomials in exp(x)
    grown = grown * (grown + 2)
    return x * grown / (grown + 2)


def normalised(x: np.ndarray, epsilon: float) -> np.ndarray:
    centred = x - x.mean(axis=-1, keepdims=True)
    return centred / np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + epsilon)


def exp(x: np.ndarray, _: Any) -> np.ndarray:
    return np.exp(x)


def softmax(x: np.ndarray, _: Any) -> np.ndarray:
    shares = np.exp(x - x.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)


def log_softmax(x: np.ndarray, _: Any) -> np.ndarray:
    x = x - x.max(axis=-1, keepdims=True)
    return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))


UNIT_BY_UNIT = (
    *(leaky, capped, elu, tanh, sigmoid, softplus, softsign),
    *(silu, hard_silu, gelu, tanh_gelu, mish),
)
# What a hidden layer may do. The rest can only end a network.
HIDDEN = (*UNIT_BY_UNIT, normalised)
IDENTITY = Activation(leaky, 1.0)
