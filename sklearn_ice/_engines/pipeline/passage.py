"""Follow a change through steps, running each only where the change reaches it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from sklearn_ice._data import Table, as_table
from sklearn_ice._engines.base import Change, StepAside
from sklearn_ice._engines.members import is_patched, steps_of
from sklearn_ice._engines.neighbors.imputation import prefilled
from sklearn_ice._engines.pipeline.lineage import Branch, branches_of, known_source
from sklearn_ice._engines.pipeline.steps import differing, require_alike, transform
from sklearn_ice._model import exact_type


def has_branches(step: Any) -> bool:
    is_plain = exact_type(step) == "sklearn.ColumnTransformer" and not is_patched(step)
    return is_plain and not step.transformer_weights


class Passage(ABC):
    """Some rows on their way through some steps."""

    def __init__(self, steps: Sequence[Any], rows: Table) -> None:
        self.steps, self.rows = steps, rows

    @staticmethod
    def of(steps: Sequence[Any], rows: Table) -> "Passage":
        if not any(map(has_branches, steps)):
            return _Whole(steps, rows)
        return _Branching(steps, rows) if len(steps) == 1 else _Chain(steps, rows)

    @cached_property
    def output(self) -> Table:
        return transform(self.steps, self.rows)

    @abstractmethod
    def carry(self, change: Change) -> Change | None:
        """What a change to the rows does to their output, if anything."""

    def follow(self, change: Change) -> Change:
        """Like `carry`, but nothing is said as a change of one column to its own values."""
        if (carried := self.carry(change)) is not None:
            return carried
        row_numbers = np.arange(len(self.rows)).repeat(change.n_points)
        return Change(np.zeros(1, int), self.output.narrowed([0])[row_numbers], change.n_points)


class _Whole(Passage):
    """Runs the steps on every cell."""

    def carry(self, change: Change) -> Change | None:
        cells = change.cells(self.rows)
        if self.steps:
            cells = prefilled(self.steps[0], self.rows, change, cells)
        cells = transform(self.steps, cells, copy=False)
        require_alike(cells, self.output)
        source = known_source(self.steps, self.rows.shape[1])
        if source is None:
            columns = differing(cells, self.output, (len(self.rows), 1))
        else:
            columns = np.flatnonzero(np.isin(source, change.columns))
        if not len(columns):
            return None
        values = cells if len(columns) == cells.shape[1] else cells.narrowed(columns)
        return Change(columns, values, change.n_points)


class _Chain(Passage):
    @cached_property
    def _links(self) -> tuple[Passage, Passage]:
        cut = max(1, [*map(has_branches, self.steps)].index(True))
        first = Passage.of(self.steps[:cut], self.rows)
        return first, Passage.of(self.steps[cut:], first.output)

    @cached_property
    def output(self) -> Table:
        return self._links[1].output

    def carry(self, change: Change) -> Change | None:
        first, rest = self._links
        carried = first.carry(change)
        return None if carried is None else rest.carry(carried)


class _Vector(NamedTuple):
    """The step that hands a branch its one column as a vector."""

    def transform(self, X: Any) -> Any:
        return _safe_indexing(X, 0, axis=1)


class _Branching(Passage):
    """Runs only those branches of a ColumnTransformer that read a changed column."""

    @cached_property
    def _branches(self) -> list[tuple[Branch, Passage]]:
        return [(branch, self._into(branch)) for branch in branches_of(self.steps[0])]

    def _into(self, branch: Branch) -> Passage:
        steps, rows = steps_of(branch.transformer), self.rows.narrowed(branch.inputs)
        return _Whole([_Vector(), *steps], rows) if branch.takes_vector else Passage.of(steps, rows)

    def carry(self, change: Change) -> Change | None:
        columns, parts = [], []
        for branch, passage in self._branches:
            reached = np.flatnonzero(np.isin(branch.inputs, change.columns))
            if not len(reached):
                continue
            values = change.values.narrowed(change.columns.searchsorted(branch.inputs[reached]))
            if (carried := passage.carry(Change(reached, values, change.n_points))) is not None:
                columns += (branch.outputs.start + carried.columns).tolist()
                parts.append(carried.values)
        if not columns:
            return None
        values = _side_by_side(parts, self.output.narrowed(columns))
        return Change(np.array(columns), values, change.n_points)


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
        raise StepAside("the dtype that a step returns depends on the rows that it is given")
    return filled


def _holds(dtype: np.dtype | None, other: Any) -> bool:
    return dtype is not None and isinstance(other, np.dtype) and np.can_cast(other, dtype)
