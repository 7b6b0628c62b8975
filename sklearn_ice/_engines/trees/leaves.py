"""The averages of a sum of trees, from how many rows meet each leaf's conditions.

A leaf adds to a feature's average wherever the feature meets the leaf's conditions on it, in
proportion to the rows that meet all its other conditions. For a pair, two features are set free.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sklearn_ice._engines.base import Entry
from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.plain import goes_right_at
from sklearn_ice._engines.trees.sweeps import TreeSweeps

_MOST_CELLS = 2**27  # of the table that says which points take which step


class Paths(NamedTuple):
    """The steps to each leaf. Those on the columns of one sweep make one condition."""

    leaves: np.ndarray  # their nodes
    first_condition: np.ndarray  # of each leaf, then the end
    sweep: np.ndarray  # of each condition, ascending within a leaf
    first_step: np.ndarray  # of each condition, then the end
    node: np.ndarray  # of each step
    goes_right: np.ndarray

    @classmethod
    def of(cls, nodes: Nodes, owners: np.ndarray) -> "Paths":
        roots = np.repeat(nodes.starts[:-1], np.diff(nodes.starts))
        parent, levels = np.full(len(roots), -1), [nodes.starts[:-1]]
        while len(splits := levels[-1][nodes.column[levels[-1]] >= 0]):  # a node may be unused
            levels.append(np.ravel(roots[splits] + [nodes.left[splits], nodes.right[splits]]))
            parent[levels[-1]] = np.tile(splits, 2)
        reached = np.concatenate(levels)
        leaves = np.sort(reached[nodes.column[reached] < 0])

        climbing, steps = np.array([np.arange(len(leaves)), leaves]), []
        while climbing.size:
            climbing = climbing[:, parent[climbing[1]] >= 0]
            steps.append(climbing)
            climbing = np.array([climbing[0], parent[climbing[1]]])
        leaf, child = np.hstack(steps)
        n_sweeps = owners.max(initial=0) + 1
        keys = leaf * n_sweeps + owners[nodes.column[parent[child]]]
        order = keys.argsort(kind="stable")
        conditions, first_step = np.unique(keys[order], return_index=True)
        child, node = child[order], parent[child[order]]
        return cls(
            leaves,
            (conditions // n_sweeps).searchsorted(np.arange(len(leaves) + 1)),
            conditions % n_sweeps,
            np.append(first_step, len(keys)),
            node,
            child == roots[node] + nodes.right[node],
        )

    def met(self, nodes: Nodes, conditions: np.ndarray, points: np.ndarray) -> np.ndarray:
        """For each condition, as packed bits, which of the `points` (columns, n) take its steps."""
        counts = np.diff(self.first_step)[conditions]
        firsts = counts.cumsum() - counts
        steps = np.repeat(self.first_step[conditions] - firsts, counts) + np.arange(counts.sum())
        splits, split_of = np.unique(self.node[steps], return_inverse=True)
        ways = np.packbits(goes_right_at(nodes, splits[:, None], points[nodes.column[splits]]), 1)
        taken = np.array([~ways, ways])[self.goes_right[steps].astype(int), split_of]
        return np.bitwise_and.reduceat(taken, firsts)


class Shares(NamedTuple):
    """The share of the rows' weight that meets a leaf's conditions."""

    whole: np.ndarray  # (leaves,): all of them
    # (conditions, k): all but this one and the k-th after it. With k = 0, all but this one.
    freed: np.ndarray


def is_quicker(
    nodes: Nodes, sizes: np.ndarray, entries: Sequence[Entry], n_rows: int, n_planes: int
) -> bool:
    """Whether counting beats computing every row's curves. The costs are measured nanoseconds."""
    n_nodes, n_trees = len(nodes.column), len(nodes.first_output)
    depth = 1.3 * np.log2(n_nodes / n_trees + 1)
    n_steps, pairs = n_nodes / 2 * depth, [entry for entry in entries if len(entry) == 2]
    per_row = n_steps * (1 + n_planes * (1 + min(len(pairs), depth / 2))) / 1000
    counting = n_steps * (150 + sizes.max()) + n_rows * per_row
    n_passes = (len(pairs) < len(entries)) + 0.3 * sum(sizes[second] for _, second in pairs)
    walking = n_rows * n_passes * min(0.3 * n_nodes, 1500 * n_trees)
    return counting < walking and n_steps * max(sizes.max(), 32) < _MOST_CELLS


def sums(
    nodes: Nodes,
    values: np.ndarray,
    paths: Paths,
    shares: Shares,
    sweeps: TreeSweeps,
    entries: Sequence[Entry],
) -> list[np.ndarray]:
    """For each entry, the mean sum of the leaves (scores, *points). `values`: (leaves, scores).

    It is the mean as the rows are, plus what freeing each feature adds, plus what freeing both
    adds beyond that.
    """
    leaf = np.repeat(np.arange(len(values)), np.diff(paths.first_condition))
    by_sweep = np.split(
        paths.sweep.argsort(kind="stable"),
        np.bincount(paths.sweep, minlength=len(sweeps.starts)).cumsum(),
    )
    level, alone = _weighted(values, shares.whole), shares.freed[:, 0]
    meets, main = {}, {}
    for j in {j for entry in entries for j in entry}:
        own, n_points = by_sweep[j], np.diff(sweeps.starts)[j]
        met = paths.met(nodes, own, sweeps.grid[:, :n_points])
        meets[j] = np.unpackbits(met, axis=1, count=n_points).astype(float)
        changes = meets[j] * alone[own, None] - shares.whole[leaf[own], None]
        main[j] = _weighted(values[leaf[own]], changes)

    def interaction(j: int, k: int) -> np.ndarray:
        both, in_j, in_k = np.intersect1d(leaf[by_sweep[j]], leaf[by_sweep[k]], True, True)
        a, b, own = by_sweep[j][in_j], by_sweep[k][in_k], values[both]
        across, down = meets[j][in_j], meets[k][in_k]
        freed = own * shares.freed[np.minimum(a, b), abs(a - b), None]
        return (
            np.einsum("lsp,lq->spq", freed[..., None] * across[:, None], down)
            - _weighted(own, across * alone[a, None])[..., None]
            - _weighted(own, down * alone[b, None])[:, None]
            + _weighted(own, shares.whole[both])[:, None, None]
        )

    found = []
    for j, *second in entries:
        average = level[:, None] + main[j]
        for k in second:
            average = average[..., None] + main[k][:, None] + interaction(j, k)
        found.append(average)
    return found


def _weighted(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.einsum("ls,l...->s...", values, shares)  # not BLAS, whose sums vary with its threads
