"""Spare a KNNImputer its search, for the cells whose result is known to the last bit.

Its mean of the donors is taken in no particular order, so only a column that adds up without
rounding, as whole numbers do, can be filled in its place. It is left every other gap.
"""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from sklearn_ice._data import Table
from sklearn_ice._engines.base import Change, can_compile, floats_of, reading, rows_within_budget
from sklearn_ice._engines.members import is_patched
from sklearn_ice._model import exact_type

# Terms of distances that the imputer gets through, over all features, while numba loads.
_SMALL_JOB = 3e7


def prefilled(step: Any, rows: Table, change: Change, cells: Table) -> Table:
    """The cells, with such gaps filled as the step would fill them if it is a KNNImputer."""
    if exact_type(step) != "sklearn.KNNImputer" or is_patched(step):
        return cells
    with reading(step):
        stored = step._fit_X
    values, moves = floats_of(rows, step), floats_of(change.values, step)
    points, is_gap = moves[: change.n_points], np.isnan(values)
    is_gap[:, change.columns] = False
    n_gapped, gapped = is_gap.any(axis=1).sum(), np.flatnonzero(is_gap.any(axis=0)).tolist()
    if not (
        _is_plain(step, stored)
        and not np.isinf(values).any()
        and n_gapped * len(points) * stored.size > _SMALL_JOB
        and max(n_gapped, len(points)) <= rows_within_budget(len(stored), 2**24)
        and np.array_equal(moves, np.tile(points, (len(rows), 1)), equal_nan=True)
        and all(_is_double(cells.column(j).values.dtype) for j in gapped)
        and can_compile()
    ):
        return cells

    filled = np.full((len(rows), len(points), rows.shape[1]), np.nan)
    for pattern in np.unique(is_gap[is_gap.any(axis=1)], axis=0):
        alike = np.flatnonzero((is_gap == pattern).all(axis=1))
        gaps = np.flatnonzero(pattern)
        means = _means(stored, step.n_neighbors, values[alike], change.columns, points, gaps)
        # Filling only some of a cell's gaps would change its distances.
        means[np.isnan(means).any(axis=2)] = np.nan
        filled[np.ix_(alike, np.arange(len(points)), gaps)] = means
    return cells.with_columns(
        {
            j: np.where(
                is_gap[:, j].repeat(len(points)), filled[..., j].ravel(), cells.column(j).values
            )
            for j in gapped
        }
    )


def _is_plain(step: Any, stored: np.ndarray) -> bool:
    settings = (step.weights, step.metric, step.add_indicator, stored.dtype)
    is_nan = isinstance(step.missing_values, float) and np.isnan(step.missing_values)
    return is_nan and settings == ("uniform", "nan_euclidean", False, np.float64)


def _is_double(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype == np.float64


def _means(
    stored: np.ndarray,
    k: int,
    values: np.ndarray,
    swept: np.ndarray,
    points: np.ndarray,
    gaps: np.ndarray,
) -> np.ndarray:
    """Shape (rows, points, gaps) for rows with the same gaps; NaN where the result is not sure."""
    from sklearn_ice._engines.neighbors.search import find_nearest

    means = np.full((len(values), len(points), len(gaps)), np.nan)
    is_whole = np.isfinite(points).all(axis=1)
    others = np.setdiff1d(np.arange(stored.shape[1]), [*swept, *gaps])
    n_shared = (~np.isnan(stored[:, [*swept, *others]])).sum(axis=1)
    rest = _squares(values[:, others], stored[:, others]) / np.maximum(n_shared, 1)
    on_grid = _squares(points[is_whole], stored[:, swept]) / np.maximum(n_shared, 1)
    # The imputer expands the square, so its rounding grows with the distance from the origin.
    sizes = (values[:, others] ** 2).sum(axis=1)[:, None] + (points[is_whole] ** 2).sum(axis=1)
    for place, gap in enumerate(gaps):
        donors = np.flatnonzero(~np.isnan(stored[:, gap]) & (n_shared > 0))
        given = stored[donors, gap]
        if len(donors) <= k or (given % 2.0**-10).any() or k * abs(given).max() > 2.0**42:
            continue
        shape = (len(values), len(on_grid), k + 1)
        nearest, distances = np.empty(shape, np.intp), np.empty(shape)
        find_nearest(rest.take(donors, axis=1), on_grid.take(donors, axis=1), nearest, distances)
        noise = 64 * np.finfo(float).eps * (sizes + distances[..., -1])
        is_sure = distances[..., -1] - distances[..., -2] > noise
        means[:, is_whole, place] = np.where(is_sure, given[nearest[..., :k]].sum(-1) / k, np.nan)
    return means


def _squares(values: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """Squared distances over the columns in which a stored row has a value."""
    squares = cdist(values, stored, "sqeuclidean")
    gapped = np.flatnonzero(np.isnan(stored).any(axis=1))
    squares[:, gapped] = 0
    for own, theirs in zip(values.T, stored[gapped].T):
        squares[:, gapped] += np.nan_to_num((own[:, None] - theirs) ** 2)
    return squares
