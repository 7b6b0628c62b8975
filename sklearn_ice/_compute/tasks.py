"""Cut work into chunks of rows, run engines on them, and hand what they give to a reducer.

Chunks do not depend on the number of workers, and are reduced in one order, so every worker count
gives the same bits.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from sklearn_ice._compute.jobs import SweepValues
from sklearn_ice._compute.selection import Assignment
from sklearn_ice._data import Table
from sklearn_ice._engines import Engine, rows_within_budget
from sklearn_ice._model import Outputs

LARGEST_BLOCK = 2**24  # numbers, for any reducer

Reduced = TypeVar("Reduced")


class Piece(NamedTuple):
    """What a reducer made of some rows at some points."""

    rows: slice | np.ndarray
    points: slice
    value: Any


class Reducer(ABC, Generic[Reduced]):
    """Decides what is kept of the predictions, which may be too many to hold."""

    outputs: Outputs

    @property
    def max_cells(self) -> int:
        """The most numbers in one block."""
        return 2**22

    @abstractmethod
    def reduce(self, block: np.ndarray, rows: slice | np.ndarray, points: slice) -> Any:
        """In a worker: shrink a block of shape (prediction columns, rows, points)."""

    @abstractmethod
    def combine(self, pieces: Iterable[Piece], n_points: int) -> Reduced:
        """In the calling process: put the pieces together."""


class Chunk(NamedTuple):
    """Some rows for one engine, and where its points lie among those of all sweeps."""

    engine: Engine
    rows: slice
    points: slice


@dataclass(frozen=True, eq=False)
class Task:
    """Some chunks and all that they need, as one object that Dask can resend to a worker."""

    table: Table
    reducer: Reducer
    crossed: SweepValues | None
    chunks: Sequence[Chunk] = ()
    first_row: int = 0

    @property
    def n_crossed(self) -> int:
        return 1 if self.crossed is None else self.crossed.n_points

    @property
    def n_rows(self) -> int:
        """As the engines see them."""
        return len(self.table) * self.n_crossed

    def share(self, chunks: Sequence[Chunk]) -> "Task":
        """Some chunks, with only the rows that they need."""
        rows = slice(chunks[0].rows.start, max(chunk.rows.stop for chunk in chunks))
        return replace(self, table=self.table[rows], chunks=chunks, first_row=rows.start)

    def pieces(self) -> Iterator[Piece]:
        """Run each chunk's engine, and yield what the reducer makes of its cells."""
        for engine, rows, points in self.chunks:
            table = self.table
            if rows.stop - rows.start < len(table):
                table = table[rows.start - self.first_row : rows.stop - self.first_row]
            block = engine.curves(self._crossed(table))
            if len(block) != self.reducer.outputs.width:
                raise ValueError(
                    f"The model returned {self.reducer.outputs.width} predictions per row, and "
                    f"later {len(block)}. Wrap it in a function whose output has one shape."
                )
            block = block.reshape(len(block), len(table), self.n_crossed, -1).swapaxes(2, 3)
            value = self.reducer.reduce(block.reshape(len(block), len(table), -1), rows, points)
            yield Piece(rows, points, value)

    def _crossed(self, table: Table) -> Table:
        """Each row once for each point of the crossed sweep."""
        if self.crossed is None:
            return table
        columns = self.crossed.columns
        return table.crossed(table.filled_with(columns), list(columns))


def chunks_of(task: Task, assignments: Sequence[Assignment], start: int) -> Iterator[Chunk]:
    """Cut the rows into chunks for each engine. The first one's points begin at `start`."""
    n_rows = len(task.table)
    for job, engine in assignments:
        points = slice(start, start + int(job.starts[-1]) * task.n_crossed)
        start = points.stop
        size = min(
            max(1, engine.max_rows // task.n_crossed),
            rows_within_budget(
                task.reducer.outputs.width * (points.stop - points.start), task.reducer.max_cells
            ),
        )
        # Make the chunks even, since a network compiles anew for each size.
        n_chunks = ceil(n_rows / size)
        size = ceil(n_rows / n_chunks)
        for first in range(0, n_rows, size):
            yield Chunk(engine, slice(first, min(first + size, n_rows)), points)
