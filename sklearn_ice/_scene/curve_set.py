"""One model's curves of one feature and output, on their way to being drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._formats import level_text
from sklearn_ice._means import mean_curve
from sklearn_ice._messages import unknown
from sklearn_ice._result import Centring, Curves, Outcomes, Quantity
from sklearn_ice._result.centring import Anchor, Heights, centred
from sklearn_ice._result.curves import FoldAverages
from sklearn_ice._scene.scale import Scale
from sklearn_ice._scene.statistics import height_at


def anchor_along(scale: Scale, share: float, averages: np.ndarray) -> Anchor:
    """A share of the way along the grid, or for levels, along the axis as it is drawn."""
    n_points = len(scale.x)
    ranks = np.arange(n_points) if scale.axis.is_categorical else scale.order[:n_points]
    anchor = Anchor.along(share, ranks, averages)
    return anchor._replace(x=anchor.height(scale.x))


def anchor_at(scale: Scale, value: Any, like: Column) -> Anchor:
    """The anchor at a value of the feature, written as a user writes one of `like`'s."""
    values = scale.axis.values[scale.order]
    text = level_text(value)
    if scale.axis.is_categorical or text in scale.texts[len(scale.x) :]:
        text = next((x for x, level in zip(scale.texts, values) if _is_same(level, value)), text)
        if text not in scale.texts:
            raise ValueError(unknown(f"anchor of {scale.name!r}", value, list(values)))
        point = scale.texts.index(text)
        return Anchor([point], [1.0], scale.places[point])
    try:
        is_time = scale.axis.kind in ("datetime", "duration")
        column = Column(like.hold([value]) if is_time else np.array([float(value)]))
        [x] = scale.place(column.numbers())
    except (TypeError, ValueError):
        x = np.nan
    low, high = scale.span
    if not low - 1e-6 * (high - low) <= x <= high + 1e-6 * (high - low):
        ends = scale.axis.values[scale.axis.ascending[[0, -1]]]
        raise ValueError(
            f"The anchor of {scale.name!r} must be a value from {level_text(ends[0])} to "
            f"{level_text(ends[1])}, which its curves span; got {value!r}. To widen them, compute "
            "with percentiles or custom_values."
        )
    if scale.edges is not None:
        return Anchor(list(scale.nearest(column)), [1.0], x)
    order = np.argsort(scale.x, kind="stable")
    below, share = divmod(np.interp(x, scale.x[order], np.arange(len(order))), 1)
    shares = [float(1 - share), float(share)] if share else [1.0]
    return Anchor(list(order[int(below) :][: len(shares)]), shares, x)


def _is_same(level: Any, value: Any) -> bool:
    return isinstance(level, str) == isinstance(value, str) and str(level) == str(value)


@dataclass(frozen=True, eq=False)
class CurveSet:
    """Points are in the order of the scale."""

    scale: Scale
    individual: np.ndarray  # (kept rows, points)
    average: np.ndarray
    own: np.ndarray  # each row's own prediction
    own_average: float
    ale: np.ndarray | None  # (its own points, 2): x and y
    outcomes: np.ndarray | None  # (bins, 5): x, actual, predicted, and the ends of actual's bar
    groups: np.ndarray | None  # (groups, points + 1): the result's own, as in `Curves`
    folds: FoldAverages | None  # of this output alone

    @classmethod
    def of(cls, curves: Curves, output: int, scale: Scale, quantity: Quantity) -> Self:
        average = curves.average[output, scale.order]
        groups = curves.group_averages
        return cls(
            scale,
            curves.individual[output][:, scale.order],
            average,
            curves.own[output],
            curves.own_average[output],
            _ale_beside(curves, output, scale, average),
            _outcomes_along(curves.outcomes, output, scale, quantity),
            None if groups is None else groups[output][:, np.append(scale.order, -1)],
            curves.folds and curves.folds.take([output], scale.order),
        )

    @property
    def interval(self) -> np.ndarray | None:
        """Shape (2, points): around the average."""
        ends = None if self.folds is None else self.folds.interval(self.average)
        return None if ends is None else ends[:, 0]

    @classmethod
    def mean_of(cls, several: Sequence[Self]) -> Self:
        def mean(name: str) -> Any:
            stacked = np.array([getattr(one, name) for one in several])
            return mean_curve(stacked.reshape(len(several), -1), None).reshape(stacked.shape[1:])

        names = [name for name, value in vars(several[0]).items() if value is not None]
        means = {name: mean(name) for name in names if name not in ("scale", "folds")}
        return replace(several[0], **means, folds=None)

    def centered(self, how: Centring, anchor: Anchor) -> Self:
        before = Heights(self.individual, self.average, self.own, self.own_average)
        after = centred(before, how, anchor)
        ale = self.ale
        if ale is not None:
            # ALE meets the average at the anchor. If it does not reach there, it moves along.
            shift = height_at(anchor.x, *ale.T) - anchor.height(after.average)
            if how == "observed":
                shift = self.own_average
            elif np.isnan(shift):
                shift = anchor.height(self.average) - anchor.height(after.average)
            ale = ale - [0, shift]
        outcomes = self.outcomes
        groups = self.groups
        if outcomes is not None:  # they keep their place beside the average
            moved = (
                self.own_average
                if how == "observed"
                else anchor.height(self.average - after.average)
            )
            outcomes = outcomes - [0, moved, moved, moved, moved]
        if groups is not None:
            curves, _, own, _ = centred(
                before._replace(individual=groups[:, :-1], own=groups[:, -1]), how, anchor
            )
            groups = np.column_stack([curves, own])
        folds = self.folds and self.folds.centered(how, anchor)
        return replace(
            self, **after._asdict(), ale=ale, outcomes=outcomes, groups=groups, folds=folds
        )

    def slopes(self, own_x: np.ndarray) -> Self:
        """As `Curves.derivative`. A row's own slope is that of its curve at `own_x`."""
        scale = self.scale
        n_points = len(self.scale.x)
        axis = replace(scale.axis, positions=scale.axis.positions[scale.order[:n_points]])
        individual = axis.slopes(self.individual)
        ale = self.ale
        if ale is not None:
            ale = np.column_stack([scale.x, axis.slopes(_on_points(ale, scale))])
        own = [height_at(x, scale.x, curve[:n_points]) for x, curve in zip(own_x, individual)]
        average = axis.slopes(self.average)
        groups = self.groups
        if groups is not None:
            groups = np.column_stack([axis.slopes(groups[:, :-1]), 0 * groups[:, -1]])
        return type(self)(
            scale,
            individual,
            average,
            np.array(own),
            self.own_average,
            ale,
            None,
            groups,
            self.folds and self.folds.slopes(axis),
        )


def _outcomes_along(
    outcomes: Outcomes | None, output: int, scale: Scale, quantity: Quantity
) -> Any:
    """A bin whose median lies beyond the grid stands at its end."""
    if outcomes is None:
        return None
    at_points = np.append(scale.places[np.argsort(scale.order)], np.nan)[outcomes.points]
    x = np.where(outcomes.points < 0, scale.place(outcomes.positions).clip(*scale.span), at_points)
    actual, predicted, error = (one[output] for one in outcomes.on_scale(quantity.scale))
    bar = np.array([actual - 2 * error, actual + 2 * error])
    lines = np.column_stack(
        [x, actual, predicted, *(bar.clip(0, 1) if quantity.is_probability else bar)]
    )
    return np.where(np.isfinite(lines), lines, np.nan)


def _on_points(ale: np.ndarray, scale: Scale) -> np.ndarray:
    return np.array([height_at(x, *ale.T) for x in scale.x])


def _ale_beside(curves: Curves, output: int, scale: Scale, average: np.ndarray) -> Any:
    """ALE over the scale's span, raised until it has the average's mean over the data."""
    if curves.ale is None:
        return None
    positions = curves.ale.positions
    values = curves.ale.values[output]
    if scale.axis.is_categorical:
        by_level = np.full(len(scale.x), np.nan)
        by_level[positions.astype(int)] = values
        ale = np.column_stack([scale.x, by_level[scale.order[: len(scale.x)]]])
    else:
        edges = scale.place(positions)
        x = np.unique(edges.clip(*scale.span))
        ale = np.column_stack([x, np.interp(x, edges, values, np.nan, np.nan)])
    assert scale.counts is not None
    distance = average[: len(scale.x)] - _on_points(ale, scale)
    [level] = mean_curve(distance[:, None], scale.counts[: len(scale.x)].astype(float))
    return ale + [0, curves.own_average[output] if np.isnan(level) else level]  # noqa: RUF005
