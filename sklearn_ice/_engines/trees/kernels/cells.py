"""TreeSweeps whose values follow no order, and may differ from row to row.

A walker takes all of a row's points down a tree, as a mask. At a split on a column that is not
changed it follows the row; at the others it compares its points, and forks if they part. All
walkers take one step in turn, so that no step waits for another's memory or on a guessed branch.
"""

from itertools import pairwise

import numpy as np

from sklearn_ice._engines.blocks import CELLS_IN_CACHE
from sklearn_ice._engines.compiler import bare_kernel
from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.kernels import lanes
from sklearn_ice._engines.trees.kernels.lanes import N_LANES, zero_lanes
from sklearn_ice._engines.trees.kernels.splits import going_right, is_above, is_outside
from sklearn_ice._engines.trees.sweeps import TreeSweeps

_UNCHANGED, _LEAF = -1, -2
_NODE = np.dtype(
    [
        ("threshold", "f8"),
        ("children", "u4", 2),
        ("column", "u4"),  # counted from 1, so that a leaf has one too
        ("category_set", "i4"),
        ("missing_goes_right", "?"),
    ],
    align=True,
)
# A walker is one word, which holds its node, the place of its mask, and its row.
_TO_NODE, _TO_MASK = np.uint64(32), np.uint64(8)
_ROW, _MASK_AND_ROW = np.uint64(2**8 - 1), np.uint64(2**32 - 1)
_MAX_MASKS = 2**24


class Cells:
    def __init__(self, nodes: Nodes) -> None:
        sizes = np.diff(nodes.starts)
        self.nodes, self.most_leaves = nodes, int(sizes.max()) // 2 + 1
        self.packed = packed = np.empty(len(nodes.column), _NODE)
        roots = np.repeat(nodes.starts[:-1].astype(np.int32), sizes)
        packed["children"][:, 0], packed["children"][:, 1] = roots + nodes.left, roots + nodes.right
        packed["column"] = nodes.column + 1
        for name in ("threshold", "category_set", "missing_goes_right"):
            packed[name] = getattr(nodes, name)

    def rows_in_cache(self, n_changed: int, n_points: int) -> int:
        """How many rows stay there with their cells, while every tree passes over them."""
        cells_per_row = (n_changed + 1) * max(n_points, N_LANES)
        most = min(int(_ROW) + 1, (_MAX_MASKS - 1) // self.most_leaves)
        return max(1, min(most, CELLS_IN_CACHE // 2 // cells_per_row))

    def totals(
        self, values: np.ndarray, changed: np.ndarray, cells: np.ndarray, n_outputs: int
    ) -> np.ndarray:
        """Sums of leaves (outputs, rows, points). `cells` is (rows or 1, changed, points)."""
        nodes, n_rows, n_points = self.nodes, len(values), cells.shape[2]
        n_words = -(-n_points // N_LANES)
        places = np.full(1 + values.shape[1], _UNCHANGED, np.int64)
        places[0], places[1 + changed] = _LEAF, np.arange(len(changed)) * n_words
        sums = zero_lanes(n_outputs * n_rows * n_words)
        room = n_rows * min(n_points, self.most_leaves) + 1  # a row's walkers share neither
        every_point = np.packbits(np.arange(n_words * N_LANES) < n_points, bitorder="little")
        is_simple = not (len(nodes.sets) or np.isnan(cells).any() or np.isnan(values).any())
        _walk(
            self.packed,
            nodes.starts,
            nodes.sets,
            nodes.value,
            nodes.first_output,
            np.pad(np.ascontiguousarray(values), [(0, 0), (1, 0)]),
            places,
            lanes.in_lanes(cells),
            len(changed) * n_words * (len(cells) > 1),
            is_simple,
            every_point.view(np.uint64),
            sums,
            np.empty((n_rows * self.most_leaves, n_words), np.uint64),  # one more at each split
            *np.empty((4, room), np.uint64),
            np.empty(room, np.int64),
        )
        return sums.reshape(n_outputs, n_rows, -1)[..., :n_points]


class SweepBySweep(Cells):
    """For a job's own sweeps, whose values are the same for every row."""

    def __init__(self, nodes: Nodes, sweeps: TreeSweeps) -> None:
        super().__init__(nodes)
        self.sweeps = sweeps

    def rows_per_call(self, n_rows: int, n_threads: int) -> int:
        return self.rows_in_cache(0, self.sweeps.grid.shape[1])

    def fill(
        self, values: np.ndarray, unit: np.ndarray, base: np.ndarray, scores: np.ndarray
    ) -> None:
        grid, owners, starts = self.sweeps
        for sweep, (start, stop) in enumerate(pairwise(starts[:-1])):
            changed = np.flatnonzero(owners == sweep)
            sums = self.totals(values, changed, grid[None, changed, : stop - start], len(scores))
            scores[..., start:stop] = sums * unit[:, None, None] + base[:, None, None]


@bare_kernel
def _walk(
    packed: np.ndarray,
    roots: np.ndarray,
    sets: np.ndarray,
    leaves: np.ndarray,
    first_output: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    cells: np.ndarray,
    words_per_row: int,
    is_simple: bool,
    every_point: np.ndarray,
    sums: np.ndarray,
    masks: np.ndarray,
    moving: np.ndarray,
    forking: np.ndarray,
    twins: np.ndarray,
    arrived: np.ndarray,
    outcomes: np.ndarray,
) -> None:
    n_rows, n_words, unsigned = len(values), len(every_point), np.uint64
    for tree in range(len(first_output)):
        n_masks, n_moving, n_arrived = n_rows, n_rows, 0
        for row in range(unsigned(n_rows)):
            moving[row] = unsigned(roots[tree]) << _TO_NODE | row << _TO_MASK | row
            for word in range(n_words):
                masks[row, word] = every_point[word]

        # Each short loop does one thing to all walkers, so that many of its loads are in flight.
        while n_moving:
            n_unsorted, n_moving, n_forking = n_moving, 0, 0
            for i in range(n_unsorted):
                outcomes[i] = places[packed[moving[i] >> _TO_NODE].column]
            for i in range(n_unsorted):
                walker, place = moving[i], outcomes[i]
                moving[unsigned(n_moving)] = forking[unsigned(n_forking)] = walker
                arrived[unsigned(n_arrived)] = walker
                n_moving, n_forking = n_moving + (place == _UNCHANGED), n_forking + (place >= 0)
                n_arrived += place == _LEAF
            for i in range(n_moving):
                walker = moving[i]
                node = packed[walker >> _TO_NODE]
                value = values[walker & _ROW, node.column]
                if is_simple:
                    goes_right = not value <= node.threshold
                elif node.category_set < 0:
                    goes_right = is_above(value, node.threshold, node.missing_goes_right)
                else:
                    goes_right = is_outside(value, sets, node.category_set, node.missing_goes_right)
                child = node.children[unsigned(goes_right)]
                moving[i] = unsigned(child) << _TO_NODE | walker & _MASK_AND_ROW

            for i in range(n_forking):
                node, walker = packed[forking[i] >> _TO_NODE], forking[i] & _MASK_AND_ROW
                old, new = walker >> _TO_MASK, unsigned(n_masks + i)
                first = np.int64(walker & _ROW) * words_per_row + places[node.column]
                any_left = any_right = unsigned(0)
                for word in range(n_words):
                    if is_simple:
                        rights = lanes.above(lanes.load(cells, first + word), node.threshold, True)
                    else:
                        rights = going_right(
                            cells,
                            first + word,
                            node.threshold,
                            node.missing_goes_right,
                            sets,
                            node.category_set,
                        )
                    rights &= masks[old, word]
                    lefts = masks[old, word] ^ rights
                    masks[old, word], masks[new, word] = lefts, rights
                    any_left, any_right = any_left | lefts, any_right | rights
                forking[i] = unsigned(node.children[0]) << _TO_NODE | walker
                twins[i] = unsigned(node.children[1]) << _TO_NODE | new << _TO_MASK | walker & _ROW
                outcomes[i] = (any_left != 0) + 2 * (any_right != 0)
            n_masks += n_forking
            for i in range(n_forking):
                walker, twin, sides = forking[i], twins[i], outcomes[i]
                moving[unsigned(n_moving)] = walker
                moving[unsigned(n_moving + (sides & 1))] = twin
                n_moving += (sides & 1) + (sides >> 1)

        for slot in range(leaves.shape[1]):
            for i in range(n_arrived):
                leaf = lanes.repeat(leaves[arrived[i] >> _TO_NODE, slot])
                mask = (arrived[i] & _MASK_AND_ROW) >> _TO_MASK
                first = (first_output[tree] + slot) * n_rows + np.int64(arrived[i] & _ROW)
                for word in range(n_words):
                    total = lanes.load(sums, first * n_words + word)
                    total = lanes.where(masks[mask, word], lanes.add(total, leaf), total)
                    lanes.store(sums, first * n_words + word, total)
