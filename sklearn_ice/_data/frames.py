"""Tables with a dtype per column: pandas, and through narwhals polars and pyarrow."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from sklearn_ice._data.arrays import patch
from sklearn_ice._data.column import Column, Values, boxed, joined, unboxed
from sklearn_ice._data.table import Table

_PLAIN_NAME = "values"  # polars reads a name such as "^b$" as a pattern, even in a lone series


@dataclass(frozen=True, eq=False)
class _Frame(Table):
    frame: Any

    @property
    def shape(self) -> tuple[int, int]:
        return self.frame.shape

    @property
    def labels(self) -> list[Hashable]:
        return list(self.frame.columns)


class PandasTable(_Frame):
    @property
    def native(self) -> pd.DataFrame:
        return self.frame

    @property
    def has_index(self) -> bool:
        return True

    @property
    def has_views(self) -> bool:
        return True

    def categories(self) -> dict[int, Any]:
        return {
            j: list(dtype.categories)
            for j, dtype in enumerate(self._dtypes)
            if isinstance(dtype, pd.CategoricalDtype)
        }

    def index_at(self, rows: np.ndarray) -> pd.Index:
        return self.frame.index.take(rows)

    def without_index(self) -> Self:
        frame = self.frame.copy(deep=False)
        frame.index = pd.RangeIndex(len(frame))
        return self._alike(frame)

    def compacted(self) -> Self:
        index = self.frame.index
        if isinstance(index, pd.CategoricalIndex):
            index = index.remove_unused_categories()
        elif isinstance(index, pd.MultiIndex):
            index = index.remove_unused_levels()
        return replace(self, frame=self.frame.set_axis(index))

    def column(self, position: int) -> Column:
        if not self._is_small:
            return Column(self._values(position))
        if position not in self._columns:
            values = self._values(position) if self._matrix is None else self._matrix[:, position]
            self._columns[position] = Column(values)
        return self._columns[position]

    def _values(self, position: int) -> Values:
        columns = self.frame.columns
        label = columns[position]
        is_key = type(label) is str and columns.is_unique  # which is found twice as fast
        return unboxed(self.frame[label] if is_key else self.frame.iloc[:, position])

    def narrowed(self, columns: Sequence[int] | np.ndarray) -> Self:
        return replace(self, frame=self.frame.iloc[:, list(columns)])

    def _rows(self, rows: slice | np.ndarray) -> Self:
        if isinstance(rows, slice):
            return self._alike(self.frame.iloc[rows])
        if len(rows) != len(self) or not np.array_equal(rows, np.arange(len(self))):
            return self._alike(self.frame.take(rows))
        frame = self.frame.copy()  # where `take` would return a view
        frame.index = frame.index.take(rows)  # of the type that any other rows would get
        return self._alike(frame)

    def _alike(self, frame: pd.DataFrame, **more: Any) -> Self:
        """With another frame of the same dtypes, which pandas would take long to list again."""
        table = replace(self, frame=frame, **more)
        if "_dtypes" in vars(self):
            vars(table)["_dtypes"] = self._dtypes
        return table

    def filled_with(self, columns: Mapping[int, Values]) -> Self:
        table = super().filled_with(columns)
        table._columns.update({j: Column(values) for j, values in columns.items()})
        return table

    def crossed(self, donor: Self, columns: Sequence[int]) -> Self:
        if not self._shares_dtype(donor):
            return super().crossed(donor, columns)
        by_column = self.frame.to_numpy().T.repeat(len(donor), axis=1)  # far sooner than `take`
        for j in columns:
            by_column[j].reshape(len(self), -1)[...] = donor.column(j).values
        rows = np.arange(len(self)).repeat(len(donor))
        return self._rows_holding(rows, self.frame.index.repeat(len(donor)), by_column.T)

    def patched(
        self,
        rows: np.ndarray,
        donor: Self,
        donor_rows: np.ndarray,
        keys: np.ndarray,
        of_column: np.ndarray,
    ) -> Self:
        # pandas takes long over each step, so do not make a frame for each key and stack them.
        if self._shares_dtype(donor):
            matrix = self._matrix_at(rows)
            patch(matrix, donor.frame.to_numpy(), donor_rows, keys, of_column)
            return self._rows_holding(rows, self.index_at(rows), matrix)
        is_donated = keys[:, None] == of_column
        columns = {}
        places = np.arange(len(rows))
        for j in np.flatnonzero(is_donated.any(axis=0)).tolist():
            own = self.column(j).values.take(rows)
            given = donor.column(j).values.take(donor_rows)
            columns[j] = joined([own, given]).take(places + len(rows) * is_donated[:, j])
        return self.rows_with(rows, columns)

    @cached_property
    def _dtypes(self) -> list[Any]:
        return self.frame.dtypes.tolist()

    @cached_property
    def _one_dtype(self) -> np.dtype | None:
        """The dtype of a plain frame that is no more than a matrix of numbers."""
        first, *others = set(self._dtypes)
        is_numeric = isinstance(first, np.dtype) and first.kind in "biuf"
        return first if is_numeric and self._is_plain and not others else None

    def _shares_dtype(self, other: Self) -> bool:
        """Whether both are matrices of numbers, of the same dtype."""
        own = self._one_dtype
        return own is not None and other._one_dtype is not None and own == other._one_dtype

    @property
    def _is_plain(self) -> bool:
        """Whether nothing is lost if the frame is built anew from its values and labels."""
        return type(self.frame) is pd.DataFrame and not self.frame.attrs

    @cached_property
    def _is_small(self) -> bool:
        """Then most of a call's time would go to pandas, so what it hands out is kept."""
        return self.frame.size <= 2**18

    @cached_property
    def _columns(self) -> dict[int, Column]:
        return {}

    @cached_property
    def _matrix(self) -> np.ndarray | None:
        return None if self._one_dtype is None else self.frame.to_numpy()

    def _matrix_at(self, rows: np.ndarray) -> np.ndarray:
        """A copy of some rows of a frame with one dtype, stored by column as pandas has it."""
        if len(rows) < len(self) and not self._is_small:  # a whole matrix may be a large copy
            return self.frame.take(rows).to_numpy(copy=True)
        return self.frame.to_numpy().T.take(rows, axis=1).T

    def _rows_holding(self, rows: np.ndarray, index: pd.Index, matrix: np.ndarray) -> Self:
        """Some rows, under their index, with the values of this matrix."""
        frame = pd.DataFrame(matrix, index, self.frame.columns, copy=False)
        return self._alike(frame, row_params=self._params_at(rows))

    def _mixed(
        self, rows: np.ndarray, donor: Self, donor_rows: np.ndarray, columns: Sequence[int]
    ) -> Self:
        return self._rows(rows)._set({j: donor.column(j).values.take(donor_rows) for j in columns})

    def with_columns(self, columns: Mapping[int, Values]) -> Self:
        return replace(self, frame=self.frame.copy(deep=False))._set(columns)

    def with_floats(self, position: int, values: np.ndarray) -> Self:
        return self.with_columns({position: values})

    def blanked(self, columns: Sequence[int]) -> Self:
        return self.with_columns({j: np.full(len(self), np.nan) for j in columns})

    def plain_columns(self) -> list[int]:
        return [j for j, dtype in enumerate(self._dtypes) if dtype.kind in "biuf"]

    def _set(self, columns: Mapping[int, Values]) -> Self:
        """Replace columns in place, in a frame that nobody else holds."""
        for position, values in columns.items():
            self.frame.isetitem(position, _boxed(values, self.frame.index))
        return replace(self)  # without what was cached of the old columns

    def rows_with(self, rows: np.ndarray, columns: Mapping[int, Values]) -> Self:
        dtype = self._one_dtype
        if dtype is not None and all(values.dtype == dtype for values in columns.values()):
            matrix = self._matrix_at(rows)
            for position, values in columns.items():
                matrix[:, position] = values
            return self._rows_holding(rows, self.index_at(rows), matrix)
        if len(columns) < self.shape[1] or not self._is_plain or self.layout:
            return self[rows]._set(columns)
        index = self.frame.index.take(rows)
        frame = pd.DataFrame({j: _boxed(columns[j], index) for j in sorted(columns)}, index)
        frame.columns = self.frame.columns
        return replace(self, frame=frame, row_params=self._params_at(rows))

    def _stacked(self, others: Sequence[Self]) -> Self:
        return replace(self, frame=pd.concat([table.frame for table in (self, *others)]))

    def widened_for(self, reference: Table) -> Self:
        columns = {}
        for position in range(self.shape[1]):
            own = self.column(position)
            wide = reference.column(position)
            if own.is_narrower_than(wide):
                columns[position] = wide.hold_with_gaps(own)
        return self.copy()._set(columns) if columns else self

    def _floats(self, columns: np.ndarray, absent: float) -> np.ndarray:
        if len(columns) == 1:  # which needs no look at a wide frame's other dtypes
            return super()._floats(columns, absent)
        dtypes = {self._dtypes[j] for j in columns.tolist()}
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return super()._floats(columns, absent)
        is_all = np.array_equal(columns, np.arange(self.shape[1]))
        chosen = self.frame if is_all else self.frame.take(columns, axis=1)
        return np.array(chosen.to_numpy(float), order="C")


class NarwhalsTable(_Frame):
    @property
    def native(self) -> Any:
        return self.frame.to_native()

    def categories(self) -> dict[int, Any]:
        dtypes = enumerate(self.frame.schema.values())
        return {j: None for j, dtype in dtypes if dtype in (nw.Categorical, nw.Enum)}

    def column(self, position: int) -> Column:
        return Column(_to_values(self.frame[:, int(position)]))

    def narrowed(self, columns: Sequence[int] | np.ndarray) -> Self:
        return replace(self, frame=self.frame[:, [int(j) for j in columns]])

    def _rows(self, rows: slice | np.ndarray) -> Self:
        return replace(self, frame=self.frame[rows, :])

    def rows_with(self, rows: np.ndarray, columns: Mapping[int, Values]) -> Self:
        return self[rows]._with(self._series(columns))

    def with_columns(self, columns: Mapping[int, Values]) -> Self:
        return self._with(self._series(columns))

    def with_floats(self, position: int, values: np.ndarray) -> Self:
        wide = self._with([self.frame[:, position].cast(nw.Float64)])
        return wide.with_columns({position: values})

    def blanked(self, columns: Sequence[int]) -> Self:
        nothing = np.full(len(self), np.nan)
        library = self.frame.implementation
        return self._with(
            [nw.new_series(str(self.labels[j]), nothing, backend=library) for j in columns]
        )

    def _series(self, columns: Mapping[int, Values]) -> list[nw.Series]:
        return [_to_series(Column(new), self.frame[:, j]) for j, new in columns.items()]

    def _mixed(
        self, rows: np.ndarray, donor: Self, donor_rows: np.ndarray, columns: Sequence[int]
    ) -> Self:
        return self._rows(rows)._with([donor.frame[:, int(j)][donor_rows] for j in columns])

    def _with(self, columns: list[nw.Series]) -> Self:
        return replace(self, frame=self.frame.with_columns(columns)) if columns else self

    def _stacked(self, others: Sequence[Self]) -> Self:
        return replace(self, frame=nw.concat([table.frame for table in (self, *others)]))

    def widened_for(self, reference: Table) -> Self:
        if not isinstance(reference, NarwhalsTable):
            return self
        columns = []
        for position in range(self.shape[1]):
            own = self.column(position)
            if own.is_narrower_than(reference.column(position)):
                columns.append(_to_series(own, reference.frame[:, position]))
        return self._with(columns)


def _boxed(values: Values, index: pd.Index) -> Any:
    """A Series stops pandas from inferring another dtype for objects."""
    return boxed(values, index) if values.dtype == object else values


def is_frame(data: Any) -> bool:
    return not isinstance(data, np.ndarray) and nw.dependencies.is_into_dataframe(data)


def to_pandas(frame: Any) -> pd.DataFrame:
    """Any frame in the pandas dtypes that are nearest to its own."""
    if isinstance(frame, pd.DataFrame):
        return frame
    table = NarwhalsTable(nw.from_native(frame, eager_only=True))
    columns = {}
    categorical = table.categories()
    for position, label in enumerate(table.labels):
        column = table.column(position)
        is_plain = column.values.dtype.kind in "biu" and not column.missing.any()
        values = column.plain if is_plain else column.values
        values = pd.Categorical(values) if position in categorical else values
        columns[label] = boxed(values)
    return pd.DataFrame(columns)


def _to_values(series: nw.Series) -> Values:
    series, dtype = series.alias(_PLAIN_NAME), series.dtype
    if dtype.is_float() or dtype == nw.Duration:
        return series.to_numpy()
    if dtype.is_integer():
        return pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if dtype == nw.Boolean:
        return pd.array(series.to_list(), "boolean")
    if isinstance(dtype, nw.Datetime):
        if dtype.time_zone is None:
            return series.to_numpy()
        utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.DatetimeIndex(utc).tz_localize("UTC").tz_convert(dtype.time_zone).array
    if dtype in (nw.Enum, nw.Categorical) and nw.is_ordered_categorical(series):
        return pd.Categorical(series.to_list(), series.cat.get_categories().to_list(), ordered=True)
    return np.fromiter(series.to_list(), dtype=object, count=len(series))


def _to_series(column: Column, like: nw.Series) -> nw.Series:
    """The values in the very type of `like`, which is more exact than a narwhals dtype."""
    library = nw.get_native_namespace(like)
    native = like.to_native()
    values: Any
    if column.values.dtype.kind in "mM":
        values = np.full(len(column), "NaT", column.plain.dtype)
        values[~column.missing] = column.plain
    else:
        gap = np.nan if like.dtype.is_float() and like.alias(_PLAIN_NAME).is_nan().any() else None
        values = np.where(column.missing, gap, np.asarray(column.values.astype(object))).tolist()  # type: ignore[arg-type]
    if not like.implementation.is_pyarrow():
        built = library.Series(values, strict=False).cast(native.dtype)
    elif library.types.is_dictionary(native.type):
        known = native.combine_chunks()  # keep the codes of the levels that exist
        levels = dict.fromkeys([*known.dictionary.to_pylist(), *values])
        codes = {level: code for code, level in enumerate(x for x in levels if x is not None)}
        coded = library.DictionaryArray.from_arrays(
            library.array([codes.get(value) for value in values], native.type.index_type),
            library.array(list(codes), native.type.value_type),
            ordered=native.type.ordered,
        )
        built = library.chunked_array([coded])
    else:
        built = library.chunked_array([library.array(values).cast(native.type)])
    return nw.from_native(built, series_only=True).alias(like.name)
