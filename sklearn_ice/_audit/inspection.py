"""What an audit has to go on: one model's scans along one feature, and how much they prove."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._audit.deciders import Decider, by_rule
from sklearn_ice._audit.limits import Limits
from sklearn_ice._audit.scan import Rounding, Scan, has_order
from sklearn_ice._compute.domain import levels_of_dtype
from sklearn_ice._data import Column, Rows
from sklearn_ice._features import Feature
from sklearn_ice._messages import listing
from sklearn_ice._result import Axis, Decision, ICEResult


@dataclass(frozen=True, kw_only=True)
class Question:
    feature: Feature
    limits: Any = None
    needs_order: bool = False
    # Whether it is about decisions, where the model makes any, and the threshold to use instead.
    about_decisions: bool = False
    threshold: float | None = None
    is_quick: bool = False  # whether a search may be coarse, as it gives no verdict


@dataclass(frozen=True, eq=False, kw_only=True)
class Inspection:
    name: Hashable  # of the feature
    scans: Iterable[Scan]  # to be read once
    rows: Rows
    limits: Limits
    rounding: Rounding
    output_names: list[str]  # of the channels
    targets: list[int]  # the channels that were asked about
    deciders: list[Decider]
    # How the values were chosen: an axis's origin, "corners" or "search".
    method: str
    is_exact: bool
    span: Any  # the lowest and the highest value, or all the levels
    is_single: bool  # whether there is only one value to try
    shortfall: str | None = None  # why this is not the whole answer


def inspect_result(result: ICEResult, question: Question, targets: list[int] | None) -> Inspection:
    """`targets` are the outputs that the user has named now, if any."""
    sample, curves = result.sample, result[question.feature.name]
    rows = sample.kept
    axis, column = curves.axis, question.feature.read(sample.table)
    limits = read_limits(question, axis, column, rows)
    decision, deciders = result.decision, []
    if question.threshold is not None:
        decision = Decision.above(question.threshold, len(result.outputs))
    if question.about_decisions and decision.can_decide(len(result.outputs)):
        slack = result.quantity.engine_rounding
        deciders = by_rule(decision, result.quantity, result.output_names, targets, slack)
    shortfall = _shortfall(result, axis, column, question.feature, limits)
    if question.about_decisions and not deciders and decision.kind != "none":
        shortfall = "its curves do not tell what the model's own predict decides"
    return Inspection(
        name=question.feature.name,
        scans=[Scan.on_axis(axis, curves.individual, curves.own, rows, curves.observed, limits)],
        rows=rows,
        limits=limits,
        rounding=Rounding.of(result.quantity, curves.own),
        output_names=result.output_names,
        targets=list(range(len(result.outputs))) if targets is None else targets,
        deciders=deciders,
        method=axis.origin,
        is_exact=is_exhaustive(axis) and not _lacks_levels(axis, column, question.feature),
        span=span_of(axis),
        is_single=len(axis) < 2 and axis.origin != "splits",
        shortfall=shortfall,
    )


def read_limits(question: Question, axis: Axis, column: Column, rows: Rows) -> Limits:
    """Also refuses a direction on levels that have no order."""
    if not axis.is_categorical:
        return Limits.of_numbers(question.limits, column, rows)
    levels = axis.values[: len(axis.positions)]
    if question.needs_order and not has_order(axis) and len(levels) > 1:
        name = question.feature.name
        raise ValueError(
            f"The levels of {name!r} have no order, so no direction: {listing(levels)}. Make the "
            "column an ordered categorical, or list the levels from lowest to highest as "
            f"custom_values={{{name!r}: [...]}}."
        )
    return Limits.of_levels(question.limits, levels)


def is_exhaustive(axis: Axis) -> bool:
    """Whether the grid leaves out no value between its ends."""
    is_unbroken = axis.kind == "integer" and (np.diff(np.sort(axis.positions)) == 1).all()
    return axis.is_whole or bool(is_unbroken)


def span_of(axis: Axis) -> Any:
    values = pd.Series(axis.values[axis.ascending]).tolist()
    if axis.is_categorical:
        return values
    return (values[0], values[-1]) if axis.edges is None else tuple(axis.edges[[0, -1]].tolist())


def _lacks_levels(axis: Axis, column: Column, feature: Feature) -> bool:
    known = feature.dummies or levels_of_dtype(column)
    is_lacking = not set(known) <= set(axis.values[: len(axis.positions)])
    return axis.origin != "custom" and (axis.n_untried > 0 or is_lacking)


def _shortfall(
    result: ICEResult, axis: Axis, column: Column, feature: Feature, limits: Limits
) -> str | None:
    sample = result.sample
    if len(sample) < sample.n_given:
        return f"it has the curves of only {len(sample):,} of the {sample.n_given:,} rows"
    if _lacks_levels(axis, column, feature):
        return "it lacks levels that the dtype or the model knows"
    if axis.origin in ("uniform", "quantile", "unknown"):
        return f"its grid has {len(axis):,} values for drawing, and none between or beyond them"
    if axis.origin == "distinct" or (axis.origin == "splits" and axis.specials):
        known = axis.positions if axis.edges is None else axis.edges
        ends = np.append(limits.finite_ends, column.numbers()[~column.equals_any(axis.specials)])
        if (ends < known.min()).any() or (ends > known.max()).any():
            return "its grid does not reach the limits, or every row's own value"
    return None
