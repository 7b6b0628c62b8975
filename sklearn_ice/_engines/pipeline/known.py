"""Steps that act column by column run on the rows and on the grids, and not on every cell."""

from collections.abc import Sequence
from typing import Any, NamedTuple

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
from sklearn_ice._engines.pipeline.lineage import known_source
from sklearn_ice._engines.pipeline.steps import transform
from sklearn_ice._model import Predictor, exact_type
from sklearn_ice._model.parts import PIPELINES, is_patched, look_through, members_of


class Known(NamedTuple):
    """The first steps, as far as they act column by column."""

    steps: Sequence[Any]
    source: np.ndarray  # the input behind each column of their output

    @classmethod
    def among(cls, steps: Sequence[Any], width: int) -> "Known":
        source = np.arange(width)
        for count, step in enumerate(steps):
            if (inputs := known_source([step], len(source))) is None:
                return cls(steps[:count], source)
            source = source[inputs]
        return cls(steps, source)


class KnownSteps(Engine):
    def __init__(self, known: Known, job: Job, build_rest: Builder) -> None:
        steps, source = known
        self.steps, self.job = steps, job
        self.incremental: IncrementalTransform | None = None  # the same rows get many row sweeps
        grid = _transform_grid(steps, job, len(source))
        if grid.shape[1] != len(source):
            raise UnsupportedModel("the pipeline's output is not as wide as its steps say")
        self.rest = build_rest(job.on(grid, source))
        self.inherit([self.rest])
        self.max_rows = min(self.max_rows, rows_within_budget(grid.cells_per_row))
        self.width = max(self.rest.width, grid.cells_per_row)

    def curves(self, rows: Table) -> np.ndarray:
        return self.rest.curves(_output(self.steps, rows, self.job.cache))

    def averages(self, blocks: Blocks, entries: Sequence[Entry]) -> list[np.ndarray]:
        return self.rest.averages(((transform(self.steps, x), w) for x, w in blocks), entries)

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        if self.incremental is None or self.incremental.rows is not rows:
            self.incremental = IncrementalTransform.of(self.steps, rows, self.job.n_threads)
        propagated = self.incremental.propagate_always(row_sweep)
        return self.rest.row_sweep_curves(self.incremental.output, propagated)


def leading_known(predictor: Predictor, table: Table, cache: Cache) -> Known:
    """The known steps that a table passes first, if it is all that a plain pipeline is given."""
    model = look_through(predictor.estimator)
    has_more = predictor.derive is not None or predictor.params or table.row_params or table.layout
    if has_more or exact_type(model) not in PIPELINES or is_patched(model):
        return Known.among([], table.shape[1])
    if (key := (leading_known, id(model))) not in cache:
        [(steps, _)] = members_of(model)
        cache[key] = Known.among(steps, table.shape[1])
    return cache[key]


def cache_outputs(steps: Sequence[Any], job: Job, output: Table) -> int:
    """Keep an output that ends with the job's rows and grid. Returns how many rows precede them."""
    assert job.rows is not None
    middle = len(output) - len(job.grid)
    start = middle - len(job.rows)
    pairs = [(job.rows, output[start:middle]), (job.grid, output[middle:])]
    job.cache[KnownSteps, *map(id, steps)] = pairs
    return start


def cached_output(steps: Sequence[Any], table: Table, cache: Cache) -> Table | None:
    """What the steps made of this very table, if it is the rows or the grid of the last job."""
    pairs = cache.get((KnownSteps, *map(id, steps)), ())
    return next((output for given, output in pairs if given is table), None)


def _output(steps: Sequence[Any], table: Table, cache: Cache) -> Table:
    output = cached_output(steps, table, cache)
    return transform(steps, table) if output is None else output


def _transform_grid(steps: Sequence[Any], job: Job, n_outputs: int) -> Table:
    """On few rows a step costs the same for each call, so the job's rows are taken along."""
    is_due = cached_output(steps, job.grid, job.cache) is None
    if is_due and job.rows is not None and len(job.rows) <= rows_within_budget(n_outputs):
        cache_outputs(steps, job, transform(steps, job.rows.stacked_on([job.grid]), copy=False))
    return _output(steps, job.grid, job.cache)
