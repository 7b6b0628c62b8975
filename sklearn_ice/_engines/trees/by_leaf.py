"""Curves of small trees in plain NumPy, from which rows meet each leaf's conditions.

A cell reaches a leaf if its point meets the leaf's condition on the sweep, and its row all the
others. So the sums are one product: of what each condition adds at each point, and of the rows
that meet the others. Along a grid the first seldom changes, so it is kept as sparse steps.
"""

from typing import Any

import numpy as np
from scipy import sparse

from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.leaves import Paths
from sklearn_ice._engines.trees.sweeps import TreeSweeps


def cost(nodes: Nodes, n_rows: int) -> float:
    """As measured, in the unit of `Job.is_small` times cells. Setting up is worth 300 rows."""
    n_leaves = len(nodes.column) / 2
    return 1.5 * (n_rows + 300) * n_leaves * np.log2(n_leaves / len(nodes.first_output) + 1)


class ByLeaf:
    """The product has a term for each condition, and then one for each leaf as a whole."""

    def __init__(self, nodes: Nodes, sweeps: TreeSweeps, n_outputs: int) -> None:
        self.nodes, self.paths = nodes, Paths.of(nodes, sweeps.owners)
        self.n_outputs, n_places = n_outputs, sweeps.starts[-1] + 1
        leaves = np.arange(len(self.paths.leaves))
        self.leaf = leaves.repeat(np.diff(self.paths.first_condition))  # of each condition
        self.n_terms = len(self.leaf) + len(leaves)

        term, place, sign = self._turns(sweeps)
        node = self.paths.leaves[np.append(self.leaf, leaves)[term]]
        first_output = nodes.first_output[nodes.starts.searchsorted(node, "right") - 1]
        outputs = first_output + np.arange(nodes.value.shape[1])[:, None]
        where = (outputs * n_places + place).ravel(), np.tile(term, len(outputs))
        amounts = (nodes.value[node].T * sign).ravel()
        self.steps = sparse.csc_array((amounts, where), (n_outputs * n_places, self.n_terms))

    def _turns(self, sweeps: TreeSweeps) -> np.ndarray:
        """(term, point, sign) wherever a term starts or stops to count.

        A row's own leaves count from the first point. Along a sweep, those with a condition on it
        are taken away, and each leaf is given wherever that condition is met.
        """
        n_conditions, width = len(self.leaf), sweeps.grid.shape[1]
        low, high = sweeps.starts[[self.paths.sweep, self.paths.sweep + 1]]
        met = _unpacked(self.paths.met(self.nodes, np.arange(n_conditions), sweeps.grid), width)
        met &= np.arange(width) < (high - low)[:, None]
        turns = np.diff(np.pad(met.view(np.int8), [(0, 0), (1, 1)]))
        condition, point = turns.nonzero()
        parts: list[tuple[Any, Any, Any]] = [
            (np.arange(n_conditions, self.n_terms), 0, 1),
            (n_conditions + self.leaf, low, -1),
            (n_conditions + self.leaf, high, 1),
            (condition, low[condition] + point, turns[condition, point]),
        ]
        return np.hstack([np.broadcast_arrays(*part) for part in parts])

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Sums of leaves (outputs, rows, points)."""
        first, counts = self.paths.first_condition, np.diff(self.paths.first_condition)
        fails = ~self.paths.met(self.nodes, np.arange(len(self.leaf)), values.T)
        once, twice = np.zeros((2, len(counts), fails.shape[1]), np.uint8)  # who fails, by leaf
        for k in range(counts.max()):
            leaves = np.flatnonzero(counts > k)
            twice[leaves] |= once[leaves] & fails[first[leaves] + k]
            once[leaves] |= fails[first[leaves] + k]
        meet_the_others = ~twice[self.leaf] & (fails | ~once[self.leaf])
        steps = self.steps @ _unpacked(np.vstack([meet_the_others, ~once]), len(values))
        return steps.reshape(self.n_outputs, -1, len(values))[:, :-1].cumsum(axis=1).swapaxes(1, 2)


def _unpacked(bits: np.ndarray, count: int) -> np.ndarray:
    return np.unpackbits(bits, axis=1, count=count)
