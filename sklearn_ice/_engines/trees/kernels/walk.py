"""Trees of any size.

Only a split on a row's own path can change its leaf. At each such split, a walker sets off down
the other branch with the range of grid points that go that way. At a split on its own sweep's
columns it parts in two; at any other it follows the row; at a leaf it records the change over
the points that it still carries. All walkers take one step in turn, so that no step waits for
another's memory, or on a guessed branch.
"""

from typing import NamedTuple

import numpy as np

from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.kernels.compiler import inlined, is_above, is_outside, kernel

# The cut of a split that does not send one range of the grid left and the rest right.
_IRREGULAR = -1
_WALKER = np.dtype([("node", "u4"), ("row", "u4"), ("low", "i4"), ("high", "i4")])


class _Plan(NamedTuple):
    """Points are counted along the output's axis, on which the sweeps follow one another."""

    grid: np.ndarray  # (columns, points of a sweep)
    starts: np.ndarray
    column_sweep: np.ndarray
    point_sweep: np.ndarray
    cuts: np.ndarray  # for each split, the first point that goes right


class Walk:
    def __init__(
        self, nodes: Nodes, grid: np.ndarray, owners: np.ndarray, starts: np.ndarray
    ) -> None:
        sizes = np.diff(starts)
        point_sweep = np.repeat(np.arange(len(sizes)), sizes)
        self.nodes = nodes
        self.plan = _Plan(grid, starts, owners, point_sweep, np.empty(len(nodes.column), np.int32))
        is_padding = np.arange(grid.shape[1]) >= sizes[owners, None]
        is_sorted = ((grid >= np.maximum.accumulate(grid, axis=1)) | is_padding).all(axis=1)
        _find_cuts(nodes, self.plan, is_sorted)

    def rows_per_call(self, n_rows: int, n_threads: int) -> int:
        """Many, to use a tree while it is in cache, but too few to delay Ctrl-C."""
        even_share = -(-n_rows // (2 * n_threads))
        return max(1, min(even_share, 256, 50_000 // len(self.nodes.first_output)))

    def fill(
        self, values: np.ndarray, first: int, last: int, base: np.ndarray, scores: np.ndarray
    ) -> None:
        capacity = (last - first) * scores.shape[2] + 2  # no two walkers of a row share a point
        _fill(
            self.nodes,
            self.plan,
            values,
            first,
            last,
            base,
            scores,
            np.empty((3, capacity), _WALKER),
        )


@kernel
def _find_cuts(nodes: Nodes, plan: _Plan, is_sorted: np.ndarray) -> None:
    for node, column in enumerate(nodes.column):
        if column < 0:
            continue
        if nodes.category_set[node] >= 0 or not is_sorted[column]:
            plan.cuts[node] = _IRREGULAR
            continue
        sweep, threshold = plan.column_sweep[column], nodes.threshold[node]
        n_left, n_unknown = 0, plan.starts[sweep + 1] - plan.starts[sweep]
        while n_unknown:  # a binary search without branches
            half = (n_unknown + 1) >> 1
            n_left += half * (plan.grid[column, n_left + half - 1] <= threshold)
            n_unknown -= half
        plan.cuts[node] = plan.starts[sweep] + n_left


@inlined
def _goes_right(nodes: Nodes, node: int, value: float) -> bool:
    if len(nodes.sets) and nodes.category_set[node] >= 0:
        return is_outside(
            value, nodes.sets, nodes.category_set[node], nodes.missing_goes_right[node]
        )
    return is_above(value, nodes.threshold[node], nodes.missing_goes_right[node])


@inlined
def _push(walkers: np.ndarray, count: int, node: int, row: int, low: int, high: int) -> int:
    """Append a walker, and count it only if it carries a point."""
    walker = walkers[np.uint64(count)]
    walker.node, walker.row, walker.low, walker.high = node, row, low, high
    return count + (low < high)


@kernel
def _fill(
    nodes: Nodes,
    plan: _Plan,
    values: np.ndarray,
    first: int,
    last: int,
    base: np.ndarray,
    scores: np.ndarray,
    queues: np.ndarray,
) -> None:
    n_outputs, _, n_points = scores.shape
    own_leaf = np.empty(len(values), np.uint64)
    own_scores = np.zeros((n_outputs, last - first))
    for output in range(n_outputs):
        for row in range(first, last):
            for point in range(n_points):
                scores[output, row, point] = 0

    for tree in range(len(nodes.first_output)):
        root = nodes.starts[tree]
        current, following, arrived = queues[0], queues[1], queues[2]
        count = _set_off(nodes, plan, values, root, first, last, own_leaf, current)
        n_arrived = 0
        while count:
            count, n_arrived = _step(
                nodes, plan, values, root, current, count, following, arrived, n_arrived
            )
            current, following = following, current

        for slot in range(nodes.value.shape[1]):
            output = nodes.first_output[tree] + slot
            for row in range(first, last):
                own_scores[output, row - first] += nodes.value[own_leaf[row], slot]
            for i in range(n_arrived):
                walker = arrived[i]
                change = nodes.value[walker.node, slot] - nodes.value[own_leaf[walker.row], slot]
                low, high = np.uint64(walker.low), np.uint64(min(walker.high, n_points - 1))
                is_inside = (walker.high < n_points) & (
                    plan.point_sweep[high] == plan.point_sweep[low]
                )
                scores[output, walker.row, low] += change
                scores[output, walker.row, high] -= change * is_inside

    for output in range(n_outputs):
        for row in range(first, last):
            for sweep in range(len(plan.starts) - 1):
                score = base[output] + own_scores[output, row - first]
                for point in range(plan.starts[sweep], plan.starts[sweep + 1]):
                    score += scores[output, row, point]
                    scores[output, row, point] = score


@kernel
def _set_off(
    nodes: Nodes,
    plan: _Plan,
    values: np.ndarray,
    root: int,
    first: int,
    last: int,
    own_leaf: np.ndarray,
    walkers: np.ndarray,
) -> int:
    """Take each row to its own leaf, and start a walker at each split on the way."""
    count = 0
    lows, highs = plan.starts[:-1].copy(), plan.starts[1:].copy()  # the points still with the row
    met = np.empty(len(lows) + 1, np.uint64)
    for row in range(first, last):
        node, n_met = np.uint64(root), 0
        while nodes.column[node] >= 0:
            column = np.uint64(nodes.column[node])
            sweep = np.uint64(plan.column_sweep[column])
            low, high = lows[sweep], highs[sweep]
            goes_right = _goes_right(nodes, node, values[row, column])
            left, right = root + nodes.left[node], root + nodes.right[node]
            if plan.cuts[node] == _IRREGULAR:
                count = _push(walkers, count, node, row, low, high)
                highs[sweep] = low
            else:
                cut = min(max(plan.cuts[node], low), high)
                count = _push(
                    walkers,
                    count,
                    _pick(goes_right, left, right),
                    row,
                    _pick(goes_right, low, cut),
                    _pick(goes_right, cut, high),
                )
                lows[sweep], highs[sweep] = (
                    _pick(goes_right, cut, low),
                    _pick(goes_right, high, cut),
                )
            met[n_met] = sweep
            n_met += (high - low == plan.starts[sweep + np.uint64(1)] - plan.starts[sweep]) & (
                highs[sweep] - lows[sweep] < high - low
            )
            node = np.uint64(_pick(goes_right, right, left))
        own_leaf[row] = node
        for i in range(n_met):
            lows[met[i]], highs[met[i]] = plan.starts[met[i]], plan.starts[met[i] + np.uint64(1)]
    return count


@inlined
def _pick(condition: bool, if_true: int, if_false: int) -> int:
    """A choice that the compiler does not turn into a branch."""
    return if_false ^ ((if_true ^ if_false) & -np.int64(condition))


@kernel
def _step(
    nodes: Nodes,
    plan: _Plan,
    values: np.ndarray,
    root: int,
    current: np.ndarray,
    n_current: int,
    following: np.ndarray,
    arrived: np.ndarray,
    n_arrived: int,
) -> tuple[int, int]:
    count = 0
    for i in range(n_current):
        walker = current[i]
        node, row, low, high = walker.node, walker.row, np.int64(walker.low), np.int64(walker.high)
        is_leaf = nodes.column[node] < 0
        arrived[np.uint64(n_arrived)] = walker
        n_arrived += is_leaf
        column = np.uint64(max(nodes.column[node], 0))
        left, right = root + nodes.left[node], root + nodes.right[node]
        sweep = plan.point_sweep[np.uint64(low)]
        is_swept = plan.column_sweep[column] == sweep
        if (plan.cuts[node] == _IRREGULAR) & is_swept & ~is_leaf:
            while low < high:
                side = _goes_right(nodes, node, plan.grid[column, low - plan.starts[sweep]])
                end = low + 1
                while end < high and side == _goes_right(
                    nodes, node, plan.grid[column, end - plan.starts[sweep]]
                ):
                    end += 1
                count = _push(following, count, right if side else left, row, low, end)
                low = end
            continue
        high = _pick(is_leaf, low, high)
        with_row = _pick(_goes_right(nodes, node, values[row, column]), low, high)
        cut = _pick(is_swept, min(max(plan.cuts[node], low), high), with_row)
        count = _push(following, count, left, row, low, cut)
        count = _push(following, count, right, row, cut, high)
    return count, n_arrived
