"""Steps that act column by column run once on the rows and once on the grids."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    Blocks,
    Builder,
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
        source, grid = trace(steps, job.grid.shape[1]).source, transform(steps, job.grid)
        if grid.shape[1] != len(source):
            raise UnsupportedModel("the pipeline's output is not as wide as its steps say")
        self.steps, self.rest = steps, build_rest(job.on(grid, source))
        self.inherit([self.rest])
        self.max_rows = min(self.max_rows, rows_within_budget(grid.cells_per_row))
        self.width = max(self.rest.width, grid.cells_per_row)

    def curves(self, rows: Table) -> np.ndarray:
        return self.rest.curves(transform(self.steps, rows))

    def averages(self, blocks: Blocks, entries: Sequence[Entry]) -> list[np.ndarray]:
        return self.rest.averages(((transform(self.steps, x), w) for x, w in blocks), entries)

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        incremental = IncrementalTransform.of(self.steps, rows)
        return self.rest.row_sweep_curves(
            incremental.output, incremental.propagate_always(row_sweep)
        )
