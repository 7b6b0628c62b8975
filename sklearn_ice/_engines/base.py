"""What every engine is given, and what it returns."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import get_config

from sklearn_ice._data import NotNumeric, Table, as_table
from sklearn_ice._model import Predictor, exact_type, network_of
from sklearn_ice._model.parts import is_patched, look_through

# How far a curve may stray from the model's own prediction, relative to the predictions' size.
TOLERANCE = {np.dtype(np.float64): 1e-7, np.dtype(np.float32): 1e-4, np.dtype(np.float16): 1e-2}
# Plain NumPy, or the model itself, does so much work in the time that it takes to load numba.
SMALL_JOB = 3e7
_PATIENCE = 3  # small jobs: the most larger work that a process leaves to NumPy to spare that


Cache = dict[Hashable, Any]  # what was read from models, kept for all the jobs of one call


class UnsupportedModel(Exception):
    """An engine does not fully understand this model or data. The message says why."""


class Sweep(NamedTuple):
    """Columns that are varied together. With no columns, it gives each row's own prediction."""

    name: Hashable
    columns: tuple[int, ...]
    n_points: int


class RowSweep(NamedTuple):
    """A sweep in which each row has values of its own, as it may have behind an unknown step."""

    columns: np.ndarray  # ascending, at least one; every other column keeps its row's own value
    values: Table  # only those columns, for rows x points cells, a row's points side by side
    n_points: int

    def of_rows(self, rows: slice) -> "RowSweep":
        """The sweep of a run of its rows."""
        cells = slice(rows.start * self.n_points, rows.stop * self.n_points)
        return self._replace(values=self.values[cells])

    def cells(self, rows: Table, by_column: bool = False) -> Table:
        """Every cell as a whole row, in a new table. A bare array can be stored `by_column`."""
        if by_column:
            cells = as_table(rows.native.T.repeat(self.n_points, axis=1).T)
        else:
            cells = rows.repeated(self.n_points)
        if isinstance(cells.native, np.ndarray):  # in place, to spare a copy
            cells.native[:, self.columns] = self.values.native
            return cells
        new = {int(j): self.values.column(place).values for place, j in enumerate(self.columns)}
        return cells.with_columns(new)


Entry = tuple[int, ...]  # the position of a sweep in its job, or of two that are crossed
Blocks = Iterable[tuple[Table, np.ndarray]]  # rows, each with its weight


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
    # Polynomial terms before those steps, a row of exponents each, for the linear family.
    powers: np.ndarray | None = None
    # How far the rounding of those steps may take the model from any engine.
    tolerance: float = 0.0
    cache: Cache = field(default_factory=dict)
    # The rows that the engine will be given, if they are few enough to come all at once.
    rows: Table | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}, "rows": None}  # both are looked up by identity

    @property
    def estimator(self) -> Any:
        return self.predictor.estimator

    @property
    def keywords(self) -> set[str]:
        """The names of what the model's predict is given besides the table."""
        return {*self.predictor.keywords, *self.grid.row_params}

    @property
    def is_folded(self) -> bool:
        """Whether steps lie between the table and the model, so that it cannot just be called."""
        return self.affine is not None or self.powers is not None

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each sweep starts on the points axis of an engine's output, then where all end."""
        return np.cumsum([0, *(sweep.n_points for sweep in self.sweeps)])

    def is_small(self, cost_per_cell: float) -> bool:
        """Whether it is not worth setting up for. The cost is in trees, units or stored rows."""
        return self.n_rows * int(self.starts[-1]) * cost_per_cell < SMALL_JOB

    def owners(self) -> np.ndarray:
        """For each column, the sweep that varies it; one past the last sweep if none does."""
        owners = np.full(self.grid.shape[1], len(self.sweeps))
        for position, sweep in enumerate(self.sweeps):
            owners[list(sweep.columns)] = position
        return owners

    def as_read(self, table: Table) -> Table:
        """A table after the folded steps, up to rounding."""
        if not self.is_folded:
            return table
        values = table.to_floats()
        if self.powers is not None:
            values = (values[:, None] ** self.powers).prod(axis=2)
        if self.affine is not None:
            values = values @ self.affine.matrix + self.affine.offset
        return named_for(self.estimator, values)

    def asking(self, estimator: Any, method: str | None = None) -> "Job":
        """The same sweeps, for a model inside this one."""
        outer = self.predictor
        inner = Predictor.of(estimator, method or outer.method)
        return replace(
            self, predictor=replace(inner, reads_index=outer.reads_index, params=outer.params)
        )

    def only(self, positions: Sequence[int]) -> "Job":
        """Some of the sweeps."""
        return replace(self, sweeps=tuple(self.sweeps[i] for i in positions), rows=None)

    def on(self, grid: Table, source: np.ndarray) -> "Job":
        """The same sweeps on other columns, each made from its `source` column (-1 for none)."""
        owners = np.append(self.owners(), -1)[source]
        sweeps = tuple(
            sweep._replace(columns=tuple(np.flatnonzero(owners == position).tolist()))
            for position, sweep in enumerate(self.sweeps)
        )
        return replace(self, grid=grid, sweeps=sweeps, rows=None)

    def cells(self, rows: Table, row_numbers: np.ndarray, points: np.ndarray) -> Table:
        """The inputs behind some cells of an engine's output.

        `points` must be sorted. At the point -1, a row stays as it is.
        """
        sweeps = np.searchsorted(self.starts, points, "right") - 1
        in_grid = (points - self.starts[sweeps]).clip(0)
        return rows.patched(row_numbers, self.grid, in_grid, sweeps, self.owners())


class Engine(ABC):
    """Computes the sweeps of the job that it was built for."""

    name: str
    # The most rows to pass at once, for the sake of the engine's own working arrays.
    max_rows: int
    width: int = 1  # the most numbers per cell that `row_sweep_curves` makes on the way
    tolerance: float = TOLERANCE[np.dtype(float)]
    # Why some or all of the work is left to the model's own predict.
    fallback_reason: str | None = None
    calls_model: bool = False  # on every cell, for all of the work or for a part
    runs_user_code: bool = False  # which must first be seen to work row by row
    # Whether it may answer NaN for a cell, which the model then settles: see `rounding`.
    hands_back: bool = False

    def inherit(self, parts: Sequence["Engine"]) -> None:
        """Take the name, limits and tolerance from the engines that this one delegates to."""
        self.name = "+".join(sorted({name for part in parts for name in part.name.split("+")}))
        self.max_rows = min(part.max_rows for part in parts)
        self.width = max(part.width for part in parts)
        self.tolerance = max(part.tolerance for part in parts)
        reasons = dict.fromkeys(part.fallback_reason for part in parts if part.fallback_reason)
        self.fallback_reason = "; ".join(reasons) or None
        self.calls_model = any(part.calls_model for part in parts)
        self.runs_user_code = any(part.runs_user_code for part in parts)
        self.hands_back = any(part.hands_back for part in parts)

    @abstractmethod
    def curves(self, rows: Table) -> np.ndarray:
        """A new float64 array (prediction columns, rows, the points of every sweep in turn)."""

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        """The curves along a row sweep, shaped like `curves`. The job's grid plays no part."""
        raise UnsupportedModel(f"the {self.name} engine needs the same values for every row")

    def averages(self, blocks: Blocks, entries: Sequence[Entry]) -> list[np.ndarray]:
        """The mean over the rows, without their curves: (prediction columns, *points) per entry."""
        raise UnsupportedModel(f"the {self.name} engine has no shortcut to an average")


# Given to engines that hand work on to the engine of an inner model.
Builder = Callable[[Job], Engine]


def rows_within_budget(cells_per_row: int, max_cells: int = 2**22) -> int:
    """How many rows an array may have: a few such arrays must fit in `working_memory`."""
    allowed = get_config()["working_memory"] * 2**20 / 8 / 4
    return max(1, int(min(max_cells, allowed) // max(1, cells_per_row)))


@contextmanager
def reading(model: Any) -> Iterator[None]:
    """Step aside from any error, since the model itself can still be asked."""
    try:
        yield
    except NotNumeric as error:
        raise UnsupportedModel(str(error)) from error
    except (UnsupportedModel, MemoryError, Warning):
        raise
    except Exception as error:
        raise UnsupportedModel(
            f"reading {type(model).__name__} raised {type(error).__name__}: {error}"
        ) from error


def unwrapped(model: Any) -> Any:
    """The model inside any searches and frozen estimators, if its type says how it predicts."""
    model = look_through(model)
    if is_patched(model):
        raise UnsupportedModel(f"this {type(model).__name__} has had a prediction method replaced")
    return model


def kind_of(model: Any) -> str:
    """The name under which a family lists a model. Only a network may be of a user's own class."""
    if network_of(model) is model:
        return "keras.Model" if hasattr(model, "predict_on_batch") else "torch.Module"
    return exact_type(model)


def named_for(model: Any, values: np.ndarray) -> Table:
    """An array under the column names that a model or a step was fitted with, if any."""
    names = getattr(model, "feature_names_in_", None)
    return as_table(values if names is None else pd.DataFrame(values, columns=names))


def floats_of(table: Table, model: Any) -> np.ndarray:
    """Every column as numbers, for a model that takes nothing else."""
    with reading(model):
        return table.to_floats()


def require_finite(values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise UnsupportedModel(
            "the data has missing or infinite values, which the model may refuse"
        )


class Allowance:
    """Work that NumPy may still do in this process, before it pays to load some kernels.

    A script that makes one modest call never waits for numba, and one that goes on does so once.
    """

    def __init__(self, module: str) -> None:
        self._module = f"sklearn_ice._engines.{module}"
        self._spent = 0.0

    def covers(self, work: float) -> bool:
        """Whether NumPy should do this work, which then counts as spent."""
        if self._module in sys.modules or self._spent + work >= _PATIENCE * SMALL_JOB:
            return False
        self._spent += work
        return True


def load_kernels(module: str) -> Any:
    """Import a module of compiled kernels. That loads numba, so check `Job.is_small` first."""
    try:
        return import_module(f"sklearn_ice._engines.{module}")
    except Exception as error:  # the kernels use parts of numba that a release may change
        raise UnsupportedModel(f"the compiled kernels cannot be loaded: {error}") from error
