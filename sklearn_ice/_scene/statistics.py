"""The statistics that figures show. Gaps and rows without weight count in none of them."""

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._means import average_curve, mean_curve
from sklearn_ice._scene.scale import Scale

_NEAR = 0.05  # of a feature's range: how close a row must be to support a point of a pair


def quantile_curves(
    curves: np.ndarray, quantiles: tuple[float, float], weights: np.ndarray | None
) -> np.ndarray:
    """The two quantiles at each point, shape (2, points)."""
    counts = np.isfinite(curves) & (True if weights is None else weights[:, None] > 0)
    found = np.full((2, curves.shape[1]), np.nan)
    for point in np.flatnonzero(counts.any(axis=0)):
        rows = counts[:, point]
        found[:, point] = (
            np.quantile(curves[rows, point], quantiles)
            if weights is None
            else np.quantile(
                curves[rows, point], quantiles, weights=weights[rows], method="inverted_cdf"
            )
        )
    return found


def group_mean(curves: np.ndarray, members: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return average_curve(curves[members], None if weights is None else weights[members])


def group_error(curves: np.ndarray, members: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The standard error of `group_mean`. A group of one borrows the spread of all the rows."""
    weights = np.ones(len(curves)) if weights is None else weights
    own = weights * members
    if (size := np.count_nonzero(own)) < 2:
        return deviation_curve(curves, weights)
    spread = deviation_curve(curves, own) * np.sqrt(size / (size - 1))
    return spread * np.linalg.norm(own) / own.sum()


def deviation_curve(curves: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return np.sqrt(mean_curve((curves - mean_curve(curves, weights)) ** 2, weights))


def height_at(x: float, places: np.ndarray, curve: np.ndarray) -> float:
    """Where the line through the points is at `x`; NaN beyond its ends."""
    order = np.argsort(places, kind="stable")
    return float(np.interp(x, places[order], curve[order], np.nan, np.nan))


def pair_support(scales: list[Scale], columns: list[Column]) -> np.ndarray:
    """For each pair of points, whether some row lies near both."""
    first, second = map(_is_near, scales, columns)
    return first.T.astype(np.float32) @ second.astype(np.float32) > 0


def _is_near(scale: Scale, column: Column) -> np.ndarray:
    is_nearest = scale.nearest(column)[:, None] == np.arange(len(scale.order))
    if scale.axis.is_categorical:
        return is_nearest
    (low, high) = scale.span
    x = scale.locate(column)[:, None]
    is_apart = is_nearest[:, len(scale.x) :].any(axis=1, keepdims=True)
    is_inside = ((low <= x) & (x <= high)) | is_apart
    is_close = abs(x - scale.x) <= _NEAR * (high - low)
    is_close = np.pad(is_close, [(0, 0), (0, scale.axis.n_apart)])
    return (is_nearest & is_inside) | (is_close & ~is_apart)
