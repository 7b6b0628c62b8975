"""How every average treats gaps and weights.

A value that is not finite is a gap. A mean is taken over the entries that have a value and a
weight, and is NaN only if there are none.
"""

import numpy as np


def totals(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Over the rows of `values` (..., rows, points): the weighted sum, and the weight behind it."""

    def summed(terms: np.ndarray) -> np.ndarray:
        # Not through BLAS, whose sums vary with its threads.
        return terms.sum(-2) if weights is None else np.einsum("...rp,r->...p", terms, weights)

    with np.errstate(invalid="ignore"):
        total = summed(values)
    if np.isfinite(total).all():
        weight = values.shape[-2] if weights is None else weights.sum()
        return np.stack([total, np.full_like(total, weight)])
    is_finite = np.isfinite(values)
    return np.stack([summed(np.where(is_finite, values, 0)), summed(is_finite.astype(float))])


def mean_of(totals: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return totals[0] / totals[1]


def mean_curve(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The mean over the rows of `values` (..., rows, points)."""
    return mean_of(totals(values, weights))


def quantile_ranks(weights: np.ndarray, n_bins: int) -> np.ndarray:
    """For sorted values with these weights, the ranks of the edges of bins of equal weight."""
    reached = weights.cumsum()
    # With slack, so that rounding cannot pass over a value that reaches a quantile exactly.
    wanted = reached[-1] * np.arange(n_bins + 1) / n_bins * (1 - 1e-11)
    return reached.searchsorted(wanted)
