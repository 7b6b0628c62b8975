"""An engine made of the engines of inner models, or of engines that share out the sweeps."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import Engine, Job, RowSweep
from sklearn_ice._engines.links import Link
from sklearn_ice._engines.rounding import has_gaps

Combine = Callable[[Iterator[np.ndarray]], np.ndarray]


def only(link: Link) -> Combine:
    """Combine the curves of a single member by passing them through `link`."""
    return partial(_apply, link)


def _apply(link: Link, blocks: Iterator[np.ndarray]) -> np.ndarray:
    return link(next(blocks))


class Composed(Engine):
    """Combines its members' curves. A cell that any member hands back is handed back."""

    def __init__(
        self, members: Sequence[Engine], combine: Combine, hands_back: bool = False
    ) -> None:
        self.members, self.combine = members, combine
        self.inherit(members)
        self.hands_back |= hands_back

    def curves(self, rows: Table) -> np.ndarray:
        return self._combined(methodcaller("curves", rows))

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        return self._combined(methodcaller("row_sweep_curves", rows, row_sweep))

    def _combined(self, ask: Callable[[Engine], np.ndarray]) -> np.ndarray:
        is_open: Any = False

        def answer(member: Engine) -> np.ndarray:
            nonlocal is_open
            block = ask(member)
            if member.hands_back and has_gaps(block):
                gaps = np.isnan(block).any(axis=0)
                is_open = is_open | gaps
                # `combine` may refuse a NaN, so it is shown another cell's values instead.
                block[:, gaps] = np.nan_to_num(block.reshape(len(block), -1)[:, [gaps.argmin()]])
            return block

        combined = self.combine(map(answer, self.members))
        if is_open is not False:
            combined[:, is_open] = np.nan
        return combined


class SideBySide(Engine):
    """Engines that each serve some sweeps of a job, given by their positions."""

    def __init__(self, job: Job, parts: Sequence[tuple[list[int], Engine]]) -> None:
        self.engines = [engine for _, engine in parts]
        starts = job.starts
        self.points = [
            np.concatenate([np.arange(starts[i], starts[i + 1]) for i in some]) for some, _ in parts
        ]
        self.inherit(self.engines)
        self.max_rows = max(engine.max_rows for engine in self.engines)

    def curves(self, rows: Table) -> np.ndarray:
        blocks = [_in_chunks(engine, rows) for engine in self.engines]
        curves = np.empty((*blocks[0].shape[:2], sum(map(len, self.points))))
        for points, block in zip(self.points, blocks):
            curves[..., points] = block
        return curves


def _in_chunks(engine: Engine, rows: Table) -> np.ndarray:
    size = engine.max_rows
    blocks = [engine.curves(rows[first : first + size]) for first in range(0, len(rows), size)]
    return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
