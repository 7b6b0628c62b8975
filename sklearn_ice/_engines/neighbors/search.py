"""The nearest stored rows to every point of a sweep.

A distance is a term for the swept columns plus a term for the rest. The neighbours of one point
bound the distances at the next, so only the stored rows whose rest is below that bound are tried.
"""

import numpy as np

from sklearn_ice._engines.compiler import helper, kernel

_SLACK = 1.25  # how far the bound may grow before the candidates are listed anew


@helper
def _move_furthest(held: np.ndarray, best: np.ndarray, last: int) -> None:
    """Among the neighbours up to place `last`, put the furthest there. Sorting would cost more."""
    furthest = last
    bound = best[last]
    for place in range(last):
        furthest = place if best[place] > bound else furthest
        bound = max(bound, best[place])
    held[furthest], held[last] = held[last], held[furthest]
    best[furthest], best[last] = best[last], bound


@kernel
def find_nearest(
    rest: np.ndarray, on_grid: np.ndarray, nearest: np.ndarray, distances: np.ndarray
) -> None:
    """Fill the last two, (rows, points, k), from terms (rows, stored) and (points, stored).

    Only the two furthest neighbours are in order, at the end.
    """
    n_stored, k = rest.shape[1], nearest.shape[2]
    candidates, is_held = np.empty(n_stored, np.uint32), np.zeros(n_stored, np.bool_)
    held, best = np.empty(k, np.uint32), np.empty(k)
    for place in range(k):
        held[place], is_held[place] = place, True
    for row in range(len(rest)):
        own, listed_below, n_candidates = rest[row], -1.0, 0
        for point in range(len(on_grid)):
            moved = on_grid[point]
            for place in range(k):
                best[place] = own[held[place]] + moved[held[place]]
            _move_furthest(held, best, k - 1)

            bound = best[k - 1]
            if not bound <= listed_below <= bound * _SLACK**2:
                listed_below, n_candidates = bound * _SLACK, 0
                for other in range(n_stored):
                    candidates[np.uint64(n_candidates)] = other
                    n_candidates += own[other] <= listed_below

            for candidate in range(n_candidates):
                stored = candidates[candidate]
                distance = own[stored] + moved[stored]
                if (distance < bound) > is_held[stored]:  # as one branch, which is seldom taken
                    is_held[held[k - 1]], is_held[stored] = False, True
                    best[k - 1], held[k - 1] = distance, stored
                    _move_furthest(held, best, k - 1)
                    bound = best[k - 1]
            _move_furthest(held, best, k - 2)
            for place in range(k):
                nearest[row, point, place], distances[row, point, place] = held[place], best[place]
