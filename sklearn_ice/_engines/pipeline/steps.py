"""Run a pipeline's steps on tables, and compare what comes out."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._data import Table, Values, as_table
from sklearn_ice._data.column import unboxed
from sklearn_ice._engines.base import RowSweep, UnsupportedModel
from sklearn_ice._model.resources import chunks_in_cache


class Deriving(NamedTuple):
    """The step that recomputes derived columns."""

    derive: Callable[[Table], Table]

    def transform(self, X: Any) -> Any:
        return self.derive(as_table(X)).native


def run(steps: Sequence[Any], table: Table) -> Table:
    """The steps' output. One with copy=False writes into `table`, so pass a copy."""
    data = table.without_index().native
    for step in steps:
        with chunks_in_cache(step):
            data = step.transform(data)
    shape: tuple[int, ...] = getattr(data, "shape", ())
    if len(shape) != 2 or shape[0] != len(table) or hasattr(data, "numpy"):  # as a tensor has
        raise UnsupportedModel(
            f"{type(steps[-1]).__name__} does not return a table of the same rows"
        )
    return as_table(data).with_row_params(table.row_params)


def transform(steps: Sequence[Any], table: Table, *, copy: bool = True) -> Table:
    try:
        return run(steps, table.copy() if copy else table)
    except (UnsupportedModel, MemoryError):
        raise
    except Exception as error:
        # The batched engine meets the same error, and can say which feature caused it.
        raise UnsupportedModel(f"a step before the model raised: {error}") from error


def require_alike(one: Table, other: Table) -> None:
    """Only in a pandas frame can a column be replaced by one of another dtype."""
    if len({(type(x), x.shape[1], x.array_dtype, str(x.labels)) for x in (one, other)}) > 1 or (
        one.labels and not one.has_index and one.native.schema != other.native.schema
    ):
        raise UnsupportedModel(
            "the columns that a step returns depend on the rows that it is given"
        )


def differing(cells: Table, expected: Table, layout: tuple[int, int]) -> np.ndarray:
    """The columns in which any cell differs from what is expected of it.

    Cells are rows by points, and `layout` is (rows, 1) if `expected` has a row for each row, or
    (1, points) if for each point.
    """
    shape = (layout[0], -1) if layout[1] == 1 else (-1, layout[1])
    if isinstance(cells.native, np.ndarray) and cells.native.dtype.kind in "biuf":
        return np.flatnonzero(_differs(cells.native, expected.native, shape, layout))
    places, n_times = np.arange(len(expected)), len(cells) // len(expected)
    places = places.repeat(n_times) if layout[1] == 1 else np.tile(places, n_times)
    if cells.is_sparse:
        found, wanted = cells.to_matrix(), expected[places].to_matrix()
        # To XGBoost a stored zero is not an absent one.
        zeros = [matrix.indices[matrix.data == 0] for matrix in (found, wanted)]
        return np.unique(np.concatenate([(found != wanted).indices, *zeros]))

    def differs(found: Values, wanted: Values) -> bool:
        if found.dtype != wanted.dtype or _levels(found) != _levels(wanted):
            return True
        if not isinstance(found, np.ndarray):
            return not found.equals(wanted.take(places))
        wanted = np.asarray(wanted)
        if found.dtype.kind in "biuf":
            return _differs(found[:, None], wanted[:, None], shape, layout)[0]
        if found.dtype.kind == "O" and not differs(_addresses(found), _addresses(wanted)):
            return False
        return not _are_same(found, wanted[places])

    return np.flatnonzero(list(map(differs, _columns(cells), _columns(expected))))


def shared_points(row_sweep: RowSweep) -> Table | None:
    """The values of a row sweep's points, if they are the same for every row."""
    _, values, n_points = row_sweep
    points = values[:n_points]
    return None if len(differing(values, points, (1, n_points))) else points


def _columns(table: Table) -> Iterator[Values]:
    if isinstance(table.native, pd.DataFrame):  # much quicker than asking for each by position
        return (unboxed(series) for _, series in table.native.items())
    return (table.column(position).values for position in range(table.shape[1]))


def _differs(
    found: np.ndarray, wanted: np.ndarray, shape: tuple[int, int], layout: tuple[int, int]
) -> np.ndarray:
    bits, width = f"u{found.itemsize}", found.shape[1]  # as bits, NaN equals NaN
    found, wanted = found.view(bits), wanted.view(bits)
    if found.flags.f_contiguous:  # NumPy is slow unless it works along the runs of memory
        differs = found.T.reshape(width, *shape) != wanted.T.copy().reshape(width, *layout)
        return differs.any(axis=(1, 2))
    return (found.reshape(*shape, width) != wanted.reshape(*layout, width)).any(axis=0).any(axis=0)


def _addresses(objects: np.ndarray) -> np.ndarray:
    """Text that a step leaves alone is the very same objects, which is far quicker to see."""
    return np.frombuffer(objects.tobytes(), np.uintp)


def _levels(values: Any) -> list[Any] | None:
    return list(values.categories) if isinstance(values, pd.Categorical) else None


def _are_same(found: np.ndarray, wanted: np.ndarray) -> bool:
    """Encoders treat None and NaN as different levels, and so does this."""
    try:
        unequal = found != wanted
        found, wanted = found[unequal], wanted[unequal]
        return bool(((found != found) & (wanted != wanted)).all())
    except (TypeError, ValueError):  # pd.NA, and arrays as values
        return False
