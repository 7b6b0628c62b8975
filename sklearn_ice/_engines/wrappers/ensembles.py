"""Wrappers that pool the predictions of several members."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._engines import links
from sklearn_ice._engines.base import Builder, Engine, Job, UnsupportedModel, rows_within_budget
from sklearn_ice._engines.composed import Composed, only
from sklearn_ice._engines.pipeline import behind
from sklearn_ice._engines.wrappers.classes import predicted_class
from sklearn_ice._model import classes_of
from sklearn_ice._model.parts import Member, members_of


def engine_of(member: Member, job: Job, build: Builder, method: str | None = None) -> Engine:
    if not hasattr(member.model, method or job.predictor.method):
        raise UnsupportedModel(f"the member {type(member.model).__name__} answers in another way")
    job = job.asking(member.model, method)
    # Or each of hundreds of members would keep a copy of the rows.
    return behind(member.steps, build, replace(job, rows=None) if member.steps else job)


def _engines(job: Job, build: Builder, method: str | None = None) -> list[Engine]:
    return [engine_of(member, job, build, method) for member in members_of(job.estimator)]


def mean(members: Sequence[Engine], weights: Any = None) -> Engine:
    weights = np.ones(len(members)) if weights is None else np.asarray(weights, float)
    return Composed(members, partial(_weighted_mean, weights))


def _weighted_mean(weights: np.ndarray, blocks: Iterator[np.ndarray]) -> np.ndarray:
    total = next(blocks)
    total *= weights[0]
    for block, weight in zip(blocks, weights[1:]):
        total += block if weight == 1 else np.multiply(block, weight, out=block)
    return np.divide(total, weights.sum(), out=total)


def _side_by_side(blocks: Iterator[np.ndarray]) -> np.ndarray:
    return np.concatenate(list(blocks))


def _tally(labels: np.ndarray, weights: Any, blocks: Iterator[np.ndarray]) -> np.ndarray:
    """The weight of the members that predict each label."""
    return np.asarray(
        sum(weight * (block == labels[:, None, None]) for block, weight in zip(blocks, weights)),
        float,
    )


def multi_output(job: Job, build: Builder) -> Engine:
    if job.predictor.method == "predict" and classes_of(job.estimator) is not None:
        raise UnsupportedModel("the predicted classes of several outputs are not composed")
    return Composed(_engines(job, build), _side_by_side)


def voting(job: Job, build: Builder) -> Engine:
    model, labels = job.estimator, job.predictor.label_values
    given = [1] * len(model.estimators) if model.weights is None else model.weights
    weights = [weight for (_, member), weight in zip(model.estimators, given) if member != "drop"]
    if labels is None:
        return mean(_engines(job, build), weights)
    if model.voting == "soft":
        return predicted_class(job, build)
    votes = Composed(_engines(job, build), partial(_tally, np.arange(len(labels)), weights))
    return Composed([votes], only(partial(_first_highest, labels)))


def _first_highest(labels: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """The votes were added in the model's own order, so even a tie is the model's."""
    return labels[votes.argmax(axis=0)][None].astype(float)


def bagging(job: Job, build: Builder) -> Engine:
    if job.predictor.label_values is not None:
        return predicted_class(job, build)
    if job.predictor.method != "predict_proba":
        return mean(_engines(job, build))
    n_classes, members = job.estimator.n_classes_, members_of(job.estimator)
    if not hasattr(members[0].model, "predict_proba"):
        shares = np.full(len(members), 1 / len(members))
        votes = partial(_tally, np.arange(n_classes), shares)
        return Composed(_engines(job, build, "predict"), votes)
    engines = _engines(job, build)
    for i, seen in enumerate(member.model.classes_ for member in members):
        if len(seen) < n_classes:  # which the member's sample lacked
            link = partial(links.among_all_classes, seen, n_classes, 0.0)
            engines[i] = Composed([engines[i]], only(link))
    return mean(engines)


def boosted_votes(job: Job, build: Builder) -> Engine:
    model = job.estimator
    if job.predictor.label_values is not None:
        return predicted_class(job, build)
    if model.n_classes_ < 2:
        raise UnsupportedModel("the model knows only one class")
    labels = job.asking(model, "predict").predictor.label_values
    shares = model.estimator_weights_ / model.estimator_weights_.sum()
    votes = Composed(_engines(job, build, "predict"), partial(_tally, np.asarray(labels), shares))
    return Composed([votes], only(partial(_samme, job.predictor.method)))


def _samme(method: str, shares: np.ndarray) -> np.ndarray:
    n_rivals = len(shares) - 1
    scores = shares - (1 - shares) / n_rivals
    if method == "predict_proba":
        return links.softmax(scores / n_rivals)
    return scores[1:] - scores[:1] if n_rivals == 1 else scores


def boosted_median(job: Job, build: Builder) -> Engine:
    members = _engines(job, build)
    engine = Composed(members, partial(_weighted_median, job.estimator.estimator_weights_))
    engine.width = max(engine.width, len(members))
    engine.max_rows = min(engine.max_rows, rows_within_budget(len(members) * job.starts[-1]))
    return engine


def _weighted_median(weights: np.ndarray, blocks: Iterator[np.ndarray]) -> np.ndarray:
    return links.weighted_median(weights, _side_by_side(blocks))


def one_versus_rest(job: Job, build: Builder) -> Engine:
    if job.predictor.label_values is not None:
        return predicted_class(job, build)
    if job.predictor.method == "decision_function":
        return Composed(_engines(job, build), _side_by_side)
    members = _engines(job, build)
    if len(members) == 1:  # of two classes, whose probabilities it gives
        return members[0]
    is_shared_out = not job.estimator.multilabel_
    return Composed(members, partial(_positives, is_shared_out), hands_back=is_shared_out)


def _positives(is_shared_out: bool, blocks: Iterator[np.ndarray]) -> np.ndarray:
    positives = _side_by_side(block[1:2] for block in blocks)
    if not is_shared_out:
        return positives
    total = positives.sum(axis=0)
    total[total < 1e-6] = np.nan  # dividing by it would magnify the members' rounding
    return np.divide(positives, total, out=positives)
