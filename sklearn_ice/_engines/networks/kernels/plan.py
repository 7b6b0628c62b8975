"""Cut sweeps into stretches, and find the lines: stretches along which one feature varies."""

from typing import NamedTuple

import numpy as np

from sklearn_ice._engines.networks.kernels.layout import MAX_POINTS, record
from sklearn_ice._engines.networks.network import NetworkSweeps

# Its points are those from `first` on in `Plan.order`. Its `line` is -1 if it is not one.
_STRETCH = record("sweep first n_points line")
_SHORTEST_LINE = 4
_BEYOND = np.full(MAX_POINTS, np.inf)


class Plan(NamedTuple):
    owners: np.ndarray
    stretches: np.ndarray
    order: np.ndarray  # of the points, so that each line ascends
    added: np.ndarray  # (points, first units), or (rows x points, first units)
    row_step: int  # in `added`
    along: np.ndarray  # (lines, MAX_POINTS): the feature's values, padded with infinity
    lines: np.ndarray  # (lines, 2, first units): what a line adds at 0, and for each unit along it


def plan_of(sweeps: NetworkSweeps, weights: np.ndarray) -> Plan:
    """`weights` lead from the features to the padded first units."""
    n_points = int(sweeps.starts[-1])
    order, stretches, along = np.arange(n_points), [], []
    lines: list[tuple[np.ndarray, np.ndarray]] = []
    for sweep, (values, start) in enumerate(zip(sweeps.values, sweeps.starts)):
        end, n_on_line = sweeps.starts[sweep + 1], 0
        if not sweeps.is_per_row and (found := _line(values)) is not None:
            feature, points, n_on_line = found
            order[start:end] = start + points
            own, fixed = weights[sweeps.owners == sweep], values[points[0]].copy()
            fixed[feature] = 0
            for first in range(0, n_on_line, MAX_POINTS):
                some = points[:n_on_line][first : first + MAX_POINTS]
                stretches.append((sweep, start + first, len(some), len(lines)))
                along.append(np.append(values[some, feature], _BEYOND)[:MAX_POINTS])
                lines.append((fixed @ own, own[feature]))
        for first in range(start + n_on_line, end, MAX_POINTS):
            stretches.append((sweep, first, min(MAX_POINTS, end - first), -1))
    return Plan(
        sweeps.owners,
        np.array(stretches, _STRETCH),
        order,
        sweeps.added(weights),
        n_points * sweeps.is_per_row,
        np.reshape(along, (len(lines), MAX_POINTS)),
        np.reshape(lines, (len(lines), 2, weights.shape[1])),
    )


def _line(values: np.ndarray) -> tuple[int, np.ndarray, int] | None:
    """Find points that differ in a single feature: all but the missing point, as a rule.

    Returns the feature, an order of all points that starts with those, and how many they are.
    """
    if not values.size:
        return None
    differs = values != values[len(values) // 2]
    feature = int(differs.sum(axis=0).argmax())
    differs[:, feature] = False
    is_off = differs.any(axis=1)
    n_on_line = len(values) - int(is_off.sum())
    if n_on_line < _SHORTEST_LINE:
        return None
    return feature, np.lexsort((values[:, feature], is_off)), n_on_line
