"""Steps that act column by column run on the rows and on the grids, and not on every cell."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    Blocks,
    Builder,
    Cache,
    Engine,
    Entry,
    Job,
    RowSweep,
    UnsupportedModel,
    rows_within_budget,
)
from sklearn_ice._engines.pipeline.incremental import IncrementalTransform
from sklearn_ice._engines.pipeline.lineage import trace
from sklearn_ice._engines.pipeline.steps import transform


class KnownSteps(Engine):
    def __init__(self, steps: Sequence[Any], job: Job, build_rest: Builder) -> None:
        self.steps, self.job = steps, job
        self.incremental: IncrementalTransform | None = None  # the same rows get many row sweeps
        source = trace(steps, job.grid.shape[1]).source
        grid = _transform_grid(steps, job, len(source))
        if grid.shape[1] != len(source):
            raise UnsupportedModel("the pipeline's output is not as wide as its steps say")
        self.rest = build_rest(job.on(grid, source))
        self.inherit([self.rest])
        self.max_rows = min(self.max_rows, rows_within_budget(grid.cells_per_row))
        self.width = max(self.rest.width, grid.cells_per_row)

    def curves(self, rows: Table) -> np.ndarray:
        output = cached_output(self.steps, rows, self.job.cache)
        return self.rest.curves(transform(self.steps, rows) if output is None else output)

    def averages(self, blocks: Blocks, entries: Sequence[Entry]) -> list[np.ndarray]:
        return self.rest.averages(((transform(self.steps, x), w) for x, w in blocks), entries)

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        if self.incremental is None or self.incremental.rows is not rows:
            self.incremental = IncrementalTransform.of(self.steps, rows)
        propagated = self.incremental.propagate_always(row_sweep)
        return self.rest.row_sweep_curves(self.incremental.output, propagated)


def cached_output(steps: Sequence[Any], rows: Table, cache: Cache) -> Table | None:
    """What the steps made of this very table, if it went through them with a job's grid."""
    given, output = cache.get((KnownSteps, *map(id, steps)), (None, None))
    return output if given is rows else None


def _transform_grid(steps: Sequence[Any], job: Job, n_outputs: int) -> Table:
    """On few rows a step costs the same for each call, so the job's rows are taken along."""
    if job.rows is None or len(job.rows) > rows_within_budget(n_outputs):
        return transform(steps, job.grid)
    both = transform(steps, job.rows.stacked_on([job.grid]), copy=False)
    job.cache[KnownSteps, *map(id, steps)] = job.rows, both[: len(job.rows)]
    return both[len(job.rows) :]
