"""How kernels are compiled. Importing this loads numba, which a small job should not wait for."""

import sys
from collections.abc import Callable
from typing import Any

from numba import boolean, config, njit
from numba.core import event
from numba.extending import intrinsic

# With NUMBA_DISABLE_JIT, kernels would run as plain Python: very slowly, or not at all.
CAN_COMPILE: bool = not config.DISABLE_JIT  # type: ignore[attr-defined]


class _Notice(event.Listener):
    """Explains the wait, once. numba sends no event for a kernel that it finds on disk."""

    is_shown = False

    def on_start(self, compilation: event.Event) -> None:
        module = str(compilation.data["dispatcher"].py_func.__module__)
        if module.startswith("sklearn_ice.") and not self.is_shown:
            self.is_shown = True
            print(
                "sklearn_ice is compiling its kernels, which takes a few seconds. "
                "Later runs reuse them if numba's cache folder is writable.",
                file=sys.stderr,
            )

    def on_end(self, compilation: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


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
