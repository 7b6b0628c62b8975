"""Along a line through its inputs, a piecewise linear network is a polyline. Find its corners.

Between two corners every unit's sum has a constant slope, which tells which unit meets a kink
next. Walk there, switch that unit, and pass the change of its slope on to the units that read it.
"""

from typing import NamedTuple

import numpy as np

from sklearn_ice._engines.compiler import bare_kernel, helper
from sklearn_ice._engines.networks.activations import capped
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._threads import on_threads

_ROWS_AT_ONCE = 512


class Units(NamedTuple):
    """All the layers' units in order, but not the scores. An activation has up to three pieces."""

    kinks: np.ndarray  # (units, 4): the ends of the pieces
    gains: np.ndarray  # (units, 3): the activation's slope on each
    # A unit is read by those from `readers[unit]` on, by `weights[starts[unit]:starts[unit + 1]]`.
    readers: np.ndarray
    starts: np.ndarray
    weights: np.ndarray
    n_read: int  # the units after so many are read only by the scores
    to_score: np.ndarray  # each unit's weight in the first score


class CornerFinder:
    def __init__(self, network: Network) -> None:
        layers, scores = network.layers, network.scores
        bounds = np.cumsum([0, *(layer.width for layer in layers)])
        self.bias = np.concatenate([layer.bias for layer in layers], dtype=float)
        self.first_weights = network.first_weights
        self.is_first = np.repeat([layer.is_first for layer in layers], np.diff(bounds))
        self.has_one_score = scores.width == 1
        kinks = np.tile([-np.inf, 0, np.inf, np.inf], (len(self.bias), 1))
        gains = np.tile([0.0, 1, 0], (len(self.bias), 1))
        readers, blocks = [], []
        for i, layer in enumerate(layers):
            function, setting = layer.activation
            table, place = (kinks, 2) if function is capped else (gains, 0)
            table[bounds[i] : bounds[i + 1], place] = setting
            later = [j for j, one in enumerate(layers) if layer in one.weights]
            span = layers[later[0] : later[-1] + 1] if later else ()
            parts = [x.weights.get(layer, np.zeros((layer.width, x.width))) for x in span]
            blocks += list(np.hstack([np.empty((layer.width, 0)), *parts]))
            readers += [bounds[later[0] if later else -1]] * layer.width
        kinks[gains[:, 0] == 1, 1] = -np.inf  # the identity has none
        starts = np.cumsum([0, *map(len, blocks)])
        to_score = [scores.weights.get(x, np.zeros((x.width, 1)))[:, 0] for x in layers]
        self.units = Units(
            kinks=kinks,
            gains=gains,
            readers=np.array(readers),
            starts=starts,
            weights=np.concatenate(blocks),
            n_read=int(starts.argmax()),
            to_score=np.concatenate(to_score, dtype=float),
        )
        zeros = np.zeros((1, len(self.first_weights)))
        self.find(
            zeros, zeros[0], np.zeros((1, 2)), False, 1
        )  # so that a failure to compile is now

    def find(
        self,
        features: np.ndarray,
        direction: np.ndarray,
        ends: np.ndarray,
        turns_only: bool,
        n_threads: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The row and the `t` of each corner of `features + t * direction` between its `ends`.

        With `turns_only`, just those at which a lone score stops rising or falling.
        """
        slopes = np.zeros(len(self.bias))
        slopes[self.is_first] = direction @ self.first_weights
        turns_only &= self.has_one_score

        def find_some(first: int) -> tuple[np.ndarray, np.ndarray]:
            block = slice(first, first + _ROWS_AT_ONCE)
            sums = self.bias + np.outer(ends[block, 0], slopes)
            sums[:, self.is_first] += features[block] @ self.first_weights
            work, room, count = np.empty((6, len(slopes))), 0, 64 * len(sums)
            while count > room:
                room, rows, t = count, np.empty(count, int), np.empty(count)
                count = _walk(self.units, sums, slopes, ends[block], turns_only, work, rows, t)
            return first + rows[:count], t[:count]

        ends = np.ascontiguousarray(ends, float)
        rows, t = zip(*on_threads(find_some, range(0, len(features), _ROWS_AT_ONCE), n_threads))
        return np.concatenate(rows), np.concatenate(t)


@helper
def _pass_on(units: Units, unit: int, amount: float, received: np.ndarray) -> None:
    # Unsigned, so that no index can count from the end, and the loop is vectorised.
    start, first = np.uint64(units.starts[unit]), np.uint64(units.readers[unit])
    for i in range(np.uint64(units.starts[unit + 1]) - start):
        received[first + i] += amount * units.weights[start + i]


@helper
def _least(bits: np.ndarray) -> int:
    """The place of the least of some floats from 0 up. As integers, they are vectorised."""
    least = bits[0]
    for i in range(len(bits)):
        least = min(least, bits[i])
    place = 0
    for i in range(len(bits)):
        place = max(place, i if bits[i] == least else 0)
    return place


@bare_kernel
def _walk(
    units: Units,
    first_sums: np.ndarray,
    first_slopes: np.ndarray,
    ends: np.ndarray,
    turns_only: bool,
    work: np.ndarray,
    rows: np.ndarray,
    places: np.ndarray,
) -> int:
    """Returns the number of corners, and writes as many as there is room for."""
    sums, slopes, changes, gains, lows, highs = work[0], work[1], work[2], work[3], work[4], work[5]
    n_units, count = len(sums), 0
    for row in range(len(first_sums)):
        for unit in range(n_units):
            sums[unit], slopes[unit], changes[unit] = first_sums[row, unit], first_slopes[unit], 0
        for unit in range(n_units):
            piece = int(sums[unit] > units.kinks[unit, 1]) + int(sums[unit] > units.kinks[unit, 2])
            lows[unit], highs[unit] = units.kinks[unit, piece], units.kinks[unit, piece + 1]
            gains[unit] = units.gains[unit, piece]
            _pass_on(units, unit, lows[unit] if piece == 2 else gains[unit] * sums[unit], sums)
            _pass_on(units, unit, gains[unit] * slopes[unit], slopes)
        t, rise = ends[row, 0], 0.0
        for unit in range(n_units):
            rise += units.to_score[unit] * gains[unit] * slopes[unit]
        while True:
            for unit in range(n_units):  # how far each is from its next kink
                slope, up, down = slopes[unit], highs[unit] - sums[unit], sums[unit] - lows[unit]
                distance = abs(max(up if slope > 0 else down, 0.0) / slope)
                changes[unit] = distance if slope != 0 else np.inf
            switched = _least(changes.view(np.int64))
            step = changes[switched]
            if not t + step < ends[row, 1]:
                break
            t += step
            for unit in range(n_units):
                sums[unit] += step * slopes[unit]
                changes[unit] = 0

            piece = 1
            if slopes[switched] > 0 and highs[switched] != 0:
                piece = 2
            elif slopes[switched] < 0 and lows[switched] == 0:
                piece = 0
            lows[switched] = units.kinks[switched, piece]
            highs[switched] = units.kinks[switched, piece + 1]
            change = (units.gains[switched, piece] - gains[switched]) * slopes[switched]
            gains[switched], before = units.gains[switched, piece], rise
            _pass_on(units, switched, change, changes)
            for unit in range(units.readers[switched], units.n_read):
                if changes[unit] != 0 and gains[unit] != 0:
                    _pass_on(units, unit, changes[unit] * gains[unit], changes)
            rise += units.to_score[switched] * change
            for later in range(np.uint64(units.readers[switched]), np.uint64(n_units)):
                slopes[later] += changes[later]
                rise += units.to_score[later] * gains[later] * changes[later]
            if not turns_only or np.sign(before) != np.sign(rise):
                if count < len(rows):
                    rows[count], places[count] = row, t
                count += 1
    return count
