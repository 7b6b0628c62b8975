"""Trees of any size.

Only a split on a row's own path can change its leaf. At each such split, a walker sets off down
the other branch with the range of grid points that go that way. At a split on its own sweep's
columns it follows its points, and forks if they part; at any other it follows the row; at a leaf
it records the change over the points that it still carries. All walkers take one step in turn,
in place, so that no step waits for another's memory or on a guessed branch.
"""

from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._engines.compiler import inlined, is_above, is_outside, kernel
from sklearn_ice._engines.trees.forest import Nodes

# The cut of a split that does not send one range of the grid left and the rest right.
_IRREGULAR = -1
_STEPS_PER_ROUND = 3  # after which the walkers that have arrived are taken off
_WALKER = np.dtype(
    [("node", "u4"), ("row", "u2"), ("has_arrived", "u2"), ("low", "i4"), ("high", "i4")]
)
# All that a step needs of a node, in half a cache line. A leaf leads to itself.
_NODE = np.dtype(
    [
        ("threshold", "f8"),  # at a categorical split, the row of its set
        ("left", "u4"),
        ("right", "u4"),
        ("column", "u4"),
        ("sweep", "u4"),
        ("cut", "i4"),  # the first point that goes right
        ("is_leaf", "?"),
        ("is_categorical", "?"),
        ("missing_goes_right", "?"),
    ],
    align=True,
)


class _Plan(NamedTuple):
    """Points are counted along the output's axis, on which the sweeps follow one another."""

    grid: np.ndarray  # (columns, points of a sweep)
    starts: np.ndarray
    point_sweep: np.ndarray
    packed: np.ndarray
    sets: np.ndarray


class Walk:
    def __init__(
        self, nodes: Nodes, grid: np.ndarray, owners: np.ndarray, starts: np.ndarray
    ) -> None:
        sizes = np.diff(starts)
        point_sweep = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
        self.nodes = nodes
        self.plan = _Plan(grid, starts, point_sweep, np.empty(len(nodes.column), _NODE), nodes.sets)
        is_padding = np.arange(grid.shape[1]) >= sizes[owners, None]
        is_sorted = ((grid >= np.maximum.accumulate(grid, axis=1)) | is_padding).all(axis=1)
        _pack(nodes, self.plan, owners, is_sorted)

    def rows_per_call(self, n_rows: int, n_threads: int) -> int:
        """Many, to use a tree while it is in cache, but too few to delay Ctrl-C."""
        even_share = -(-n_rows // (2 * n_threads))
        return max(1, min(even_share, 512, 100_000 // len(self.nodes.first_output)))

    def fill(self, values: np.ndarray, base: np.ndarray, scores: np.ndarray) -> None:
        capacity = len(values) * scores.shape[2] + 1  # no two walkers of a row share a point
        scores[...] = 0
        _fill(self.nodes, self.plan, values, base, scores, *np.empty((2, capacity), _WALKER))


@kernel
def _pack(nodes: Nodes, plan: _Plan, owners: np.ndarray, is_sorted: np.ndarray) -> None:
    for tree in range(len(nodes.first_output)):
        root = nodes.starts[tree]
        for i in range(root, nodes.starts[tree + 1]):
            node, column = plan.packed[i], nodes.column[i]
            node.is_leaf, node.is_categorical = column < 0, False
            if column < 0:
                node.left, node.right, node.column, node.threshold = i, i, 0, 0
                node.sweep, node.cut, node.missing_goes_right = len(plan.starts), 0, False
                continue
            node.left, node.right = root + nodes.left[i], root + nodes.right[i]
            node.column, node.sweep, node.cut = column, owners[column], _IRREGULAR
            node.threshold = nodes.threshold[i]
            node.missing_goes_right = nodes.missing_goes_right[i]
            if nodes.category_set[i] >= 0:
                node.is_categorical, node.threshold = True, nodes.category_set[i]
            elif is_sorted[column]:
                start = plan.starts[node.sweep]
                n_left, n_unknown = 0, plan.starts[node.sweep + 1] - start
                while n_unknown:  # a binary search without branches
                    half = (n_unknown + 1) >> 1
                    is_left = plan.grid[column, np.uint64(n_left + half - 1)] <= node.threshold
                    n_left, n_unknown = n_left + half * is_left, n_unknown - half
                node.cut = start + n_left


@kernel
def _fill(
    nodes: Nodes,
    plan: _Plan,
    values: np.ndarray,
    base: np.ndarray,
    scores: np.ndarray,
    walkers: np.ndarray,
    arrived: np.ndarray,
) -> None:
    n_outputs, n_rows, n_points = scores.shape
    own_leaf, own_scores = np.empty(n_rows, np.uint64), np.zeros((n_outputs, n_rows))
    for tree in range(len(nodes.first_output)):
        count, n_arrived = _set_off(plan, values, nodes.starts[tree], own_leaf, walkers), 0
        while count:
            for _ in range(_STEPS_PER_ROUND):
                count = _step(plan, values, walkers, count)
            count, n_arrived = _take_off(walkers, count, arrived, n_arrived)

        for slot in range(nodes.value.shape[1]):
            output = nodes.first_output[tree] + slot
            for row in range(n_rows):
                own_scores[output, row] += nodes.value[own_leaf[row], slot]
            for i in range(n_arrived):
                walker = arrived[i]
                change = nodes.value[walker.node, slot] - nodes.value[own_leaf[walker.row], slot]
                low, high = np.uint64(walker.low), np.uint64(min(walker.high, n_points - 1))
                is_same_sweep = plan.point_sweep[high] == plan.point_sweep[low]
                ends_inside = is_same_sweep & (walker.high < n_points)
                scores[output, walker.row, low] += change
                scores[output, walker.row, high] -= change * ends_inside

    starts = plan.starts.astype(np.uint64)
    for output in range(n_outputs):
        for row in range(n_rows):
            for sweep in range(len(plan.starts) - 1):
                score = base[output] + own_scores[output, row]
                for point in range(starts[sweep], starts[sweep + 1]):
                    score += scores[output, row, point]
                    scores[output, row, point] = score


@kernel
def _set_off(
    plan: _Plan, values: np.ndarray, root: int, own_leaf: np.ndarray, walkers: np.ndarray
) -> int:
    """Take each row to its own leaf, and start a walker at each split on the way."""
    count, starts = 0, plan.starts
    lows, highs = starts[:-1].copy(), starts[1:].copy()  # the points that are still with the row
    narrowed = np.empty(len(lows) + 1, np.uint64)
    for row in range(len(values)):
        here, n_narrowed = np.uint64(root), 0
        while not plan.packed[here].is_leaf:
            node = plan.packed[here]
            sweep, value = node.sweep, values[row, node.column]
            goes_right = is_above(value, node.threshold, node.missing_goes_right)
            if node.is_categorical:
                goes_right = _is_outside(node, value, plan.sets)
            low, high = lows[sweep], highs[sweep]
            if node.cut == _IRREGULAR:  # all points leave the row, to be sorted out by a step
                count += _start(walkers[np.uint64(count)], here, row, low, high)
                highs[sweep] = low
            else:
                cut = min(max(node.cut, low), high)
                other = _pick(goes_right, node.left, node.right)
                since, until = _pick(goes_right, low, cut), _pick(goes_right, cut, high)
                count += _start(walkers[np.uint64(count)], other, row, since, until)
                lows[sweep] = _pick(goes_right, cut, low)
                highs[sweep] = _pick(goes_right, high, cut)
            was_whole = high - low == starts[sweep + 1] - starts[sweep]
            narrowed[n_narrowed] = sweep
            n_narrowed += was_whole & (highs[sweep] - lows[sweep] < high - low)
            here = np.uint64(_pick(goes_right, node.right, node.left))
        own_leaf[row] = here
        for i in range(n_narrowed):
            sweep = narrowed[i]
            lows[sweep], highs[sweep] = starts[sweep], starts[sweep + np.uint64(1)]
    return count


@kernel
def _step(plan: _Plan, values: np.ndarray, walkers: np.ndarray, count: int) -> int:
    for i in range(count):
        walker = walkers[i]
        node, low = plan.packed[walker.node], walker.low
        is_swept = node.sweep == plan.point_sweep[np.uint64(low)]
        if np.uint64(node.cut - low - 1) < np.uint64(walker.high - low - 1):  # low < cut < high
            count += _start(walkers[count], node.right, walker.row, node.cut, walker.high)
            walker.node, walker.high = node.left, node.cut
        elif node.cut == _IRREGULAR and is_swept | node.is_categorical:
            count = _step_with_care(plan, values, walkers, i, count)
        else:
            value = values[walker.row, node.column]
            follows_row = is_above(value, node.threshold, node.missing_goes_right)
            goes_right = (is_swept & (node.cut <= low)) | (~is_swept & follows_row)
            walker.node = _pick(goes_right, node.right, node.left)
            walker.has_arrived = node.is_leaf
    return count


@kernel
def _step_with_care(
    plan: _Plan, values: np.ndarray, walkers: np.ndarray, i: int, count: int
) -> int:
    """At a split by category or on an unsorted grid, the points go on in runs."""
    walker = walkers[i]
    node, low, high = plan.packed[walker.node], int(walker.low), int(walker.high)
    is_swept = node.sweep == plan.point_sweep[low]
    start, goes_right = plan.starts[node.sweep], False
    for point in range(low, high if is_swept else low + 1):
        value = (
            plan.grid[node.column, point - start] if is_swept else values[walker.row, node.column]
        )
        went_right = goes_right
        goes_right = is_above(value, node.threshold, node.missing_goes_right)
        if node.is_categorical:
            goes_right = _is_outside(node, value, plan.sets)
        if point > low and goes_right != went_right:
            child = node.right if went_right else node.left
            count, low = count + _start(walkers[count], child, walker.row, low, point), point
    walker.node, walker.low = node.right if goes_right else node.left, low
    return count


@kernel
def _take_off(
    walkers: np.ndarray, count: int, arrived: np.ndarray, n_arrived: int
) -> tuple[int, int]:
    n_left = 0
    for i in range(count):
        has_arrived = walkers[i].has_arrived
        arrived[np.uint64(n_arrived)] = walkers[np.uint64(n_left)] = walkers[i]
        n_arrived, n_left = n_arrived + has_arrived, n_left + 1 - has_arrived
    return n_left, n_arrived


@inlined
def _start(walker: Any, node: int, row: int, low: int, high: int) -> bool:
    """Fill in a walker, and say whether it carries any point."""
    walker.node, walker.row, walker.has_arrived, walker.low, walker.high = node, row, 0, low, high
    return low < high


@kernel
def _is_outside(node: Any, value: float, sets: np.ndarray) -> bool:
    return is_outside(value, sets, int(node.threshold), node.missing_goes_right)


@inlined
def _pick(condition: bool, if_true: int, if_false: int) -> Any:
    """A choice that the compiler does not turn into a branch."""
    return if_false ^ ((if_true ^ if_false) & -np.int64(condition))
