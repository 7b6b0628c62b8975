"""Pipelines whose steps act column by column: transform once, and sweep the final model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_ice._data import Table, as_table
from sklearn_ice._engines.base import Builder, Engine, Job, StepAside, rows_within_budget
from sklearn_ice._engines.lineage import trace_steps


def build(job: Job, build_inner: Builder) -> Engine:
    *steps, last = (step for _, step in job.estimator.steps)
    source = trace_steps(steps, job.grid.shape[1]).source
    grid = transform(steps, job.grid)
    if grid.shape != (len(job.grid), len(source)):
        raise StepAside("the pipeline's output is not as wide as its steps say")
    inner = build_inner(job.asking(last).on(grid, source))
    return Transformed(steps, inner, grid.cells_per_row)


def transform(steps: Sequence[Any], table: Table) -> Table:
    data = table.copy().without_index().native  # a step with copy=False writes into its input
    for step in steps:
        if step is not None and step != "passthrough":
            try:
                data = step.transform(data)
            except (TypeError, ValueError) as error:
                # The batched engine meets the same error, and can say which feature caused it.
                raise StepAside(f"{type(step).__name__} raised: {error}") from error
    return as_table(data).with_row_params(table.row_params)


class Transformed(Engine):
    def __init__(self, steps: Sequence[Any], inner: Engine, cells_per_row: int) -> None:
        self.steps, self.inner = steps, inner
        self.inherit([inner])
        self.max_rows = min(inner.max_rows, rows_within_budget(cells_per_row))

    def curves(self, rows: Table) -> np.ndarray:
        return self.inner.curves(transform(self.steps, rows))
