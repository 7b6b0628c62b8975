"""Lanes: vectors of 64 numbers, kept as the rows of a matrix, and masks with a bit for each."""

from collections.abc import Callable
from functools import wraps
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sklearn_ice._engines.blocks import aligned
from sklearn_ice._engines.simd import HAS_AVX_512, Vector, intrinsic, loader, repeated
from sklearn_ice._engines.simd import store as store

N_LANES = 64
ALL = ~np.uint64(0)
_BIT = ir.IntType(1)
_MASK = ir.IntType(N_LANES)
_INTEGERS = Vector(types.int64, N_LANES)
# Arithmetic on several vectors spills out of the registers, unless it goes part by part.
N_PARTS = 1 if HAS_AVX_512 else 8
PART = N_LANES // N_PARTS


def zero_lanes(n_rows: int, dtype: type = np.int64) -> np.ndarray:
    return aligned((n_rows, N_LANES), dtype)


def in_lanes(numbers: np.ndarray) -> np.ndarray:
    """A matrix of the floats along the last axis, filled up with zeros to whole rows of lanes."""
    *outer, length = numbers.shape
    n_words = -(-length // N_LANES)
    matrix = zero_lanes(prod(outer) * n_words, np.float64)
    matrix.reshape(*outer, n_words * N_LANES)[..., :length] = numbers
    return matrix


@intrinsic
def load(_: Any, matrix: Any, row: Any) -> Any:
    lanes = Vector(matrix.dtype, N_LANES)
    return lanes(matrix, types.intp), loader(matrix, lanes)


@intrinsic
def load_part(_: Any, matrix: Any, index: Any) -> Any:
    """Each row of the matrix has `N_PARTS` of the indices."""
    part = Vector(matrix.dtype, PART)
    return part(matrix, types.intp), loader(matrix, part)


def _operation(returns: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Let kernels call a function that emits code. The default type is its last argument's."""

    def declare(emit: Callable[..., Any]) -> Any:
        @wraps(emit)
        def resolve(_: Any, *kinds: Any) -> Any:
            signature = (kinds[-1] if returns is None else returns)(*kinds)
            return signature, lambda context, builder, _, values: emit(builder, *values)

        return intrinsic(resolve)

    return declare


@_operation(_INTEGERS)
def repeat(builder: Any, number: Any) -> Any:
    return repeated(builder, number, N_LANES)


@_operation(Vector(types.int64, PART))
def repeat_part(builder: Any, number: Any) -> Any:
    return repeated(builder, number, PART)


@_operation()
def add(builder: Any, first: Any, second: Any) -> Any:
    return builder.add(first, second)


@_operation()
def subtract(builder: Any, first: Any, second: Any) -> Any:
    return builder.sub(first, second)


@_operation()
def where(builder: Any, mask: Any, if_set: Any, if_not: Any) -> Any:
    """A part goes by the mask's lowest bits."""
    count = if_set.type.count
    bits = builder.bitcast(builder.trunc(mask, ir.IntType(count)), ir.VectorType(_BIT, count))
    return builder.select(bits, if_set, if_not)


@_operation(types.uint64)
def above(builder: Any, values: Any, threshold: Any, missing_goes_right: Any) -> Any:
    """The mask of the floats that go right at a numeric split."""
    not_below = builder.fcmp_unordered(">", values, repeated(builder, threshold, N_LANES))
    is_present = builder.bitcast(builder.fcmp_ordered("ord", values, values), _MASK)
    may_go = builder.or_(is_present, builder.sext(missing_goes_right, _MASK))
    return builder.and_(builder.bitcast(not_below, _MASK), may_go)


@_operation(types.int64)
def lowest_set_bit(builder: Any, mask: Any) -> Any:
    return builder.cttz(mask, _BIT(1))


@_operation(_INTEGERS)
def bits_of_both(builder: Any, first: Any, second: Any) -> Any:
    return builder.and_(first, second)


@_operation(_INTEGERS)
def bits_of_either(builder: Any, first: Any, second: Any) -> Any:
    return builder.or_(first, second)


@_operation(_INTEGERS)
def flip_bits(builder: Any, words: Any, mask: Any) -> Any:
    return builder.xor(words, repeated(builder, mask, N_LANES))


@_operation(types.int64)
def count_bits(builder: Any, words: Any) -> Any:
    def call(name: str, returned: Any, given: Any) -> Any:
        kind = ir.FunctionType(returned, [given.type])
        function = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.{name}.v{N_LANES}i64"
        )
        return builder.call(function, [given])

    return call("vector.reduce.add", ir.IntType(64), call("ctpop", words.type, words))
