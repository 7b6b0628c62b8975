"""Pack the values to try into jobs for the engines."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._data import Values
from sklearn_ice._engines import Job, Sweep, rows_within_budget

_FEWEST_POINTS = 256  # in a job, however wide the table is


class SweepValues(NamedTuple):
    """A sweep with the values that its columns take, before it is packed into a job."""

    name: Hashable
    columns: Mapping[int, Values]

    @property
    def n_points(self) -> int:
        return max(map(len, self.columns.values()), default=1)

    def at(self, points: np.ndarray) -> "SweepValues":
        """The sweep through only these of its points."""
        return SweepValues(
            self.name, {j: values.take(points) for j, values in self.columns.items()}
        )


OWN_PREDICTION = SweepValues(None, {})


def jobs_for(model: CheckedModel, sweeps: Iterable[SweepValues], n_rows: int) -> Iterator[Job]:
    """One job, or more if sweeps share a column or their grid would not fit in memory."""
    most = max(_FEWEST_POINTS, rows_within_budget(model.table.cells_per_row))
    batch: list[SweepValues] = []
    taken: set[int] = set()
    for sweep in sweeps:
        for start in range(0, sweep.n_points, most):
            if taken.intersection(sweep.columns):
                yield job_for(model, batch, n_rows)
                batch = []
                taken = set()
            points = np.arange(start, min(start + most, sweep.n_points))
            batch.append(sweep if len(points) == sweep.n_points else sweep.at(points))
            taken.update(sweep.columns)
    yield job_for(model, batch, n_rows)


def job_for(model: CheckedModel, sweeps: list[SweepValues], n_rows: int) -> Job:
    """One job for sweeps of distinct columns. A shorter sweep repeats its last point."""
    points = np.arange(max(sweep.n_points for sweep in sweeps))
    columns: dict[int, Values] = {}
    for sweep in sweeps:
        columns |= sweep.at(points.clip(max=sweep.n_points - 1)).columns
    return Job(
        model.predictor,
        model.table.filled_with(columns) if columns else model.first_row,
        tuple(Sweep(sweep.name, tuple(sweep.columns), sweep.n_points) for sweep in sweeps),
        n_rows,
        model.method,
        model.workers.n_threads,
        cache=model.cache,
    )
