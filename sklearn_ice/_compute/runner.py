"""Run engines over chunks of rows, and gather the kept curves and the average.

Chunks do not depend on the number of workers, and their sums are added in one order, so every
worker count gives the same bits.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from sklearn_ice._compute.progress import Progress
from sklearn_ice._data import Table
from sklearn_ice._engines import Engine, Job, rows_within_budget
from sklearn_ice._model import Outputs

_TASKS_PER_WORKER = 4  # enough to even out the load; each task carries a copy of the model


class Part(NamedTuple):
    """An engine, and the job that it was built for."""

    job: Job
    engine: Engine


class Gathered(NamedTuple):
    """Arrays over the points of every part in turn."""

    individual: np.ndarray  # (outputs, kept rows, points)
    total: np.ndarray  # (outputs, points): the weighted sum over all rows
    mean_log_probability: np.ndarray | None  # (kept rows, points)


class _Chunk(NamedTuple):
    engine: Engine
    rows: slice
    points: slice

    @property
    def n_cells(self) -> int:
        return (self.rows.stop - self.rows.start) * (self.points.stop - self.points.start)


@dataclass(frozen=True, eq=False)
class Run:
    """Rows to evaluate. Workers get it as one object, which Dask can resend if a worker dies."""

    table: Table
    weights: np.ndarray | None
    is_kept: np.ndarray
    outputs: Outputs
    # A job of one sweep, at each point of which the engines' sweeps are repeated.
    crossed: Job | None = None
    chunks: Sequence[_Chunk] = ()
    first_row: int = 0

    @property
    def total_weight(self) -> float:
        return len(self.table) if self.weights is None else self.weights.sum()

    @property
    def n_crossed(self) -> int:
        return 1 if self.crossed is None else self.crossed.sweeps[0].n_points

    def gather(self, parts: Sequence[Part], n_workers: int, progress: Progress) -> Gathered:
        chunks = sorted(self._chunks(parts), key=lambda chunk: chunk.rows.start)
        n_points = max(chunk.points.stop for chunk in chunks)
        kept_before = np.append(0, self.is_kept.cumsum())
        individual = np.empty((len(self.outputs), kept_before[-1], n_points))
        total = np.zeros((len(self.outputs), n_points))
        mean_log = np.empty(individual.shape[1:]) if self.outputs.is_multiclass else None

        for chunk, done in zip(chunks, self._evaluate_all(chunks, n_workers), strict=True):
            progress.advance(chunk.n_cells)
            if len(chunks) == 1:
                return done
            kept = slice(kept_before[chunk.rows.start], kept_before[chunk.rows.stop])
            individual[:, kept, chunk.points] = done.individual
            with np.errstate(invalid="ignore"):
                total[:, chunk.points] += done.total
            if mean_log is not None:
                mean_log[kept, chunk.points] = done.mean_log_probability
        return Gathered(individual, total, mean_log)

    def _chunks(self, parts: Sequence[Part]) -> Iterator[_Chunk]:
        n_rows, start = len(self.table), 0
        for job, engine in parts:
            n_points = int(job.starts[-1]) * self.n_crossed
            size = min(
                max(1, engine.max_rows // self.n_crossed),
                rows_within_budget(self.outputs.width * n_points),
            )
            size = -(-n_rows // -(-n_rows // size))  # even sizes: a network compiles each anew
            for first in range(0, n_rows, size):
                yield _Chunk(
                    engine, slice(first, min(first + size, n_rows)), slice(start, start + n_points)
                )
            start += n_points

    def _evaluate_all(self, chunks: Sequence[_Chunk], n_workers: int) -> Iterable[Gathered]:
        if n_workers == 1:
            return map(self._evaluate, chunks)
        n_tasks = min(len(chunks), _TASKS_PER_WORKER * n_workers)
        bounds = np.linspace(0, len(chunks), n_tasks + 1).astype(int)
        tasks = (self._task(chunks[low:high]) for low, high in pairwise(bounds))
        can_stream = get_active_backend()[0].supports_return_generator
        parallel = Parallel(n_workers, return_as="generator" if can_stream else "list")
        return (
            done for task in parallel(delayed(_run_task)(task) for task in tasks) for done in task
        )

    def _task(self, chunks: Sequence[_Chunk]) -> "Run":
        """Some chunks, with only the rows that they need."""
        rows = slice(chunks[0].rows.start, max(chunk.rows.stop for chunk in chunks))
        return replace(
            self,
            table=self.table[rows],
            weights=None if self.weights is None else self.weights[rows],
            is_kept=self.is_kept[rows],
            chunks=chunks,
            first_row=rows.start,
        )

    def _evaluate(self, chunk: _Chunk) -> Gathered:
        rows = slice(chunk.rows.start - self.first_row, chunk.rows.stop - self.first_row)
        table, n_rows = self.table[rows], rows.stop - rows.start
        if self.crossed is not None:
            row_numbers, points = np.divmod(np.arange(n_rows * self.n_crossed), self.n_crossed)
            table = table.mix(
                row_numbers, self.crossed.grid, points, self.crossed.sweeps[0].columns
            )
        block = chunk.engine.curves(table)
        block = block.reshape(len(block), n_rows, -1)
        if len(block) != self.outputs.width:
            raise ValueError(
                f"The model returned {self.outputs.width} predictions per row, and later "
                f"{len(block)}. Wrap it in a function whose output has one shape."
            )
        curves, is_kept = self.outputs.extract(block), self.is_kept[rows]
        with np.errstate(invalid="ignore"):  # not through BLAS, whose sums vary with its threads
            total = (
                curves.sum(axis=1)
                if self.weights is None
                else np.einsum("orp,r->op", curves, self.weights[rows])
            )
        kept = slice(None) if is_kept.all() else is_kept
        mean_log = (
            self.outputs.mean_log_probability(block[:, kept])
            if self.outputs.is_multiclass
            else None
        )
        is_view = len(curves) < len(block)  # which would keep the other outputs alive
        return Gathered(curves[:, kept].copy() if is_view else curves[:, kept], total, mean_log)


def _run_task(task: Run) -> list[Gathered]:
    return [task._evaluate(chunk) for chunk in task.chunks]
