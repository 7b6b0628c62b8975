"""What is kept of the predictions: some curves and their average, or only margins."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._compute import LARGEST_BLOCK, Piece, Reducer
from sklearn_ice._means import curve_totals, mean_of, totals
from sklearn_ice._model import Outputs


class CurveArrays(NamedTuple):
    """Arrays over the points of every sweep in turn."""

    individual: np.ndarray  # (outputs, kept rows, points)
    totals: np.ndarray  # `curve_totals` (outputs, groups, points): of all rows, then of any groups
    has_gaps: np.ndarray  # (points,)
    mean_log_probability: np.ndarray | None  # (kept rows, points)

    @property
    def means(self) -> np.ndarray:
        """Shape (outputs, groups, points), of the rows that have a value at each point."""
        return mean_of(self.totals[0])


@dataclass(eq=False)
class KeepCurves(Reducer[CurveArrays]):
    """Keeps the curves of some rows, and the averages of all rows and of any groups."""

    outputs: Outputs
    weights: np.ndarray | None
    is_kept: np.ndarray
    groups: np.ndarray | None = None  # (groups, rows): masks, to average over as well

    @property
    def max_cells(self) -> int:
        """A block that is kept whole becomes the result, which spares a copy."""
        is_whole = self.outputs.is_affine and len(self.outputs) == self.outputs.width
        return LARGEST_BLOCK if is_whole and self.is_kept.all() else super().max_cells

    def reduce(self, block: np.ndarray, rows: slice | np.ndarray, points: slice) -> Any:
        """The kept rows' curves, the totals by group, and the mean log probability of classes."""
        curves = self.outputs.extract(block)
        is_kept = self.is_kept[rows]
        weights = None if self.weights is None else self.weights[rows]
        masks: Any = [slice(None), *(() if self.groups is None else self.groups[:, rows])]
        parts = [curve_totals(curves[:, x], None if weights is None else weights[x]) for x in masks]
        sums = np.stack(parts, axis=3)
        kept = slice(None) if is_kept.all() else is_kept
        is_multiclass = self.outputs.is_multiclass
        mean_log = self.outputs.mean_log_probability(block[:, kept]) if is_multiclass else None
        is_sliver = 2 * len(curves) < len(block)  # a view, which would keep all the rest alive
        kept_curves = curves[:, kept].copy() if is_sliver else curves[:, kept]
        return kept_curves, sums, mean_log

    def combine(self, pieces: Iterable[Piece], n_points: int) -> CurveArrays:
        kept_before = np.append(0, self.is_kept.cumsum())
        individual = np.empty((len(self.outputs), kept_before[-1], n_points))
        n_groups = 0 if self.groups is None else len(self.groups)
        sums = np.zeros((3, 2, len(self.outputs), 1 + n_groups, n_points))
        mean_log = np.empty(individual.shape[1:]) if self.outputs.is_multiclass else None
        for rows, points, (curves, their_sums, their_mean_log) in pieces:
            if isinstance(rows, slice):
                kept: Any = slice(kept_before[rows.start], kept_before[rows.stop])
            else:
                kept = kept_before[rows[self.is_kept[rows]]]
            if curves.size and curves.shape == individual.shape:
                individual = curves
            else:
                individual[:, kept, points] = curves
            sums[..., points] += their_sums
            if mean_log is not None:
                mean_log[kept, points] = their_mean_log
        whole = len(self.is_kept) if self.weights is None else self.weights.sum()
        has_gaps = sums[0, 1, :, 0].min(axis=0) < whole * (1 - 1e-11)
        return CurveArrays(individual, sums, has_gaps, mean_log)


class KeepCells(Reducer[np.ndarray]):
    """Gives (outputs, cells), for cells that are each a row and a point."""

    def __init__(self, outputs: Outputs, rows: np.ndarray, points: np.ndarray) -> None:
        self.outputs = outputs
        self.order = np.argsort(rows, kind="stable")
        self.rows = rows[self.order]
        self.points = points[self.order]

    def reduce(self, block: np.ndarray, rows: slice | np.ndarray, points: slice) -> Any:
        """The numbers of the cells that lie in the block, and their values."""
        rows = np.r_[rows]
        cells = np.arange(*self.rows.searchsorted([rows[0], rows[-1] + 1]))
        cells = cells[np.isin(self.rows[cells], rows, kind="table")]
        cells = cells[(points.start <= self.points[cells]) & (self.points[cells] < points.stop)]
        picked = block[:, rows.searchsorted(self.rows[cells]), self.points[cells] - points.start]
        return self.order[cells], self.outputs.extract(picked[..., None])[..., 0]

    def combine(self, pieces: Iterable[Piece], n_points: int) -> np.ndarray:
        found = np.empty((len(self.outputs), len(self.rows)))
        for _, _, (cells, values) in pieces:
            found[:, cells] = values
        return found


class MarginalMeans(NamedTuple):
    by_point: np.ndarray  # (outputs, points): the mean over rows
    by_row: np.ndarray  # (outputs, rows, sweeps): the mean over each sweep's points


@dataclass(eq=False)
class KeepMarginalMeans(Reducer[MarginalMeans]):
    """Keeps the mean over the rows at each point, and over each sweep for each row."""

    outputs: Outputs
    weights: np.ndarray
    point_weights: np.ndarray
    sweep_of_point: np.ndarray

    def reduce(self, block: np.ndarray, rows: slice | np.ndarray, points: slice) -> Any:
        """The block's totals over its rows, and over the points of each sweep."""
        values = self.outputs.extract(block)
        sweeps = self.sweep_of_point[points]
        starts = np.flatnonzero(np.diff(sweeps, prepend=-1))[1:]
        by_row = [
            totals(part.swapaxes(1, 2), weights)
            for part, weights in zip(
                np.split(values, starts, axis=2), np.split(self.point_weights[points], starts)
            )
        ]
        return totals(values, self.weights[rows]), np.stack(by_row, axis=-1)

    def combine(self, pieces: Iterable[Piece], n_points: int) -> MarginalMeans:
        sweeps = self.sweep_of_point
        by_point = np.zeros((2, len(self.outputs), n_points))
        by_row = np.zeros((2, len(self.outputs), len(self.weights), sweeps[-1] + 1))
        for rows, points, (over_rows, over_points) in pieces:
            by_point[..., points] += over_rows
            by_row[..., rows, sweeps[points.start] : sweeps[points.stop - 1] + 1] += over_points
        return MarginalMeans(mean_of(by_point), mean_of(by_row))
