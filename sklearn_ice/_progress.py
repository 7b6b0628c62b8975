"""One progress bar for a whole call."""

import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from tqdm import tqdm

T = TypeVar("T")
_DELAY_SECONDS = 2


class _Share(NamedTuple):
    before: int  # the work that came before a block
    share: float
    guess: float  # at its own work, until more than that has been announced


class Progress:
    """The bar opens with the first work that is expected, and closes with the `with` block."""

    def __init__(self, verbose: int | None, unit: str = "predictions") -> None:
        self._verbose = verbose
        self._unit = unit
        self._bar: Any = None
        self._expected = 0
        self._shares: list[_Share] = []

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.total = self._expected  # with no guess at work to come
            self._bar.close()
        self._bar = None
        self._expected = 0

    @contextmanager
    def share(self, share: float, guess: float = 0) -> Iterator[None]:
        """Count the work in this block as about such a share of all that is left."""
        self._shares.append(_Share(self._expected, share, guess))
        try:
            yield
        finally:
            self._shares.pop()

    def over(self, steps: Collection[T]) -> Iterator[T]:
        """The steps of a loop, which are expected to take about equally long."""
        start = self._expected
        for n_done, step in enumerate(steps):
            with self.share(1 / (len(steps) - n_done), (self._expected - start) / (n_done or 1)):
                yield step

    def expect(self, amount: int) -> None:
        """Add work to the bar's total."""
        self._expected += amount
        total = self._expected
        for before, share, guess in reversed(self._shares):
            total = before + round(max(total - before, guess) / share)
        if self._bar is not None:
            self._bar.total = total
        elif sys.stderr and (self._verbose or self._verbose is None):
            self._bar = tqdm(
                total=total,
                desc="ICE",
                unit=f" {self._unit}",
                unit_scale=total >= 1_000,
                delay=0 if self._verbose else _DELAY_SECONDS,
                # None leaves it to tqdm, which wants a terminal. A notebook has a prompt instead.
                disable=False if self._verbose or hasattr(sys, "ps1") else None,
            )

    def advance(self, amount: int) -> None:
        """Count work as done."""
        if self._bar is not None:
            self._bar.update(amount)
