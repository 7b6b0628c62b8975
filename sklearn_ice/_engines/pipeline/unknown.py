"""Steps that may mix columns run on every cell, so that nothing about them is guessed.

What they do to a sweep is then plain to see. If every row gets the same values, the rest of the
pipeline is given an ordinary sweep, and otherwise a row sweep.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    Builder,
    Engine,
    Job,
    RowSweep,
    Sweep,
    UnsupportedModel,
    reading,
    rows_within_budget,
)
from sklearn_ice._engines.pipeline.imputation import Bound
from sklearn_ice._engines.pipeline.incremental import (
    IncrementalTransform,
    has_branches,
    imputers_in,
)
from sklearn_ice._engines.pipeline.lineage import branches_of, known_source
from sklearn_ice._engines.pipeline.steps import require_alike, shared_points, transform
from sklearn_ice._model.parts import steps_of


class UnknownSteps(Engine):
    def __init__(
        self, steps: Sequence[Any], job: Job, build_rest: Builder, call_rest: Builder
    ) -> None:
        self.steps, self.job, self.build_rest = steps, job, build_rest
        grid = transform(steps, job.grid)
        source, is_mixed = _known_part(steps, job.grid.shape[1], grid.shape[1])
        self.followed = [
            position
            for position, sweep in enumerate(job.sweeps)
            if is_mixed[list(sweep.columns)].any()
        ]
        # The followed sweeps get their columns and values once there are rows to look at.
        is_followed = np.append(np.isin(job.owners(), self.followed), True)
        self.rest_job = job.on(grid, np.where(is_followed[source], -1, source))
        self.rest, self.fallback = build_rest(self.rest_job), call_rest(self.rest_job)
        self.inherit([self.rest])
        self.calls_model = True
        n_donors = sum(len(imputer._fit_X) for imputer in imputers_in(steps))
        # Rows with gaps may be computed twice, which pays only if the model has an engine.
        self.fills_gaps = n_donors > 0 and not (job.is_small(n_donors) or "brute" in self.name)
        self.hands_back |= self.fills_gaps
        self.width = max(self.rest.width, grid.cells_per_row, job.grid.cells_per_row)
        longest = max((job.sweeps[position].n_points for position in self.followed), default=1)
        self.max_rows = min(self.max_rows, rows_within_budget(longest * self.width))

    def curves(self, rows: Table) -> np.ndarray:
        low = Bound.of(-1, len(rows))
        incremental = self._transform(rows, low if self.fills_gaps else None)
        at_high = cache(lambda some: self._transform(rows[np.array(some)], Bound.of(1, len(some))))
        require_alike(incremental.output, self.rest_job.grid)
        grid, sweeps = self.rest_job.grid, list(self.rest_job.sweeps)
        taken, blocks = {column for sweep in sweeps for column in sweep.columns}, {}
        for position in self.followed:
            given = _as_row_sweep(self.job.sweeps[position], self.job.grid, len(rows))
            row_sweep = incremental.propagate(given)
            if len(rounded := low.take_rounded()):
                row_sweep = row_sweep or incremental.unchanged(given.n_points)
                blocks[position] = self._rest_row_sweep(incremental.output, row_sweep)
                self._hand_back(blocks[position], rounded, position, at_high(tuple(rounded)))
                continue
            if row_sweep is None:
                continue
            columns, values, n_points = row_sweep
            if taken.intersection(columns) or shared_points(row_sweep) is None:
                blocks[position] = self._rest_row_sweep(incremental.output, row_sweep)
            else:
                padded = values[np.arange(len(grid)).clip(max=n_points - 1)]
                grid = RowSweep(columns, padded, 1).cells(grid)
                sweeps[position] = sweeps[position]._replace(columns=tuple(columns.tolist()))
                taken.update(columns)

        if ordinary := [position for position in range(len(sweeps)) if position not in blocks]:
            job = replace(self.rest_job, grid=grid, sweeps=tuple(sweeps[i] for i in ordinary))
            block = self._rest_curves(job, incremental.output)
            if not blocks:
                return block
            blocks.update(zip(ordinary, np.split(block, job.starts[1:-1], axis=2)))
        return np.concatenate([blocks[position] for position in range(len(sweeps))], axis=2)

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        return self._through(self._transform(rows), row_sweep)

    def _transform(self, rows: Table, bound: Bound | None = None) -> IncrementalTransform:
        return IncrementalTransform.of(self.steps, rows, self.job.n_threads, bound)

    def _through(self, incremental: IncrementalTransform, row_sweep: RowSweep) -> np.ndarray:
        return self._rest_row_sweep(incremental.output, incremental.propagate_always(row_sweep))

    def _hand_back(
        self, block: np.ndarray, rounded: np.ndarray, position: int, high: IncrementalTransform
    ) -> None:
        """Put NaN where a sweep's curves depend on how an imputer rounds these rows' means."""
        require_alike(high.output, self.rest_job.grid)
        row_sweep = _as_row_sweep(self.job.sweeps[position], self.job.grid, len(rounded))
        at_low, at_high = block[:, rounded], self._through(high, row_sweep)
        is_sure = np.isclose(at_low, at_high, rtol=self.tolerance / 100, atol=0)
        block[:, rounded] = np.where(is_sure, at_low, np.nan)

    def _rest_curves(self, job: Job, rows: Table) -> np.ndarray:
        with reading(job.estimator):
            engine = self.build_rest(job)
        if engine.hands_back > self.hands_back or engine.tolerance > self.tolerance:
            raise UnsupportedModel(
                "the model needs another engine for the values that a step returned"
            )
        parts = [
            engine.curves(rows[first : first + engine.max_rows])
            for first in range(0, len(rows), engine.max_rows)
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def _rest_row_sweep(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        try:
            return self.rest.row_sweep_curves(rows, row_sweep)
        except UnsupportedModel:
            if self.job.method != "auto":
                raise
            return self.fallback.row_sweep_curves(rows, row_sweep)


def _known_part(
    steps: Sequence[Any], n_inputs: int, n_outputs: int
) -> tuple[np.ndarray, np.ndarray]:
    """The source of each output, or -1; and for each input, whether an unknown step reads it."""
    source = np.full(n_outputs, -1)
    if not has_branches(steps[0]):
        return source, np.ones(n_inputs, bool)
    is_mixed = np.zeros(n_inputs, bool)
    for branch in branches_of(steps[0]):
        known = known_source(steps_of(branch.transformer), len(branch.inputs))
        if known is None:
            is_mixed[branch.inputs] = True
        else:
            source[branch.outputs] = branch.inputs[known]
    return source, is_mixed


def _as_row_sweep(sweep: Sweep, grid: Table, n_rows: int) -> RowSweep:
    columns = np.sort(sweep.columns)
    points = np.tile(np.arange(sweep.n_points), n_rows)
    return RowSweep(columns, grid.narrowed(columns)[points], sweep.n_points)
