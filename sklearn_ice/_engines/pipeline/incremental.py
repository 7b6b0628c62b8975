"""Pass a row sweep through steps, and run each step only on the columns that it reaches."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from sklearn_ice._data import Table, as_table
from sklearn_ice._engines.base import RowSweep, UnsupportedModel
from sklearn_ice._engines.pipeline.lineage import Branch, branches_of, known_source
from sklearn_ice._engines.pipeline.steps import differing, require_alike, transform
from sklearn_ice._model import exact_type
from sklearn_ice._model.parts import is_patched, steps_of


def has_branches(step: Any) -> bool:
    is_plain = exact_type(step) == "sklearn.ColumnTransformer" and not is_patched(step)
    return is_plain and not step.transformer_weights


class IncrementalTransform(ABC):
    """Transforms some rows once, and then only what a sweep changes in them."""

    def __init__(self, steps: Sequence[Any], rows: Table) -> None:
        self.steps, self.rows = steps, rows

    @staticmethod
    def of(steps: Sequence[Any], rows: Table) -> "IncrementalTransform":
        if not any(map(has_branches, steps)):
            return _Whole(steps, rows)
        return _Branching(steps, rows) if len(steps) == 1 else _Chain(steps, rows)

    @cached_property
    def output(self) -> Table:
        return transform(self.steps, self.rows)

    @abstractmethod
    def propagate(self, row_sweep: RowSweep) -> RowSweep | None:
        """The sweep of the output that a sweep of the input causes; None if it causes none."""

    def propagate_always(self, row_sweep: RowSweep) -> RowSweep:
        """Like `propagate`, but in place of None, a sweep that leaves every row as it is."""
        if (propagated := self.propagate(row_sweep)) is not None:
            return propagated
        unchanged = self.output.narrowed([0]).repeated(row_sweep.n_points)
        return RowSweep(np.zeros(1, int), unchanged, row_sweep.n_points)


class _Whole(IncrementalTransform):
    """Runs the steps on every cell."""

    def propagate(self, row_sweep: RowSweep) -> RowSweep | None:
        cells = transform(self.steps, row_sweep.cells(self.rows), copy=False)
        require_alike(cells, self.output)
        source = known_source(self.steps, self.rows.shape[1])
        if source is None:
            columns = differing(cells, self.output, (len(self.rows), 1))
        else:
            columns = np.flatnonzero(np.isin(source, row_sweep.columns))
        if not len(columns):
            return None
        values = cells if len(columns) == cells.shape[1] else cells.narrowed(columns)
        return RowSweep(columns, values, row_sweep.n_points)


class _Chain(IncrementalTransform):
    @cached_property
    def _links(self) -> tuple[IncrementalTransform, IncrementalTransform]:
        cut = max(1, [*map(has_branches, self.steps)].index(True))
        first = IncrementalTransform.of(self.steps[:cut], self.rows)
        return first, IncrementalTransform.of(self.steps[cut:], first.output)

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
        return (
            _Whole([_Vector(), *steps], rows)
            if branch.takes_vector
            else IncrementalTransform.of(steps, rows)
        )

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
