"""Engines for a plain table that stands for windows, lag columns or several inputs."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import networks
from sklearn_ice._engines.base import (
    Builder,
    Engine,
    Job,
    RowSweep,
    Sweep,
    UnsupportedModel,
    kind_of,
    reading,
    rows_within_budget,
    unwrapped,
)
from sklearn_ice._engines.batched import Batched
from sklearn_ice._engines.composed import SideBySide
from sklearn_ice._engines.networks.branches import Branches


def build(job: Job, build_model: Builder, build_family: Builder) -> Engine:
    """`build_family` is the part of `build_model` that does not look at the layout."""
    if job.predictor.derive is not None:
        raise UnsupportedModel("derived columns are recomputed for each of these inputs' cells")
    if job.grid.layout.is_table:
        return Lags(job, build_model)
    model = unwrapped(job.estimator)
    if kind_of(model) not in networks.MODELS:
        raise UnsupportedModel(f"no fast engine reads {type(model).__name__}")
    return _by_input(job if model is job.estimator else job.asking(model), build_family)


def _by_input(job: Job, build_family: Builder) -> Engine:
    """The sweeps that reach only dense layers get that engine, and each other input its own."""
    inputs = job.grid.layout.inputs
    parts = []
    left = list(range(len(job.sweeps)))
    reason = None
    try:
        with reading(job.estimator):
            beyond = networks.read(
                job.estimator, job.predictor.method, job.grid[:1], job.cache
            ).beyond
            dense = [i for i in left if beyond.isdisjoint(job.sweeps[i].columns)]
            if any(job.sweeps[i].columns for i in dense):
                parts.append((dense, build_family(job.only(dense))))
                left = [i for i in left if i not in dense]
    except UnsupportedModel as error:
        reason = str(error)
    by_input: dict[int, list[int]] = {}
    for i in left:  # the rows as they are come last, and join the input before them
        reached = (n for n, one in enumerate(inputs) if one.reads & set(job.sweeps[i].columns))
        by_input.setdefault(next(reached, max(by_input, default=0)), []).append(i)
    parts += [(some, _around_branches(job.only(some), reason)) for some in by_input.values()]
    if all(isinstance(engine, Batched) for _, engine in parts):
        raise UnsupportedModel(parts[0][1].fallback_reason)
    return parts[0][1] if len(parts) == 1 else SideBySide(job, parts)


def _around_branches(job: Job, reason: str | None) -> Engine:
    try:
        with reading(job.estimator):
            return Branches(job)
    except UnsupportedModel as error:
        if job.method != "auto":
            raise UnsupportedModel(reason or str(error)) from error
        return Batched(job, reason or str(error))


class Lags(Engine):
    """A model of an ordinary table keeps its engine. Along lags each row has values of its own."""

    def __init__(self, job: Job, build_model: Builder) -> None:
        self.job = job
        [table] = job.grid.layout.inputs
        self.lags = {
            move.column: np.sort(move.place[move.steps.start : move.steps.stop])
            for move in table.moves
        }
        plain = [self._is_plain(sweep) for sweep in job.sweeps]
        sweeps = [x if is_plain else Sweep(x.name, (), 1) for x, is_plain in zip(job.sweeps, plain)]
        grid = replace(table, moves=()).table_at(job.grid).with_row_params(job.grid.row_params)
        self.inner_job = replace(job, grid=grid, sweeps=tuple(sweeps), rows=None)
        self.inner = build_model(self.inner_job)
        if self.inner.name == "brute":
            raise UnsupportedModel(self.inner.fallback_reason)
        self.fallback = Batched(job)
        self.inherit([self.inner])
        n_points = max(sweep.n_points for sweep in job.sweeps)
        width = max(self.width, job.grid.cells_per_row)
        self.max_rows = min(self.max_rows, rows_within_budget(n_points * width))

    def curves(self, rows: Table) -> np.ndarray:
        unpacked = rows.unpacked
        blocks = np.split(self.inner.curves(unpacked), self.inner_job.starts[1:-1], axis=2)
        for position, sweep in enumerate(self.job.sweeps):
            if not self._is_plain(sweep):
                blocks[position] = self._along_lags(rows, unpacked, sweep)
        return np.concatenate(blocks, axis=2)

    def _is_plain(self, sweep: Sweep) -> bool:
        return self.lags.keys().isdisjoint(sweep.columns)

    def _along_lags(self, rows: Table, unpacked: Table, sweep: Sweep) -> np.ndarray:
        columns = np.unique(np.concatenate([self.lags.get(j, [j]) for j in sweep.columns]))
        cells = rows.crossed(self.job.grid[: sweep.n_points], sweep.columns).unpacked
        row_sweep = RowSweep(columns, cells.narrowed(columns), sweep.n_points)
        with suppress(UnsupportedModel):
            return self.inner.row_sweep_curves(unpacked, row_sweep)
        return self.fallback.row_sweep_curves(unpacked, row_sweep)
