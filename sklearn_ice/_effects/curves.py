"""One model's curves, and its average over a pair of features."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from sklearn_ice._compute import Dataset, Evaluator, Grids, SweepValues
from sklearn_ice._compute.domain import described
from sklearn_ice._compute.jobs import OWN_PREDICTION
from sklearn_ice._effects.reducers import KeepCurves
from sklearn_ice._messages import listing, warn
from sklearn_ice._model import Outputs
from sklearn_ice._result import Curves, Grouping, Sample, Surface


def curves_of(
    evaluator: Evaluator,
    data: Dataset,
    grids: Grids,
    outputs: Outputs,
    rows: np.ndarray,
    kept: Sample,
    grouping: Grouping | None,
) -> tuple[dict[Hashable, Curves], list[Hashable]]:
    """The curves of each feature, and the features that have gaps in any of the `rows`."""
    is_kept, groups = np.isin(rows, kept.positions, kind="table"), None
    if grouping is not None:
        n_groups = len(grouping.labels)
        groups = grouping.codes[rows] % n_groups == np.arange(n_groups)[:, None]
    individual, average, has_gaps, mean_log, by_group = evaluator.evaluate(
        evaluator.model.rows_at(rows),
        [*_sweeps(data, grids), OWN_PREDICTION],
        KeepCurves(outputs, data.weights_at(rows), is_kept, groups),
    )
    curves, gaps, start, own = {}, [], 0, individual[..., -1].copy()
    for feature, grid in grids.by_feature.items():
        points = slice(start, start + len(grid))
        curves[feature.name] = Curves(
            axis=described(grid.axis, feature, evaluator.model),
            individual=individual[..., points],
            average=average[:, points],
            observed=feature.read(kept.table).to_numpy(),
            own=own,
            own_average=average[:, -1],
            mean_log_probability=None if mean_log is None else mean_log[:, points],
            group_averages=None if by_group is None else by_group[..., np.r_[points, -1]],
        )
        if has_gaps[points].any():
            gaps.append(feature.name)
        start = points.stop
    return curves, gaps


def surface_of(evaluator: Evaluator, data: Dataset, pair: Grids, outputs: Outputs) -> Surface:
    """Sweep the first feature at each value of the second."""
    (first, second), table = _sweeps(data, pair), evaluator.model.rows_at(data.evaluated)
    reducer = KeepCurves(outputs, data.weights_at(data.evaluated), np.zeros(len(table), bool))
    found = evaluator.evaluate(table, [first], reducer, crossed=second)
    if found.has_gaps.any():
        warn_of_nonfinite([first.name, second.name])
    across, down = (grid.axis.values for grid in pair.by_feature.values())
    average = found.average.reshape(len(outputs), len(across), len(down))
    return Surface(grid_values=(across, down), average=average)


def _sweeps(data: Dataset, grids: Grids) -> list[SweepValues]:
    return [
        SweepValues(feature.name, feature.write(grid.values, data.table))
        for feature, grid in grids.by_feature.items()
    ]


def warn_of_nonfinite(features: Sequence[Any]) -> None:
    if features:
        warn(
            f"The model's predictions are not finite (NaN or infinite) for some rows or values of "
            f"{listing(dict.fromkeys(features))}. Curves have gaps there, and an average covers "
            "the rows that have none at that point. Look for missing values that the model cannot "
            "handle, or narrow the grid."
        )
