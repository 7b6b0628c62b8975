"""Small and middling trees: 64 rows pass each split at once, as the bits of a mask.

A node's leaf value is that of the leaf which the row would reach from there. Along a cell's path it
starts as the row's own leaf and ends as the cell's, and it changes only at a split where the point
goes one way and the row would go the other. So each split adds the gap between its children's leaf
values, for the rows that the other sweeps' splits let through, over the points that its own sweep's
splits let through. Those points are the same for every row, and come in runs.
"""

from typing import Any

import numpy as np

from sklearn_ice._engines.blocks import CELLS_IN_CACHE
from sklearn_ice._engines.compiler import bare_kernel, helper
from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.kernels import lanes
from sklearn_ice._engines.trees.kernels.lanes import ALL, N_LANES, N_PARTS, PART, zero_lanes
from sklearn_ice._engines.trees.kernels.splits import going_right
from sklearn_ice._engines.trees.sweeps import TreeSweeps

_SPLIT = np.dtype(
    [
        ("threshold", "f8"),
        ("column", "u4"),
        ("category_set", "i4"),
        ("sweep", "u4"),
        ("depth", "u4"),
        ("left", "u4"),
        ("right", "u4"),
        ("first_turn", "u4"),
        ("last_turn", "u4"),
        ("is_right_child", "?"),
        ("left_is_split", "?"),
        ("right_is_split", "?"),
        ("missing_goes_right", "?"),
        ("is_repeat", "?"),  # of the last test at its depth, as nearly all in a symmetric tree are
    ],
    align=True,
)
# A point that does something else at a split than the point before it: 0 stays away from the
# split, 1 goes left and 2 goes right.
_TURN = np.dtype([("point", "u4"), ("before", "u2"), ("after", "u2")])


class BitParallel:
    def __init__(self, nodes: Nodes, sweeps: TreeSweeps) -> None:
        self.nodes, self.starts = nodes, sweeps.starts
        self.most_splits = int(np.diff(nodes.starts).max()) // 2 + 1
        points = lanes.in_lanes(sweeps.grid)
        self.splits = np.empty(len(nodes.column) // 2, _SPLIT)
        self.tree_splits = np.zeros(len(nodes.starts), np.int64)
        n_turns = 3 * len(self.splits) + 1  # enough for sorted grids
        self.turns = np.empty(0, _TURN)
        while n_turns > len(self.turns):
            self.turns = np.empty(n_turns, _TURN)
            n_turns = _plan(
                *nodes[:8],
                points,
                sweeps.owners,
                self.starts,
                self.splits,
                self.tree_splits,
                self.turns,
                np.empty((self.most_splits + 1, 3), np.int64),
                np.full((self.most_splits, 3), -1, np.int64),
                np.empty((self.most_splits, -(-sweeps.grid.shape[1] // N_LANES), 2), np.uint64),
            )
        self.work = len(self.splits) + n_turns

    def rows_per_call(self, n_rows: int, n_threads: int) -> int:
        """Few, so that their scores stay in cache and Ctrl-C is not delayed."""
        most = min(CELLS_IN_CACHE // self.starts[-1], 50_000_000 // (1 + self.work))
        return N_LANES * max(1, int(most) // N_LANES)

    def fill(
        self, values: np.ndarray, unit: np.ndarray, base: np.ndarray, scores: np.ndarray
    ) -> None:
        nodes, size = self.nodes, self.most_splits
        values = lanes.in_lanes(values.T)
        _fill(
            self.splits,
            self.tree_splits,
            self.turns,
            nodes.sets,
            nodes.value,
            nodes.starts,
            nodes.first_output,
            self.starts,
            values,
            np.packbits(~np.isnan(values), bitorder="little").view(np.uint64),
            unit,
            base,
            scores,
            zero_lanes(scores.shape[2]),
            zero_lanes(2 * size + 3),
            zero_lanes(3),
            np.empty((size, 5), np.uint64),
        )


@bare_kernel
def _plan(
    roots: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    missing_goes_right: np.ndarray,
    category_set: np.ndarray,
    sets: np.ndarray,
    points: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    splits: np.ndarray,
    tree_splits: np.ndarray,
    turns: np.ndarray,
    pending: np.ndarray,
    path: np.ndarray,
    parted: np.ndarray,
) -> int:
    """List the splits, each before its descendants, and count their turns even if out of room."""
    n_splits, n_turns, n_words, one = 0, 0, parted.shape[1], np.uint64(1)
    for tree in range(len(roots) - 1):
        root = roots[tree]
        pending[0, 0], pending[0, 1], pending[0, 2] = root, 0, 0
        n_pending = np.int64(column[root] >= 0)
        while n_pending:
            n_pending -= 1
            node, depth, side = pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2]
            split, sweep = splits[n_splits], owners[column[node]]
            split.threshold, split.column = threshold[node], column[node]
            split.category_set = category_set[node]
            split.missing_goes_right = missing_goes_right[node]
            split.sweep, split.depth, split.is_right_child = sweep, depth, side
            split.left, split.right = root + left[node], root + right[node]
            split.left_is_split = column[split.left] >= 0
            split.right_is_split = column[split.right] >= 0
            for way in range(2):
                child = split.right if way else split.left
                pending[n_pending, 0], pending[n_pending, 1] = child, depth + 1
                pending[n_pending, 2] = way
                n_pending += column[child] >= 0

            last = path[depth, 2]
            split.is_repeat = last >= tree_splits[tree] and _ask_the_same(splits[last], split)
            path[depth, 0], path[depth, 1], path[depth, 2] = sweep, side, n_splits
            kin = depth - 1  # the nearest split above on the same sweep
            while kin >= 0 and path[kin, 0] != sweep:
                kin -= 1
            split.first_turn, before = n_turns, np.uint64(0)
            for word in range((starts[sweep + 1] - starts[sweep] + N_LANES - 1) >> 6):
                first = starts[sweep] + word * N_LANES
                n_spare = first + N_LANES - starts[sweep + 1]
                are_real = ALL >> np.uint64(n_spare if n_spare > 0 else 0)
                come = parted[kin, word, path[kin + 1, 1]] if kin >= 0 else are_real
                rights = come & going_right(
                    points,
                    column[node] * n_words + word,
                    split.threshold,
                    split.missing_goes_right,
                    sets,
                    split.category_set,
                )
                lefts = come ^ rights
                parted[depth, word, 0], parted[depth, word, 1] = lefts, rights
                turning = lefts ^ (lefts << one | before & one)
                turning = are_real & (turning | rights ^ (rights << one | before >> one))
                while turning:
                    bit = np.uint64(lanes.lowest_set_bit(turning))
                    after = lefts >> bit & one | (rights >> bit & one) << one
                    if n_turns < len(turns):
                        turn = turns[n_turns]
                        turn.point, turn.before, turn.after = first + np.int64(bit), before, after
                    n_turns, before, turning = n_turns + 1, after, turning & (turning - one)
            split.last_turn = n_turns
            n_splits += 1
        tree_splits[tree + 1] = n_splits
    return n_turns


@helper
def _ask_the_same(one: Any, other: Any) -> bool:
    return (
        one.column == other.column
        and one.threshold == other.threshold
        and one.category_set == other.category_set
        and one.missing_goes_right == other.missing_goes_right
    )


@bare_kernel
def _fill(
    splits: np.ndarray,
    tree_splits: np.ndarray,
    turns: np.ndarray,
    sets: np.ndarray,
    leaves: np.ndarray,
    roots: np.ndarray,
    first_output: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    present: np.ndarray,
    unit: np.ndarray,
    base: np.ndarray,
    scores: np.ndarray,
    steps: np.ndarray,
    leaf_values: np.ndarray,
    effects: np.ndarray,
    masks: np.ndarray,
) -> None:
    n_outputs, n_rows, n_points = scores.shape
    n_words, zero = (n_rows + N_LANES - 1) >> 6, lanes.repeat(np.int64(0))
    lanes.store(leaf_values, 0, zero)  # for leaves; a split's is kept by its depth and side
    lanes.store(effects, 0, zero)
    for task in range(n_words * n_outputs):
        word, output, own = task // n_outputs, task % n_outputs, zero
        for point in range(n_points):
            lanes.store(steps, point, zero)
        for tree in range(len(first_output)):
            slot, first = output - first_output[tree], tree_splits[tree]
            n_splits = tree_splits[tree + 1] - first
            if slot < 0 or slot >= leaves.shape[1]:
                continue
            for i in range(n_splits):
                split = splits[np.uint64(first + i)]
                depth, come, row = split.depth, ALL, split.column * n_words + word
                if split.is_repeat:
                    rights = masks[depth, 2]
                else:  # missing values are sent right and then masked, which spares a comparison
                    rights = going_right(
                        values, row, split.threshold, True, sets, split.category_set
                    )
                    rights &= present[row] | (ALL if split.missing_goes_right else np.uint64(0))
                masks[depth, 2], masks[depth, 3] = rights, split.sweep
                masks[depth, 4] = np.uint64(split.is_right_child) - np.uint64(1)
                for level in range(np.uint64(depth)):
                    taken = masks[level, 2] ^ masks[level + np.uint64(1), 4]
                    come &= ALL if masks[level, 3] == split.sweep else taken
                masks[np.uint64(i), 0], masks[np.uint64(i), 1] = come, rights
            lanes.store(leaf_values, 1, zero)
            for i in range(n_splits - 1, -1, -1):
                split = splits[np.uint64(first + i)]
                come, rights = masks[np.uint64(i), 0], masks[np.uint64(i), 1]
                _pass_up(split, rights, come, leaves, slot, leaf_values, effects)
                for k in range(split.first_turn, split.last_turn if come else split.first_turn):
                    _turn(turns[k], effects, steps)
            lone_leaf = lanes.repeat(leaves[roots[tree], slot])
            own = lanes.add(own, lanes.add(lanes.load(leaf_values, 1), lone_leaf))

        n_lanes, size, offset = n_rows - word * N_LANES, unit[output], base[output]
        for sweep in range(len(starts) - 1):
            total = own
            for point in range(starts[sweep], starts[sweep + 1]):
                total = lanes.add(total, lanes.load(steps, point))
                lanes.store(steps, point, total)
        for low in range(0, n_points, 32):  # a tile at a time, which stays in cache
            high = low + 32 if low + 32 < n_points else n_points
            for lane in range(np.uint64(n_lanes if n_lanes < N_LANES else N_LANES)):
                row = np.uint64(word * N_LANES) + lane
                for cell in range(np.uint64(low), np.uint64(high)):
                    scores[output, row, cell] = steps[cell, lane] * size + offset


@helper
def _pass_up(
    split: Any, rights: Any, come: Any, leaves: Any, slot: int, leaf_values: Any, effects: Any
) -> None:
    """A split's leaf value from its children's, and the effects of going left and right there."""
    place = 2 * np.int64(split.depth) + 1
    own = (place + split.is_right_child) * N_PARTS
    below_left = (place + 2) * split.left_is_split * N_PARTS
    below_right = (place + 3) * split.right_is_split * N_PARTS
    left_leaf = lanes.repeat_part(leaves[split.left, np.uint64(slot)])
    right_leaf = lanes.repeat_part(leaves[split.right, np.uint64(slot)])
    zero = lanes.repeat_part(np.int64(0))
    for part in range(N_PARTS):
        shift = np.uint64(part * PART)
        left = lanes.add(lanes.load_part(leaf_values, below_left + part), left_leaf)
        right = lanes.add(lanes.load_part(leaf_values, below_right + part), right_leaf)
        value = lanes.where(rights >> shift, right, left)
        lanes.store(leaf_values, own + part, value)
        to_left = lanes.where(come >> shift, lanes.subtract(left, value), zero)
        to_right = lanes.where(come >> shift, lanes.subtract(right, value), zero)
        lanes.store(effects, N_PARTS + part, to_left)
        lanes.store(effects, 2 * N_PARTS + part, to_right)


@helper
def _turn(turn: Any, effects: Any, steps: Any) -> None:
    """From a turn's point on, one effect takes the place of another."""
    before, after = np.int64(turn.before) * N_PARTS, np.int64(turn.after) * N_PARTS
    at = np.int64(turn.point) * N_PARTS
    for part in range(N_PARTS):
        new, old = lanes.load_part(effects, after + part), lanes.load_part(effects, before + part)
        total = lanes.add(lanes.load_part(steps, at + part), lanes.subtract(new, old))
        lanes.store(steps, at + part, total)
