"""Smoothed slopes of curves.

Finite differences of a tree's curve are zeros and spikes, and those of a float32 network are
noise. A locally fitted line is sound on both, and never gives a rising curve a negative slope.
"""

import numpy as np

_HALF_WINDOW = 0.12  # as a share of the grid's points
_MAX_FITS = 256  # longer grids are fitted at this many points and interpolated


def smooth_slopes(x: np.ndarray, curves: np.ndarray, edges: np.ndarray | None) -> np.ndarray:
    """Slope at each `x` of `curves` (..., n_points), which step at `edges` if those are given."""
    if edges is None:
        samples, source = np.unique(x, return_index=True)
    else:  # thresholds cluster where the curve jumps, so sample the steps evenly
        samples = np.linspace(edges[0], edges[-1], _MAX_FITS)
        source = np.searchsorted(edges[1:-1], samples)
    if samples[0] == samples[-1]:
        return np.zeros_like(curves)

    ranks = np.arange(len(samples))
    centres = np.unique(np.linspace(0, ranks[-1], _MAX_FITS).round().astype(int))
    distance = abs(ranks - centres[:, None]) / max(2, _HALF_WINDOW * len(samples))
    weights = np.clip(1 - distance**3, 0, None) ** 3
    offsets = samples - samples[centres, None]
    offsets -= np.average(offsets, axis=1, weights=weights, keepdims=True)
    least_squares = weights * offsets / (weights * offsets**2).sum(axis=1, keepdims=True)
    slopes = (curves[..., source] - curves[..., :1]) @ least_squares.T

    place = np.interp(x, samples[centres], np.arange(len(centres)))
    below = np.minimum(place.astype(int), len(centres) - 2)
    return slopes[..., below] * (below + 1 - place) + slopes[..., below + 1] * (place - below)
