"""Pass a row sweep through steps, and run each step only on the columns that it reaches."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, gen_even_slices

from sklearn_ice._data import Table, as_table
from sklearn_ice._engines.base import RowSweep, UnsupportedModel, named_for
from sklearn_ice._engines.pipeline.imputation import Bound, Donors, is_plain_imputer
from sklearn_ice._engines.pipeline.lineage import Branch, branches_of, known_source
from sklearn_ice._engines.pipeline.steps import differing, require_alike, shared_points, transform
from sklearn_ice._model import exact_type, is_thread_safe
from sklearn_ice._model.parts import is_patched, steps_of
from sklearn_ice._threads import calls_on_threads

_NUMBERS_AT_ONCE = 2**18
_FEWEST_COMPARED = 256  # rows, to show that the order of a step's sums plays no part


def has_branches(step: Any) -> bool:
    is_plain = exact_type(step) == "sklearn.ColumnTransformer" and not is_patched(step)
    return is_plain and not step.transformer_weights


def has_shortcut(step: Any) -> bool:
    """Whether a sweep can pass this step for less than running it on every cell."""
    return has_branches(step) or is_plain_imputer(step)


def imputers_in(steps: Sequence[Any]) -> Iterator[Any]:
    """The imputers whose gaps are filled for them, if a transform is given a `Bound`."""
    yield from filter(is_plain_imputer, steps)
    for step in filter(has_branches, steps):
        for branch in branches_of(step):
            yield from imputers_in(steps_of(branch.transformer))


class IncrementalTransform(ABC):
    """Transforms some rows once, and then only what a sweep changes in them."""

    def __init__(
        self, steps: Sequence[Any], rows: Table, n_threads: int, bound: Bound | None = None
    ) -> None:
        self.steps = steps
        self.rows = rows
        self.n_threads = n_threads
        self.bound = bound

    @staticmethod
    def of(
        steps: Sequence[Any], rows: Table, n_threads: int, bound: Bound | None = None
    ) -> "IncrementalTransform":
        if not any(map(has_shortcut, steps)):
            return _Whole(steps, rows, n_threads)
        if len(steps) > 1:
            return _Chain(steps, rows, n_threads, bound)
        return (_Branching if has_branches(steps[0]) else _Imputing)(steps, rows, n_threads, bound)

    def _part(self, steps: Sequence[Any], rows: Table) -> "IncrementalTransform":
        return self.of(steps, rows, self.n_threads, self.bound)

    @cached_property
    def output(self) -> Table:
        return transform(self.steps, self.rows)

    @abstractmethod
    def propagate(self, row_sweep: RowSweep) -> RowSweep | None:
        """The sweep of the output that a sweep of the input causes; None if it causes none."""

    def propagate_always(self, row_sweep: RowSweep) -> RowSweep:
        """Like `propagate`, but with `unchanged` in place of None."""
        return self.propagate(row_sweep) or self.unchanged(row_sweep.n_points)

    def unchanged(self, n_points: int) -> RowSweep:
        """A sweep of the output that leaves every row as it is."""
        return RowSweep(np.zeros(1, int), self.output.narrowed([0]).repeated(n_points), n_points)


class _Whole(IncrementalTransform):
    """Runs the steps on every cell."""

    def propagate(self, row_sweep: RowSweep) -> RowSweep | None:
        blocks = self._blocks(row_sweep.n_points)
        n_threads = min(self.n_threads, len(blocks)) if self._is_thread_safe else 1
        parts = calls_on_threads(partial(self._changes, row_sweep), blocks, n_threads)
        columns = np.unique(np.concatenate([part.columns for part in parts]))
        if not len(columns):
            return None
        first, *rest = (self._values(part, rows, columns) for part, rows in zip(parts, blocks))
        return RowSweep(columns, first.stacked_on(rest) if rest else first, row_sweep.n_points)

    def _blocks(self, n_points: int) -> list[slice]:
        """Rows whose cells fit in the cache, or all at once if each call would cost too much.

        A step is slow to take a frame, which pays only if it has much to do, and can on threads.
        """
        takes_array, gives_array = (
            isinstance(table.native, np.ndarray) for table in (self.rows, self.output)
        )
        n_blocks = 1
        if gives_array and (takes_array or (self._is_thread_safe and self._source is None)):
            n_numbers = len(self.rows) * n_points * max(self.rows.shape[1], self.output.shape[1])
            n_blocks = ceil(n_numbers / _NUMBERS_AT_ONCE)
        return list(gen_even_slices(len(self.rows), n_blocks))

    def _changes(self, row_sweep: RowSweep, rows: slice) -> RowSweep:
        """The sweep of the output for some rows, which may have no columns."""
        cells = transform(self.steps, self._cells(row_sweep.of_rows(rows), rows), copy=False)
        unchanged = self.output[rows]
        require_alike(cells, unchanged)
        if self._source is None:
            columns = differing(cells, unchanged, (len(unchanged), 1))
        else:
            columns = np.flatnonzero(np.isin(self._source, row_sweep.columns))
        values = cells if len(columns) == cells.shape[1] else cells.narrowed(columns)
        return RowSweep(columns, values, row_sweep.n_points)

    def _cells(self, row_sweep: RowSweep, rows: slice) -> Table:
        """What the steps are given for the sweep of some rows."""
        return row_sweep.cells(self.rows[rows], by_column=self._takes_columns)

    @cached_property
    def _takes_columns(self) -> bool:
        """Whether the steps give the same bits for an array that is stored column by column.

        NumPy is then several times faster at whatever has a setting for each column, as a cap has.
        """
        rows = self.rows
        is_array = isinstance(rows.native, np.ndarray) and not rows.row_params
        if not is_array or len(rows) < _FEWEST_COMPARED or self._source is not None:
            return False
        try:
            found = transform(self.steps, as_table(rows.native.copy("F")), copy=False)
            require_alike(found, self.output)
        except UnsupportedModel:
            return False
        return not len(differing(found, self.output, (len(rows), 1)))

    def _values(self, part: RowSweep, rows: slice, columns: np.ndarray) -> Table:
        """The cells of these rows in all the `columns`, of which `part` changes some."""
        if len(part.columns) == len(columns):
            return part.values
        within = part._replace(columns=columns.searchsorted(part.columns))
        return within.cells(self.output[rows].narrowed(columns))

    @cached_property
    def _is_thread_safe(self) -> bool:
        return all(map(is_thread_safe, self.steps))

    @cached_property
    def _source(self) -> np.ndarray | None:
        return known_source(self.steps, self.rows.shape[1])


class _Imputing(_Whole):
    """Fills most gaps before a KNNImputer sees them, if every row is swept over the same points."""

    def _cells(self, row_sweep: RowSweep, rows: slice) -> Table:
        if self.bound is None or self.output.column(0).values.dtype != float:
            return super()._cells(row_sweep, rows)
        shared = shared_points(row_sweep)
        if shared is None or np.isinf(points := shared.to_floats()).any():
            return super()._cells(row_sweep, rows)
        own = self._floats[rows]
        cells, is_rounded = self._donors.cells(own, row_sweep.columns, points, self.bound.sign)
        self.bound.is_rounded[rows] |= is_rounded
        return named_for(self.steps[0], cells.reshape(-1, own.shape[1]))

    @cached_property
    def _floats(self) -> np.ndarray:
        return self.rows.to_floats()

    @cached_property
    def _donors(self) -> Donors:
        return Donors(self.steps[0])


class _Chain(IncrementalTransform):
    @cached_property
    def _links(self) -> tuple[IncrementalTransform, IncrementalTransform]:
        cut = max(1, [*map(has_shortcut, self.steps)].index(True))
        first = self._part(self.steps[:cut], self.rows)
        return first, self._part(self.steps[cut:], first.output)

    @cached_property
    def output(self) -> Table:
        return self._links[1].output

    def propagate(self, row_sweep: RowSweep) -> RowSweep | None:
        first, rest = self._links
        propagated = first.propagate(row_sweep)
        return None if propagated is None else rest.propagate(propagated)


class _Vector(NamedTuple):
    """The step that hands a branch its one column as a vector."""

    def transform(self, X: Any) -> Any:
        return _safe_indexing(X, 0, axis=1)


class _Branching(IncrementalTransform):
    """Runs only those branches of a ColumnTransformer that read a changed column."""

    @cached_property
    def _branches(self) -> list[tuple[Branch, IncrementalTransform]]:
        return [(branch, self._into(branch)) for branch in branches_of(self.steps[0])]

    def _into(self, branch: Branch) -> IncrementalTransform:
        steps, rows = steps_of(branch.transformer), self.rows.narrowed(branch.inputs)
        if branch.takes_vector:
            return _Whole([_Vector(), *steps], rows, self.n_threads)
        return self._part(steps, rows)

    def propagate(self, row_sweep: RowSweep) -> RowSweep | None:
        columns, parts = [], []
        for branch, incremental in self._branches:
            reached = np.flatnonzero(np.isin(branch.inputs, row_sweep.columns))
            if not len(reached):
                continue
            values = row_sweep.values.narrowed(
                row_sweep.columns.searchsorted(branch.inputs[reached])
            )
            if (
                propagated := incremental.propagate(RowSweep(reached, values, row_sweep.n_points))
            ) is not None:
                columns += (branch.outputs.start + propagated.columns).tolist()
                parts.append(propagated.values)
        if not columns:
            return None
        values = _side_by_side(parts, self.output.narrowed(columns))
        return RowSweep(np.array(columns), values, row_sweep.n_points)


def _side_by_side(parts: list[Table], like: Table) -> Table:
    """Joined as the ColumnTransformer joins them: in the container and dtype of its output."""
    dtype = like.array_dtype
    if like.is_sparse:
        joined = sparse.hstack([sparse.csr_array(part.to_matrix()) for part in parts], "csr")
        filled = as_table(type(like.native)(joined, dtype=dtype))
        is_exact = not (filled.to_matrix() != joined).nnz
    else:
        values = [part.column(place).values for part in parts for place in range(part.shape[1])]
        filled = like.filled_with(dict(enumerate(values)))
        is_exact = all(_holds(dtype, column.dtype) for column in values)
    if dtype is not None and dtype.kind not in "fO" and not is_exact:
        raise UnsupportedModel("the dtype that a step returns depends on the rows that it is given")
    return filled


def _holds(dtype: np.dtype | None, other: Any) -> bool:
    return dtype is not None and isinstance(other, np.dtype) and np.can_cast(other, dtype)
