"""A forest made ready for the kernels, once for all the jobs of a call."""

import copy
from typing import Any

import numpy as np

from sklearn_ice._engines.trees.forest import Forest
from sklearn_ice._engines.trees.whole_numbers import in_whole_numbers


class Ensemble:
    def __init__(self, forest: Forest) -> None:
        self.forest, self.n_trees = forest, len(forest.nodes.first_output)
        nodes, units = in_whole_numbers(forest.nodes)
        self.n_digits, self.n_sums = len(units), len(units) * len(forest.base)
        self.unit, self.base = np.tile(units, len(forest.base)), np.zeros(self.n_sums)
        self.base[:: self.n_digits] = forest.base

        # Only the columns that some tree splits on are ever read, or made dense.
        is_used = np.zeros(nodes.column.max() + 2, bool)
        is_used[nodes.column] = True
        self.columns = np.flatnonzero(is_used[:-1])
        if not is_used[:-1].all():
            renumbered = np.append(is_used[:-1].cumsum() - 1, -1).astype(np.int32)
            nodes = nodes._replace(column=renumbered[nodes.column])
        self.nodes = nodes
        self.is_categorical = np.zeros(len(self.columns), bool)
        if len(nodes.sets) or forest.joint_splits:
            is_by_set = (nodes.category_set >= 0) & (nodes.column >= 0)
            self.is_categorical[nodes.column[is_by_set]] = True
        self.cell_kernel: Any = None  # made when first needed, as it serves every row sweep

    def with_sets(self, sets: np.ndarray) -> "Ensemble":
        twin = copy.copy(self)
        twin.nodes = self.nodes._replace(sets=sets)
        return twin

    def values_at(self, leaves: np.ndarray) -> np.ndarray:
        """What each leaf adds to each score."""
        nodes = self.forest.nodes
        firsts = nodes.first_output[nodes.starts.searchsorted(leaves, "right") - 1]
        values = np.zeros((len(leaves), len(self.forest.base)))
        scores = firsts[:, None] + np.arange(nodes.value.shape[1])
        np.put_along_axis(values, scores, nodes.value[leaves], axis=1)
        return values

    def scaled(self, totals: np.ndarray) -> np.ndarray:
        """Sums of whole numbers as floats."""
        sums = totals * self.unit[:, None, None]
        sums += self.base[:, None, None]
        return sums

    def scores(self, sums: np.ndarray, bases: np.ndarray | None) -> np.ndarray:
        """The input of the link. `bases` is each row's own start, if the forest has none."""
        if self.n_digits > 1:
            sums = sums.reshape(-1, self.n_digits, *sums.shape[1:]).sum(axis=1)
        if self.forest.divisor != 1:
            sums /= self.forest.divisor
        if bases is not None:
            sums += (
                bases.astype(self.forest.encoding.precision).reshape(len(bases), -1).T[..., None]
            )
        return sums
