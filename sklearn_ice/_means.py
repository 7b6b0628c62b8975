"""How every average treats gaps and weights.

A value that is not finite is a gap. A mean is taken over the entries that have a value and a
weight, and is NaN only if there are none.
"""

import numpy as np


def totals(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Over the rows of `values` (..., rows, points): the weighted sum, and the weight behind it."""

    def summed(terms: np.ndarray) -> np.ndarray:
        # Not through BLAS, whose sums vary with its threads.
        if weights is None:
            return np.einsum("...rp->...p", terms)  # along few points, far sooner than `sum`
        return np.einsum("...rp,r->...p", terms, weights)

    with np.errstate(invalid="ignore"):
        total = summed(values)
    if np.isfinite(total).all():
        weight = values.shape[-2] if weights is None else weights.sum()
        return np.stack([total, np.full_like(total, weight)])
    is_finite = np.isfinite(values)
    return np.stack([summed(np.where(is_finite, values, 0)), summed(is_finite.astype(float))])


def mean_of(totals: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", divide="ignore"):
        return totals[0] / totals[1]


def mean_curve(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The mean over the rows of `values` (..., rows, points)."""
    return mean_of(totals(values, weights))


def curve_totals(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Three `totals`: of all curves, of those that end at each point, and of those that start."""
    whole = totals(values, weights)
    if not whole.size or whole[1].min() >= (values.shape[-2] if weights is None else weights.sum()):
        return np.stack([whole, np.zeros_like(whole), np.zeros_like(whole)])
    is_gap = ~np.isfinite(values)
    ending = np.full(values.shape, np.nan)
    starting = np.full(values.shape, np.nan)
    np.copyto(ending[..., :-1], values[..., :-1], where=is_gap[..., 1:])
    np.copyto(starting[..., 1:], values[..., 1:], where=is_gap[..., :-1])
    return np.stack([whole, totals(ending, weights), totals(starting, weights)])


@np.errstate(invalid="ignore", over="ignore")
def linked_mean(curve_totals: np.ndarray) -> np.ndarray:
    """The average along one feature, where each step is that of the rows that have both its ends.

    Otherwise it would rise or fall as rows drop out, where no curve does. It passes through the
    plain mean at the point that most rows have.
    """
    whole, ending, starting = curve_totals
    mean = mean_of(whole)
    if not (ending[1, ..., :-1].any() or starting[1, ..., 1:].any()):
        return mean
    steps = mean_of((whole - starting)[..., 1:]) - mean_of((whole - ending)[..., :-1])
    is_linked = (whole - ending)[1, ..., :-1] > 1e-9 * whole[1, ..., :-1]
    for curve in np.ndindex(mean.shape[:-1]):
        for run in np.split(np.arange(mean.shape[-1]), np.flatnonzero(~is_linked[curve]) + 1):
            heights = np.append(0, steps[curve][run[:-1]].cumsum())
            anchor = whole[1][curve][run].argmax()
            mean[curve][run] = mean[curve][run[anchor]] + heights - heights[anchor]
    return mean


def average_curve(curves: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The `linked_mean` of `curves` (..., rows, points) along one feature."""
    return linked_mean(curve_totals(curves, weights))


def quantile_ranks(weights: np.ndarray, n_bins: int) -> np.ndarray:
    """For sorted values with these weights, the ranks of the edges of bins of equal weight."""
    reached = weights.cumsum()
    # With slack, so that rounding cannot pass over a value that reaches a quantile exactly.
    wanted = reached[-1] * np.arange(n_bins + 1) / n_bins * (1 - 1e-11)
    return reached.searchsorted(wanted)
