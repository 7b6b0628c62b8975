"""A kernel in plain NumPy, for jobs that are done before the compiled ones could be loaded.

Each row goes down each tree. Where it first meets a sweep, a walker sets off with each run of that
sweep's points. Walkers follow their points at the sweep's splits, and fork where these part.
"""

import numpy as np

from sklearn_ice._engines.trees.forest import Nodes


def totals(
    nodes: Nodes,
    values: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    cells: np.ndarray,
    is_run_start: np.ndarray,
    n_outputs: int,
) -> np.ndarray:
    """Sums of leaves (outputs, rows, points).

    `cells` is (rows or 1, swept columns, points of a sweep); `is_run_start` is (rows or 1, points).
    """
    n_rows, n_points, n_trees = len(values), int(starts[-1]), len(nodes.first_output)
    places = np.cumsum(owners < len(starts) - 2) - 1
    cells = np.broadcast_to(cells, (n_rows, *cells.shape[1:]))
    trees, rows = np.divmod(np.arange(n_trees * n_rows), n_rows)
    own_leaves, (pair, node, sweep) = _descend(nodes, values, owners, trees, rows, len(starts))

    # Points are counted along the flattened (rows, points), in which each walker has a range.
    runs = np.flatnonzero(np.append(np.broadcast_to(is_run_start, (n_rows, n_points)), True))
    first_runs = np.searchsorted(runs, np.arange(n_rows)[:, None] * n_points + starts)
    first, counts = first_runs[rows[pair], sweep], np.diff(first_runs)[rows[pair], sweep]
    run = np.repeat(first - counts.cumsum() + counts, counts) + np.arange(counts.sum())
    walkers = np.vstack([np.repeat([pair, node, sweep], counts, axis=1), runs[run], runs[run + 1]])

    def cell_goes_right(walkers: np.ndarray, position: np.ndarray) -> np.ndarray:
        row, node, sweep = rows[walkers[0]], walkers[1], walkers[2]
        point = position - row * n_points - starts[sweep]
        return goes_right_at(nodes, node, cells[row, places[nodes.column[node]], point])

    arrived = [walkers[:, :0]]
    while walkers.size:
        pair, node, sweep, low, high = walkers
        column, root = nodes.column[node], nodes.starts[trees[pair]]
        goes_right = goes_right_at(nodes, node, values[rows[pair], column])
        swept = np.flatnonzero(owners[column] == sweep)
        on_sweep = walkers.take(swept, axis=1)
        goes_right[swept] = cell_goes_right(on_sweep, low[swept])
        forking = swept[goes_right[swept] != cell_goes_right(on_sweep, high[swept] - 1)]
        forks, way = walkers.take(forking, axis=1), goes_right[forking]
        before, cut = low[forking], high[forking] - 1
        while (cut - before > 1).any():  # bisect
            middle = (before + cut) // 2
            is_before = cell_goes_right(forks, middle) == way
            before, cut = np.where(is_before, middle, before), np.where(is_before, cut, middle)
        high[forking] = forks[3] = cut
        forks[1] = root[forking] + _child(nodes, forks[1], ~way)
        walkers[1] = root + _child(nodes, node, goes_right)
        walkers = np.hstack([walkers, forks])
        at_leaf = nodes.column[walkers[1]] < 0
        arrived.append(walkers.compress(at_leaf, axis=1))
        walkers = walkers.compress(~at_leaf, axis=1)

    pair, leaf, _, low, high = np.hstack(arrived)
    steps = np.zeros((n_outputs, n_rows * n_points + 1), np.int64)
    for slot, leaf_values in enumerate(nodes.value.T):
        offsets = (nodes.first_output[trees] + slot) * steps.shape[1]
        own, offset = leaf_values[own_leaves], offsets[pair]
        for positions, amounts in [
            (offsets + rows * n_points, own),
            (offsets + (rows + 1) * n_points, -own),
            (offset + low, leaf_values[leaf] - own[pair]),
            (offset + high, own[pair] - leaf_values[leaf]),
        ]:
            np.add.at(steps.ravel(), positions, amounts)
    return steps[:, :-1].cumsum(axis=1).reshape(n_outputs, n_rows, n_points)


def _descend(
    nodes: Nodes,
    values: np.ndarray,
    owners: np.ndarray,
    trees: np.ndarray,
    rows: np.ndarray,
    n_sweeps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The leaf of each pair of a tree and a row, and (pair, node, sweep) where a sweep is met."""
    roots = nodes.starts[trees]
    reached, was_met = roots.copy(), np.zeros((len(rows), n_sweeps), bool)
    pair, meetings = np.arange(len(rows)), [np.empty((3, 0), np.int64)]
    while len(pair := pair[nodes.column[reached[pair]] >= 0]):
        node = reached[pair]
        column = nodes.column[node]
        sweep = owners[column]
        meetings.append(np.compress(~was_met[pair, sweep], [pair, node, sweep], axis=1))
        was_met[pair, sweep] = True
        goes_right = goes_right_at(nodes, node, values[rows[pair], column])
        reached[pair] = roots[pair] + _child(nodes, node, goes_right)
    return reached, np.hstack(meetings)


def goes_right_at(nodes: Nodes, node: np.ndarray, value: np.ndarray) -> np.ndarray:
    """`node` has the shape of `value`, or is a column beside it."""
    goes_right = ~(value <= nodes.threshold[node])
    if len(nodes.sets):
        by_set = np.flatnonzero(nodes.category_set[node] >= 0)
        is_code = (value[by_set] >= 0) & (value[by_set] < nodes.sets.shape[1])
        codes = np.where(is_code, value[by_set], 0).astype(int)
        goes_right[by_set] = ~(is_code & nodes.sets[nodes.category_set[node[by_set]], codes])
    if (is_missing := np.isnan(value)).any():
        np.copyto(goes_right, nodes.missing_goes_right[node], where=is_missing)
    return goes_right


def _child(nodes: Nodes, node: np.ndarray, goes_right: np.ndarray) -> np.ndarray:
    return np.where(goes_right, nodes.right[node], nodes.left[node])
