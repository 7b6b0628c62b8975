"""Trees of up to 64 leaves, with a bit for each leaf, numbered from the left.

A split that sends a row right rules out the leaves to its left; the row's leaf is the first one
still standing. Group a tree's splits by sweep. At a grid point, the leaves left standing are
those that the other groups allow the row, and that the sweep's own group allows the point. The
latter are the same for every row, and change at only a few points. No step branches on the data.
"""

from typing import NamedTuple

import numpy as np

from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.kernels.compiler import (
    inlined,
    is_above,
    is_outside,
    kernel,
    lowest_set_bit,
)

_MAX_LEAVES = 64
MAX_NODES = 2 * _MAX_LEAVES - 1
_LANES = 32  # rows that move through the trees together
_ALL = ~np.uint64(0)


class _Plan(NamedTuple):
    """Trees own a range of groups, and groups own a range of splits and a range of stretches."""

    leaf_values: np.ndarray  # (trees, width, leaves)
    tree_groups: np.ndarray
    group_splits: np.ndarray
    split_node: np.ndarray
    split_keeps: np.ndarray  # the leaves left standing for a value that goes right
    group_stretches: np.ndarray
    stretch_start: np.ndarray  # a run of grid points that leave the same leaves standing
    stretch_keeps: np.ndarray


class BitVectors:
    def __init__(
        self, nodes: Nodes, grid: np.ndarray, owners: np.ndarray, starts: np.ndarray
    ) -> None:
        self.nodes, self.starts, n_trees = nodes, starts, len(nodes.first_output)
        keeps, leaf_values = (
            np.zeros(len(nodes.column), np.uint64),
            np.zeros((n_trees, nodes.value.shape[1], _MAX_LEAVES)),
        )
        _number_leaves(nodes, keeps, leaf_values)

        splits = np.flatnonzero(keeps)
        trees = np.searchsorted(nodes.starts, splits, side="right") - 1
        keys = trees * len(starts) + owners[nodes.column[splits]]
        splits = splits[np.argsort(keys, kind="stable")]
        groups, sizes = np.unique(keys, return_counts=True)
        group_splits = np.append(0, sizes.cumsum())
        group_tree, group_sweep = np.divmod(groups, len(starts))
        tree_groups = np.searchsorted(group_tree, np.arange(n_trees + 1))

        group_stretches = np.zeros(len(groups) + 1, np.int64)
        found = _find_stretches(
            nodes, grid, starts, group_sweep, group_splits, splits, keeps, group_stretches
        )
        self.plan = _Plan(
            leaf_values, tree_groups, group_splits, splits, keeps[splits], group_stretches, *found
        )

    def rows_per_call(self, n_rows: int, n_threads: int) -> int:
        """Enough calls to keep the threads busy, each too short to delay Ctrl-C."""
        work = max(1, len(self.plan.stretch_start) * self.nodes.value.shape[1])
        return _LANES * max(1, min(n_rows // (4 * n_threads), 20_000_000 // work) // _LANES)

    def fill(
        self, values: np.ndarray, first: int, last: int, base: np.ndarray, scores: np.ndarray
    ) -> None:
        _fill(self.nodes, self.plan, self.starts, values, first, last, base, scores)


@kernel
def _number_leaves(nodes: Nodes, keeps: np.ndarray, leaf_values: np.ndarray) -> None:
    pending = np.empty(MAX_NODES, np.int64)
    leaves_before = np.empty(MAX_NODES, np.uint64)
    for tree in range(len(nodes.first_output)):
        root = nodes.starts[tree]
        pending[0], n_pending, n_leaves = 0, 1, 0
        while n_pending:
            n_pending -= 1
            node = root + pending[n_pending]
            leaves_before[node - root] = (np.uint64(1) << np.uint64(n_leaves)) - np.uint64(1)
            if nodes.column[node] < 0:
                for output in range(nodes.value.shape[1]):
                    leaf_values[tree, output, n_leaves] = nodes.value[node, output]
                n_leaves += 1
            else:
                keeps[node] = _ALL  # marks it as reachable; pruned nodes are not
                pending[n_pending], pending[n_pending + 1] = nodes.right[node], nodes.left[node]
                n_pending += 2
        for node in range(root, nodes.starts[tree + 1]):
            if keeps[node]:
                keeps[node] = leaves_before[node - root] | ~leaves_before[nodes.right[node]]


@kernel
def _find_stretches(
    nodes: Nodes,
    grid: np.ndarray,
    starts: np.ndarray,
    group_sweep: np.ndarray,
    group_splits: np.ndarray,
    splits: np.ndarray,
    keeps: np.ndarray,
    group_stretches: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    stretch_start, stretch_keeps = [], []
    standing = np.empty(grid.shape[1], np.uint64)
    for group, sweep in enumerate(group_sweep):
        n_points = starts[sweep + 1] - starts[sweep]
        for point in range(n_points):
            standing[point] = _ALL
        for split in range(group_splits[group], group_splits[group + 1]):
            _rule_out(nodes, splits[split], keeps[splits[split]], grid, standing, n_points)
        for point in range(n_points):
            if point == 0 or standing[point] != standing[point - 1]:
                stretch_start.append(starts[sweep] + point)
                stretch_keeps.append(standing[point])
        group_stretches[group + 1] = len(stretch_start)
    return np.array(stretch_start), np.array(stretch_keeps)


@inlined
def _rule_out(
    nodes: Nodes, node: int, keeps: np.uint64, values: np.ndarray, standing: np.ndarray, n: int
) -> None:
    """Apply one split to the first `n` entries of its column in `values` (columns, entries)."""
    column, missing_goes_right = nodes.column[node], nodes.missing_goes_right[node]
    threshold, category_set = nodes.threshold[node], nodes.category_set[node]
    if category_set < 0:
        for i in range(n):
            standing[i] &= (
                keeps if is_above(values[column, i], threshold, missing_goes_right) else _ALL
            )
    else:
        for i in range(n):
            if is_outside(values[column, i], nodes.sets, category_set, missing_goes_right):
                standing[i] &= keeps


@kernel
def _fill(
    nodes: Nodes,
    plan: _Plan,
    starts: np.ndarray,
    values: np.ndarray,
    first: int,
    last: int,
    base: np.ndarray,
    scores: np.ndarray,
) -> None:
    n_outputs, _, n_points = scores.shape
    width = plan.leaf_values.shape[1]
    lanes = np.zeros((values.shape[1], _LANES))
    changes = np.zeros((n_outputs, n_points, _LANES))
    own_scores = np.empty((n_outputs, _LANES))
    allowed = np.empty((_MAX_LEAVES, _LANES), np.uint64)  # by one group, then by all the others
    before = np.empty((_MAX_LEAVES, _LANES), np.uint64)  # by the groups before it
    standing = np.empty(_LANES, np.uint64)
    own, running = np.empty(_LANES), np.empty(_LANES)

    for block in range(first, last, _LANES):
        n_rows = min(_LANES, last - block)
        for lane in range(n_rows):
            for column in range(values.shape[1]):
                lanes[column, lane] = values[block + lane, column]
        for output in range(n_outputs):
            for lane in range(_LANES):
                own_scores[output, lane] = base[output]

        for tree in range(len(nodes.first_output)):
            first_group = plan.tree_groups[tree]
            n_groups = plan.tree_groups[tree + 1] - first_group
            for lane in range(_LANES):
                before[0, lane] = _ALL
            for g in range(n_groups):
                for lane in range(_LANES):
                    standing[lane] = _ALL
                for split in range(
                    plan.group_splits[first_group + g], plan.group_splits[first_group + g + 1]
                ):
                    _rule_out(
                        nodes,
                        plan.split_node[split],
                        plan.split_keeps[split],
                        lanes,
                        standing,
                        _LANES,
                    )
                for lane in range(_LANES):
                    allowed[g, lane] = standing[lane]
                    before[g + 1, lane] = before[g, lane] & standing[lane]
            for lane in range(_LANES):
                standing[lane] = _ALL
            for g in range(n_groups - 1, -1, -1):
                for lane in range(_LANES):
                    by_this_group = allowed[g, lane]
                    allowed[g, lane] = before[g, lane] & standing[lane]
                    standing[lane] &= by_this_group

            for slot in range(width):
                output = nodes.first_output[tree] + slot
                for lane in range(_LANES):
                    own[lane] = plan.leaf_values[tree, slot, lowest_set_bit(standing[lane])]
                    own_scores[output, lane] += own[lane]
                for g in range(n_groups):
                    for lane in range(_LANES):
                        running[lane] = own[lane]
                    for stretch in range(
                        plan.group_stretches[first_group + g],
                        plan.group_stretches[first_group + g + 1],
                    ):
                        point, keeps = plan.stretch_start[stretch], plan.stretch_keeps[stretch]
                        for lane in range(_LANES):
                            leaf = plan.leaf_values[
                                tree, slot, lowest_set_bit(allowed[g, lane] & keeps)
                            ]
                            changes[output, point, lane] += leaf - running[lane]
                            running[lane] = leaf

        for output in range(n_outputs):
            for sweep in range(len(starts) - 1):
                for lane in range(n_rows):
                    score = own_scores[output, lane]
                    for point in range(np.uint64(starts[sweep]), np.uint64(starts[sweep + 1])):
                        score += changes[output, point, lane]
                        scores[output, block + lane, point] = score
                for point in range(starts[sweep], starts[sweep + 1]):
                    for lane in range(_LANES):
                        changes[output, point, lane] = 0
