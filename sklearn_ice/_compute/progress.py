"""One progress bar for a whole call."""

import sys
from typing import Any

from tqdm import tqdm

_DELAY_SECONDS = 2


class Progress:
    """The bar opens with the first work that is expected, and closes with the `with` block."""

    def __init__(self, verbose: int | None) -> None:
        self._verbose = verbose
        self._bar: Any = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None

    def expect(self, n_cells: int) -> None:
        """Add work to the bar's total."""
        if self._bar is not None:
            self._bar.total += n_cells
        elif sys.stderr and (self._verbose or self._verbose is None):
            self._bar = tqdm(
                total=n_cells,
                desc="ICE",
                unit=" predictions",
                unit_scale=True,
                delay=0 if self._verbose else _DELAY_SECONDS,
                # None leaves it to tqdm, which wants a terminal. A notebook has a prompt instead.
                disable=False if self._verbose or hasattr(sys, "ps1") else None,
            )

    def advance(self, n_cells: int) -> None:
        """Count work as done."""
        if self._bar is not None:
            self._bar.update(n_cells)
