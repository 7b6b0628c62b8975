"""Trees of up to 64 leaves, with a bit for each leaf, numbered from the left.

A split that sends a row right rules out the leaves to its left; the row's leaf is the first one
still standing. Group a tree's splits by sweep. At a grid point, the leaves left standing are
those that the other groups allow the row, and that the sweep's own group allows the point. The
latter are the same for every row, and change at only a few points. No step branches on the data.
"""

from typing import NamedTuple

import numpy as np

from sklearn_ice._engines.blocks import CELLS_IN_CACHE
from sklearn_ice._engines.compiler import (
    inlined,
    is_above,
    is_outside,
    kernel,
    lowest_set_bit,
)
from sklearn_ice._engines.trees.forest import Nodes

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
    most_stretches: int  # in one tree


class BitVectors:
    def __init__(
        self, nodes: Nodes, grid: np.ndarray, owners: np.ndarray, starts: np.ndarray
    ) -> None:
        self.nodes, self.starts, n_trees = nodes, starts, len(nodes.first_output)
        keeps = np.zeros(len(nodes.column), np.uint64)
        leaf_values = np.zeros((n_trees, nodes.value.shape[1], _MAX_LEAVES))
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
        stretch_start, stretch_keeps = _find_stretches(
            nodes, grid, starts, group_sweep, group_splits, splits, keeps, group_stretches
        )
        self.plan = _Plan(
            leaf_values,
            tree_groups,
            group_splits,
            splits,
            keeps[splits],
            group_stretches,
            stretch_start,
            stretch_keeps,
            most_stretches=int(np.diff(group_stretches[tree_groups]).max()),
        )

    def rows_per_call(self, n_rows: int, n_threads: int) -> int:
        """Few, so that their scores stay in cache and Ctrl-C is not delayed."""
        work = len(self.plan.stretch_start) * self.nodes.value.shape[1]
        most = min(CELLS_IN_CACHE // self.starts[-1], 20_000_000 // max(1, work))
        return _LANES * max(1, int(most) // _LANES)

    def fill(self, values: np.ndarray, base: np.ndarray, scores: np.ndarray) -> None:
        _fill(self.nodes, self.plan, self.starts, values, base, scores)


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
    base: np.ndarray,
    scores: np.ndarray,
) -> None:
    n_outputs, n_rows, n_points = scores.shape
    lanes = np.zeros((values.shape[1], _LANES))
    changes = np.empty((n_outputs, n_points, _LANES))
    own_scores = np.empty((n_outputs, _LANES))
    for first in range(0, n_rows, _LANES):
        n_lanes = min(_LANES, n_rows - first)
        for lane in range(n_lanes):
            for column in range(values.shape[1]):
                lanes[column, lane] = values[first + lane, column]
        own_scores.fill(0)
        changes.fill(0)
        _add_trees(nodes, plan, lanes, own_scores, changes)

        for output in range(n_outputs):
            for sweep in range(len(starts) - 2):
                for lane in range(_LANES):
                    changes[output, starts[sweep], lane] += base[output] + own_scores[output, lane]
                for point in range(np.uint64(starts[sweep] + 1), np.uint64(starts[sweep + 1])):
                    for lane in range(_LANES):
                        changes[output, point, lane] += changes[output, point - np.uint64(1), lane]
                for lane in range(n_lanes):
                    for point in range(np.uint64(starts[sweep]), np.uint64(starts[sweep + 1])):
                        scores[output, first + lane, point] = changes[output, point, lane]


@kernel
def _add_trees(
    nodes: Nodes, plan: _Plan, lanes: np.ndarray, own_scores: np.ndarray, changes: np.ndarray
) -> None:
    allowed = np.empty((_MAX_LEAVES, _LANES), np.uint64)  # by one group, then by all the others
    before = np.empty((_MAX_LEAVES, _LANES), np.uint64)  # by the groups before it
    standing = np.empty(_LANES, np.uint64)
    own, previous = np.empty(_LANES), np.empty(_LANES)
    reached = np.empty((plan.most_stretches, _LANES))

    for tree in range(len(nodes.first_output)):
        first_group = plan.tree_groups[tree]
        n_groups = plan.tree_groups[tree + 1] - first_group
        for lane in range(_LANES):
            before[0, lane] = _ALL
        for g in range(n_groups):
            for lane in range(_LANES):
                standing[lane] = _ALL
            group = first_group + g
            for split in range(plan.group_splits[group], plan.group_splits[group + 1]):
                node, keeps = plan.split_node[split], plan.split_keeps[split]
                _rule_out(nodes, node, keeps, lanes, standing, _LANES)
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

        # Leaves are looked up one by one, and only then added, which takes many lanes at once.
        stretches, skipped = plan.group_stretches, plan.group_stretches[first_group]
        for slot in range(plan.leaf_values.shape[1]):
            output = nodes.first_output[tree] + slot
            for lane in range(_LANES):
                own[lane] = plan.leaf_values[tree, slot, lowest_set_bit(standing[lane])]
            for g in range(n_groups):
                for stretch in range(stretches[first_group + g], stretches[first_group + g + 1]):
                    keeps = plan.stretch_keeps[stretch]
                    for lane in range(_LANES):
                        leaf = lowest_set_bit(allowed[g, lane] & keeps)
                        reached[stretch - skipped, lane] = plan.leaf_values[tree, slot, leaf]
            for lane in range(_LANES):
                own_scores[output, lane] += own[lane]
            for g in range(n_groups):
                for lane in range(_LANES):
                    previous[lane] = own[lane]
                for stretch in range(stretches[first_group + g], stretches[first_group + g + 1]):
                    point = plan.stretch_start[stretch]
                    for lane in range(_LANES):
                        value = reached[stretch - skipped, lane]
                        changes[output, point, lane] += value - previous[lane]
                        previous[lane] = value
