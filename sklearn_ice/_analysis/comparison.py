"""Do these models respond alike?"""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, groupby
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._analysis.coverage import row_coverage, warn_of_gaps, warn_of_omissions
from sklearn_ice._analysis.summary import by_feature
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._files import Target
from sklearn_ice._formats import level_text
from sklearn_ice._means import mean_curve
from sklearn_ice._messages import listing, unknown
from sklearn_ice._result import Curves, Decision, ICEResult, Part
from sklearn_ice._result.curves import WITHOUT_SUMMARIES, averaged_anew
from sklearn_ice._result.notebook import as_html, overview
from sklearn_ice._result.storage import load_part, save_part

# A slope, or a level's distance from the mean, has a direction if it is this share of the steepest.
_CLEAR = 0.1

Results = dict[Hashable, ICEResult]  # by model. A lone model is called None.


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Comparison(Part, Mapping[Hashable, ICEResult]):
    """A read-only mapping from model name, or position, to :class:`ICEResult`.

    All the results have the same rows, grids, features and scale. Make one with
    :func:`compare_models`, and draw it with :class:`ICEDisplay`.

    See Also
    --------
    compare_models : Makes one.

    Examples
    --------
    >>> from sklearn_ice import compare_models
    >>> X = [[0.0], [1.0], [2.0]]
    >>> comparison = compare_models({"old": lambda X: X[:, 0], "new": lambda X: 3 * X[:, 0]}, X)
    >>> comparison.difference("new", "old")["x0"].average
    array([[0., 2., 4.]])
    """

    results: dict[Hashable, ICEResult]
    are_refits: bool
    is_ordered: bool = False  # whether they are a series, such as checkpoints

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __getitem__(self, model: Hashable) -> ICEResult:
        if model not in self.results:
            raise KeyError(unknown("model", model, self.results))
        return self.results[model]

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __repr__(self) -> str:
        first = next(iter(self.values()))
        return (
            f"Comparison(models=[{listing(self, 5)}], features=[{listing(first, 5)}], "
            f"n_rows={len(first.sample)})"
        )

    def _repr_html_(self) -> str:
        tables = [overview(one.curves, one.output_names) for one in self.values()]
        table = pd.concat(tables, keys=list(map(str, self)), names=["model"]).reset_index(0)
        n_rows = len(next(iter(self.values())).sample)
        caption = f"Comparison of {len(self)} models on {n_rows:,} rows"
        return as_html(caption, table.sort_index(kind="stable"))

    def summary(self) -> pd.DataFrame:
        """Rank the features by how much the models' curves differ in shape, apart from level.

        Shapes and root mean squares are those of :func:`summarize_features`.

        Returns
        -------
        DataFrame
            Indexed by feature, and by output if there are several; largest ``disagreement`` first.

            ``disagreement``
                Root mean square of the difference between two models' shapes, row by row. Of
                more than two models, that of the two who differ most, named in ``between``.
            ``average_disagreement``
                The same for their average curves.
            ``effect``
                The feature's effect, as a root mean square over the models.
            ``opposite_share``, ``opposite_where``
                The share of the data, and the stretches or levels, where one model's average
                clearly rises and another's falls. For levels without an order: where one is
                clearly above its mean and another below.

            For a list of refits, these follow:

            ``spread``, ``spread_over_effect``
                The standard deviation of a row's shape across the refits, and its ratio to
                ``effect``. It is no confidence interval.
            ``heterogeneity``, ``spread_over_heterogeneity``
                How much shapes differ between rows, and the standard deviation of those
                differences across the refits as a ratio to it. Near 1, what looks like
                interaction is noise of the fit.
        """
        parents = {name: ResultView(result) for name, result in self.items()}
        first = next(iter(self.values()))
        lines = []
        gaps = []
        for feature in first:
            for output in range(len(first.outputs)):
                views = {name: CurveView(one, feature, output) for name, one in parents.items()}
                if any(view.has_gaps for view in views.values()):
                    gaps.append(feature)
                lines.append(compared(views, self.are_refits))
        warn_of_omissions(first)
        warn_of_gaps(gaps)
        table = by_feature(first, lines, "disagreement", ["between", "opposite_where"])
        table.attrs["coverage"] = row_coverage(first)
        return table

    def difference(self, a: Hashable, b: Hashable) -> ICEResult:
        """The curves of one model minus those of another, on which every analysis works.

        Parameters
        ----------
        a, b : name or position
            The models.

        Returns
        -------
        ICEResult
        """
        for model in (a, b):
            if model not in self:
                raise ValueError(unknown("model", model, self.results))
        one = self[a]
        other = self[b]
        own = np.append(one.prediction, other.prediction)
        return replace(
            one,
            curves={name: _minus(one[name], other[name], one.sample.weights) for name in one},
            pairs={
                pair: replace(surface, average=surface.average - other.pairs[pair].average)
                for pair, surface in one.pairs.items()
            },
            quantity=replace(
                one.quantity,
                difference_of=(str(a), str(b)),
                epsilon=max(one.quantity.epsilon, other.quantity.epsilon),
                engine_rounding=max(one.quantity.engine_rounding, other.quantity.engine_rounding),
                magnitude=float(abs(own[np.isfinite(own)]).max(initial=0)),
            ),
            decision=Decision(),
            **engines_of_both(one, other),
            call={
                "model": f"{one.call['model']} minus {other.call['model']}",
                "versions": {**one.call["versions"], **other.call["versions"]},
                "options": one.call["options"],
            },
        )

    def save(self, path: Target) -> None:
        """Write one file, as :meth:`ICEResult.save` does."""
        save_part(self, path)

    @classmethod
    def load(cls, path: Target) -> Self:
        """Open a file written by :meth:`save`."""
        return load_part(cls, path)


def by_model(source: ICEResult | Comparison) -> Results:
    return dict(source) if isinstance(source, Comparison) else {None: source}


def engines_of_both(one: ICEResult, other: ICEResult) -> dict[str, Any]:
    """The fields that say how a result was computed, for one that is made of these two."""
    return {
        "method": "+".join(dict.fromkeys([*one.method.split("+"), *other.method.split("+")])),
        "fallback_reason": one.fallback_reason or other.fallback_reason,
    }


@np.errstate(invalid="ignore")
def _minus(one: Curves, other: Curves, weights: np.ndarray | None) -> Curves:
    """One model's curves less another's. Averages are of the rows that both have a value for."""

    def at_points(a: Any, b: Any) -> dict[str, Any]:
        arrays = {"individual": a.individual - b.individual, "average": a.average - b.average}
        return arrays | {"mean_log_probability": None}

    measured = None
    if one.measured and other.measured:
        measured = replace(one.measured, **at_points(one.measured, other.measured))
    difference = replace(
        one,
        **at_points(one, other),
        **WITHOUT_SUMMARIES,
        measured=measured,
        own=one.own - other.own,
        own_average=one.own_average - other.own_average,
    )
    if (np.isfinite(one.individual) != np.isfinite(other.individual)).any():
        difference = averaged_anew(difference, weights)
    ale = one.ale and other.ale and replace(one.ale, values=one.ale.values - other.ale.values)
    return replace(difference, ale=ale)


def compared(views: Mapping[Hashable, CurveView], are_refits: bool) -> dict[str, Any]:
    """One line of a summary, from each model's curves of one feature and output."""
    common = CurveView.shared_by(list(views.values()))
    shapes = {name: common.shapes_of(view.values) for name, view in views.items()}
    rounding = max(view.rounding for view in views.values()) / 16

    def size(values: np.ndarray) -> float:
        return 0.0 if (found := common.root_mean_square(values)) <= rounding else found

    def pooled(several: Any, degrees: int) -> float:
        return float(np.sqrt(sum(size(one) ** 2 for one in several) / degrees))

    distances = {(a, b): size(shapes[a] - shapes[b]) for a, b in combinations(views, 2)}
    a, b = max(distances, key=distances.__getitem__)
    apart = np.broadcast_to(common.row_weights @ (shapes[a] - shapes[b]), common.values.shape)
    line = {
        "disagreement": distances[a, b],
        **({"between": (a, b)} if len(views) > 2 else {}),
        "average_disagreement": size(apart),
        "effect": (effect := pooled(shapes.values(), len(views))),
        **_opposite(common, list(views.values())),
    }
    if not are_refits:
        return line
    stacked = np.array(list(shapes.values()))
    deviations = stacked - (common.row_weights @ stacked)[:, None]
    spread, noise = (pooled(x - x.mean(axis=0), len(views) - 1) for x in (stacked, deviations))
    heterogeneity = pooled(deviations, len(views))
    return line | {
        "spread": spread,
        "spread_over_effect": spread / effect if effect else np.nan,
        "heterogeneity": heterogeneity,
        "spread_over_heterogeneity": noise / heterogeneity if heterogeneity else np.nan,
    }


def _opposite(common: CurveView, views: list[CurveView]) -> dict[str, Any]:
    axis = common.axis
    order = axis.ascending
    weights = common.grid_weights
    averages = np.array([view.average for view in views])
    if common.has_gaps:
        averages = mean_curve(np.array([view.values for view in views]), common.row_weights)
    if not axis.is_ordered:
        trends = averages - np.nan_to_num(averages) @ weights[:, None]
    else:
        trends = axis.slopes(averages)
    trends = np.nan_to_num(trends[:, order])
    is_flat = np.array([not view.average_effect > view.rounding for view in views])
    is_clear = (abs(trends) > _CLEAR * abs(trends).max()) & ~is_flat[:, None]
    is_opposite = (is_clear & (trends > 0)).any(axis=0) & (is_clear & (trends < 0)).any(axis=0)

    places = []
    for is_inside, run in groupby(range(len(order)), is_opposite.__getitem__):
        values = [level_text(value) for value in axis.values[order[list(run)]]]
        if is_inside:
            ends = dict.fromkeys([values[0], values[-1]])
            places += values if axis.is_categorical else [" to ".join(ends)]
    return {
        "opposite_share": float(weights[order][is_opposite].sum()),
        "opposite_where": ", ".join(places) or None,
    }
