"""Accumulated local effects (Apley and Zhu, 2020), which move each row only within its own bin."""

from collections.abc import Callable, Hashable, Iterator
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import pdist, squareform

from sklearn_ice._compute import Dataset, Evaluator, Grids, SweepValues
from sklearn_ice._data import Column, Table
from sklearn_ice._effects.reducers import KeepCells
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid import Distribution, Grid
from sklearn_ice._means import quantile_ranks
from sklearn_ice._model import Outputs
from sklearn_ice._result import LocalEffects

_BINS = 40
_MOVES_AT_ONCE = 2**21
_MAX_RANKS = 2_000  # at which two levels' distributions of a number are compared


class _Describer(NamedTuple):
    """A feature by which the rows of two levels can be compared."""

    feature: Feature
    codes: np.ndarray  # of each row, which keep the order of numbers
    is_categorical: bool


class _Moves(NamedTuple):
    """Each move takes a row over one step, from a point of the sweep to the next."""

    sweep: SweepValues
    rows: np.ndarray  # among the evaluated ones
    steps: np.ndarray
    # At each point: the feature's value and position, and the number and weight of its rows.
    values: np.ndarray
    positions: np.ndarray
    counts: np.ndarray
    weights: np.ndarray
    is_categorical: bool


def local_effects(
    evaluator: Evaluator, data: Dataset, grids: Grids, outputs: Outputs, bins: int, is_fast: bool
) -> Iterator[tuple[Hashable, LocalEffects]]:
    """Each feature's name and local effects, over the rows that have a value and a weight.

    If the model `is_fast`, its engine takes every row to every edge. Otherwise it is asked for
    just the ends of the moves.
    """
    table = evaluator.rows_at(data.evaluated)
    weights = data.weights_at(data.evaluated)
    weights = np.ones(len(table)) if weights is None else weights
    n_bins = _BINS if isinstance(bins, bool | np.bool_) else bins
    others = cache(partial(_describers, data, grids.schema, table))
    found = (
        _moves(x, grid, table, weights, n_bins, others) for x, grid in grids.by_feature.items()
    )
    every = filter(None, found)
    ends_of = _by_engine if is_fast else _by_model
    while batch := list(islice(every, max(1, _MOVES_AT_ONCE // len(table)))):
        for moves, (low, high) in zip(batch, ends_of(evaluator, table, batch, outputs)):
            with np.errstate(invalid="ignore"):
                yield moves.sweep.name, _centred(moves, high - low, weights[moves.rows])


def _moves(
    feature: Feature,
    grid: Grid,
    table: Table,
    weights: np.ndarray,
    n_bins: int,
    others: Callable[[], list[_Describer]],
) -> _Moves | None:
    """The moves along one feature; None if no row has a value of it."""
    column = feature.quantities(table)
    axis = grid.axis
    places = axis.nearest(column) if axis.is_categorical else column.numbers()
    is_known = (places >= 0) & ~column.missing if axis.is_categorical else np.isfinite(places)
    rows = np.flatnonzero(is_known & (weights > 0))
    if not len(rows):
        return None
    weights = weights[rows]
    places = places[rows]

    # `examples` are rows that have each point's value.
    if axis.is_categorical:
        _, examples, points = np.unique(places, return_index=True, return_inverse=True)
        if not axis.is_ordered:
            describers = [x for x in others() if not x.feature.overlaps(feature)]
            order = _similar_order(describers, rows, points, weights)
            examples = examples[order]
            points = np.argsort(order)[points]
        moved = np.tile(rows, 2)
        steps = np.append(points - 1, points)
    else:
        examples = _edges(places, weights, n_bins)
        points = np.searchsorted(places[examples], places).clip(min(1, len(examples) - 1))
        moved = rows
        steps = points - 1
    is_inside = (steps >= 0) & (steps < len(examples) - 1)
    values = column.values.take(rows[examples])
    return _Moves(
        SweepValues(feature.name, feature.write(values, table)),
        moved[is_inside],
        steps[is_inside],
        Column(values).to_numpy(),
        places[examples].astype(float),
        np.bincount(points, minlength=len(values)),
        np.bincount(points, weights, len(values)),
        axis.is_categorical,
    )


def _by_model(evaluator: Evaluator, table: Table, batch: list[_Moves], outputs: Outputs) -> Any:
    """For each feature, the predictions (outputs, moves) at the start and the end of its moves."""
    for one in batch:
        yield [
            evaluator.predict(table, one.rows, one.sweep, one.steps + i, outputs) for i in (0, 1)
        ]


def _by_engine(evaluator: Evaluator, table: Table, batch: list[_Moves], outputs: Outputs) -> Any:
    """As `_by_model`, picked from the curves over all edges."""
    starts = np.cumsum([0, *(one.sweep.n_points for one in batch)])
    rows = np.concatenate([np.tile(one.rows, 2) for one in batch])
    points = np.concatenate(
        [x.steps + start + i for x, start in zip(batch, starts) for i in (0, 1)]
    )
    cells = evaluator.run(table, [x.sweep for x in batch], KeepCells(outputs, rows, points))
    ends = np.cumsum([2 * len(one.rows) for one in batch])
    return [np.split(part, 2, axis=1) for part in np.split(cells, ends[:-1], axis=1)]


def _centred(moves: _Moves, changes: np.ndarray, weights: np.ndarray) -> LocalEffects:
    """The accumulated `changes` (outputs, moves), shifted to a mean of 0 over the rows."""
    effects = np.array([_accumulated(x, moves.steps, weights, len(moves.values)) for x in changes])
    middles = effects if moves.is_categorical else (effects + np.roll(effects, 1, axis=1)) / 2
    shares = moves.weights * np.isfinite(middles)
    level = np.nansum(shares * middles, axis=1) / shares.sum(axis=1)
    return LocalEffects(
        grid_values=moves.values,
        values=effects - level[:, None],
        counts=moves.counts,
        positions=moves.positions,
    )


def _edges(numbers: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """A row for each distinct value, or else at the minimum and at each weighted quantile."""
    _, firsts, ranks = np.unique(numbers, return_index=True, return_inverse=True)
    if len(firsts) <= n_bins + 1:
        return firsts
    totals = np.bincount(ranks, weights)
    if totals.max() > totals.sum() / 2:  # one value, such as a count of 0, would take most bins
        totals[totals.argmax()] = (totals.sum() - totals.max()) / n_bins
    return firsts[np.unique(quantile_ranks(totals, n_bins))]


def _accumulated(
    changes: np.ndarray, steps: np.ndarray, weights: np.ndarray, n_points: int
) -> np.ndarray:
    """The running sum of each step's mean change. A step with only gaps adds nothing."""
    is_finite = np.isfinite(changes)
    steps = steps[is_finite]
    weights = weights[is_finite]
    weight = np.bincount(steps, weights, n_points - 1)
    means = np.bincount(steps, weights * changes[is_finite], n_points - 1) / weight
    is_reached = np.append(weight > 0, n_points == 1) | np.append(False, weight > 0)
    return np.where(is_reached, np.append(0, np.nancumsum(means)), np.nan)


def _similar_order(
    others: list[_Describer], rows: np.ndarray, levels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The levels along the first classical scaling coordinate of how unlike their rows are."""
    n_levels = levels.max() + 1
    distances = np.zeros((n_levels, n_levels))
    for _, every_code, is_categorical in others:
        codes = every_code[rows]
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


def _describers(data: Dataset, schema: Schema, table: Table) -> list[_Describer]:
    """The features that say something of a row."""
    found = []
    for feature in schema.features:
        distribution = Distribution.of(feature, table)
        if distribution.is_informative() and not data.is_derived(feature):
            codes = distribution.column.factorize()[0] + 1
            if not distribution.is_categorical and codes.max() > _MAX_RANKS:
                codes = codes * _MAX_RANKS // codes.max()
            found.append(_Describer(feature, codes, distribution.is_categorical))
    return found
