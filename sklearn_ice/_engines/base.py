"""What every engine is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config

from sklearn_ice._data import NotNumeric, Table
from sklearn_ice._model import Predictor

# How far a curve may stray from the model's own prediction, relative to the predictions' size.
TOLERANCE = {np.dtype(np.float64): 1e-7, np.dtype(np.float32): 1e-4, np.dtype(np.float16): 1e-2}


class StepAside(Exception):
    """An engine does not fully understand this model or data. The message says why."""


class Sweep(NamedTuple):
    """Columns that are varied together. With no columns, it gives each row's own prediction."""

    name: Hashable
    columns: tuple[int, ...]
    n_points: int


class Change(NamedTuple):
    """A sweep whose values differ from row to row, as they may behind a step that is not known."""

    columns: np.ndarray  # ascending; every other column keeps its row's own value
    values: Table  # only those columns, for rows x points cells, a row's points side by side
    n_points: int


class Affine(NamedTuple):
    """The model reads `table @ matrix + offset`."""

    matrix: np.ndarray
    offset: np.ndarray


@dataclass(frozen=True, eq=False)
class Job:
    """Sweeps of distinct columns, for one model.

    Row k of `grid` holds the k-th point of every sweep. So the grids are an ordinary table, and
    whatever prepares rows for a model (a pipeline, a cast, category codes) prepares them too.
    """

    predictor: Predictor
    grid: Table
    sweeps: tuple[Sweep, ...]
    n_rows: int
    method: str
    n_threads: int
    # Affine steps between the table and the model, for the families that can fold them in.
    affine: Affine | None = None
    # What was read from models, kept for all the jobs of one call.
    readings: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def estimator(self) -> Any:
        return self.predictor.estimator

    @property
    def starts(self) -> np.ndarray:
        """Where each sweep starts on the points axis of an engine's output, then where all end."""
        return np.cumsum([0, *(sweep.n_points for sweep in self.sweeps)])

    def owners(self) -> np.ndarray:
        """For each column, the sweep that varies it; one past the last sweep if none does."""
        owners = np.full(self.grid.shape[1], len(self.sweeps))
        for position, sweep in enumerate(self.sweeps):
            owners[list(sweep.columns)] = position
        return owners

    def asking(self, estimator: Any, method: str | None = None) -> "Job":
        """The same sweeps, for a model inside this one."""
        inner = Predictor.of(estimator, method or self.predictor.method)
        return replace(self, predictor=replace(inner, reads_index=self.predictor.reads_index))

    def cells(self, rows: Table, row_numbers: np.ndarray, points: np.ndarray) -> Table:
        """The inputs behind some cells of an engine's output. `points` must be sorted."""
        starts = self.starts
        bounds = np.searchsorted(points, starts)
        first, *rest = (
            rows.mix(row_numbers[low:high], self.grid, points[low:high] - start, sweep.columns)
            for sweep, start, low, high in zip(self.sweeps, starts, bounds, bounds[1:])
            if low < high
        )
        return first.stacked_on(rest) if rest else first


class Engine(ABC):
    """Computes the sweeps of the job that it was built for."""

    name: str
    # The most rows to pass at once, for the sake of the engine's own working arrays.
    max_rows: int
    tolerance: float = TOLERANCE[np.dtype(float)]
    # Why some or all of the work is left to the model's own predict.
    fallback_reason: str | None = None
    calls_model: bool = False  # on every cell, for all of the work or for a part

    @abstractmethod
    def curves(self, rows: Table) -> np.ndarray:
        """A new float64 array (prediction columns, rows, the points of every sweep in turn)."""

    def changed(self, rows: Table, change: Change) -> np.ndarray:
        """Like `curves`, for one sweep that is given cell by cell instead of by the job's grid."""
        raise StepAside(f"the {self.name} engine needs the same values for every row")


# Given to engines that hand work on to the engine of an inner model.
Builder = Callable[[Job], Engine]


def rows_within_budget(cells_per_row: int, max_cells: int = 2**22) -> int:
    """How many rows an array may have: a few such arrays must fit in `working_memory`."""
    allowed = get_config()["working_memory"] * 2**20 / 8 / 4
    return max(1, int(min(max_cells, allowed) // max(1, cells_per_row)))


@contextmanager
def reading(model: Any) -> Iterator[None]:
    """Step aside from data that is not numeric, and from internals that are not as expected."""
    try:
        yield
    except NotNumeric as error:
        raise StepAside(str(error)) from error
    except (AttributeError, KeyError) as error:
        raise StepAside(f"this version of {type(model).__name__} is not known: {error}") from error


def require_finite(values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise StepAside("the data has missing or infinite values, which the model may refuse")
