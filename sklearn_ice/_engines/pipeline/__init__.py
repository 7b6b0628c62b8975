"""Steps in front of a model. Whatever they are, the model keeps its engine."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn import get_config

from sklearn_ice._data import Table
from sklearn_ice._engines.base import Builder, Cache, Engine, Job, UnsupportedModel, unwrapped
from sklearn_ice._engines.batched import Batched
from sklearn_ice._engines.pipeline import folding
from sklearn_ice._engines.pipeline.incremental import has_branches
from sklearn_ice._engines.pipeline.known import (
    Known,
    KnownSteps,
    cached_output,
    leading_known,
)
from sklearn_ice._engines.pipeline.lineage import known_source
from sklearn_ice._engines.pipeline.steps import Deriving, run
from sklearn_ice._engines.pipeline.unknown import UnknownSteps
from sklearn_ice._model import Predictor, exact_type
from sklearn_ice._model.parts import PIPELINES, look_through, members_of


def build(job: Job, build_model: Builder) -> Engine:
    """For a pipeline, or for any model whose derived columns are recomputed."""
    if job.keywords and get_config()["enable_metadata_routing"]:
        raise UnsupportedModel("with metadata routing, a keyword may reach any step")
    steps: list[Any] = []
    if (derive := job.predictor.derive) is not None:
        steps.append(Deriving(derive))
        job = replace(job, predictor=replace(job.predictor, derive=None))
    if exact_type(model := unwrapped(job.estimator)) in PIPELINES:
        [last] = members_of(model)
        steps, job = steps + last.steps, job.asking(last.model)
    return behind(steps, build_model, job)


def behind(steps: Sequence[Any], build_model: Builder, job: Job) -> Engine:
    """The engine for a job whose table passes through `steps` before its model sees it."""
    if not steps:
        return build_model(job)
    if job.is_folded:
        raise UnsupportedModel("folded steps must come last")
    if (known := Known.among(steps, job.grid.shape[1])).steps:
        return KnownSteps(known, job, partial(behind, steps[len(known.steps) :], build_model))
    if folding.can_fold(steps):
        with suppress(UnsupportedModel):
            return folding.build(steps, job, build_model)
    rest = steps[_count_unknown(steps) :]
    first = steps[: len(steps) - len(rest)]
    engine = UnknownSteps(first, job, partial(behind, rest, build_model), partial(_calling, rest))
    if engine.name == "brute" and not has_branches(steps[0]):  # nothing to gain
        return _calling(steps, job, engine.fallback_reason)
    return engine


def past_known_steps(predictor: Predictor, rows: Table, cache: Cache) -> tuple[Predictor, Table]:
    """The rest of a pipeline and its input, if an engine has that for `rows`. Else as given."""
    known = leading_known(predictor, rows, cache).steps
    if (inputs := cached_output(known, rows, cache)) is None:
        return predictor, rows
    [(steps, last)] = members_of(look_through(predictor.estimator))
    rest = steps[len(known) :]
    if rest and inputs.has_index:  # which is no longer that of the rows
        return predictor, rows
    derive = partial(run, rest) if rest else None
    return replace(Predictor.of(last, predictor.method), derive=derive), inputs


def _count_unknown(steps: Sequence[Any]) -> int:
    """Unknown steps in a row run as one, since what passes between them need not be a table."""
    if has_branches(steps[0]):
        return 1
    for count, step in enumerate(steps[1:], 1):
        is_known = known_source([step], getattr(step, "n_features_in_", 1)) is not None
        if is_known or has_branches(step) or folding.can_fold(steps[count:]):
            return count
    return len(steps)


def _calling(steps: Sequence[Any], job: Job, reason: str | None = None) -> Engine:
    predictor = replace(job.predictor, derive=partial(run, steps))
    return Batched(replace(job, predictor=predictor), reason)
