"""The statistics of every feature over all rows, whose curves may not fit in memory at once."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._analysis.comparison import Results, compared, engines_of_both
from sklearn_ice._analysis.partition import Partitioner
from sklearn_ice._analysis.subgroups import Subgroups, subgroups_of
from sklearn_ice._analysis.summary import summary_of
from sklearn_ice._analysis.support import (
    has_enough_rows,
    support_of,
    supported_share,
    why_no_support,
)
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._data import Column
from sklearn_ice._means import average_curve
from sklearn_ice._result import Axis, ICEResult
from sklearn_ice._result.curves import take
from sklearn_ice._threads import calls_on_threads

_MAX_SUBGROUP_SEARCHES = 12
_ALIKE = 0.5  # the distance between shapes, as a share of their size
_NEGLIGIBLE = 0.03  # heterogeneity, as a share of the largest effect
# Support takes a forest for each feature, whose cost grows with the cells of the reference data.
_SUPPORT_CELLS = 1_000_000
_MIN_SUPPORTED = 6
_MAX_SUPPORTED = 24

# From features' names to all rows' curves, for some of those features at a time.
Batches = Callable[[Collection[Hashable]], Iterable[Results]]


class Key(NamedTuple):
    model: Hashable
    feature: Hashable
    output: int


class Support(NamedTuple):
    share: float
    of_rows: np.ndarray  # each row's share
    of_drawn: np.ndarray  # (drawn rows, points)
    has_enough_rows: bool  # for a high share to mean anything


class Disagreement(NamedTuple):
    line: dict[str, Any]  # of Comparison.summary
    between: tuple[Hashable, Hashable]
    of_rows: np.ndarray  # the distance between each row's two shapes
    n_alike: int  # of refits: those that have about the same shapes as the others


@dataclass(eq=False)
class Survey:
    """What `survey_features` found. It keeps only the curves of the drawn rows."""

    drawn: np.ndarray  # places among all the rows
    are_refits: bool
    is_ordered: bool
    results: Results = field(default_factory=dict)
    lines: dict[Key, dict[str, Any]] = field(default_factory=dict)  # of summarize_features
    subgroups: dict[Key, Subgroups] = field(default_factory=dict)
    support: dict[Hashable, Support] = field(default_factory=dict)
    disagreements: dict[Key, Disagreement] = field(default_factory=dict)
    with_gaps: set[Hashable] = field(default_factory=set)
    idle: set[Key] = field(default_factory=set)  # whose curves are flat at every point
    # By model, feature and grouping: (outputs, groups, points + 1), the last at the own values.
    group_averages: dict[tuple[Hashable, ...], np.ndarray] = field(default_factory=dict)

    @property
    def first(self) -> ICEResult:
        """The first model's result, for what all of them share."""
        return next(iter(self.results.values()))

    @property
    def described_models(self) -> list[Hashable]:
        """Every rival, the first of refits, or the last of a series."""
        if self.is_ordered:
            return list(self.results)[-1:]
        return list(self.results)[:1] if self.are_refits else list(self.results)

    def largest_effects(self, by: str, models: Collection[Hashable] = ()) -> dict[Any, float]:
        """Each "feature"'s or "output"'s largest effect, in some models or all, largest first."""
        found: dict[Any, float] = {}
        for key, line in self.lines.items():
            if not models or key.model in models:
                name = getattr(key, by)
                found[name] = max(found.get(name, 0), float(np.nan_to_num(line["effect"])))
        return dict(sorted(found.items(), key=lambda item: -item[1]))


def survey_features(
    batches: Batches,
    axes: Mapping[Hashable, Axis],
    drawn: np.ndarray,
    groupings: Mapping[Hashable, np.ndarray],
    *,
    are_refits: bool,
    is_ordered: bool,
    n_threads: int,
) -> Survey:
    """Measure every feature, rank them, and then look closer at the leading ones.

    `axes` has each feature's usual grid, which the curves may go beyond.
    Each of the `groupings` has a code for every row, and gets its groups' average curves.
    """
    survey = Survey(drawn, are_refits, is_ordered)
    for batch in batches(axes):
        views = {model: ResultView(result) for model, result in batch.items()}
        for model, view in views.items():
            _summarize(survey, model, view)
            _average_groups(survey, model, view.result, groupings)
            few = view.result.trimmed(rows=drawn)
            survey.results[model] = _joined(survey.results.get(model, few), few)
        if len(views) > 1:
            _compare(survey, views)

    _estimate_support(survey, next(iter(views.values())), axes, n_threads)
    keys = [key for model in survey.described_models for key in _most_uneven(survey, model)]
    _find_subgroups(survey, batch, keys)  # the last batch is still at hand
    if others := {key.feature for key in keys if key not in survey.subgroups}:
        for batch in batches(others):
            _find_subgroups(survey, batch, keys)
    return survey


def _summarize(survey: Survey, model: Hashable, view: ResultView) -> None:
    """Add a line for each feature and output of one result."""
    summary, gaps = summary_of(view)
    survey.with_gaps.update(gaps)
    names = view.result.output_names
    for label, line in zip(summary.index, summary.to_dict("records")):
        feature, output = label if len(names) > 1 else (label, names[0])
        key = Key(model, feature, names.index(output))
        survey.lines[key] = line
        if line["effect"] == 0 and take(view.result[feature], [key.output], slice(None)).is_flat:
            survey.idle.add(key)


def _average_groups(
    survey: Survey, model: Hashable, result: ICEResult, groupings: Mapping[Hashable, np.ndarray]
) -> None:
    """Add each group's average curve for the features of one result."""
    weights = result.sample.weights
    for grouping, codes in groupings.items():
        members = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
        groups = [(rows, None if weights is None else weights[rows]) for rows in members]
        for name, curves in result.items():
            own = curves.own[..., None]
            means = [
                np.hstack([average_curve(x[:, rows], shares) for x in (curves.individual, own)])
                for rows, shares in groups
            ]
            survey.group_averages[model, name, grouping] = np.stack(means, axis=1)


def _compare(survey: Survey, parents: dict[Hashable, ResultView]) -> None:
    """Add how the models differ on each feature and output of one batch."""
    first = next(iter(parents.values())).result
    for name in first:
        for output in range(len(first.outputs)):
            views = {model: CurveView(one, name, output) for model, one in parents.items()}
            line = compared(views, survey.are_refits)
            a, b = line.get("between", tuple(views))
            common = CurveView.shared_by(list(views.values()))
            distances = np.linalg.norm(common.shapes_of(views[a].values - views[b].values), axis=1)
            n_alike = _count_alike(common, views.values()) if survey.are_refits else 0
            key = Key(None if survey.are_refits else a, name, output)
            survey.disagreements[key] = Disagreement(line, (a, b), distances, n_alike)


def _count_alike(common: CurveView, refits: Collection[CurveView]) -> int:
    """How many refits' shapes lie near the mean of the others', row by row."""
    shapes = [common.shapes_of(view.values) for view in refits]
    total = sum(shapes)
    others = ((total - one) / (len(shapes) - 1) for one in shapes)
    size = common.root_mean_square
    limit = _ALIKE + 1e-5  # or rounding would decide when one of four refits has no effect
    return sum(size(one - mean) < limit * size(mean) for one, mean in zip(shapes, others))


def _estimate_support(
    survey: Survey, parent: ResultView, axes: Mapping[Hashable, Axis], n_threads: int
) -> None:
    """Add the strongest features' support. It needs only rows and grids, so any batch serves."""
    if why_no_support(parent):
        return
    n_rows, n_columns = np.minimum(parent.reference.shape, (5_000, 40))
    count = np.clip(_SUPPORT_CELLS // (n_rows * n_columns), _MIN_SUPPORTED, _MAX_SUPPORTED)
    names = list(survey.largest_effects("feature"))[:count]
    drawn = {name: survey.first[name].axis for name in names}
    found = calls_on_threads(
        lambda name: support_of(parent, name, drawn[name], 1), names, n_threads
    )
    for (name, axis), support in zip(drawn.items(), found):
        usual = support  # the far tails lack support for any row, which is worth no finding
        if len(axis) > len(axes[name]):
            usual = support[:, axis.nearest(Column(axes[name].values))]
        survey.support[name] = Support(
            supported_share(parent, usual),
            usual.mean(axis=1),
            support[survey.drawn],
            has_enough_rows(parent, name),
        )


def _most_uneven(survey: Survey, model: Hashable) -> list[Key]:
    """Each output's feature that differs most between rows, then its second, and so on."""
    largest = survey.largest_effects("output", [model])
    keys = [
        key
        for key, line in survey.lines.items()
        if key.model == model
        and line["interacts_with"] is not None
        and line["heterogeneity"] > _NEGLIGIBLE * largest[key.output]
    ]
    keys.sort(key=lambda key: -survey.lines[key]["heterogeneity"] / largest[key.output])
    n_before: Counter[int] = Counter()
    ranks = {}
    for key in keys:
        ranks[key] = n_before[key.output]
        n_before[key.output] += 1
    return sorted(keys, key=ranks.__getitem__)[:_MAX_SUBGROUP_SEARCHES]


def _find_subgroups(survey: Survey, batch: Results, keys: list[Key]) -> None:
    """Add the subgroups of those `keys` whose curves are in the batch."""
    for model, result in batch.items():
        parent = ResultView(result)
        partitioner = Partitioner(parent)
        for key in keys:
            if key.model == model and key.feature in result.curves:
                view = CurveView(parent, key.feature, key.output)
                survey.subgroups[key] = subgroups_of(view, partitioner)


def _joined(one: ICEResult, other: ICEResult) -> ICEResult:
    """One result with the features of two batches."""
    return replace(
        one,
        curves=one.curves | other.curves,
        sample=max(one.sample, other.sample, key=lambda x: len(x.read or ())),
        quantity=max(one.quantity, other.quantity, key=lambda x: x.engine_rounding),
        decision=other.decision if other.decision.kind == "predict" else one.decision,
        **engines_of_both(one, other),
    )
