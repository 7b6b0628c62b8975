"""One model's curves, and its average over a pair of features."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from sklearn_ice._compute import Dataset, Evaluator, Grids, Plan, SweepValues
from sklearn_ice._compute.domain import described
from sklearn_ice._compute.grids import members_of
from sklearn_ice._compute.jobs import OWN_PREDICTION
from sklearn_ice._data import Table
from sklearn_ice._effects.reducers import CurveArrays, KeepCurves
from sklearn_ice._features import STEP, Feature
from sklearn_ice._grid import Grid
from sklearn_ice._means import linked_mean
from sklearn_ice._messages import listing, warn
from sklearn_ice._model import Outputs
from sklearn_ice._result import Curves, Entry, Grouping, Measured, Sample, Surface
from sklearn_ice._result.curves import FoldAverages

_FEW_KEPT = 0.25  # the largest share of kept rows at which an engine's averages save time
_FEW_CELLS = 2**19  # whose curves are done sooner than an engine's averages and their check


def plan_curves(evaluator: Evaluator, data: Dataset, grids: Grids, rows: np.ndarray) -> Plan:
    """A plan to take these rows along every grid, and lastly to predict them as they are."""
    return evaluator.plan(evaluator.rows_at(rows), [*_sweeps(data, grids), OWN_PREDICTION])


def curves_of(
    evaluator: Evaluator,
    plan: Plan,
    data: Dataset,
    grids: Grids,
    outputs: Outputs,
    rows: np.ndarray,
    kept: Sample,
    grouping: Grouping | None,
) -> tuple[dict[Hashable, Curves], list[Hashable]]:
    """The curves of each feature, and the features that have gaps in any of the `rows`."""
    is_kept = np.zeros(len(rows), bool)
    is_kept[rows.searchsorted(kept.positions)] = True
    groups = None
    if grouping is not None:
        n_groups = len(grouping.labels)
        groups = grouping.codes[rows] % n_groups == np.arange(n_groups)[:, None]
    reducer = KeepCurves(outputs, data.weights_at(rows), is_kept, groups)
    found = _from_averages(evaluator, plan, reducer) or evaluator.evaluate(plan, reducer)
    curves = {}
    gaps = []
    starts = np.cumsum([0, *(len(grid.sweep.values) for grid in grids.by_feature.values())])
    further = _at_further_points(found.individual, list(grids.by_feature.values()), starts)
    own = found.individual[..., -1].copy()
    own_means = found.means[..., -1:]
    kept_rows = data.table if len(kept) == len(data.table) else kept.table  # mostly read already
    for (feature, grid), start, at_further in zip(grids.by_feature.items(), starts, further):
        swept = slice(start, start + len(grid.sweep.values))
        drawn = grid.sweep.drawn
        means = linked_mean(found.totals[..., swept])
        mean_log = found.mean_log_probability
        mean_log = None if mean_log is None else mean_log[:, swept]
        by_group = (
            np.concatenate([means[:, 1:, drawn], own_means[:, 1:]], axis=-1) if grouping else None
        )
        curves[feature.name] = Curves(
            axis=described(grid.axis, feature, evaluator.model),
            individual=found.individual[..., swept][..., drawn],
            average=means[:, 0, drawn],
            observed=feature.read(kept_rows).to_numpy(),
            own=own,
            own_average=own_means[:, 0, 0],
            mean_log_probability=None if mean_log is None else mean_log[:, drawn],
            measured=_measured(grid, at_further, means[:, 0], mean_log),
            group_averages=by_group,
        )
        if found.has_gaps[swept][drawn].any():
            gaps.append(feature.name)
    return curves, gaps


def _at_further_points(
    curves: np.ndarray, grids: list[Grid], starts: np.ndarray
) -> list[np.ndarray]:
    """For each grid, the curves where they are not drawn. All in one pass, for the cache."""
    points = [start + grid.sweep.further for grid, start in zip(grids, starts)]
    taken = curves.take(np.concatenate([starts[:0], *points]), axis=-1)
    return [taken[..., a:b] for a, b in pairwise(np.cumsum([0, *map(len, points)]))]


def _measured(
    grid: Grid, at_further: np.ndarray, average: np.ndarray, mean_log: np.ndarray | None
) -> Measured | None:
    """The grid's measured points, where `average` and `mean_log` are over its whole sweep."""
    points = grid.sweep.points
    if grid.measured is None or points is None:
        return None
    further = grid.sweep.further
    return Measured(
        axis=grid.measured.axis,
        points=points,
        individual=at_further,
        average=average[:, further],
        mean_log_probability=None if mean_log is None else mean_log[:, further],
    )


def _from_averages(evaluator: Evaluator, plan: Plan, reducer: KeepCurves) -> CurveArrays | None:
    """The arrays from an engine's averages and the kept rows' curves; None if that is slower."""
    outputs = reducer.outputs
    kept = np.flatnonzero(reducer.is_kept)
    table = plan.table
    sweeps = plan.sweeps
    if len(kept) > len(table) * _FEW_KEPT:
        return None
    weights = np.ones(len(table)) if reducer.weights is None else reducer.weights
    entries = [(position,) for position in range(len(sweeps))]
    averages: list[np.ndarray] = []
    subsets: list[Any] = [] if reducer.groups is None else list(map(np.flatnonzero, reducer.groups))
    for rows in [slice(None), *subsets]:
        if not weights[rows].any():
            averages.append(np.full_like(averages[0], np.nan))
        elif found := evaluator.averages(table[rows], weights[rows], sweeps, entries, outputs):
            averages.append(np.hstack(found))
        else:
            return None
    some = kept if len(kept) else np.arange(1)
    keep_some = KeepCurves(outputs, None, np.isin(some, kept))
    curves = evaluator.run(table[some], sweeps, keep_some)
    totals = np.zeros((3, 2, len(outputs), len(averages), averages[0].shape[1]))
    totals[0, 0] = np.stack(averages, axis=1)
    totals[0, 1] = 1
    return curves._replace(totals=totals)


def fold_averages(
    evaluators: Iterable[Evaluator],
    data: Dataset,
    grids: Grids,
    outputs: Outputs,
    factor: float | None,
) -> dict[Hashable, FoldAverages]:
    """By feature, each of these models' average over all the evaluated rows."""
    rows, weights = data.distinct_rows()
    sweeps = [*_sweeps(data, grids.as_drawn()), OWN_PREDICTION]
    entries = [(position,) for position in range(len(sweeps))]
    *ends, n_points = np.cumsum([sweep.n_points for sweep in sweeps])
    has_many = len(rows) * n_points > _FEW_CELLS
    by_model = []
    for evaluator in evaluators:
        table = evaluator.rows_at(rows)
        averages = evaluator.averages(table, weights, sweeps, entries, outputs) if has_many else []
        if not averages:
            reducer = KeepCurves(outputs, weights, np.zeros(len(rows), bool))
            totals = evaluator.run(table, sweeps, reducer).totals[..., 0, :]
            averages = list(map(linked_mean, np.split(totals, ends, axis=-1)))
        by_model.append(averages)
    *by_feature, own = map(np.array, zip(*by_model))
    return {
        feature.name: FoldAverages(averages=averages, own=own[..., 0], factor=factor)
        for feature, averages in zip(grids.by_feature, by_feature)
    }


def surfaces_of(
    evaluator: Evaluator, data: Dataset, grids: Grids, outputs: Outputs
) -> dict[Entry, Surface]:
    """The average over each pair of features."""
    pairs = [pair for pair in grids.pairs if STEP not in pair]
    features = members_of(pairs)
    table = evaluator.rows_at(data.evaluated)
    weights = data.weights_at(data.evaluated)
    sweeps = dict(zip(features, _sweeps(data, grids.only(features).as_drawn())))
    entries = [tuple(map(features.index, pair)) for pair in pairs]
    averages = pairs and evaluator.averages(table, weights, list(sweeps.values()), entries, outputs)
    averages = averages or [
        _crossed(evaluator, table, weights, sweeps[a], sweeps[b], outputs) for a, b in pairs
    ]
    values = {feature: grids.by_feature[feature].axis.values for feature in features}
    found = {
        (a, b): Surface(grid_values=(values[a], values[b]), average=average)
        for (a, b), average in zip(pairs, averages)
    }
    return {
        (a.name, b.name): found.get((a, b)) or _by_step(evaluator, data, grids, (a, b), outputs)
        for a, b in grids.pairs
    }


def _by_step(
    evaluator: Evaluator, data: Dataset, grids: Grids, pair: tuple[Feature, ...], outputs: Outputs
) -> Surface:
    """The average with each step of a channel in turn set to each value of the channel's grid."""
    [channel] = members_of([pair])
    grid = grids.by_feature[channel]
    steps = grids.schema.steps_of(channel)
    sweeps = [SweepValues(one.name, {one.columns[0]: grid.values}) for one in steps]
    table = evaluator.rows_at(data.evaluated)
    reducer = KeepCurves(outputs, data.weights_at(data.evaluated), np.zeros(len(table), bool))
    average = evaluator.run(table, sweeps, reducer).means.reshape(len(outputs), len(steps), -1)
    names = channel.domain.span and channel.domain.span.step_names
    if names:
        axis = Grid.of(np.fromiter(names, object), "levels", is_categorical=True).axis
    else:
        axis = Grid.of(np.arange(-len(steps), 0), "distinct").axis
    if pair[0] is STEP:
        return Surface(grid_values=(axis.values, grid.axis.values), average=average, steps=axis)
    average = average.swapaxes(1, 2)
    return Surface(grid_values=(grid.axis.values, axis.values), average=average, steps=axis)


def _crossed(
    evaluator: Evaluator,
    table: Table,
    weights: np.ndarray | None,
    first: SweepValues,
    second: SweepValues,
    outputs: Outputs,
) -> np.ndarray:
    """Shape (outputs, first's points, second's points): the average over two sweeps."""
    reducer = KeepCurves(outputs, weights, np.zeros(len(table), bool))
    found = evaluator.evaluate(Plan(table, [first], crossed=second), reducer)
    if found.has_gaps.any():
        warn_of_nonfinite([first.name, second.name])
    return found.means.reshape(len(outputs), first.n_points, second.n_points)


def _sweeps(data: Dataset, grids: Grids) -> list[SweepValues]:
    """A sweep along each feature's grid."""
    return [
        SweepValues(feature.name, feature.write(grid.sweep.values, data.table))
        for feature, grid in grids.by_feature.items()
    ]


def warn_of_nonfinite(features: Sequence[Any], model: Hashable = None) -> None:
    """Warn that the curves of these features have gaps, if any have."""
    if features:
        whose = (
            "The model's predictions" if model is None else f"The predictions of model {model!r}"
        )
        warn(
            f"{whose} are not finite (NaN or infinite) for some rows or values of "
            f"{listing(dict.fromkeys(features))}. Curves have gaps there, and an average follows "
            "the rows that have none. Look for missing values that the model cannot "
            "handle, or narrow the grid."
        )
