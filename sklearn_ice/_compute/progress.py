"""One progress bar for a whole call."""

import sys
from numbers import Integral
from typing import Any, Self

import numpy as np
from tqdm import tqdm

_DELAY_SECONDS = 2


class Progress:
    def __init__(self, verbose: int | None) -> None:
        if not isinstance(verbose, Integral | np.bool_ | None):
            raise ValueError(f"verbose must be None, True or False; got {verbose!r}.")
        self._delay = 0 if verbose else _DELAY_SECONDS
        self._is_shown = _is_watched(sys.stderr) if verbose is None else bool(verbose)
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def expect(self, n_cells: int) -> None:
        if self._bar is not None:
            self._bar.total += n_cells
        elif self._is_shown:
            self._bar = tqdm(
                total=n_cells, desc="ICE", unit=" predictions", unit_scale=True, delay=self._delay
            )

    def advance(self, n_cells: int) -> None:
        if self._bar is not None:
            self._bar.update(n_cells)


def _is_watched(stream: Any) -> bool:
    """Whether a person sees the stream: a terminal or a notebook, and not a log."""
    is_notebook = type(stream).__module__.startswith("ipykernel")
    return is_notebook or (stream is not None and stream.isatty())
