"""What the rest of the package may ask of a container."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._data.column import Column, Values


class NotNumeric(ValueError):
    """A column was needed as numbers and holds something else."""


@dataclass(frozen=True, eq=False)
class Table(ABC):
    """Rows and columns in the user's own container and dtypes. No method changes the data."""

    # Keywords for the model with one entry per row, such as an exposure. They follow their rows.
    row_params: Mapping[str, np.ndarray] = field(default_factory=dict, kw_only=True)

    @property
    @abstractmethod
    def native(self) -> Any:
        """The container itself."""

    @property
    def layout(self) -> Any:
        """If the table stands for other inputs, their `Layout`."""
        return None

    @property
    def for_model(self) -> Any:
        """What a model is given for these rows."""
        return self.native

    @property
    def unpacked(self) -> "Table":
        """The table that a model is given, if it takes one."""
        return self

    def holding(self, other: "Table") -> "Table":
        """These rows, with the values of another table of the same form."""
        return other

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]: ...

    @abstractmethod
    def column(self, position: int) -> Column: ...

    @abstractmethod
    def narrowed(self, columns: Sequence[int] | np.ndarray) -> Self:
        """Some columns, in the order given."""

    @abstractmethod
    def _rows(self, rows: slice | np.ndarray) -> Self: ...

    def filled_with(self, columns: Mapping[int, Values]) -> Self:
        """A new table with these columns, each in its own dtype; the rest repeat the first row."""
        return self.rows_with(np.zeros(max(map(len, columns.values())), int), columns)

    @abstractmethod
    def _mixed(
        self, rows: np.ndarray, donor: Self, donor_rows: np.ndarray, columns: Sequence[int]
    ) -> Self: ...

    @abstractmethod
    def _stacked(self, others: Sequence[Self]) -> Self: ...

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        """Some rows: a copy for an array of positions, perhaps a view for a slice."""
        return self._rows(rows).with_row_params(self._params_at(rows))

    def mix(
        self, rows: np.ndarray, donor: Self, donor_rows: np.ndarray, columns: Sequence[int]
    ) -> Self:
        """A copy of `rows` whose `columns` are taken from the `donor_rows` of `donor`."""
        return self._mixed(rows, donor, donor_rows, columns).with_row_params(self._params_at(rows))

    def repeated(self, n_times: int) -> Self:
        """A copy with each row so many times in turn."""
        return self[np.arange(len(self)).repeat(n_times)]

    def crossed(self, donor: Self, columns: Sequence[int]) -> Self:
        """A copy with each row once for each row of `donor`, from which it takes `columns`."""
        rows = np.arange(len(self)).repeat(len(donor))
        return self.mix(rows, donor, np.tile(np.arange(len(donor)), len(self)), columns)

    def patched(
        self,
        rows: np.ndarray,
        donor: Self,
        donor_rows: np.ndarray,
        keys: np.ndarray,
        of_column: np.ndarray,
    ) -> Self:
        """As `mix`, where each row takes the columns whose key is its own. `keys` are sorted."""
        starts = np.flatnonzero(np.diff(keys, prepend=keys[0] - 1))
        first, *rest = (
            self.mix(own, donor, donated, np.flatnonzero(of_column == key).tolist())
            for key, own, donated in zip(
                keys[starts], np.split(rows, starts[1:]), np.split(donor_rows, starts[1:])
            )
        )
        return first.stacked_on(rest) if rest else first

    def stacked_on(self, others: Sequence[Self]) -> Self:
        """These rows followed by those of `others`."""
        params = {
            name: np.concatenate([table.row_params[name] for table in (self, *others)])
            for name in self.row_params
        }
        return self._stacked(others).with_row_params(params)

    def with_row_params(self, params: Mapping[str, np.ndarray]) -> Self:
        return replace(self, row_params=params) if params or self.row_params else self

    def _params_at(self, rows: slice | np.ndarray) -> dict[str, np.ndarray]:
        return {name: values[rows] for name, values in self.row_params.items()}

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def labels(self) -> list[Hashable] | None:
        """The column names, if the container has any."""
        return None

    @property
    def array_dtype(self) -> np.dtype | None:
        """The dtype of every column, unless this is a frame."""
        return None

    @property
    def is_sparse(self) -> bool:
        return False

    @property
    def has_index(self) -> bool:
        return False

    @property
    def has_views(self) -> bool:
        """Whether `view` is sure to copy nothing."""
        return False

    def view(self, position: int) -> np.ndarray:
        """A column of NumPy's numbers as it lies in memory, only to be read."""
        return np.asarray(self.column(position).values)

    @property
    def cells_per_row(self) -> int:
        """How many numbers a row takes up."""
        return self.shape[1]

    @property
    def for_dtypes(self) -> Self:
        """Where a column's dtype is quickest to read: a short table may have it at hand."""
        return self if len(self) < 10_000 else self[:1]

    def categories(self) -> dict[int, Any]:
        """The columns with a categorical dtype, each with its levels in code order if known."""
        return {}

    def index_at(self, rows: np.ndarray) -> pd.Index:
        """The labels by which the user knows these rows."""
        return pd.Index(rows)

    def without_index(self) -> Self:
        return self

    def compacted(self) -> Self:
        """Without the labels of other rows, which an index may still hold."""
        return self

    @abstractmethod
    def blanked(self, columns: Sequence[int]) -> Self:
        """With nothing left of these columns: missing values, or else zeros."""

    def plain_columns(self) -> list[int]:
        """The positions of the columns that hold plain numbers or booleans."""
        columns = map(self.column, range(self.shape[1]))
        return [j for j, one in enumerate(columns) if one.is_number or one.values.dtype.kind == "b"]

    def with_columns(self, columns: Mapping[int, Values]) -> Self:
        """A table with these columns in place of its own, which may share the others."""
        return self.rows_with(np.arange(len(self)), columns)

    @abstractmethod
    def rows_with(self, rows: np.ndarray, columns: Mapping[int, Values]) -> Self:
        """A copy of some rows, with these columns in place of their own."""

    @abstractmethod
    def with_floats(self, position: int, values: np.ndarray) -> Self:
        """As `with_columns`, for numbers that the column's dtype may not hold."""

    def copy(self) -> Self:
        return self[np.arange(len(self))]

    def widened_for(self, reference: "Table") -> Self:
        """Take the reference's dtypes where these could not hold its values.

        A row typed in by hand has integers where the training data has floats, and knows only
        its own category.
        """
        return self

    def to_floats(
        self, columns: Sequence[int] | np.ndarray | None = None, absent: float = 0.0
    ) -> np.ndarray:
        """A new float64 array of these columns, or of all. `absent` fills a sparse matrix."""
        chosen = np.arange(self.shape[1]) if columns is None else np.asarray(columns, int)
        return self._floats(chosen, absent)

    def _floats(self, columns: np.ndarray, absent: float) -> np.ndarray:
        floats = np.empty((len(self), len(columns)))
        for place, position in enumerate(columns):
            try:
                floats[:, place] = self.column(position).to_floats()
            except (TypeError, ValueError) as error:
                label = self.labels[position] if self.labels else int(position)
                raise NotNumeric(f"column {label!r} is not numeric") from error
        return floats

    def to_matrix(self) -> Any:
        """Every column as numbers, only to be read: sparse if this table is."""
        return self.to_floats()
