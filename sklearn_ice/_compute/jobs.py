"""Pack the values to try into jobs for the engines."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sklearn_ice._compute.problem import Problem
from sklearn_ice._data import Values
from sklearn_ice._engines import Job, Sweep, rows_within_budget

_FEWEST_POINTS = 256  # in a job, however wide the table is


class Path(NamedTuple):
    """The values that some columns take together, point by point."""

    name: Hashable
    columns: Mapping[int, Values]

    @property
    def n_points(self) -> int:
        return max(map(len, self.columns.values()), default=1)

    def at(self, points: np.ndarray) -> "Path":
        return Path(self.name, {j: values.take(points) for j, values in self.columns.items()})


OWN_PREDICTION = Path(None, {})


def jobs_for(problem: Problem, paths: Iterable[Path], n_rows: int) -> Iterator[Job]:
    """As a rule one job; more if paths share a column, or if their grid would not fit in memory."""
    most = max(_FEWEST_POINTS, rows_within_budget(problem.table.cells_per_row))
    batch: list[Path] = []
    taken: set[int] = set()
    for path in paths:
        for start in range(0, path.n_points, most):
            if taken.intersection(path.columns):
                yield job_for(problem, batch, n_rows)
                batch, taken = [], set()
            points = np.arange(start, min(start + most, path.n_points))
            batch.append(path if len(points) == path.n_points else path.at(points))
            taken.update(path.columns)
    yield job_for(problem, batch, n_rows)


def job_for(problem: Problem, paths: list[Path], n_rows: int) -> Job:
    points = np.arange(max(path.n_points for path in paths))
    columns: dict[int, Values] = {}
    for path in paths:
        columns |= path.at(points.clip(max=path.n_points - 1)).columns
    return Job(
        problem.predictor,
        problem.table.filled_with(columns),
        tuple(Sweep(path.name, tuple(path.columns), path.n_points) for path in paths),
        n_rows,
        problem.options.method,
        problem.workers.n_threads,
        readings=problem.readings,
    )
