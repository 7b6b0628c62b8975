"""Pick engines for a job, and check them against the model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.probe import Probe, agree
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._data import Table
from sklearn_ice._engines import (
    Batched,
    Blocks,
    Engine,
    Entry,
    ExactFallback,
    Job,
    Sweep,
    UnsupportedModel,
    build,
    past_known_steps,
    tapped,
)
from sklearn_ice._messages import warn
from sklearn_ice._model import Outputs

_CHECKED_SWEEPS = 24
_SMALL_CALL = 2**15  # rows


class Assignment(NamedTuple):
    """An engine, and the job that it was built for."""

    job: Job
    engine: Engine


class Spots(NamedTuple):
    """The cells of a spot check, and the model's prediction for them if it has been asked."""

    n_rows: int  # among which they were chosen
    row_numbers: np.ndarray
    points: np.ndarray
    truth: np.ndarray | None = None

    @classmethod
    def of(cls, job: Job, n_rows: int) -> "Spots":
        """The first, the last and two more points of some sweeps, each on another row."""
        chosen = spread_out(len(job.sweeps), _CHECKED_SWEEPS)
        starts = job.starts[chosen]
        sizes = np.diff(job.starts)[chosen]
        points = starts[:, None] + np.outer(sizes - 1, [0, 0.3, 0.6, 1]).round().astype(int)
        row_numbers = np.resize(spread_out(n_rows, points.size), points.size)
        return cls(n_rows, row_numbers, points.ravel())


class Candidate(NamedTuple):
    """The fastest engine for a job, not yet checked against the model."""

    job: Job
    engine: Engine
    spots: Spots | None = None  # among all the job's rows

    @classmethod
    def of(cls, job: Job, model: CheckedModel, rows: Table | None = None) -> "Candidate":
        """Raises UnsupportedModel, now or when the engine runs, if it cannot serve."""
        if rows is None or model.is_probed or job.method == "brute":
            return cls(job, build(job))
        spots = Spots.of(job, len(rows))
        ask = partial(model.probe_along_with, job, rows, spots.row_numbers, spots.points)
        answer = None
        if (with_tap := tapped(job)) is not None:  # first, since the engine takes what it caches
            answer = ask(with_tap)
        engine = build(job)
        if engine.calls_model and past_known_steps(job.predictor, rows, job.cache)[1].has_index:
            return cls(job, engine)  # it may read the index, which that one call would lack
        if answer is None and not isinstance(engine, Batched):
            answer = ask(job.predictor)
        if answer is None:
            return cls(job, engine)
        model.probe, truth = answer
        return cls(job, engine, spots._replace(truth=truth))


def select(candidate: Candidate, probe: Probe, outputs: Outputs) -> list[Assignment]:
    """The engines that serve a job: the candidate under a spot check, or else the model itself."""
    job, engine, spots = candidate
    if engine.calls_model or engine.runs_user_code:
        probe.examine(job)
    if isinstance(engine, Batched):
        return by_model_calls(job, probe, engine.fallback_reason)
    if probe.is_random or probe.predictor.reads_index or probe.predictor.matches_labels:
        return by_model_calls(job, probe, "the model is random, or uses the index")
    if engine.hands_back or outputs.has_cliffs:
        engine = ExactFallback(job, engine, outputs)
    return [Assignment(job, _SpotChecked(job, engine, spots))]


def by_model_calls(job: Job, probe: Probe, reason: str | None) -> list[Assignment]:
    """An engine for each sweep, or for as many as make one small call of the model.

    So few rows still make many chunks to share out and count.
    """
    probe.examine(job)  # also after an engine has stepped aside
    size = probe.batch_size(job.grid)
    most_points = min(size, _SMALL_CALL) // job.n_rows
    packs: list[list[Sweep]] = []
    n_points = most_points
    for sweep in job.sweeps:
        n_points += sweep.n_points
        if n_points > most_points:
            packs.append([])
            n_points = sweep.n_points
        packs[-1].append(sweep)
    jobs = [replace(job, predictor=probe.predictor, sweeps=tuple(pack)) for pack in packs]
    return [Assignment(one, Batched(one, reason, size)) for one in jobs]


class _SpotChecked(Engine):
    """Compares some cells of the first rows that it is given with the model's own prediction."""

    def __init__(self, job: Job, engine: Engine, spots: Spots | None) -> None:
        self.job = job
        self.engine = engine
        self.spots = spots
        self.is_checked = False
        self.inherit([engine])

    def curves(self, rows: Table) -> np.ndarray:
        """Raises UnsupportedModel if the first block fails the spot check."""
        block = self.engine.curves(rows)
        if not (self.is_checked or self._agrees(rows, block)):
            reason = f"the {self.name} engine disagreed with the model's own prediction"
            if self.job.method == "auto":
                warn(f"In a spot check, {reason}. The curves come from calling the model instead.")
            raise UnsupportedModel(reason)
        self.is_checked = True
        return block

    def averages(self, blocks: Blocks, entries: Sequence[Entry]) -> list[np.ndarray]:
        """The engine's averages, once some curves have passed the spot check."""
        first = next(blocks := iter(blocks))
        found = self.engine.averages(chain([first], blocks), entries)
        self.curves(first[0][:_CHECKED_SWEEPS])
        return found

    def _agrees(self, rows: Table, block: np.ndarray) -> bool:
        """Whether some cells of the block are what the model predicts."""
        job = self.job
        spots = self.spots
        if spots is None or spots.n_rows != len(rows):  # then these are only some of the rows
            spots = Spots.of(job, len(rows))
        truth = spots.truth
        if truth is None:
            truth = job.predictor.predict(job.cells(rows, spots.row_numbers, spots.points))
        return agree(block[:, spots.row_numbers, spots.points].T, truth, self.tolerance)
