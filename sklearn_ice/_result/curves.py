"""What was computed for one feature, or for a pair."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sklearn_ice._means import average_curve, mean_curve
from sklearn_ice._result.axis import Axis
from sklearn_ice._result.centring import Anchor, Centring, Heights, centred, check_centring
from sklearn_ice._result.migrations import curves_fields
from sklearn_ice._result.outcomes import Outcomes
from sklearn_ice._result.part import Part

# What only the model and all the rows can give.
WITHOUT_SUMMARIES: dict[str, Any] = dict.fromkeys(["ale", "outcomes", "group_averages", "folds"])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LocalEffects(Part):
    """The accumulated local effects (ALE) of one feature, as found in ``Curves.ale``.

    Attributes
    ----------
    grid_values : ndarray of shape (n_points,)
        The edges of the bins, or the levels in the order in which they were stepped through.
    values : ndarray of shape (n_outputs, n_points)
        The effect at each of them, centred so that its mean over the rows is 0.
    counts : ndarray of shape (n_points,)
        The rows at each level, or in the bin that ends at each edge (so 0 at the first).

    See Also
    --------
    individual_conditional_expectation : Computes them with ``ale=True``.

    References
    ----------
    D. W. Apley and J. Zhu (2020). Visualizing the effects of predictor variables in black box
    supervised learning models. *Journal of the Royal Statistical Society B*, 82(4), 1059-1086.

    Examples
    --------
    >>> from sklearn_ice import individual_conditional_expectation
    >>> X = [[0.0], [1.0], [2.0]]
    >>> ale = individual_conditional_expectation(lambda X: 3 * X[:, 0], X, ale=True)["x0"].ale
    >>> ale.values - ale.values[0, 0]
    array([[0., 3., 6.]])
    """

    grid_values: np.ndarray
    values: np.ndarray
    counts: np.ndarray
    positions: np.ndarray  # on the axis of the curves

    def __repr__(self) -> str:
        n_outputs, n_points = self.values.shape
        return f"LocalEffects({n_outputs=}, {n_points=})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Surface(Part):
    """The average prediction over a pair of features, as found in ``ICEResult.pairs``.

    Attributes
    ----------
    grid_values : tuple of two ndarrays
        The grids of the first and of the second feature. That of ``"step"`` counts up to -1 for
        the last step, or has the names of lag columns.
    average : ndarray of shape (n_outputs, n_first, n_second)
        The partial dependence on both.

    See Also
    --------
    h_statistic : With ``pairwise=True``, which pairs are worth a look.

    Examples
    --------
    >>> from sklearn_ice import individual_conditional_expectation
    >>> X = [[0.0, 1.0], [2.0, 3.0]]
    >>> result = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X, [(0, 1)])
    >>> result.pairs["x0", "x1"].average[0]
    array([[0., 0.],
           [2., 6.]])
    """

    grid_values: tuple[np.ndarray, np.ndarray]
    average: np.ndarray
    steps: Axis | None = None  # if one side is "step", which has no curves

    def __repr__(self) -> str:
        n_outputs, n_first, n_second = self.average.shape
        return f"Surface({n_outputs=}, {n_first=}, {n_second=})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Measured(Part):
    """The points at which statistics are taken, where those are not the ones that are drawn.

    A grid for drawing leaves out the tails and the missing value, in which an effect may lie.
    """

    axis: Axis
    points: np.ndarray  # for each, its place among the drawn points followed by the further ones
    # As in `Curves`, at the further points.
    individual: np.ndarray
    average: np.ndarray
    mean_log_probability: np.ndarray | None

    def gathered(self, drawn: np.ndarray, further: np.ndarray) -> np.ndarray:
        """The values at the measured points."""
        n_drawn = drawn.shape[-1]
        is_further = self.points >= n_drawn
        values = drawn.take(self.points.clip(max=n_drawn - 1), axis=-1)
        values[..., is_further] = further[..., self.points[is_further] - n_drawn]
        return values


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FoldAverages(Part):
    """The average of each model of a cross-validation, all over the same rows."""

    averages: np.ndarray  # (splits, outputs, points)
    own: np.ndarray  # (splits, outputs): of the rows as they are
    factor: float | None  # see `CrossValidation.factor`

    def take(self, outputs: list[int], points: Any = slice(None)) -> Self:
        return replace(
            self, averages=self.averages[:, outputs][..., points], own=self.own[:, outputs]
        )

    def centered(self, how: Centring, anchor: Anchor) -> Self:
        """Each shifted by itself, so that only differences in shape are left."""
        shift = self.own if how == "observed" else anchor.height(self.averages)
        level = shift.mean(axis=0) if how == "average" else np.zeros_like(shift)
        shift = shift - level
        return replace(self, averages=self.averages - shift[..., None], own=self.own - shift)

    def slopes(self, axis: Axis) -> Self:
        return replace(self, averages=axis.slopes(self.averages), own=np.zeros_like(self.own))

    def interval(self, average: np.ndarray) -> np.ndarray | None:
        """The two ends around the average of the held-out curves, on a new first axis."""
        if self.factor is None:
            return None
        margin = self.factor * self.averages.std(axis=0)
        return np.stack([average - margin, average + margin])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Curves(Part):
    """The ICE curves of one feature, as found in an :class:`ICEResult`.

    Attributes
    ----------
    grid_values : ndarray of shape (n_grid,)
        The values that the model saw. A missing value, if any, comes last. For a group of
        dummy columns, the name of the column that was set.
    individual : ndarray of shape (n_outputs, n_rows, n_grid)
        One curve per kept row.
    average : ndarray of shape (n_outputs, n_grid)
        The partial dependence: the weighted mean curve of every evaluated row, kept or not.
        Where curves have gaps, each step is the mean of the rows that have both its ends.
    observed : ndarray of shape (n_rows,)
        Each kept row's own value of the feature.
    is_categorical : bool
        Whether the grid holds levels, not points on a scale.
    counts : ndarray of shape (n_grid,)
        The number of reference rows nearest to each grid point.
    edges : ndarray or None
        With ``grid_method="splits"``, where the curves jump, preceded and followed by the ends of
        the axis: point ``k`` stands for the values from ``edges[k]`` to ``edges[k + 1]``.
    ale : LocalEffects or None
        The accumulated local effects, if they were asked for.
    fold_averages : ndarray of shape (n_splits, n_outputs, n_grid) or None
        Of a cross-validation: the average of each split's model, all over the same rows.
    interval : ndarray of shape (2, n_outputs, n_grid) or None
        From those, a 95% interval for each point of `average`. It covers the noise of the fit and
        not its bias. Splits that follow time, as in ``TimeSeriesSplit``, give none.

    See Also
    --------
    ICEResult : Holds one for each feature.

    References
    ----------
    A. Goldstein, A. Kapelner, J. Bleich and E. Pitkin (2015). Peeking inside the black box:
    visualizing statistical learning with plots of individual conditional expectation. *Journal of
    Computational and Graphical Statistics*, 24(1), 44-65.

    Examples
    --------
    >>> from sklearn_ice import individual_conditional_expectation
    >>> X = [[0.0, 1.0], [1.0, 2.0], [2.0, 3.0]]
    >>> curves = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X)["x0"]
    >>> curves.grid_values
    array([0., 1., 2.])
    >>> curves.individual[0]
    array([[0., 1., 2.],
           [0., 2., 4.],
           [0., 3., 6.]])
    >>> curves.average
    array([[0., 2., 4.]])
    """

    axis: Axis
    individual: np.ndarray
    average: np.ndarray
    observed: np.ndarray
    # Each row's own prediction (n_outputs, n_rows), and their mean (n_outputs,).
    own: np.ndarray
    own_average: np.ndarray
    # Mean over 3 or more exclusive classes of the log probability (n_rows, n_grid). It tells
    # softmax from interaction when only some of the classes were asked for.
    mean_log_probability: np.ndarray | None = None
    measured: Measured | None = None
    ale: LocalEffects | None = None
    outcomes: Outcomes | None = None
    # For the result's grouping (n_outputs, n_groups, n_grid + 1): lastly, of the rows as they are.
    group_averages: np.ndarray | None = None
    folds: FoldAverages | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        n_outputs, n_rows = self.own.shape
        shapes = (self.individual.shape, self.average.shape, self.observed.shape)
        if shapes != ((n_outputs, n_rows, len(self.axis)), (n_outputs, len(self.axis)), (n_rows,)):
            raise ValueError(f"The curves' arrays do not fit each other: {shapes}.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__init__(**curves_fields(state))  # type: ignore[misc]

    def __repr__(self) -> str:
        n_outputs, n_rows, n_grid = self.individual.shape
        return f"Curves({n_outputs=}, {n_rows=}, {n_grid=})"

    @property
    def grid_values(self) -> np.ndarray:
        return self.axis.values

    @property
    def is_categorical(self) -> bool:
        return self.axis.is_categorical

    @property
    def counts(self) -> np.ndarray | None:
        return self.axis.counts

    @property
    def edges(self) -> np.ndarray | None:
        return self.axis.edges

    @property
    def fold_averages(self) -> np.ndarray | None:
        return None if self.folds is None else self.folds.averages

    @property
    def interval(self) -> np.ndarray | None:
        return None if self.folds is None else self.folds.interval(self.average)

    @property
    def measured_axis(self) -> Axis:
        return self.axis if self.measured is None else self.measured.axis

    @property
    def is_flat(self) -> bool:
        """Whether no row's prediction changes at any point that was tried, beyond rounding."""
        start, end = self.average[0, [0, -1]].tolist()
        if abs(end - start) > 1e-9 * abs(start):  # which mostly settles it
            return False
        parts = [self.individual] + ([self.measured.individual] if self.measured else [])
        first = self.individual[..., :1]
        slack = 1e-12 * abs(first)
        with np.errstate(invalid="ignore"):
            if not np.allclose(self.average, self.average[:, :1], 1e-9, 0, equal_nan=True):
                return False
            return not any((abs(part - first) > slack).any() for part in parts)

    def for_statistics(self, outputs: slice = slice(None)) -> "Curves":
        """Some outputs' curves at the measured points."""
        measured = self.measured
        mean_log = self.mean_log_probability
        individual = self.individual[outputs]
        average = self.average[outputs]
        if measured is not None:
            individual = measured.gathered(individual, measured.individual[outputs])
            average = measured.gathered(average, measured.average[outputs])
            if mean_log is not None and measured.mean_log_probability is not None:
                mean_log = measured.gathered(mean_log, measured.mean_log_probability)
        return Curves(
            axis=self.measured_axis,
            individual=individual,
            average=average,
            observed=self.observed,
            own=self.own[outputs],
            own_average=self.own_average[outputs],
            mean_log_probability=mean_log,
        )

    def centered(self, how: Centring = True, anchor: float = 0) -> "Curves":
        """Shift each curve so that shapes can be compared.

        Parameters
        ----------
        how : bool, "average" or "observed", default=True
            ``True``: every curve is 0 at the anchor. ``"average"``: every curve meets the
            average at the anchor. ``"observed"``: 0 is each row's own prediction.
        anchor : float, default=0
            The pinned point, from 0 (the first grid point) to 1 (the last). If no row has a
            value there, the nearest point at which some have.

        Returns
        -------
        Curves

        Examples
        --------
        >>> from sklearn_ice import individual_conditional_expectation
        >>> X = [[0.0, 10.0], [1.0, 20.0]]
        >>> curves = individual_conditional_expectation(lambda X: X.sum(axis=1), X)["x0"]
        >>> curves.centered().individual[0]
        array([[0., 1.],
               [0., 1.]])
        """
        check_centring(how, anchor)
        if not how:
            return replace(self)
        pinned = Anchor.along(anchor, np.arange(len(self.axis.positions)), self.average)
        heights = Heights(self.individual, self.average, self.own, self.own_average)
        return replace(
            self,
            **centred(heights, how, pinned)._asdict(),
            group_averages=None,
            measured=None,
            folds=self.folds and self.folds.centered(how, pinned),
        )

    def derivative(self) -> "Curves":
        """Smoothed slope of each curve, per unit of the feature (per day for time).

        For levels it is the change from the previous level, and 0 at the first. The missing
        point has no slope and holds NaN.

        Returns
        -------
        Curves

        Examples
        --------
        >>> from sklearn_ice import individual_conditional_expectation
        >>> X = [[0.0, 2.0], [1.0, -2.0], [4.0, 2.0]]
        >>> curves = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X)["x0"]
        >>> curves.derivative().individual[0].round(6)
        array([[ 2.,  2.,  2.],
               [-2., -2., -2.],
               [ 2.,  2.,  2.]])
        """
        summaries: Any = WITHOUT_SUMMARIES | {"folds": self.folds and self.folds.slopes(self.axis)}
        return replace(
            self,
            axis=replace(self.axis, edges=None, cuts=None),
            individual=self.axis.slopes(self.individual),
            average=self.axis.slopes(self.average),
            measured=None,
            own=np.zeros_like(self.own),
            own_average=np.zeros_like(self.own_average),
            **summaries,
        )


def take(curves: Curves, outputs: Sequence[int], rows: np.ndarray | slice) -> Curves:
    """Some outputs and kept rows. The averages still cover every evaluated row."""
    chosen = list(outputs)

    def at_points(part: Curves | Measured) -> dict[str, Any]:
        mean_log = part.mean_log_probability
        return {
            "individual": part.individual[:, rows][chosen],
            "average": part.average[chosen],
            "mean_log_probability": None if mean_log is None else mean_log[rows],
        }

    return replace(
        curves,
        **at_points(curves),
        measured=curves.measured and replace(curves.measured, **at_points(curves.measured)),
        observed=curves.observed[rows],
        own=curves.own[:, rows][chosen],
        own_average=curves.own_average[chosen],
        ale=curves.ale and replace(curves.ale, values=curves.ale.values[chosen]),
        folds=curves.folds and curves.folds.take(chosen),
        outcomes=curves.outcomes and curves.outcomes.take(chosen),
        group_averages=None if curves.group_averages is None else curves.group_averages[chosen],
    )


def averaged_anew(curves: Curves, weights: np.ndarray | None) -> Curves:
    """The curves with the averages of their kept rows alone."""
    measured = curves.measured
    return replace(
        curves,
        average=average_curve(curves.individual, weights),
        measured=measured and replace(measured, average=mean_curve(measured.individual, weights)),
        own_average=mean_curve(curves.own[..., None], weights)[:, 0],
        **WITHOUT_SUMMARIES,
    )
