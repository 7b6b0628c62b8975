"""64 numbers that are worked on at once, and masks with a bit for each.

numba has no such type, and leaves loops over bits unvectorised. LLVM has one, and maps it onto
whatever registers the processor offers. Lanes are stored as the rows of a matrix.
"""

from collections.abc import Callable
from functools import wraps
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from sklearn_ice._engines.blocks import aligned

N_LANES = 64
ALL = ~np.uint64(0)
_MASK = ir.IntType(N_LANES)
_BITS = ir.VectorType(ir.IntType(1), N_LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), N_LANES)


class _Lanes(types.Type):
    """Of 64-bit integers."""


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _INTEGERS)


_LANES = _Lanes("Lanes")


def zero_lanes(n_rows: int, dtype: type = np.int64) -> np.ndarray:
    return aligned((n_rows, N_LANES), dtype)


def in_lanes(numbers: np.ndarray) -> np.ndarray:
    """A matrix of the floats along the last axis, filled up with zeros to whole rows of lanes."""
    *outer, length = numbers.shape
    n_words = -(-length // N_LANES)
    matrix = zero_lanes(prod(outer) * n_words, np.float64)
    matrix.reshape(*outer, n_words * N_LANES)[..., :length] = numbers
    return matrix


def _operation(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call a function that emits code. It is given a matrix as a pointer to lanes."""

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            def lowered(kind: Any, value: Any) -> Any:
                if not isinstance(kind, types.Array):
                    return value
                data = context.make_array(kind)(context, builder, value).data
                row = ir.VectorType(context.get_data_type(kind.dtype), N_LANES)
                return builder.bitcast(data, row.as_pointer())

            return emit(builder, *map(lowered, signature.args, arguments))

        @wraps(emit)
        def resolve(_: Any, *kinds: Any) -> Any:
            return returns(*kinds), generate

        return intrinsic(resolve)

    return declare


def _repeated(builder: Any, number: Any) -> Any:
    blank = ir.Constant(ir.VectorType(number.type, N_LANES), None)
    first = builder.insert_element(blank, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), N_LANES)(None))


def _loaded(builder: Any, matrix: Any, row: Any) -> Any:
    return builder.load(builder.gep(matrix, [row]), align=8)


@_operation(_LANES)
def repeat(builder: Any, number: Any) -> Any:
    return _repeated(builder, number)


@_operation(_LANES)
def load(builder: Any, matrix: Any, row: Any) -> Any:
    return _loaded(builder, matrix, row)


@_operation(types.void)
def store(builder: Any, matrix: Any, row: Any, lanes: Any) -> None:
    builder.store(lanes, builder.gep(matrix, [row]), align=8)


@_operation(_LANES)
def add(builder: Any, first: Any, second: Any) -> Any:
    return builder.add(first, second)


@_operation(_LANES)
def subtract(builder: Any, first: Any, second: Any) -> Any:
    return builder.sub(first, second)


@_operation(_LANES)
def where(builder: Any, mask: Any, if_set: Any, if_not: Any) -> Any:
    return builder.select(builder.bitcast(mask, _BITS), if_set, if_not)


@_operation(types.uint64)
def above(builder: Any, matrix: Any, row: Any, threshold: Any, missing_goes_right: Any) -> Any:
    """The mask of the floats in a row that go right at a numeric split."""
    values = _loaded(builder, matrix, row)
    not_below = builder.fcmp_unordered(">", values, _repeated(builder, threshold))
    is_present = builder.bitcast(builder.fcmp_ordered("ord", values, values), _MASK)
    may_go = builder.or_(is_present, builder.sext(missing_goes_right, _MASK))
    return builder.and_(builder.bitcast(not_below, _MASK), may_go)


@_operation(types.int64)
def lowest_set_bit(builder: Any, mask: Any) -> Any:
    return builder.cttz(mask, ir.IntType(1)(1))
