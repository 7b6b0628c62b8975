"""Count the rows that meet each leaf's conditions, with a bit for each row."""

from collections.abc import Sequence

import numpy as np

from sklearn_ice._engines.base import Entry
from sklearn_ice._engines.compiler import bare_kernel
from sklearn_ice._engines.simd import item, put
from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.kernels.lanes import (
    N_LANES,
    bits_of_both,
    bits_of_either,
    count_bits,
    flip_bits,
    load,
    repeat,
    store,
    zero_lanes,
)
from sklearn_ice._engines.trees.leaves import Paths, Shares
from sklearn_ice._threads import on_threads

_BLOCK = 64 * N_LANES  # rows, whose bits fill one vector
_BLOCKS_PER_TASK = 6


class LeafCounter:
    def __init__(self, nodes: Nodes, paths: Paths, entries: Sequence[Entry], n_sweeps: int) -> None:
        # Splits that ask the same share a test. Those of numbers come first, by column and value.
        splits, split_of = np.unique(paths.node, return_inverse=True)
        asked = (nodes.missing_goes_right, nodes.threshold, nodes.column, nodes.category_set)
        keys = np.array([one[splits] for one in asked], float)
        order = np.lexsort(keys)
        is_new = np.append(True, (keys[:, order[1:]] != keys[:, order[:-1]]).any(axis=0))
        test_of = (is_new.cumsum() - 1)[order.argsort()][split_of]
        tests = splits[order[is_new[: len(order)]]]
        columns, sets = nodes.column[tests], nodes.category_set[tests]
        firsts = columns[sets < 0].searchsorted(np.arange(nodes.column.max() + 2))
        self.tests = firsts, columns, nodes.threshold[tests], nodes.missing_goes_right[tests], sets
        self.sets = nodes.sets

        is_wanted = np.eye(n_sweeps + 1, dtype=bool)
        for entry in entries:
            is_wanted[min(entry), max(entry)] = True
        self.depth = np.diff(paths.first_condition).max()
        flips = paths.goes_right.astype(np.int64) - 1
        self.paths = paths.first_condition, paths.sweep, paths.first_step, test_of, flips, is_wanted
        self.shape = len(paths.sweep), max(1, self.depth) if max(map(len, entries)) > 1 else 1
        self.n_leaves = len(paths.leaves)

    def totals(self, values: np.ndarray, weights: np.ndarray, n_threads: int) -> Shares:
        """The weight, not yet the share, of these encoded rows."""
        size = _BLOCK * _BLOCKS_PER_TASK  # whatever the threads, so that the sums do not vary
        tasks = [slice(start, start + size) for start in range(0, len(values), size)]
        parts = on_threads(lambda rows: self._task(values[rows], weights[rows]), tasks, n_threads)
        return Shares(*(np.sum(arrays, axis=0) for arrays in zip(*parts)))

    def _task(self, values: np.ndarray, weights: np.ndarray) -> Shares:
        found = Shares(np.zeros(self.n_leaves), np.zeros(self.shape))
        bits, work = zero_lanes(len(self.tests[1]) + 1), zero_lanes(2 * self.depth + 1)
        lows = np.empty(_BLOCK, np.int64)
        for start in range(0, len(values), _BLOCK):
            rows = slice(start, start + _BLOCK)
            _test_rows(np.ascontiguousarray(values[rows].T), *self.tests, self.sets, lows, bits)
            _count(bits, *_planes(weights[rows]), *self.paths, work, *found)
        return found


def _planes(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each binary digit that any weight has: the rows that have it, and its value."""
    exponent = np.frexp(weights.max())[1] - 53
    whole = np.zeros(_BLOCK, np.int64)
    whole[: len(weights)] = np.ldexp(weights, -exponent).round()
    digits = np.flatnonzero(np.bitwise_or.reduce(whole) >> np.arange(54) & 1)
    planes = np.packbits(whole >> digits[:, None] & 1 > 0, axis=1, bitorder="little")
    return planes.view(np.int64), np.ldexp(1.0, digits + exponent)


@bare_kernel
def _test_rows(
    values: np.ndarray,
    firsts: np.ndarray,
    columns: np.ndarray,
    thresholds: np.ndarray,
    missing_goes_right: np.ndarray,
    category_set: np.ndarray,
    sets: np.ndarray,
    lows: np.ndarray,
    bits: np.ndarray,
) -> None:
    """Set the bits of the rows that go right at each test. The last row of `bits` is for work."""
    n_rows, spare = values.shape[1], len(columns)
    for test in range(spare):
        store(bits, test, repeat(0))
    for column in range(len(firsts) - 1):
        first, end = firsts[column], firsts[column + 1]
        if first == end:
            continue
        store(bits, spare, repeat(0))
        for row in range(n_rows):
            put(lows, row, first)
        for shift in range(62, -1, -1):  # bisect all rows in step, and without a branch
            for row in range(n_rows if 1 << shift < end - first else 0):
                value, low = item(values, column * n_rows + row), item(lows, row)
                is_above = item(thresholds, min(low + (1 << shift), end - 1)) < value
                put(lows, row, min(low + (np.int64(is_above) << shift), end - 1))
        for row in range(n_rows):  # mark the last threshold that the row is above
            value, low = item(values, column * n_rows + row), item(lows, row)
            word = (low if value == value else spare) * N_LANES + (row >> 6)
            is_marked = not value <= item(thresholds, low)
            put(bits, word, item(bits, word) | np.int64(is_marked) << (row & 63))
        above, missing = repeat(0), load(bits, spare)
        for test in range(end - 1, first - 1, -1):
            above = bits_of_either(above, load(bits, test))
            store(bits, test, bits_of_either(above, missing) if missing_goes_right[test] else above)
    for test in range(firsts[-1], spare):
        for row in range(n_rows):
            value = values[columns[test], row]
            is_right = not (0 <= value < sets.shape[1] and sets[category_set[test], int(value)])
            if is_right if value == value else missing_goes_right[test]:
                bits[test, row >> 6] |= 1 << (row & 63)


@bare_kernel
def _count(
    bits: np.ndarray,
    planes: np.ndarray,
    plane_values: np.ndarray,
    first_condition: np.ndarray,
    sweep: np.ndarray,
    first_step: np.ndarray,
    tests: np.ndarray,
    flips: np.ndarray,
    is_wanted: np.ndarray,
    work: np.ndarray,
    whole: np.ndarray,
    freed: np.ndarray,
) -> None:
    """`work[2a]` gets the rows that meet conditions a and later, `work[2a + 1]` condition a."""
    for leaf in range(len(whole)):
        first, depth = first_condition[leaf], first_condition[leaf + 1] - first_condition[leaf]
        later = repeat(-1)
        store(work, 2 * depth, later)
        for a in range(depth - 1, -1, -1):
            met = repeat(-1)
            for step in range(first_step[first + a], first_step[first + a + 1]):
                met = bits_of_both(met, flip_bits(load(bits, item(tests, step)), item(flips, step)))
            later = bits_of_both(later, met)
            store(work, 2 * a, later)
            store(work, 2 * a + 1, met)
        for plane in range(len(plane_values)):
            before, weight = load(planes, plane), plane_values[plane]
            for a in range(depth):
                others = before
                for b in range(a, min(depth, a + freed.shape[1])):
                    if is_wanted[sweep[first + a], sweep[first + b]]:
                        count = count_bits(bits_of_both(others, load(work, 2 * b + 2)))
                        freed[first + a, b - a] += weight * count
                    if b > a:
                        others = bits_of_both(others, load(work, 2 * b + 1))
                before = bits_of_both(before, load(work, 2 * a + 1))
            whole[leaf] += weight * count_bits(before)
