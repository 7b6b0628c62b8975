"""Windows, lag columns and several inputs, behind a plain table with a column for each feature.

Each row of that table knows the row of X that it came from. When a model is called, its inputs are
taken from that row, and then moved by as much as the table's columns have.
"""

import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._data.channels import Move
from sklearn_ice._data.frames import PandasTable
from sklearn_ice._data.table import Table


@dataclass(frozen=True, eq=False, kw_only=True)
class Input:
    """One input of a model. As it stands, it only goes along with its row."""

    key: Hashable
    values: Any
    columns: range = range(0)  # of the plain table, which are its own values
    moves: tuple[Move, ...] = ()
    is_tensor: bool = False  # of torch, which is how a function then gets it

    @property
    def reads(self) -> set[int]:
        """The columns of the plain table that it depends on."""
        return {*self.columns, *(move.column for move in self.moves)}

    @property
    def size(self) -> int:
        return prod(self.values.shape[1:])

    def at(self, table: "InputsTable") -> Any:
        """The input for the rows of a plain table."""
        return self.values[table.origins]


class Block(Input):
    """An array with a column of the plain table for each of its own."""

    def at(self, table: "InputsTable") -> Any:
        frame = table.frame.iloc[:, self.columns.start : self.columns.stop]
        is_text = self.values.dtype.kind in "OUS"
        values = np.array(frame.to_numpy(object if is_text else None), order="C")
        return values.reshape(len(table), *self.values.shape[1:])


@dataclass(frozen=True, eq=False, kw_only=True)
class Window(Input):
    """An array of rows by steps by channels, or with the last two swapped."""

    channel_axis: int

    def at(self, table: "InputsTable") -> np.ndarray:
        windows = self.values[table.origins]
        dtype = windows.dtype
        for move, values in table.moved(self.moves):
            channel = np.moveaxis(windows, self.channel_axis, 0)[move.place]
            steps = channel[:, move.steps.start : move.steps.stop]
            moved = move.applied(steps, values, table.origins, dtype.kind != "f")
            steps[...] = _within(moved, dtype)
        return windows


class Frame(Input):
    """A `Table`, which keeps its container and its dtypes. Some of its columns may be lags."""

    def at(self, table: "InputsTable") -> Any:
        return self.table_at(table).native

    def table_at(self, table: "InputsTable") -> Table:
        source: Table = self.values
        frame = table.frame.iloc[:, self.columns.start : self.columns.stop]
        if source.has_index:
            rows: Table = PandasTable(frame.set_axis(source.native.columns, axis=1).copy())
        elif source.array_dtype is not None:
            rows = replace(source, data=np.array(frame.to_numpy(), order="C"))  # type: ignore[call-arg]
        else:
            own = {j: table.column(column).values for j, column in enumerate(self.columns)}
            rows = source[table.origins].with_columns(own)
        for move, values in table.moved(self.moves):
            lags = {j: rows.column(j) for j in move.place[move.steps.start : move.steps.stop]}
            is_whole = [column.kind != "float" for column in lags.values()]
            moved = move.applied(rows.to_floats(list(lags)), values, table.origins, is_whole)
            rows = rows.with_columns(
                {j: _held(new, lags[j].values.dtype) for j, new in zip(lags, moved.T)}
            )
        return rows


def _within(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The nearest values that a dtype of numbers can hold."""
    if dtype.kind == "f":
        return values
    low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    return np.rint(values).clip(low, high)


def _held(values: np.ndarray, dtype: Any) -> Any:
    if isinstance(dtype, np.dtype):
        return _within(values, dtype).astype(dtype)
    return pd.array(_within(values, np.dtype(getattr(dtype, "numpy_dtype", float))), dtype)


@dataclass(frozen=True, eq=False)
class Layout:
    """The inputs of X."""

    inputs: tuple[Input, ...]
    container: type | None  # dict, list or tuple; None for a lone input
    has_index: bool

    @property
    def is_table(self) -> bool:
        """Whether the model takes one ordinary table."""
        return self.container is None and isinstance(self.inputs[0], Frame)

    @cached_property
    def row_size(self) -> int:
        return sum(one.size for one in self.inputs)

    def arranged(self, function: Callable[[Input], Any]) -> Any:
        """What the function gives for each input, arranged as X is."""
        if self.container is dict:
            return {one.key: function(one) for one in self.inputs}
        parts = list(map(function, self.inputs))
        return parts[0] if self.container is None else self.container(parts)


@dataclass(frozen=True, eq=False)
class InputsTable(PandasTable):
    """A plain table that stands for other inputs."""

    inputs: Layout
    origins: np.ndarray  # for each row, its position in X

    @property
    def layout(self) -> Layout:
        return self.inputs

    @property
    def has_index(self) -> bool:
        return self.layout.has_index

    @property
    def for_model(self) -> Any:
        def given(one: Input) -> Any:
            values = one.at(self)
            return sys.modules["torch"].from_numpy(values) if one.is_tensor else values

        return self.layout.arranged(given)

    @property
    def unpacked(self) -> Table:
        [first, *_] = self.layout.inputs
        if not (self.layout.is_table and isinstance(first, Frame)):
            return self
        return first.table_at(self).with_row_params(self.row_params)

    def moved(self, moves: Sequence[Move]) -> list[tuple[Move, np.ndarray]]:
        """Those of the moves whose column has changed in any row, each with that column."""
        if not moves:
            return []
        columns = zip(moves, self.to_floats([move.column for move in moves]).T)
        return [
            (move, values) for move, values in columns if move.changes(values, self.origins).any()
        ]

    def holding(self, other: Table) -> Self:
        return replace(self, frame=other.native)

    def narrowed(self, columns: Sequence[int] | np.ndarray) -> Any:
        return PandasTable(self.frame).narrowed(columns)

    def _rows(self, rows: slice | np.ndarray) -> Self:
        return replace(super()._rows(rows), origins=self.origins[rows])

    def _rows_holding(self, rows: np.ndarray, index: pd.Index, matrix: np.ndarray) -> Self:
        return replace(super()._rows_holding(rows, index, matrix), origins=self.origins[rows])

    def _stacked(self, others: Sequence[Self]) -> Self:
        origins = np.concatenate([table.origins for table in (self, *others)])
        return replace(super()._stacked(others), origins=origins)
