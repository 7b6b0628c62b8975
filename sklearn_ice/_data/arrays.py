"""Tables with one dtype: NumPy arrays and SciPy sparse matrices."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from sklearn_ice._data.column import Column, Values
from sklearn_ice._data.table import Table


@dataclass(frozen=True, eq=False)
class _UniformTable(Table):
    data: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.data.shape

    @property
    def array_dtype(self) -> np.dtype:
        return self.data.dtype

    def _rows(self, rows: slice | np.ndarray) -> Self:
        return replace(self, data=self.data[rows])

    def narrowed(self, columns: Sequence[int] | np.ndarray) -> Self:
        return replace(self, data=self.data[:, np.asarray(columns, int)])

    def with_floats(self, position: int, values: np.ndarray) -> Self:
        dtype = self.data.dtype if self.data.dtype.kind in "fO" else float
        wide = replace(self, data=self.data.astype(dtype, copy=False))
        return wide.with_columns({position: values.astype(dtype)})

    def widened_for(self, reference: Table) -> Self:
        dtype = reference.array_dtype or np.dtype(float)
        if self.data.dtype.kind in "biuU" and dtype.kind in "iufUO":
            return replace(self, data=self.data.astype(np.result_type(self.data.dtype, dtype)))
        return self


class ArrayTable(_UniformTable):
    @property
    def native(self) -> np.ndarray:
        return self.data

    def column(self, position: int) -> Column:
        return Column(np.ascontiguousarray(self.view(position)))

    @property
    def has_views(self) -> bool:
        return True

    def view(self, position: int) -> np.ndarray:
        return self.data[:, position]

    def rows_with(self, rows: np.ndarray, columns: Mapping[int, Values]) -> Self:
        is_by_row = self.data.flags.c_contiguous  # or `take` would first copy all the rows
        data = self.data.take(rows, axis=0) if is_by_row else np.ascontiguousarray(self.data[rows])
        for position, values in columns.items():
            data[:, position] = values
        return replace(self, data=data, row_params=self._params_at(rows))

    def _mixed(
        self, rows: np.ndarray, donor: Self, donor_rows: np.ndarray, columns: Sequence[int]
    ) -> Self:
        dtype = np.result_type(self.data, donor.data)
        data = np.ascontiguousarray(self.data, dtype).take(rows, axis=0)
        data[:, list(columns)] = donor.data[:, list(columns)].take(donor_rows, axis=0)
        return replace(self, data=data)

    def patched(
        self,
        rows: np.ndarray,
        donor: Self,
        donor_rows: np.ndarray,
        keys: np.ndarray,
        of_column: np.ndarray,
    ) -> Self:
        data = self.data.take(rows, axis=0).astype(
            np.result_type(self.data, donor.data), "C", copy=False
        )
        patch(data, donor.data, donor_rows, keys, of_column)
        return replace(self, data=data, row_params=self._params_at(rows))

    def blanked(self, columns: Sequence[int]) -> Self:
        data = self.data.copy() if columns else self.data
        if columns:
            data[:, list(columns)] = np.nan if data.dtype.kind in "fO" else np.zeros((), data.dtype)
        return replace(self, data=data)

    def repeated(self, n_times: int) -> Self:
        params = {name: values.repeat(n_times, axis=0) for name, values in self.row_params.items()}
        return replace(self, data=self.data.repeat(n_times, axis=0), row_params=params)

    def crossed(self, donor: Self, columns: Sequence[int]) -> Self:
        wide = self.data.astype(np.result_type(self.data, donor.data), copy=False)
        table = replace(self, data=wide).repeated(len(donor))
        for j in columns:
            table.data[:, j].reshape(len(self), -1)[...] = donor.data[:, j]
        return table

    def _stacked(self, others: Sequence[Self]) -> Self:
        return replace(self, data=np.concatenate([table.data for table in (self, *others)]))

    def _floats(self, columns: np.ndarray, absent: float) -> np.ndarray:
        if self.data.dtype.kind not in "biuf":
            return super()._floats(columns, absent)
        return self.data.take(columns, axis=1).astype(float, order="C", copy=False)

    def to_matrix(self) -> np.ndarray:
        return self.data if self.data.dtype == float else self.to_floats()


def patch(
    matrix: np.ndarray,
    donor: np.ndarray,
    donor_rows: np.ndarray,
    keys: np.ndarray,
    of_column: np.ndarray,
) -> None:
    """`Table.patched`, in place in a matrix that holds the rows."""
    starts = keys.searchsorted(of_column)
    ends = keys.searchsorted(of_column, "right")
    for j in np.flatnonzero(ends > starts):
        run = slice(starts[j], ends[j])
        matrix[run, j] = donor[:, j].take(donor_rows[run])


@dataclass(frozen=True, eq=False)
class SparseTable(_UniformTable):
    """Holds CSR, and hands the model the user's format.

    To XGBoost a stored zero is a number and an absent one is missing, so every method keeps
    stored entries as they are, and new zeros are left absent.
    """

    format: str

    @property
    def native(self) -> Any:
        return self.data.asformat(self.format)

    @property
    def is_sparse(self) -> bool:
        return True

    @property
    def cells_per_row(self) -> int:
        return 2 * (1 + self.data.nnz // len(self))  # values and their indices

    @cached_property
    def _by_column(self) -> Any:
        columns = self.data.tocsc()
        columns.sum_duplicates()
        return columns

    def column(self, position: int) -> Column:
        stored = slice(*self._by_column.indptr[position : position + 2])
        values = np.zeros(len(self), self.data.dtype)
        values[self._by_column.indices[stored]] = self._by_column.data[stored]
        return Column(values)

    def filled_with(self, columns: Mapping[int, Values]) -> Self:
        positions = np.array(list(columns), dtype=self.data.indices.dtype)
        block = sparse.csr_array(np.column_stack(list(columns.values())))
        spread = type(self.data)(
            (block.data, positions[block.indices], block.indptr), (block.shape[0], self.shape[1])
        )
        rows = np.arange(block.shape[0])
        return self[:1].mix(0 * rows, replace(self, data=spread), rows, list(columns))

    def rows_with(self, rows: np.ndarray, columns: Mapping[int, Values]) -> Self:
        if not columns:
            return self[rows]
        return self.mix(rows, self.filled_with(columns), np.arange(len(rows)), list(columns))

    def _mixed(
        self, rows: np.ndarray, donor: Self, donor_rows: np.ndarray, columns: Sequence[int]
    ) -> Self:
        donated = np.zeros(self.shape[1], bool)
        donated[list(columns)] = True
        halves = sparse.vstack([self._only(~donated), donor._only(donated)], format="csr")
        paired = halves[np.column_stack([rows, len(self) + donor_rows]).ravel()]
        # Dropping every other row boundary joins each pair into one row.
        joined = (paired.data, paired.indices, paired.indptr[::2].copy())
        data = type(self.data)(joined, (len(rows), self.shape[1]))
        data.sort_indices()
        return replace(self, data=data)

    def blanked(self, columns: Sequence[int]) -> Self:
        return replace(self, data=self._only(~np.isin(np.arange(self.shape[1]), columns)))

    def _only(self, is_wanted: np.ndarray) -> Any:
        kept = is_wanted[self.data.indices]
        kept_before = np.append(0, kept.cumsum()).astype(self.data.indptr.dtype)
        entries = (self.data.data[kept], self.data.indices[kept], kept_before[self.data.indptr])
        return type(self.data)(entries, self.shape)

    def _stacked(self, others: Sequence[Self]) -> Self:
        parts = [table.data for table in (self, *others)]
        return replace(self, data=sparse.vstack(parts, format="csr"))

    def _floats(self, columns: np.ndarray, absent: float) -> np.ndarray:
        stored = self.data[:, columns].tocoo()
        stored.sum_duplicates()
        floats = np.full(stored.shape, absent)
        floats[stored.row, stored.col] = stored.data
        return floats

    def to_matrix(self) -> Any:
        return sparse.csr_array(self.data, dtype=float)
