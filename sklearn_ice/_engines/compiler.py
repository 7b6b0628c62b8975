"""How kernels are compiled. Importing this loads numba, which a small job should not wait for."""

import sys
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

from numba import config, njit
from numba.core import event

from sklearn_ice._engines.base import UnsupportedModel

if config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ImportError("numba's compiler is turned off")  # and as Python, they would not run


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


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile without the GIL. No fastmath, which would send NaN down the wrong branch."""
    options |= {"nogil": True, "no_cfunc_wrapper": True}
    try:
        compiled = njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        compiled = njit(**options)(function)

    @wraps(compiled, updated=())
    def call(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except (IndexError, MemoryError):  # all that a kernel raises once it runs
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise UnsupportedModel(f"numba cannot compile a kernel: {cause}") from error

    return call


# Code that makes no arrays needs no reference counts, and compiles far sooner without them.
_BARE: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
bare_kernel: Any = partial(kernel, **_BARE)
# Called only by kernels, and inlined by LLVM, which is quicker at it than numba.
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
helper: Any = njit(forceinline=True, **_UNWRAPPED, **_BARE)
