"""The one format into which every tree library is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import TOLERANCE, UnsupportedModel
from sklearn_ice._engines.links import Link
from sklearn_ice._engines.trees.encoding import Encoding


class Nodes(NamedTuple):
    """The nodes of all trees, one tree after another, each with its root first.

    A value goes left if it is at most the threshold or, at a categorical split, in the set.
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
    codes = np.concatenate([[], *sets.values()]).astype(int)
    n_codes = 1 + codes.max(initial=0)
    if len(sets) * n_codes > 2**28:
        raise UnsupportedModel("the model's category codes are too large to tabulate")
    category_set, table = np.full(len(column), -1, np.int32), np.zeros((len(sets), n_codes), bool)
    rows = np.arange(len(sets))
    category_set[list(sets)] = rows
    table[rows.repeat([len(one) for one in sets.values()]), codes] = True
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


class JointSplits(Protocol):
    """Splits on several categorical columns at once. The nodes name the first of them."""

    columns: list[int]

    def tabulate(self, rows: Table) -> tuple[np.ndarray, np.ndarray]:
        """A code for each row's combination of levels, and the nodes' sets of these codes."""


@dataclass(frozen=True)
class Forest:
    """prediction = link((base + the sum of the leaves that the encoded row reaches) / divisor)."""

    nodes: Nodes
    base: np.ndarray
    link: Link
    encoding: Encoding
    tolerance: float = TOLERANCE[np.dtype(float)]
    divisor: float = 1
    base_keyword: str | None = None  # by which predict takes another base for each row
    joint_splits: JointSplits | None = None

    def splits_by_category(self, columns: np.ndarray) -> bool:
        coded = {*self.encoding.levels, *(self.joint_splits.columns if self.joint_splits else ())}
        is_coded = any(column in coded for column in columns)
        return is_coded or bool(
            np.isin(self.nodes.column[self.nodes.category_set >= 0], columns).any()
        )

    def levels_of(self, column: int) -> Sequence[Any]:
        """The levels that the model knows, or else the codes that its splits name."""
        if column in self.encoding.levels:
            return self.encoding.levels[column]
        if self.joint_splits or not len(self.nodes.sets):
            return []
        sets = self.nodes.category_set[self.nodes.column == column]
        return np.flatnonzero(self.nodes.sets[sets[sets >= 0]].any(axis=0)).tolist()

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
