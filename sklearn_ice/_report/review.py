"""Compute all that a report may say. Nothing after this asks a model."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._analysis.comparison import Comparison, Results, by_model
from sklearn_ice._analysis.labels import Labels
from sklearn_ice._analysis.survey import Batches, Survey, survey_features
from sklearn_ice._audit import (
    Answer,
    CannotCheck,
    Check,
    ModelSource,
    ResultSource,
    Source,
    run_check,
)
from sklearn_ice._compute import Grids
from sklearn_ice._compute.grids import members_of
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._findings import Unchecked
from sklearn_ice._messages import warn
from sklearn_ice._model import raised_by_model
from sklearn_ice._report import room
from sklearn_ice._report.classes import averaged_classes
from sklearn_ice._report.flips import Flips, nearest_flips
from sklearn_ice._report.widening import widened
from sklearn_ice._result import Axis, ICEResult, Sample


@dataclass(frozen=True, eq=False, kw_only=True)
class Review:
    """Plain data with no model in it. It has all the user's values: see `disclose`."""

    sample: Sample  # all the rows that the findings cover
    answers: list[Answer | Unchecked]  # to the user's checks
    threshold: float | None  # if the user gave one
    survey: Survey
    paired: Results  # that hold the pairs, if there are any
    # Those that the page has room for.
    features: list[Hashable]
    ranked_outputs: list[int]  # the most affected first
    models: list[Hashable]
    # Of the drawn rows, by model and feature, and then by output.
    flips: dict[tuple[Hashable, Hashable], dict[int, Flips]]
    unsearched: list[Unchecked]  # where the model could not be asked for those
    labels: Labels = field(default_factory=Labels)  # the reader's words, once it is disclosed

    @property
    def results(self) -> Results:
        """The curves of the drawn rows."""
        return self.survey.results

    @property
    def outputs(self) -> list[int]:
        return sorted(self.ranked_outputs)

    @property
    def first(self) -> ICEResult:
        return self.results[self.models[0]]


class _Curves(NamedTuple):
    """The curves of all the rows, wherever they come from."""

    sample: Sample
    n_points: Mapping[Hashable, int]  # by feature
    usual_axes: Mapping[Hashable, Axis]  # before they were widened
    n_outputs: int
    n_models: int
    are_refits: bool
    is_ordered: bool
    batches: Batches
    paired: Results


def review_models(
    explainer: Explainer,
    features: Any,
    checks: Sequence[Check],
    *,
    threshold: float | None,
    n_curves: int,
    max_splits: int,
    with_missing: bool,
    with_flips: bool,
) -> Review:
    """Review an explainer's models. `max_splits` is the most points of a panel's splits grid."""
    grids = _grids(explainer, features, checks, max_splits)
    pair_grids = _pair_grids(explainer, grids, with_missing)
    progress = explainer.progress
    sources = [ModelSource(explainer, model) for model in explainer.models]
    with progress.share(0.3):
        answers = _run_checks(sources, progress.over(checks))
    with progress.share(0.3):
        paired = _pairs(explainer, pair_grids)
    data = explainer.data
    wide = widened(explainer.grid_maker, grids, answers, with_missing)
    curves = _Curves(
        sample=data.sample(data.kept, data.evaluated, grids.schema),
        n_points={feature.name: len(grid) for feature, grid in wide.by_feature.items()},
        usual_axes={feature.name: grid.axis for feature, grid in grids.by_feature.items()},
        n_outputs=len(explainer.targets),
        n_models=len(explainer.models),
        are_refits=explainer.are_refits,
        is_ordered=explainer.options.ordered,
        batches=partial(explainer.explain_in_batches, wide),
        paired=paired,
    )
    n_threads = explainer.first_model.workers.n_threads
    seed = explainer.options.random_state
    with progress.share(0.6 if with_flips else 1):
        review = _review(curves, answers, threshold, n_curves, seed, n_threads)
    return _with_flips(review, explainer) if with_flips else review


def review_results(
    stored: ICEResult | Comparison,
    checks: Sequence[Check],
    *,
    threshold: float | None,
    with_flips: bool,
) -> Review:
    """Review stored curves."""
    results = by_model(stored)
    first = next(iter(results.values()))
    answers = _run_checks([ResultSource(one, model) for model, one in results.items()], checks)
    curves = _Curves(
        sample=first.sample,
        n_points={name: len(one.axis) for name, one in first.items()},
        usual_axes={name: one.axis for name, one in first.items()},
        n_outputs=len(first.outputs),
        n_models=len(results),
        are_refits=isinstance(stored, Comparison) and stored.are_refits,
        is_ordered=isinstance(stored, Comparison) and stored.is_ordered,
        batches=lambda names: [results],
        paired={
            model: one.trimmed(rows=np.arange(1)) for model, one in results.items() if one.pairs
        },
    )
    review = _review(curves, answers, threshold, room.N_CURVES, random_state=0, n_threads=1)
    return _with_flips(review, None) if with_flips else review


def _run_checks(sources: Sequence[Source], checks: Iterable[Check]) -> list[Answer | Unchecked]:
    """Every check's answers for every model. One that cannot run gives its reason, and warns."""
    answers: list[Answer | Unchecked] = []
    for check in checks:
        for source in sources:
            try:
                answers += run_check(source, check)
                continue
            except CannotCheck as error:
                unchecked = Unchecked(check, source.model, error.reason)
            except Exception as error:
                if not raised_by_model(error):
                    raise
                unchecked = Unchecked.after(error, check, source.model)
            answers.append(unchecked)
            name = check.feature.name
            warn(f"The {check.kind} check of {name!r} was not made: {unchecked.reason}.")
    return answers


def _review(
    curves: _Curves,
    answers: list[Answer | Unchecked],
    threshold: float | None,
    n_curves: int,
    random_state: Any,
    n_threads: int,
) -> Review:
    """Survey the curves, and choose what to draw."""
    sample = curves.sample
    answered = [one for one in answers if isinstance(one, Answer)]
    n_curves, n_features = room.room_for(
        curves.n_points, curves.n_outputs, curves.n_models, n_curves
    )
    drawn = room.choose_rows(sample.positions, n_curves, answered, random_state)
    points_per_row = sum(curves.n_points.values()) * curves.n_outputs * curves.n_models
    groupings = averaged_classes(sample, points_per_row) if len(drawn) < len(sample) else {}
    survey = survey_features(
        curves.batches,
        curves.usual_axes,
        drawn,
        groupings,
        are_refits=curves.are_refits,
        is_ordered=curves.is_ordered,
        n_threads=n_threads,
    )
    ranked = list(survey.largest_effects("feature"))
    shown = {*ranked[:n_features], *(one.check.feature.name for one in answers)}
    failed = [one for one in answered if one.has_failed]
    failed_outputs = [one.output for one in failed]
    outputs = survey.largest_effects("output")
    return Review(
        sample=sample,
        answers=answers,
        threshold=threshold,
        survey=survey,
        paired=curves.paired,
        features=[name for name in ranked if name in shown],
        ranked_outputs=room.first_with_room(outputs, failed_outputs, room.MAX_OUTPUTS),
        models=room.models_with_room(
            list(survey.results), [one.model for one in failed], curves.is_ordered
        ),
        flips={},
        unsearched=[],
    )


def _with_flips(review: Review, explainer: Explainer | None) -> Review:
    """The review with the nearest flips of the drawn rows, from the models if there are any."""
    flips = {}
    unsearched = []
    for name in explainer.progress.over(review.features) if explainer else review.features:
        for model in review.models:
            result = review.results[model]
            asked = ModelSource(explainer, model, result.sample.positions) if explainer else None
            stored = ResultSource(result, model)
            flips[model, name], failure = nearest_flips(stored, asked, name, review.threshold)
            if failure:
                unsearched.append(failure)
    return replace(review, flips=flips, unsearched=unsearched)


def _grids(explainer: Explainer, features: Any, checks: Sequence[Check], max_splits: int) -> Grids:
    """The grids of the panels: for the `features` argument, and for every checked feature."""
    maker = explainer.grid_maker
    groups = [x.feature for x in checks if x.feature.dummies]
    grids = maker.grids(features, groups=groups, max_splits=max_splits)
    checked = [grids.schema.named(check.feature.name) for check in checks]
    explainer.data.check_varied(checked)
    lacking = [one for one in dict.fromkeys(checked) if one not in grids.by_feature]
    return grids.updated({one: maker.grid(one, max_splits=max_splits) for one in lacking})


def _pair_grids(explainer: Explainer, grids: Grids, with_missing: bool) -> Grids:
    """The pairs on the options' own grids, since two splits grids would make too many cells."""
    maker = explainer.grid_maker
    members = members_of(grids.pairs)
    plain = {one: maker.extended(one, maker.grid(one), [], with_missing) for one in members}
    pair_grids = Grids(grids.schema, plain, grids.pairs).as_drawn()
    pair_grids.check_pairs()
    return pair_grids


def _pairs(explainer: Explainer, grids: Grids) -> Results:
    """Results that hold the pairs, and one row."""
    if not grids.pairs:
        return {}
    data = explainer.data
    surfaces = explainer.surfaces(grids)
    results = explainer.curves(grids, rows=data.evaluated, keep=data.kept[:1])
    return {model: replace(results[model], pairs=pairs) for model, pairs in surfaces.items()}
