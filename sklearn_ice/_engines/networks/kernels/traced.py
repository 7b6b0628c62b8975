"""Turn NumPy formulas into vector instructions, with polynomials in place of library calls."""

from collections.abc import Callable, Sequence
from math import log
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.polynomial import Chebyshev
from numpy.polynomial.chebyshev import cheb2poly
from scipy import special

from sklearn_ice._engines.simd import repeated


class Traced(NDArrayOperatorsMixin):
    """A vector in code that is being generated. Arithmetic and a few ufuncs emit instructions."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value
        self.limits = np.finfo(np.float32 if value.type.element == ir.FloatType() else np.float64)

    def __array_ufunc__(self, ufunc: np.ufunc, _: str, *inputs: Any) -> "Traced":
        operands = [one if isinstance(one, Traced) else self.constant(one) for one in inputs]
        if ufunc in _INSTRUCTIONS:
            values = [one.value for one in operands]
            return self.emit(_INSTRUCTIONS[ufunc], *values, flags=["contract"])
        return _FUNCTIONS[ufunc](*operands)

    def emit(self, instruction: str, *values: Any, **options: Any) -> "Traced":
        return Traced(self.builder, getattr(self.builder, instruction)(*values, **options))

    def constant(self, number: float) -> "Traced":
        return self.spread(self.value.type.element(float(self.limits.dtype.type(number))))

    def spread(self, number: Any) -> "Traced":
        """A vector like this one, with `number` in every lane."""
        return Traced(self.builder, repeated(self.builder, number, self.value.type.count))

    def if_below(self, limit: "Traced", then: "Traced", otherwise: "Traced") -> "Traced":
        is_below = self.builder.fcmp_ordered("<", self.value, limit.value)
        return self.emit("select", is_below, then.value, otherwise.value)


def call(builder: Any, name: str, result: Any, values: Sequence[Any], flags: Any = ()) -> Any:
    """Call one of LLVM's own functions, in its version for the last argument's vector type."""
    vector = values[-1].type
    signature = ir.FunctionType(result, [value.type for value in values])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, values, fastmath=flags)


def _polynomial(
    x: Any, function: Callable[..., Any], low: float, high: float, degrees: tuple[int, int]
) -> Any:
    """`function` from `low` to `high`, to the rounding of single or of double precision."""
    fitted = Chebyshev.interpolate(function, degrees[x.limits.bits == 64], (low, high))
    scale = 2 / (high - low)
    highest, *lower = (cheb2poly(fitted.coef) * scale ** np.arange(len(fitted.coef)))[::-1]
    x, value = x - (low + high) / 2, highest
    for coefficient in lower:
        value = value * x + coefficient
    return value


def _exp_parts(x: Any) -> tuple[Any, Any]:
    """`power` and `rest`, such that exp(x) = power * (1 + rest). It stops short of overflow."""
    limits, builder = x.limits, x.builder
    reach = (limits.maxexp - 2) * log(2)
    x = np.minimum(np.maximum(x, -reach), reach)
    # Adding this rounds to a whole number, and leaves that in the low bits as a float's exponent.
    shift = 1.5 * 2**limits.nmant + limits.maxexp - 1
    shifted = x * (1 / log(2)) + shift
    whole, coarse = shifted - shift, round(log(2) * 2**12) / 2**12
    x = x - whole * coarse - whole * (log(2) - coarse)

    integers = ir.VectorType(ir.IntType(limits.bits), x.value.type.count)
    bits = builder.shl(builder.bitcast(shifted.value, integers), integers(limits.nmant))
    rest = x * _polynomial(x, special.exprel, -0.35, 0.35, (5, 10))
    return x.emit("bitcast", bits, x.value.type), rest


def _exp(x: Any) -> Any:
    power, rest = _exp_parts(x)
    return power * rest + power


def _expm1(x: Any) -> Any:
    power, rest = _exp_parts(x)
    return power * rest + (power - 1)


def _tanh(x: Any) -> Any:
    grown = _expm1(x + x)
    return grown / (grown + 2)


def _log1p(x: Any) -> Any:
    """Only from 0 to 1."""
    return x * _polynomial(x, lambda y: np.log1p(y) / y, 0, 1, (8, 19))


def _ndtr(x: Any) -> Any:
    def scaled_tail(y: np.ndarray) -> np.ndarray:
        return special.erfcx((4 / y - 4) / 2**0.5) / 2

    tail = _exp(-0.5 * x * x) * _polynomial(4 / (4 + abs(x)), scaled_tail, 0, 1, (9, 22))
    return x.if_below(x.constant(0), tail, 1 - tail)


_INSTRUCTIONS = {
    np.add: "fadd",
    np.subtract: "fsub",
    np.multiply: "fmul",
    np.divide: "fdiv",
    np.negative: "fneg",
}
_FUNCTIONS: dict[Any, Callable[..., Traced]] = {
    np.absolute: lambda x: Traced(x.builder, call(x.builder, "fabs", x.value.type, [x.value])),
    np.maximum: lambda x, y: x.if_below(y, y, x),
    np.minimum: lambda x, y: y.if_below(x, y, x),
    np.exp: _exp,
    np.expm1: _expm1,
    np.tanh: _tanh,
    np.log1p: _log1p,
    special.ndtr: _ndtr,
}
