"""Large trees, of which a row and its cells see only a small part.

Only a split on a row's own path can change its leaf. At each such split, a walker sets off down
the other branch with the range of grid points that go that way. At a split on its own sweep's
columns it follows its points, and forks if they part; at any other it follows the row; at a leaf
it records the change over the points that it still carries. All walkers take one step in turn,
in place, so that no step waits for another's memory or on a guessed branch.
"""

from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._engines.compiler import bare_kernel, helper
from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.kernels.splits import is_above, is_outside, pick
from sklearn_ice._engines.trees.sweeps import TreeSweeps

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
    def __init__(self, nodes: Nodes, sweeps: TreeSweeps) -> None:
        grid, owners, starts = sweeps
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

    def fill(
        self, values: np.ndarray, unit: np.ndarray, base: np.ndarray, scores: np.ndarray
    ) -> None:
        n_outputs, n_rows, n_points = scores.shape
        starts, steps = self.plan.starts, scores.view(np.int64)
        steps[...] = 0
        own_scores = np.zeros((n_outputs, n_rows), np.int64)
        _fill(
            self.nodes,
            self.plan,
            np.ascontiguousarray(values),
            steps,
            own_scores,
            np.empty(n_rows, np.uint64),
            np.array([starts, np.roll(starts, -1), starts]),
            *np.empty((2, n_rows * n_points + 1), _WALKER),  # no two of a row share a point
        )
        _sum_steps(steps, own_scores, starts.astype(np.uint64), unit, base, scores)


@bare_kernel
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


@bare_kernel
def _fill(
    nodes: Nodes,
    plan: _Plan,
    values: np.ndarray,
    steps: np.ndarray,
    own_scores: np.ndarray,
    own_leaf: np.ndarray,
    ranges: np.ndarray,
    walkers: np.ndarray,
    arrived: np.ndarray,
) -> None:
    _, n_rows, n_points = steps.shape
    for tree in range(len(nodes.first_output)):
        count = _set_off(plan, values, nodes.starts[tree], own_leaf, ranges, walkers)
        n_arrived = np.int64(0)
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
                steps[output, walker.row, low] += change
                steps[output, walker.row, high] -= change * ends_inside


@bare_kernel
def _sum_steps(
    steps: np.ndarray,
    own_scores: np.ndarray,
    starts: np.ndarray,
    unit: np.ndarray,
    base: np.ndarray,
    scores: np.ndarray,
) -> None:
    n_outputs, n_rows = own_scores.shape
    for output in range(n_outputs):
        size, offset = unit[output], base[output]
        for row in range(n_rows):
            for sweep in range(len(starts) - 1):
                total = own_scores[output, row]
                for point in range(starts[sweep], starts[sweep + 1]):
                    total += steps[output, row, point]
                    scores[output, row, point] = total * size + offset


@helper
def _set_off(
    plan: _Plan,
    values: np.ndarray,
    root: int,
    own_leaf: np.ndarray,
    ranges: np.ndarray,
    walkers: np.ndarray,
) -> int:
    """Take each row to its own leaf, and start a walker at each split on the way."""
    count, starts = 0, plan.starts
    lows, highs = ranges[0], ranges[1]  # of each sweep, the points that are still with the row
    narrowed = ranges[2]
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
                other = pick(goes_right, node.left, node.right)
                since, until = pick(goes_right, low, cut), pick(goes_right, cut, high)
                count += _start(walkers[np.uint64(count)], other, row, since, until)
                lows[sweep] = pick(goes_right, cut, low)
                highs[sweep] = pick(goes_right, high, cut)
            was_whole = high - low == starts[sweep + 1] - starts[sweep]
            narrowed[n_narrowed] = sweep
            n_narrowed += was_whole & (highs[sweep] - lows[sweep] < high - low)
            here = np.uint64(pick(goes_right, node.right, node.left))
        own_leaf[row] = here
        for i in range(n_narrowed):
            sweep = np.uint64(narrowed[i])
            lows[sweep], highs[sweep] = starts[sweep], starts[sweep + np.uint64(1)]
    return count


@helper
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
            walker.node = pick(goes_right, node.right, node.left)
            walker.has_arrived = node.is_leaf
    return count


@helper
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


@helper
def _take_off(
    walkers: np.ndarray, count: int, arrived: np.ndarray, n_arrived: int
) -> tuple[int, int]:
    n_left = 0
    for i in range(count):
        has_arrived = walkers[i].has_arrived
        arrived[np.uint64(n_arrived)] = walkers[np.uint64(n_left)] = walkers[i]
        n_arrived, n_left = n_arrived + has_arrived, n_left + 1 - has_arrived
    return n_left, n_arrived


@helper
def _start(walker: Any, node: int, row: int, low: int, high: int) -> bool:
    """Fill in a walker, and say whether it carries any point."""
    walker.node, walker.row, walker.has_arrived, walker.low, walker.high = node, row, 0, low, high
    return low < high


@helper
def _is_outside(node: Any, value: float, sets: np.ndarray) -> bool:
    return is_outside(value, sets, int(node.threshold), node.missing_goes_right)
