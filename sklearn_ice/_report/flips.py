"""For each drawn row, the nearest value of a feature that changes a model's decision."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._analysis.comparison import Results
from sklearn_ice._audit import answers, words
from sklearn_ice._audit.inspection import Inspection, Question, inspect_result
from sklearn_ice._audit.scanning import inspect_model
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._result import Axis, Decision

_RESOLUTION = 300  # a printed value is at least so fine a part of its feature's range


class Flips(NamedTuple):
    table: pd.DataFrame  # of `find_flips`
    texts: list[str]  # of its values, which flip the row as they are written
    classes: list[str]  # the decisions that the rows then get
    is_exact: bool


@dataclass(frozen=True)
class FlipFinder:
    """`results` are of the drawn rows. Without an `explainer`, only their curves can be tried."""

    results: Results
    threshold: float | None
    explainer: Explainer | None

    def of(self, model: Hashable, name: Hashable) -> dict[int, Flips]:
        """By output. Empty if the model decides nothing, or its curves do not tell what."""
        result = self.results[model]
        if self.threshold is None and result.decision.kind == "none":
            return {}
        feature, axis = result.sample.schema.named(name), result[name].axis
        question = Question(
            feature=feature, about_decisions=True, threshold=self.threshold, is_quick=True
        )
        stored = inspect_result(result, question, None)
        if self.explainer is not None and not (stored.is_exact and stored.deciders):
            if self.threshold is None:  # a rule that is known to hold spares half the calls
                question = replace(question, threshold=_plain_threshold(result.decision))
            data = replace(self.explainer.data, evaluated=result.row_indices)
            with suppress(Exception):  # at a value that nobody asked for; the curves still serve
                inspection = inspect_model(replace(self.explainer, data=data), model, question)
                return _flips(inspection, axis)
        return _flips(stored, axis)


def _plain_threshold(decision: Decision) -> float | None:
    is_plain = decision.kind == "threshold" and not any(decision.inclusive)
    return decision.thresholds[0] if is_plain and len(set(decision.thresholds)) == 1 else None


def _flips(inspection: Inspection, axis: Axis) -> dict[int, Flips]:
    width = (
        0 if axis.is_categorical else np.ptp(axis.positions if axis.edges is None else axis.edges)
    )
    decimals = int(np.ceil(np.log10(_RESOLUTION / width))) if width else 0
    slack = 1e-6 * width if inspection.method in ("uniform", "quantile") else 0

    def text(value: object) -> str:
        if slack and isinstance(value, np.floating) and np.isfinite(value):
            return words.between(float(value) - slack, float(value) + slack, value)
        return words.label(value)

    found = {}
    for answer in answers.flips(inspection, decimals=decimals):
        table, names = answer.table, answer.decider.names if answer.decider else {}
        classes = [names.get(code, words.label(code)) for code in table["after"]]
        is_exact = inspection.is_exact and not answer.n_with_gaps
        texts = list(map(text, table["value"].to_numpy()))
        flips = Flips(table, texts, classes, bool(is_exact))
        for output, channel in enumerate(inspection.targets):
            if answer.output in (None, channel):
                found[output] = flips
    return found
