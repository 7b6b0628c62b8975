"""Ask a model along sweeps, by the fastest engine that is sure of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from sklearn_ice._compute.jobs import OWN_PREDICTION, SweepValues, job_for, jobs_for
from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.parallel import spread
from sklearn_ice._compute.selection import Assignment, Candidate, by_model_calls, select
from sklearn_ice._compute.tasks import LARGEST_BLOCK, Piece, Reduced, Reducer, Task, chunks_of
from sklearn_ice._data import Table
from sklearn_ice._engines import Entry, UnsupportedModel, rows_within_budget
from sklearn_ice._model import Outputs
from sklearn_ice._progress import Progress


class Plan(NamedTuple):
    """Rows to take along sweeps. If `crossed`, each point becomes all the points of that sweep."""

    table: Table
    sweeps: Sequence[SweepValues]
    crossed: SweepValues | None = None
    candidate: Candidate | None = None  # for all of it, if one was built in advance

    @property
    def n_points(self) -> int:
        n_crossed = 1 if self.crossed is None else self.crossed.n_points
        return sum(sweep.n_points for sweep in self.sweeps) * n_crossed


class Evaluator:
    """Packs sweeps into jobs, picks and spot-checks engines, and runs them in chunks."""

    def __init__(self, model: CheckedModel, progress: Progress) -> None:
        self.model = model
        self.progress = progress
        # Of the last evaluation: the engines that ran, and why one had to call the model.
        self.engines: list[str] = []
        self.fallback_reason: str | None = None

    def rows_at(self, positions: np.ndarray) -> Table:
        """The rows of X at these ascending positions, with all that follows them."""
        return self.model.rows_at(positions)

    def plan(self, table: Table, sweeps: Sequence[SweepValues]) -> Plan:
        """Build the engine in advance, for rows that may come in one block.

        Most of a small job's time goes to calls of the model, whatever their rows. If its outputs
        have not been asked for yet, one call now finds them and serves the spot check too.
        """
        width = table.cells_per_row + sum(sweep.n_points for sweep in sweeps)
        if len(table) > rows_within_budget(width, LARGEST_BLOCK):
            return Plan(table, sweeps)
        job, *others = islice(jobs_for(self.model, sweeps, len(table)), 2)
        candidate = None
        if not others:
            job = replace(job, rows=table) if len(table) <= rows_within_budget(width) else job
            with suppress(UnsupportedModel):  # which `evaluate` will report
                candidate = Candidate.of(job, self.model, table)
        return Plan(table, sweeps, candidate=candidate)

    def run(
        self, table: Table, sweeps: Sequence[SweepValues], reducer: Reducer[Reduced]
    ) -> Reduced:
        """Plan and evaluate in one step."""
        return self.evaluate(self.plan(table, sweeps), reducer)

    def evaluate(self, plan: Plan, reducer: Reducer[Reduced]) -> Reduced:
        """What the reducer keeps of every cell. If an engine steps aside, the model is called."""
        task = Task(plan.table, reducer, plan.crossed)
        n_points = plan.n_points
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
            engine = select(Candidate.of(job, self.model), self.model.probe, outputs)[0].engine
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
        probe = self.model.probe
        if not probe.is_examined:
            probe.examine(job_for(self.model, [sweep], len(rows)))
        found = np.empty((len(outputs), len(rows)))
        size = probe.batch_size(table)
        for start in range(0, len(rows), size):
            cells = slice(start, start + size)
            batch = table.rows_with(rows[cells], sweep.at(points[cells]).columns)
            block = probe.predictor.predict(batch).T.astype(float)
            found[:, cells] = outputs.extract(block[..., None])[..., 0]
            self.progress.advance(len(batch))
        return found

    def own(self, table: Table, outputs: Outputs) -> np.ndarray:
        """Shape (outputs, rows): the model's own answer for the rows as they are."""
        return self.predict(
            table, np.arange(len(table)), OWN_PREDICTION, np.zeros(len(table), int), outputs
        )

    def _assign(self, task: Task, plan: Plan) -> Iterator[list[Assignment]]:
        """For each job of the plan in turn, the engines that serve it."""
        model = self.model
        built = (Candidate.of(job, model) for job in jobs_for(model, plan.sweeps, task.n_rows))
        for candidate in [plan.candidate] if plan.candidate else built:
            yield select(candidate, model.probe, task.reducer.outputs)

    def _pieces(self, task: Task, assigned: Iterable[list[Assignment]]) -> Iterator[Piece]:
        """Run the engines, and yield what the reducer makes of each chunk."""
        self.engines = []
        self.fallback_reason = None
        start = 0
        for assignments in assigned:
            for _, engine in assignments:
                self.engines += [x for x in engine.name.split("+") if x not in self.engines]
                self.fallback_reason = self.fallback_reason or engine.fallback_reason
            chunks = sorted(chunks_of(task, assignments, start), key=lambda chunk: chunk.rows.start)
            for piece in spread(task, chunks, self.model):
                rows, points, _ = piece
                assert isinstance(rows, slice)
                self.progress.advance((rows.stop - rows.start) * (points.stop - points.start))
                yield piece
            start += sum(int(job.starts[-1]) for job, _ in assignments) * task.n_crossed
