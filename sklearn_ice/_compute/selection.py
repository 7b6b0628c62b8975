"""Pick engines for a job, and check them against the model."""

from collections.abc import Sequence
from dataclasses import replace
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
    UnsupportedModel,
    batch_size,
    build,
)
from sklearn_ice._messages import warn
from sklearn_ice._model import Outputs

_CHECKED_SWEEPS = 24


class Assignment(NamedTuple):
    """An engine, and the job that it was built for."""

    job: Job
    engine: Engine


class Candidate(NamedTuple):
    """The fastest engine for a job, not yet checked against the model."""

    job: Job
    engine: Engine
    truth: np.ndarray | None  # for the spot check of `job.rows`, if the model has been asked

    @classmethod
    def of(cls, job: Job, model: CheckedModel) -> "Candidate":
        """This, or an engine later, raises UnsupportedModel if it cannot serve."""
        engine, rows = build(job), job.rows
        if engine.calls_model or rows is None:
            return cls(job, engine, None)
        truth = model.probe_along_with(lambda: job.cells(rows, *_spots(job, len(rows))))
        return cls(job, engine, truth)


def select(candidate: Candidate, probe: Probe, outputs: Outputs) -> list[Assignment]:
    job, engine, truth = candidate
    if engine.calls_model:
        probe.examine(job)
    if isinstance(engine, Batched):
        return by_model_calls(job, probe, engine.fallback_reason)
    if probe.is_random or probe.predictor.reads_index or probe.predictor.matches_labels:
        return by_model_calls(job, probe, "the model is random, or uses the index")
    if engine.hands_back or outputs.has_cliffs:
        engine = ExactFallback(job, engine, outputs)
    return [Assignment(job, _SpotChecked(job, engine, truth))]


def by_model_calls(job: Job, probe: Probe, reason: str | None) -> list[Assignment]:
    """An engine per sweep, so that few rows still make many chunks to share out and count."""
    jobs = [replace(job, predictor=probe.predictor, sweeps=(sweep,)) for sweep in job.sweeps]
    size = batch_size(job)
    return [Assignment(one, Batched(one, reason, size)) for one in jobs]


class _SpotChecked(Engine):
    """Compares some cells of the first rows that it is given with the model's own prediction."""

    def __init__(self, job: Job, engine: Engine, truth: np.ndarray | None) -> None:
        self.job, self.engine, self.truth, self.is_checked = job, engine, truth, False
        self.inherit([engine])

    def curves(self, rows: Table) -> np.ndarray:
        block = self.engine.curves(rows)
        if not (self.is_checked or self._agrees(rows, block)):
            reason = f"the {self.name} engine disagreed with the model's own prediction"
            if self.job.method == "auto":
                warn(f"In a spot check, {reason}. The curves come from calling the model instead.")
            raise UnsupportedModel(reason)
        self.is_checked = True
        return block

    def averages(self, blocks: Blocks, entries: Sequence[Entry]) -> list[np.ndarray]:
        first = next(blocks := iter(blocks))
        found = self.engine.averages(chain([first], blocks), entries)
        self.curves(first[0][:_CHECKED_SWEEPS])
        return found

    def _agrees(self, rows: Table, block: np.ndarray) -> bool:
        job, truth = self.job, self.truth
        row_numbers, points = _spots(job, len(rows))
        if truth is None or rows is not job.rows:
            truth = job.predictor.predict(job.cells(rows, row_numbers, points))
        return agree(block[:, row_numbers, points].T, truth, self.tolerance)


def _spots(job: Job, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and points: the first, the last and two more of some sweeps, each on another row."""
    chosen = spread_out(len(job.sweeps), _CHECKED_SWEEPS)
    starts, sizes = job.starts[chosen], np.diff(job.starts)[chosen]
    points = starts[:, None] + np.outer(sizes - 1, [0, 0.3, 0.6, 1]).round().astype(int)
    return np.resize(spread_out(n_rows, points.size), points.size), points.ravel()
