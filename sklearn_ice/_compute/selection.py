"""Pick engines for a job, and check them against the model."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np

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


def select(job: Job, probe: Probe, outputs: Outputs) -> list[Assignment]:
    """Engines for the job. This, or an engine later, raises UnsupportedModel if it cannot serve."""
    engine = build(job)
    if engine.calls_model:
        probe.examine(job)
    if isinstance(engine, Batched):
        return by_model_calls(job, probe, engine.fallback_reason)
    if probe.is_random or probe.predictor.reads_index or probe.predictor.matches_labels:
        return by_model_calls(job, probe, "the model is random, or uses the index")
    if engine.hands_back or outputs.has_cliffs:
        engine = ExactFallback(job, engine, outputs)
    return [Assignment(job, _SpotChecked(job, engine))]


def by_model_calls(job: Job, probe: Probe, reason: str | None) -> list[Assignment]:
    """An engine per sweep, so that few rows still make many chunks to share out and count."""
    jobs = [replace(job, predictor=probe.predictor, sweeps=(sweep,)) for sweep in job.sweeps]
    size = batch_size(job)
    return [Assignment(one, Batched(one, reason, size)) for one in jobs]


class _SpotChecked(Engine):
    """Compares some cells of the first rows that it is given with the model's own prediction."""

    def __init__(self, job: Job, engine: Engine) -> None:
        self.job, self.engine, self.is_checked = job, engine, False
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
        """At the first, the last and two more points of some sweeps, each on another row."""
        job = self.job
        chosen = spread_out(len(job.sweeps), _CHECKED_SWEEPS)
        starts, sizes = job.starts[chosen], np.diff(job.starts)[chosen]
        points = starts[:, None] + np.outer(sizes - 1, [0, 0.3, 0.6, 1]).round().astype(int)
        points = points.ravel()
        row_numbers = np.resize(spread_out(len(rows), len(points)), len(points))
        truth = job.predictor.predict(job.cells(rows, row_numbers, points))
        return agree(block[:, row_numbers, points].T, truth, self.tolerance)
