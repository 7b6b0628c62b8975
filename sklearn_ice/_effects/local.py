"""Accumulated local effects (Apley and Zhu, 2020), which move each row only within its own bin."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform

from sklearn_ice._compute import Dataset, Evaluator, SweepValues
from sklearn_ice._data import Column, Table
from sklearn_ice._features import Feature
from sklearn_ice._grid import Distribution, Grid
from sklearn_ice._model import Outputs
from sklearn_ice._result import LocalEffects

_BINS = 40
_MAX_RANKS = 2_000  # at which two levels' distributions of a number are compared


def local_effects(
    evaluator: Evaluator, data: Dataset, feature: Feature, grid: Grid, outputs: Outputs, bins: int
) -> LocalEffects | None:
    """Rows that have no value of the feature, or no weight, are left out; None if all are."""
    table, weights = evaluator.model.rows_at(data.evaluated), data.weights_at(data.evaluated)
    weights = np.ones(len(table)) if weights is None else weights
    column, axis = feature.read(table), grid.axis
    places = axis.nearest(column) if axis.is_categorical else column.numbers()
    is_known = (places >= 0) & ~column.missing if axis.is_categorical else np.isfinite(places)
    if not len(rows := np.flatnonzero(is_known & (weights > 0))):
        return None
    table, weights, places = table[rows], weights[rows], places[rows]

    # `examples` are rows that have each point's value. A move takes a row over one step.
    if axis.is_categorical:
        _, examples, points = np.unique(places, return_index=True, return_inverse=True)
        if not axis.is_ordered:
            order = _similar_order(data, feature, table, points, weights)
            examples, points = examples[order], np.argsort(order)[points]
        moved, steps = np.tile(np.arange(len(rows)), 2), np.append(points - 1, points)
    else:
        n_bins = _BINS if isinstance(bins, bool | np.bool_) else bins
        examples = _edges(places, weights, n_bins)
        points = np.searchsorted(places[examples], places).clip(min(1, len(examples) - 1))
        moved, steps = np.arange(len(rows)), points - 1
    is_inside = (steps >= 0) & (steps < len(examples) - 1)
    moved, steps = moved[is_inside], steps[is_inside]

    values = column.values.take(rows[examples])
    sweep = SweepValues(feature.name, feature.write(values, data.table))
    low, high = (evaluator.predict(table, moved, sweep, steps + end, outputs) for end in (0, 1))
    with np.errstate(invalid="ignore"):
        effects = np.array(
            [_accumulated(x, steps, weights[moved], len(values)) for x in high - low]
        )
    middles = effects if axis.is_categorical else (effects + np.roll(effects, 1, axis=1)) / 2
    shares = np.bincount(points, weights, len(values)) * np.isfinite(middles)
    with np.errstate(invalid="ignore"):
        level = np.nansum(shares * middles, axis=1) / shares.sum(axis=1)
    return LocalEffects(
        grid_values=Column(values).to_numpy(),
        values=effects - level[:, None],
        counts=np.bincount(points, minlength=len(values)),
        positions=places[examples].astype(float),
    )


def _edges(numbers: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """The rows at the minimum and at each weighted quantile, without repeats."""
    order = np.argsort(numbers, kind="stable")
    reached = weights[order].cumsum()
    # With slack, so that rounding cannot pass over a row that reaches a quantile exactly.
    wanted = reached[-1] * np.arange(n_bins + 1) / n_bins * (1 - 1e-11)
    edges = order[np.searchsorted(reached, wanted)]
    return edges[np.unique(numbers[edges], return_index=True)[1]]


def _accumulated(
    changes: np.ndarray, steps: np.ndarray, weights: np.ndarray, n_points: int
) -> np.ndarray:
    """The running sum of each step's mean change. A step with only gaps adds nothing."""
    is_finite = np.isfinite(changes)
    steps, weights = steps[is_finite], weights[is_finite]
    weight = np.bincount(steps, weights, n_points - 1)
    means = np.bincount(steps, weights * changes[is_finite], n_points - 1) / weight
    is_reached = np.append(weight > 0, n_points == 1) | np.append(False, weight > 0)
    return np.where(is_reached, np.append(0, np.nancumsum(means)), np.nan)


def _similar_order(
    data: Dataset, feature: Feature, table: Table, levels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The levels along the first classical scaling coordinate of how unlike their rows are."""
    n_levels = levels.max() + 1
    distances = np.zeros((n_levels, n_levels))
    for codes, is_categorical in _other_features(data, feature, table):
        n_codes = codes.max() + 1
        totals = np.bincount(levels * n_codes + codes, weights, n_levels * n_codes)
        shares = totals.reshape(n_levels, n_codes) / np.bincount(levels, weights)[:, None]
        if is_categorical:  # total variation
            distances += squareform(pdist(shares, "cityblock")) / 2
        else:  # Kolmogorov-Smirnov
            distances += squareform(pdist(shares.cumsum(axis=1), "chebyshev"))
    if not distances.any():
        return np.arange(n_levels)
    centring = np.eye(n_levels) - 1 / n_levels
    coordinate = eigh(-centring @ distances**2 @ centring)[1][:, -1]
    return np.argsort(coordinate * (1 if coordinate[0] <= 0 else -1), kind="stable")


def _other_features(
    data: Dataset, varied: Feature, table: Table
) -> Iterator[tuple[np.ndarray, bool]]:
    """Each as codes that keep the order of numbers, and whether they stand for levels."""
    for feature in data.schema:
        if data.is_derived(feature) or not set(feature.columns).isdisjoint(varied.columns):
            continue
        if (distribution := Distribution.of(feature, table)).is_informative:
            column, is_categorical = distribution.column, distribution.is_categorical
            codes = column.factorize()[0] + 1
            if not is_categorical and codes.max() > _MAX_RANKS:
                codes = codes * _MAX_RANKS // codes.max()
            yield codes, is_categorical
