"""The nearest stored rows to every point of a sweep.

A distance is a term for the swept columns plus a term for the rest. The neighbours of one point
bound the distances at the next, so only the stored rows whose rest is below that bound are tried.
"""

import numpy as np

from sklearn_ice._engines.compiler import kernel

_SLACK = 1.25  # how far the bound may grow before the candidates are listed anew


@kernel
def find_nearest(
    rest: np.ndarray, on_grid: np.ndarray, nearest: np.ndarray, distances: np.ndarray
) -> None:
    """Fill the last two, (rows, points, k), from terms (rows, stored) and (points, stored)."""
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
                stored = held[place]
                distance = own[stored] + moved[stored]
                while place and best[place - 1] > distance:
                    best[place], held[place] = best[place - 1], held[place - 1]
                    place -= 1
                best[place], held[place] = distance, stored

            bound = best[k - 1]
            if not bound <= listed_below <= bound * _SLACK**2:
                listed_below, n_candidates = bound * _SLACK, 0
                for other in range(n_stored):
                    candidates[n_candidates] = other
                    n_candidates += own[other] <= listed_below

            for candidate in range(n_candidates):
                stored = candidates[candidate]
                distance = own[stored] + moved[stored]
                if distance < bound and not is_held[stored]:
                    place = k - 1
                    is_held[held[place]], is_held[stored] = False, True
                    while place and best[place - 1] > distance:
                        best[place], held[place] = best[place - 1], held[place - 1]
                        place -= 1
                    best[place], held[place] = distance, stored
                    bound = best[k - 1]
            for place in range(k):
                nearest[row, point, place], distances[row, point, place] = held[place], best[place]
