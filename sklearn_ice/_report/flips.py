"""For each drawn row, the nearest value of a feature that changes a model's decision."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._audit import Check, ResultSource, Source, run_check
from sklearn_ice._audit.digits import Digits
from sklearn_ice._findings import Unchecked
from sklearn_ice._formats import exact_text, shortest_within
from sklearn_ice._result import Axis, Decision

_RESOLUTION = 300  # a printed value is at least so fine a part of its feature's range
_MORE_DIGITS = 6  # for a small change


class Flips(NamedTuple):
    table: pd.DataFrame  # of `find_flips`
    texts: list[str]  # of its values, which flip the row as they are written
    classes: list[str]  # the decisions that the rows then get
    is_exact: bool


def nearest_flips(
    stored: ResultSource, model: Source | None, name: Hashable, threshold: float | None
) -> tuple[dict[int, Flips], Unchecked | None]:
    """The flips by output, and why the `model` could not be asked for them, if it could not.

    The `stored` curves serve where they are exact, or where there is no other way.
    """
    if threshold is None and stored.decision.kind == "none":
        return {}, None
    feature = stored.schema.named(name)
    width = _width(stored.result[name].axis)
    decimals = int(np.ceil(np.log10(_RESOLUTION / width))) if width else 0
    column = feature.read(stored.reference)
    is_whole = column.is_number and bool((column.plain == column.plain.round()).all())
    digits = Digits(min(decimals, 0), 0) if is_whole else Digits(decimals, decimals + _MORE_DIGITS)
    check = Check(
        kind="protected", feature=feature, threshold=threshold, is_quick=True, digits=digits
    )
    can_decide = threshold is not None or stored.decision.can_decide(len(stored.output_names))
    failure = None
    if model is not None and not (can_decide and stored.is_exact(feature)):
        if threshold is None:  # a rule that is known to hold spares half the calls
            threshold = _plain_threshold(stored.decision)
        try:
            return _flips(model, replace(check, threshold=threshold), width), None
        except Exception as error:  # at a value that nobody asked for, so the page goes on
            failure = Unchecked.after(error, check, model.model)
    return _flips(stored, check, width) if can_decide else {}, failure


def _width(axis: Axis) -> float:
    """The length of an axis of numbers, and 0 for levels."""
    if axis.is_categorical:
        return 0
    return np.ptp(axis.positions if axis.edges is None else axis.edges)


def _plain_threshold(decision: Decision) -> float | None:
    """The threshold that gives this decision for every output, if there is one."""
    is_plain = decision.kind == "threshold" and not any(decision.inclusive)
    return decision.thresholds[0] if is_plain and len(set(decision.thresholds)) == 1 else None


def _flips(source: Source, check: Check, width: float) -> dict[int, Flips]:
    """The flips by output. Those of a decision among all the classes belong to each."""
    found: dict[int, Flips] = {}
    for answer in run_check(source, check):
        table = answer.offenders
        slack = 1e-6 * width if answer.coverage.method in ("uniform", "quantile") else 0
        flips = Flips(
            table,
            [_text(value, slack) for value in table["value"].to_numpy()],
            [answer.outcome_names.get(code, exact_text(code)) for code in table["after"]],
            answer.coverage.is_exact and not answer.n_with_gaps,
        )
        outputs = range(len(source.targets)) if answer.output is None else [answer.output]
        found |= dict.fromkeys(outputs, flips)
    return found


def _text(value: object, slack: float) -> str:
    """A value with every digit that the `slack` does not make idle."""
    if slack and isinstance(value, np.floating) and np.isfinite(value):
        return shortest_within(float(value) - slack, float(value) + slack, value)
    return exact_text(value)
