"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any

from numba import boolean, njit
from numba.extending import intrinsic


def kernel(function: Callable[..., Any]) -> Any:
    """Compile without the GIL. No fastmath, which would send NaN down the wrong branch."""
    try:
        return njit(nogil=True, cache=True)(function)
    except RuntimeError:  # no cache folder is writable
        return njit(nogil=True)(function)


inlined: Any = njit(inline="always")


def _count_trailing_zeros(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant_generic(builder, boolean, True))

    return bits(bits), generate


lowest_set_bit: Any = intrinsic(_count_trailing_zeros)


@inlined
def is_above(value: float, threshold: float, missing_goes_right: bool) -> bool:
    return (value > threshold) | ((value != value) & missing_goes_right)


@inlined
def is_outside(value: float, sets: Any, row: int, missing_goes_right: bool) -> bool:
    if value != value:
        return missing_goes_right
    return not (0 <= value < sets.shape[1] and sets[row, int(value)])
