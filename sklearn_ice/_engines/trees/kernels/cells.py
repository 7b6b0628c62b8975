"""One sweep whose values differ from row to row, and follow no order.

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
from sklearn_ice._engines.trees.kernels.lanes import N_LANES, empty_lanes
from sklearn_ice._engines.trees.kernels.splits import going_right, is_above, is_outside, pick
from sklearn_ice._engines.trees.sweeps import Sweeps

_UNCHANGED, _LEAF = -1, -2


def is_loaded() -> bool:
    return bool(_walk.signatures)


def rows_per_call(n_changed: int, n_points: int) -> int:
    """As many as stay in cache with their cells, while every tree passes over them."""
    return max(1, min(256, CELLS_IN_CACHE // 2 // ((n_changed + 1) * max(n_points, N_LANES))))


def totals(
    nodes: Nodes, values: np.ndarray, changed: np.ndarray, cells: np.ndarray, n_outputs: int
) -> np.ndarray:
    """Sums of leaves (outputs, rows, points). `cells` is (rows or 1, changed columns, points)."""
    n_rows, n_points = len(values), cells.shape[2]
    n_words = -(-n_points // N_LANES)
    places = np.full(1 + values.shape[1], _UNCHANGED, np.int64)
    places[0], places[1 + changed] = _LEAF, np.arange(len(changed))
    sums = empty_lanes(n_outputs * n_rows * n_words)
    sums[...] = 0
    # No two walkers of a row share a point or a leaf.
    capacity = n_rows * min(n_points, int(np.diff(nodes.starts).max()) // 2 + 1) + 1
    every_point = np.packbits(np.arange(n_words * N_LANES) < n_points, bitorder="little")
    _walk(
        *nodes,
        np.pad(values, [(0, 0), (1, 0)]),  # so that a leaf has a column too
        places,
        lanes.in_lanes(cells),
        len(changed) * n_words * (len(cells) > 1),
        every_point.view(np.uint64),
        sums,
        np.empty((capacity, n_words), np.uint64),
        *np.empty((4, capacity), np.uint32),
    )
    return sums.reshape(n_outputs, n_rows, -1)[..., :n_points]


class SweepBySweep:
    """For a job's own sweeps, when their points are in no order."""

    is_loaded = staticmethod(is_loaded)

    def __init__(self, nodes: Nodes, sweeps: Sweeps) -> None:
        self.nodes, self.sweeps = nodes, sweeps

    def rows_per_call(self, n_rows: int, n_threads: int) -> int:
        return rows_per_call(0, self.sweeps.grid.shape[1])

    def fill(
        self, values: np.ndarray, unit: np.ndarray, base: np.ndarray, scores: np.ndarray
    ) -> None:
        grid, owners, starts = self.sweeps
        for sweep, (start, stop) in enumerate(pairwise(starts[:-1])):
            changed = np.flatnonzero(owners == sweep)
            cells = grid[None, changed, : stop - start]
            sums = totals(self.nodes, values, changed, cells, len(scores))
            scores[..., start:stop] = sums * unit[:, None, None] + base[:, None, None]


@bare_kernel
def _walk(
    roots: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    missing_goes_right: np.ndarray,
    category_set: np.ndarray,
    sets: np.ndarray,
    leaves: np.ndarray,
    first_output: np.ndarray,
    values: np.ndarray,
    places: np.ndarray,
    cells: np.ndarray,
    words_per_row: int,
    every_point: np.ndarray,
    sums: np.ndarray,
    carried: np.ndarray,
    node_of: np.ndarray,
    row_of: np.ndarray,
    moving: np.ndarray,
    forking: np.ndarray,
) -> None:
    n_rows, n_words, index = len(values), len(every_point), np.uint64
    has_sets, zero = len(sets) > 0, lanes.repeat(np.int64(0))
    for tree in range(len(first_output)):
        root, n_walkers, n_moving = roots[tree], n_rows, n_rows
        for new in range(n_rows):
            node_of[new], row_of[new], moving[new] = root, new, new
            for word in range(n_words):
                carried[new, word] = every_point[word]

        while n_moving:
            n_stepping, n_moving, n_forking = n_moving, 0, 0
            for i in range(n_stepping):
                walker = moving[i]
                node = node_of[walker]
                place = places[index(column[node] + 1)]
                value = values[row_of[walker], index(column[node] + 1)]
                goes_right = is_above(value, threshold[node], missing_goes_right[node])
                if has_sets and category_set[node] >= 0:
                    goes_right = is_outside(
                        value, sets, category_set[node], missing_goes_right[node]
                    )
                child = root + pick(goes_right, right[node], left[node])
                node_of[walker] = pick(place == _UNCHANGED, child, node)
                moving[index(n_moving)] = forking[index(n_forking)] = walker
                n_moving, n_forking = n_moving + (place == _UNCHANGED), n_forking + (place >= 0)

            for i in range(n_forking):
                walker, new_walker = forking[i], index(n_walkers)
                node, any_left, any_right = node_of[walker], index(0), index(0)
                first = row_of[walker] * words_per_row + places[index(column[node] + 1)] * n_words
                for word in range(n_words):
                    rights = carried[walker, word] & going_right(
                        cells,
                        first + word,
                        threshold[node],
                        missing_goes_right[node],
                        sets,
                        category_set[node],
                    )
                    carried[new_walker, word] = rights
                    any_left |= carried[walker, word] ^ rights
                    any_right |= rights
                do_part = (any_left != 0) & (any_right != 0)
                for word in range(n_words):
                    carried[walker, word] ^= carried[new_walker, word] * index(do_part)
                node_of[walker] = root + pick(any_left != 0, left[node], right[node])
                node_of[new_walker], row_of[new_walker] = root + right[node], row_of[walker]
                moving[index(n_moving)], moving[index(n_moving + 1)] = walker, new_walker
                n_moving, n_walkers = n_moving + 1 + do_part, n_walkers + do_part

        for slot in range(leaves.shape[1]):
            for i in range(n_walkers):
                leaf = lanes.repeat(leaves[node_of[i], slot])
                first = ((first_output[tree] + slot) * n_rows + row_of[i]) * n_words
                for word in range(n_words):
                    added = lanes.where(carried[i, word], leaf, zero)
                    lanes.store(
                        sums, first + word, lanes.add(lanes.load(sums, first + word), added)
                    )
