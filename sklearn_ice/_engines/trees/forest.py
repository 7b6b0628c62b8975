"""The one format into which every tree library is read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import TOLERANCE, StepAside, require_finite
from sklearn_ice._engines.links import Link


class Nodes(NamedTuple):
    """The nodes of all trees, one tree after another, each with its root first.

    A value goes right if it is above the threshold or, at a categorical split, outside the set.
    """

    starts: np.ndarray  # int64, (n_trees + 1,): where each tree starts
    column: np.ndarray  # int32; negative at a leaf
    threshold: np.ndarray  # float64
    left: np.ndarray  # int32, counted from the tree's start
    right: np.ndarray
    missing_goes_right: np.ndarray  # bool
    category_set: np.ndarray  # int32: a row of `sets`, or -1 at a numeric split
    sets: np.ndarray  # bool, (n_sets, n_codes)
    value: np.ndarray  # float64, (n_nodes, width); only the leaves' rows are read
    first_output: np.ndarray  # int64, (n_trees,): the first of the `width` scores a tree adds to


def make_nodes(
    *,
    sizes: Any,
    column: Any,
    threshold: Any,
    left: Any,
    right: Any,
    missing_goes_right: Any,
    value: Any,
    first_output: Any = 0,
    sets: Mapping[int, Sequence[int] | np.ndarray] | None = None,
) -> Nodes:
    """Give each array the one dtype and layout that the kernels are compiled for.

    `sets` maps each categorical split's node to the codes that go left.
    """
    sets = sets or {}
    n_codes = 1 + max((int(max(codes, default=0)) for codes in sets.values()), default=0)
    if len(sets) * n_codes > 2**28:
        raise StepAside("the model's category codes are too large to tabulate")
    category_set, table = np.full(len(column), -1, np.int32), np.zeros((len(sets), n_codes), bool)
    for row, (node, codes) in enumerate(sets.items()):
        category_set[node], table[row, codes] = row, True
    return Nodes(
        starts=np.append(0, np.cumsum(sizes)).astype(np.int64),
        column=np.ascontiguousarray(column, np.int32),
        threshold=np.ascontiguousarray(threshold, float),
        left=np.ascontiguousarray(left, np.int32),
        right=np.ascontiguousarray(right, np.int32),
        missing_goes_right=np.ascontiguousarray(missing_goes_right, bool),
        category_set=category_set,
        sets=table,
        value=np.ascontiguousarray(value, float).reshape(len(column), -1),
        first_output=np.zeros(len(sizes), np.int64) + first_output,
    )


def set_bits(words: np.ndarray) -> np.ndarray:
    """The members of a bitset held in 32-bit words."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))


@dataclass(frozen=True)
class Encoding:
    """How a library turns a table into the numbers that its thresholds are compared with."""

    precision: type[np.floating]
    accepts_missing: bool = True
    accepts_infinite: bool = False
    absent: float = 0.0  # what an entry left out of a sparse matrix stands for
    # Columns to read as category codes, each with the levels that the model knows in code order.
    levels: Mapping[int, Sequence[Any]] = field(default_factory=dict)
    accepts_unknown_level: bool = True  # as a missing value
    # Closed ranges of numbers that stand for a missing value, by column.
    missing_ranges: Mapping[int, tuple[float, float]] = field(default_factory=dict)
    # A last step on the matrix, which is given with its columns' positions.
    finish: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None

    def encode(self, table: Table, columns: np.ndarray) -> np.ndarray:
        """Some columns of `table` as float64, with NaN for missing."""
        is_coded = np.isin(columns, list(self.levels))
        numbers = table.to_floats(columns[~is_coded], self.absent)
        with np.errstate(over="ignore"):
            values = numbers.astype(self.precision, copy=False).astype(float, copy=False)
        if is_coded.any():
            numbers, values = values, np.empty((len(table), len(columns)))
            values[:, ~is_coded] = numbers
        for place in np.flatnonzero(is_coded):
            values[:, place] = self._codes(table, columns[place])
        for place in np.flatnonzero(np.isin(columns, list(self.missing_ranges))):
            low, high = self.missing_ranges[columns[place]]
            values[(low <= values[:, place]) & (values[:, place] <= high), place] = np.nan
        if not self.accepts_missing:
            require_finite(values)
        if not self.accepts_infinite and np.isinf(values).any():
            raise StepAside("the data has infinite values, which the model may refuse")
        return self.finish(values, columns) if self.finish else values

    def _codes(self, table: Table, position: int) -> np.ndarray:
        known = {level: code for code, level in enumerate(self.levels[position])}
        rows, levels = table.column(position).factorize()
        codes = np.array([known.get(level, np.nan) for level in levels], dtype=float)
        if not self.accepts_unknown_level and np.isnan(codes).any():
            raise StepAside("the data has a level that the model was not fitted on")
        return np.append(codes, np.nan)[rows]


@dataclass(frozen=True)
class Forest:
    """prediction = link(base + the sum of the leaves that the encoded row reaches)."""

    nodes: Nodes
    base: np.ndarray
    link: Link
    encoding: Encoding
    tolerance: float = TOLERANCE[np.dtype(float)]

    def splits_by_category(self, columns: np.ndarray) -> bool:
        is_coded = any(column in self.encoding.levels for column in columns)
        return is_coded or bool(
            np.isin(self.nodes.column[self.nodes.category_set >= 0], columns).any()
        )

    def thresholds_on(self, columns: np.ndarray) -> np.ndarray:
        """Every value of these columns just above which the prediction may change, sorted."""
        found = [self.nodes.threshold[np.isin(self.nodes.column, columns)]]
        ranges = [
            self.encoding.missing_ranges[j] for j in columns if j in self.encoding.missing_ranges
        ]
        if np.isnan(self.encoding.absent):
            ranges.append((0.0, 0.0))
        found += [np.array([np.nextafter(low, -np.inf), high]) for low, high in ranges]
        thresholds = np.unique(np.concatenate(found))
        # Libraries split missing values from all others at a threshold beyond every number.
        beyond = min(1e300, 0.99 * float(np.finfo(self.encoding.precision).max))
        return thresholds[abs(thresholds) < beyond]
