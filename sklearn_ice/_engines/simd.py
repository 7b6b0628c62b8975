"""Vectors of numbers that kernels work on at once, as a type for numba.

numba has no such type, and leaves it to LLVM to guess which loops to vectorise. LLVM has one, and
maps it onto the processor's registers. To these functions an array is a flat run of vectors. Like
numba's own indexing, they check bounds only if NUMBA_BOUNDSCHECK is set.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target

from sklearn_ice._engines import compiler  # noqa: F401 (it refuses if the compiler is off)

HAS_AVX_512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]

intrinsic: Any = extending.intrinsic  # which drops the first parameter, unknown to type checkers


class Vector(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        number = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(number, vector.count))


def repeated(builder: Any, number: Any, count: int) -> Any:
    """Emit a vector with `number` in every lane."""
    lane = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(number.type, count)(None), number, lane(0))
    return builder.shuffle_vector(first, first, ir.VectorType(lane, count)(None))


def _address(context: Any, builder: Any, array: Any, values: Any, kind: Any) -> Any:
    """Of one vector or number of this `kind`. `values` start with the array and the index."""
    native, index = context.make_array(array)(context, builder, values[0]), values[1]
    if config.BOUNDSCHECK:  # type: ignore[attr-defined]
        length = builder.udiv(native.nitems, index.type(getattr(kind, "count", 1)))
        cgutils.do_boundscheck(context, builder, index, length)
    pointer = builder.bitcast(native.data, context.get_value_type(kind).as_pointer())
    return builder.gep(pointer, [index])


def loader(array: Any, kind: Any) -> Callable[..., Any]:
    """Generates the code that reads one vector or number of this `kind`."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, kind), align=4)

    return generate


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write vector number `index`, rounded to the array's precision."""
    stored = Vector(array.dtype, vector.count)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        value = values[2]
        if stored != vector:
            value = builder.fptrunc(value, context.get_value_type(stored))
        builder.store(value, _address(context, builder, array, values, stored), 4)

    return types.void(array, types.intp, vector), generate


@intrinsic
def item(_: Any, array: Any, index: Any) -> Any:
    """Read one number, without the test for a negative index."""
    return array.dtype(array, types.intp), loader(array, array.dtype)


@intrinsic
def put(_: Any, array: Any, index: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, values, array.dtype))

    return types.void(array, types.intp, array.dtype), generate
