"""The parts of a scene. Curves have their points last, in the order of the panel's scale."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sklearn_ice._scene.axis_view import AxisView
from sklearn_ice._scene.coloring import Coloring
from sklearn_ice._scene.scale import Scale

_MOST_LINES = 6


class Band(NamedTuple):
    label: str
    low: np.ndarray
    high: np.ndarray


class Bins(NamedTuple):
    """Masks over the bins of outcomes."""

    is_shown: np.ndarray  # the others' rows lie beyond the axis, and its note counts them
    is_thin: np.ndarray  # too few rows for a standard error


class Highlight(NamedTuple):
    label: str
    row: int  # among the kept rows
    curve: np.ndarray
    own: np.ndarray  # (x, y) of the row as it stands
    support: np.ndarray | None


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelCurves:
    """What a panel shows of one model, or of the mean of refits."""

    model: str | None  # its name, if there are rivals
    curves: np.ndarray | None  # (drawn rows, points)
    average: np.ndarray | None  # of all evaluated rows
    group_averages: list[np.ndarray]  # one for each of the colouring's groups, or none
    group_errors: list[np.ndarray]  # their standard errors, if they are from a sample
    outcomes: np.ndarray | None  # see `CurveSet`
    bins: Bins | None  # of those
    band: Band | None  # between quantiles of the kept curves
    interval: Band | None  # for the average, from a cross-validation
    highlights: list[Highlight]
    observed: np.ndarray | None  # (drawn rows, 2): x and y of each row as it stands
    ale: np.ndarray | None  # (its own points, 2): x and y, at the level of the average
    slope_deviation: np.ndarray | None  # standard deviation of the slopes across rows


@dataclass(frozen=True, eq=False, kw_only=True)
class CurvePanel:
    """One feature, for one output."""

    feature: Hashable
    output: int
    title: str  # names the output
    y_label: str
    scale: Scale
    view: AxisView
    note: str  # on the rows that the axis has no place for, if that is worth saying
    rows: np.ndarray  # the kept rows that are drawn
    is_one_row: bool  # there is only one, so it has no average
    layers: list[ModelCurves]
    is_series: bool  # whether those are of models in an order, such as checkpoints
    has_bars: bool  # in place of the average's line
    coloring: Coloring
    support: np.ndarray | None  # (drawn rows, points): whether the point is plausible
    average_support: np.ndarray | None  # whether it is for most rows; only where no curves are
    refits: np.ndarray | None  # (refits, points): the average of each
    spread: Band | None  # from the lowest to the highest of those
    threshold: float | None
    is_ratio: bool  # the values are logs of ratios, and read as percentages: see `percent_ticks`
    limits: tuple[float, float]
    least_positive: float  # where a logarithmic axis can start
    deviation_limit: float  # the top of the axis of `slope_deviation`


@dataclass(frozen=True, eq=False, kw_only=True)
class PairPanel:
    """The average over two features, for one output and one model."""

    features: tuple[Hashable, ...]
    output: int
    title: str
    subject: str | None  # the model, or the models, that it is of
    y_label: str  # names the values
    first: Scale
    second: Scale
    views: list[AxisView | None]  # of those two; the steps of a window have none
    note: str  # as that of a `CurvePanel`, a line for each side
    values: np.ndarray  # (first's points, second's points)
    # Contours lie on the scales. Otherwise each point is a cell, and coordinates count cells.
    has_contours: bool
    support: np.ndarray | None  # like `values`: whether any reference row lies near
    observed: np.ndarray | None  # (drawn rows, 2): along the first and along the second
    highlights: dict[str, np.ndarray]  # the same, by label
    threshold: float | None
    is_ratio: bool
    limits: tuple[float, float]

    @property
    def side_of_lines(self) -> int | None:
        """The side whose few levels can each have a line along the other, a number."""
        sides = (self.first, self.second)
        fitting = [i for i in (1, 0) if _has_lines_along(sides[i], sides[1 - i])]
        return fitting[0] if fitting and all(self.views) else None

    @property
    def crosses_threshold(self) -> bool:
        if self.threshold is None:
            return False
        return bool((self.values < self.threshold).any() and (self.values >= self.threshold).any())


Panel = CurvePanel | PairPanel


def _has_lines_along(levels: Scale, numbers: Scale) -> bool:
    if numbers.axis.is_categorical or len(numbers.x) < 2 or len(levels.order) > _MOST_LINES:
        return False
    # Two numbers give contours, as in scikit-learn, unless names show that one is a code.
    return levels.axis.is_categorical or set(levels.texts) <= set(levels.level_names.values())
