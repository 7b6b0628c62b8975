"""Run engines over chunks of rows, and hand what they give to a reducer.

Chunks do not depend on the number of workers, and are reduced in one order, so every worker count
gives the same bits.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.utils import gen_batches
from sklearn.utils.parallel import Parallel, delayed

from sklearn_ice._compute.jobs import OWN_PREDICTION, SweepValues, job_for, jobs_for
from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.progress import Progress
from sklearn_ice._compute.selection import Assignment, Candidate, by_model_calls, select
from sklearn_ice._data import Table
from sklearn_ice._engines import Engine, Entry, UnsupportedModel, batch_size, rows_within_budget
from sklearn_ice._model import Outputs

_TASKS_PER_WORKER = 4  # enough to even out the load; each task carries a copy of the model

Reduced = TypeVar("Reduced")


class Piece(NamedTuple):
    """What a reducer made of some rows at some points."""

    rows: slice
    points: slice
    value: Any


class Reducer(ABC, Generic[Reduced]):
    """Decides what is kept of the predictions, which may be too many to hold."""

    outputs: Outputs

    @abstractmethod
    def reduce(self, block: np.ndarray, rows: slice, points: slice) -> Any:
        """In a worker: shrink a block of shape (prediction columns, rows, points)."""

    @abstractmethod
    def combine(self, pieces: Iterable[Piece], n_points: int) -> Reduced:
        """In the calling process: put the pieces together."""


class Plan(NamedTuple):
    """Rows to take along sweeps. If `crossed`, each point becomes all the points of that sweep."""

    table: Table
    sweeps: Sequence[SweepValues]
    crossed: SweepValues | None = None
    candidate: Candidate | None = None  # for all of it, if one was built in advance


class _Chunk(NamedTuple):
    engine: Engine
    rows: slice
    points: slice


@dataclass(frozen=True, eq=False)
class _Task:
    """Some chunks and all that they need, as one object that Dask can resend to a worker."""

    table: Table
    reducer: Reducer
    crossed: SweepValues | None
    chunks: Sequence[_Chunk] = ()
    first_row: int = 0

    @property
    def n_crossed(self) -> int:
        return 1 if self.crossed is None else self.crossed.n_points

    @property
    def n_rows(self) -> int:
        """As the engines see them."""
        return len(self.table) * self.n_crossed

    def share(self, chunks: Sequence[_Chunk]) -> "_Task":
        """Some chunks, with only the rows that they need."""
        rows = slice(chunks[0].rows.start, max(chunk.rows.stop for chunk in chunks))
        return replace(self, table=self.table[rows], chunks=chunks, first_row=rows.start)

    def pieces(self) -> Iterator[Piece]:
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
        if self.crossed is None:
            return table
        rows, points = np.divmod(np.arange(len(table) * self.n_crossed), self.n_crossed)
        columns = self.crossed.columns
        return table.mix(rows, table.filled_with(columns), points, list(columns))


def _run(task: _Task) -> list[Piece]:
    return list(task.pieces())


class Evaluator:
    """Asks one model, by the fastest engine that is sure of it."""

    def __init__(self, model: CheckedModel, progress: Progress) -> None:
        self.model, self.progress = model, progress
        # Of the last evaluation: the engines that ran, and why one had to call the model.
        self.engines: list[str] = []
        self.fallback_reason: str | None = None

    def plan(self, table: Table, sweeps: Sequence[SweepValues]) -> Plan:
        """Build the engine for a few rows in advance.

        Most of a small job's time goes to calls of the model, whatever their rows. If its outputs
        have not been asked for yet, one call now finds them and serves the spot check too.
        """
        n_points = sum(sweep.n_points for sweep in sweeps)
        if len(table) <= rows_within_budget(table.cells_per_row + n_points):
            job, *others = islice(jobs_for(self.model, sweeps, len(table)), 2)
            if not others:
                with suppress(UnsupportedModel):  # which `evaluate` will report
                    candidate = Candidate.of(replace(job, rows=table), self.model)
                    return Plan(table, sweeps, candidate=candidate)
        return Plan(table, sweeps)

    def evaluate(self, plan: Plan, reducer: Reducer[Reduced]) -> Reduced:
        task = _Task(plan.table, reducer, plan.crossed)
        n_points = sum(sweep.n_points for sweep in plan.sweeps) * task.n_crossed
        self.progress.expect(len(plan.table) * n_points)
        try:
            return reducer.combine(self._pieces(task, self._assign(task, plan)), n_points)
        except UnsupportedModel as reason:  # from a named method, or on rows that it cannot read
            if (method := self.model.method) != "auto":
                raise ValueError(
                    f"method={method!r} cannot serve here: {reason}. Use method='auto'."
                ) from None
            why = str(reason)
        jobs = jobs_for(self.model, plan.sweeps, task.n_rows)
        assigned = (by_model_calls(job, self.model.probe, why) for job in jobs)
        return reducer.combine(self._pieces(task, assigned), n_points)

    def averages(
        self,
        table: Table,
        weights: np.ndarray | None,
        sweeps: Sequence[SweepValues],
        entries: Sequence[Entry],
        outputs: Outputs,
    ) -> list[np.ndarray] | None:
        """The mean along each entry, (outputs, *points), if an engine knows it without curves."""
        weights = np.ones(len(table)) if weights is None else weights
        job, *others = jobs_for(self.model, sweeps, len(table))
        if others or not outputs.is_affine or self.model.method == "brute" or not weights.any():
            return None
        try:
            (_, engine), *_ = select(Candidate.of(job, self.model), self.model.probe, outputs)
            parts = gen_batches(len(table), engine.max_rows)
            found = engine.averages(((table[rows], weights[rows]) for rows in parts), entries)
        except UnsupportedModel:
            return None
        return list(map(outputs.transform, found))

    def predict(
        self,
        table: Table,
        rows: np.ndarray,
        sweep: SweepValues,
        points: np.ndarray,
        outputs: Outputs,
    ) -> np.ndarray:
        """Shape (outputs, cells): the model's own answer for each row at one point of a sweep."""
        self.progress.expect(len(rows))
        job = job_for(self.model, [sweep], len(rows))
        self.model.probe.examine(job)
        found, size = np.empty((len(outputs), len(rows))), batch_size(job)
        for cells in (slice(start, start + size) for start in range(0, len(rows), size)):
            batch = (
                table.mix(rows[cells], job.grid, points[cells], list(sweep.columns))
                if sweep.columns
                else table[rows[cells]]
            )
            block = self.model.probe.predictor.predict(batch).T.astype(float)
            found[:, cells] = outputs.extract(block[..., None])[..., 0]
            self.progress.advance(len(batch))
        return found

    def own(self, table: Table, outputs: Outputs) -> np.ndarray:
        """Shape (outputs, rows): the model's own answer for the rows as they are."""
        return self.predict(
            table, np.arange(len(table)), OWN_PREDICTION, np.zeros(len(table), int), outputs
        )

    def _assign(self, task: _Task, plan: Plan) -> Iterator[list[Assignment]]:
        model = self.model
        built = (Candidate.of(job, model) for job in jobs_for(model, plan.sweeps, task.n_rows))
        for candidate in [plan.candidate] if plan.candidate else built:
            yield select(candidate, model.probe, task.reducer.outputs)

    def _pieces(self, task: _Task, assigned: Iterable[list[Assignment]]) -> Iterator[Piece]:
        self.engines, self.fallback_reason, start = [], None, 0
        for assignments in assigned:
            for _, engine in assignments:
                self.engines += [x for x in engine.name.split("+") if x not in self.engines]
                self.fallback_reason = self.fallback_reason or engine.fallback_reason
            chunks = sorted(_chunks(task, assignments, start), key=lambda chunk: chunk.rows.start)
            for piece in self._spread(task, chunks):
                rows, points, _ = piece
                self.progress.advance((rows.stop - rows.start) * (points.stop - points.start))
                yield piece
            start += sum(int(job.starts[-1]) for job, _ in assignments) * task.n_crossed

    def _spread(self, task: _Task, chunks: Sequence[_Chunk]) -> Iterable[Piece]:
        workers = self.model.workers
        calls_model = any(chunk.engine.calls_model for chunk in chunks)
        n_workers = workers.for_model_calls if calls_model else workers.for_fast_engines
        if n_workers == 1:
            return replace(task, chunks=chunks).pieces()
        n_tasks = min(len(chunks), _TASKS_PER_WORKER * n_workers)
        bounds = np.linspace(0, len(chunks), n_tasks + 1).astype(int)
        calls = (delayed(_run)(task.share(chunks[low:high])) for low, high in pairwise(bounds))
        can_stream = get_active_backend()[0].supports_return_generator
        parallel = Parallel(n_workers, return_as="generator" if can_stream else "list")
        return (piece for pieces in parallel(calls) for piece in pieces)


def _chunks(task: _Task, assignments: Sequence[Assignment], start: int) -> Iterator[_Chunk]:
    n_rows = len(task.table)
    for job, engine in assignments:
        points = slice(start, start + int(job.starts[-1]) * task.n_crossed)
        start = points.stop
        size = min(
            max(1, engine.max_rows // task.n_crossed),
            rows_within_budget(task.reducer.outputs.width * (points.stop - points.start)),
        )
        size = -(-n_rows // -(-n_rows // size))  # even sizes: a network compiles each anew
        for first in range(0, n_rows, size):
            yield _Chunk(engine, slice(first, min(first + size, n_rows)), points)
