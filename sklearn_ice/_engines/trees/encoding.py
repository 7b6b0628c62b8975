"""How a library turns a table into the numbers that its thresholds are compared with."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sklearn_ice._data import Column, Table
from sklearn_ice._engines.base import UnsupportedModel, require_finite


@dataclass(frozen=True)
class Encoding:
    precision: type[np.floating]
    accepts_missing: bool = True
    accepts_infinite: bool = False
    absent: float = 0.0  # what an entry left out of a sparse matrix stands for
    # Columns to read as category codes, each with the levels that the model knows in code order.
    levels: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    accepts_unknown_level: bool = True  # as a missing value
    # Closed ranges of numbers that stand for a missing value, by column.
    missing_ranges: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    truncated: Collection[int] = ()  # columns that are rounded toward zero

    def encode(self, table: Table, positions: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The model's `columns`, which `table` holds at `positions`, as float64 with NaN."""
        is_coded = np.array([column in self.levels for column in columns.tolist()], bool)
        values = table.to_floats(positions[~is_coded], self.absent)
        with np.errstate(over="ignore"):  # round in place, since a wide table is large
            np.positive(values, out=values, dtype=self.precision, casting="same_kind")
        if is_coded.any():
            numbers, values = values, np.empty((len(table), len(columns)))
            values[:, ~is_coded] = numbers
        for place, column in enumerate(columns.tolist()):
            entries = values[:, place]
            if column in self.levels:
                entries[:] = self._codes(table.column(positions[place]), self.levels[column])
            if column in self.missing_ranges:
                low, high = self.missing_ranges[column]
                entries[(low <= entries) & (entries <= high)] = np.nan
            if column in self.truncated:
                np.trunc(entries, out=entries)
        if not self.accepts_missing:
            require_finite(values)
        elif not self.accepts_infinite and np.isinf(values).any():
            raise UnsupportedModel("the data has infinite values, which the model may refuse")
        return values

    def _codes(self, column: Column, fitted: Sequence[Any]) -> np.ndarray:
        known = {level: code for code, level in enumerate(fitted)}
        rows, levels = column.factorize()
        codes = np.array([known.get(level, np.nan) for level in levels], dtype=float)
        if not self.accepts_unknown_level and np.isnan(codes).any():
            raise UnsupportedModel("the data has a level that the model was not fitted on")
        return np.append(codes, np.nan)[rows]
