"""Smoothed slopes of curves.

Finite differences of a tree's curve are zeros and spikes, and those of a float32 network are
noise. A locally fitted line is sound on both, and never gives a rising curve a negative slope.
"""

import numpy as np

_HALF_WINDOW = 0.12  # as a share of the grid's points
_MAX_FITS = 256  # longer grids are fitted at this many points and interpolated


def smooth_slopes(x: np.ndarray, curves: np.ndarray, edges: np.ndarray | None) -> np.ndarray:
    """Slope at each `x` of `curves` (..., n_points), which step at `edges` if those are given.

    NaN is a gap: it has no slope, and is left out of its neighbours' fits.
    """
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
    slopes = _fitted_slopes(curves[..., source], offsets, weights)

    place = np.interp(x, samples[centres], np.arange(len(centres)))
    below = np.minimum(place.astype(int), len(centres) - 2)
    lower = slopes[..., below]
    upper = slopes[..., below + 1]
    share = place - below
    slopes = np.where(
        share == 0, lower, np.where(share == 1, upper, lower + share * (upper - lower))
    )
    return np.where(np.isnan(curves), np.nan, slopes)


def _fitted_slopes(curves: np.ndarray, offsets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted least squares in each window, on the points that are not NaN."""
    is_known = ~np.isnan(curves)
    first = np.take_along_axis(curves, is_known.argmax(axis=-1, keepdims=True), axis=-1)
    heights = np.where(is_known, curves - first, 0)
    moment = weights * offsets
    if is_known.all():  # the offsets are centred already
        return heights @ (moment / (moment * offsets).sum(axis=1, keepdims=True)).T
    total, centre, square = (is_known @ term.T for term in (weights, moment, moment * offsets))
    spread = total * square - centre**2
    spread[spread <= 1e-12 * total * square] = np.nan  # fewer than two points
    return (total * (heights @ moment.T) - centre * (heights @ weights.T)) / spread
