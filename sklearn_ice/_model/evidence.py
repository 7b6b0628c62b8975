"""The one decision on what a model's outputs are.

The user's word comes first, then what the model's library shows, then the name of the method.
The values have a veto: what is not between 0 and 1 is no probability.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import softmax

from sklearn_ice._data import Table
from sklearn_ice._model.adapter import Meaning
from sklearn_ice._model.identity import estimator_type
from sklearn_ice._model.libraries import classes_of, final_adapter
from sklearn_ice._model.predictor import Head, Predictor, offered_by

# Logits and scores can pass for probabilities on a few rows.
_ROWS_TO_JUDGE_BY = 200
_FEW_ROWS = 8
_LOGITS: dict[str, Meaning] = {"logit": "logit", "independent_logits": "binary logit"}


def choose_method(
    estimator: Any, response: str, declared: str, table: Table, params: Mapping[str, Any]
) -> str:
    """The method to ask. The response may be a function of what it returns."""
    available = list(offered_by(estimator))
    if declared in _LOGITS and response != "predict":
        wanted = ["decision_function"]
    elif response in ("predict", "decision_function"):
        return response
    elif declared == "value":
        wanted = ["predict"]
    elif response == "log_odds" and _scores_are_logits(estimator, table, params):
        wanted = ["decision_function"]  # a probability loses them as it nears 0 or 1
    elif declared == "probability" or response in ("predict_proba", "log_odds"):
        wanted = ["predict_proba"]
    else:
        is_doubtful = available[0] == "predict_proba" and "predict" in available
        is_regressor = is_doubtful and _only_looks_like_classifier(estimator, table, params)
        wanted = ["predict"] if is_regressor else []
    return next(method for method in (*wanted, *available) if method in available)


def _scores_are_logits(estimator: Any, table: Table, params: Mapping[str, Any]) -> bool:
    """Whether a sigmoid or a softmax of the model's scores gives its probabilities."""
    methods = ("decision_function", "predict_proba")
    rows = _spread(table, _ROWS_TO_JUDGE_BY)
    if not offered_by(estimator).keys() >= set(methods):
        return False
    predictors = [replace(Predictor.of(estimator, name), params=params) for name in methods]
    try:
        scores, shares = (one.joined(_heads(one, rows)) for one in predictors)
    except Exception:  # nobody asked for the scores, and the probabilities will raise again
        return False
    if scores.shape[1] == 1:
        scores = np.hstack([0 * scores, scores])
    with np.errstate(invalid="ignore"):
        found = softmax(scores.astype(float), axis=1)
    margin = 8 * np.finfo(shares.dtype).eps
    return found.shape == shares.shape and np.allclose(found, shares, 1e-4, margin, equal_nan=True)


def _only_looks_like_classifier(estimator: Any, table: Table, params: Mapping[str, Any]) -> bool:
    """Some wrappers have a `predict_proba` for any task, which raises or repeats `predict`."""
    adapter = final_adapter(estimator)
    is_known = adapter.is_conventional or adapter.network is not None
    if is_known or estimator_type(adapter.model) or classes_of(estimator) is not None:
        return False

    def ask(method: str) -> np.ndarray:
        predictor = replace(Predictor.of(estimator, method), params=params)
        return np.hstack([head.values for head in _heads(predictor, _spread(table, _FEW_ROWS))])

    try:
        shares = ask("predict_proba")
    except (AssertionError, AttributeError, RuntimeError, ValueError):
        return True
    try:
        values = ask("predict")
    except (RuntimeError, TypeError, ValueError):  # labels that are text, for one
        return False
    return np.array_equal(shares, values) and not _sums_to_one(shares)


@dataclass(frozen=True)
class Evidence:
    """What the columns of a prediction are."""

    meaning: Meaning | None
    heads: list[Head]  # empty if they have no names to give
    columns: range  # those that the model really computes
    is_exclusive: bool  # whether they stand for classes of which exactly one holds

    @classmethod
    def of(
        cls, predictor: Predictor, table: Table, rows: Table, heads: list[Head], declared: str
    ) -> "Evidence":
        """`heads` are the prediction for a few `rows` of the table."""
        adapter = final_adapter(predictor.estimator)
        method = predictor.method
        is_usual = adapter.keeps_meaning(predictor.params)
        shown = adapter.meaning(method, rows) if is_usual else None
        named: Meaning | None = "probability" if method == "predict_proba" else None
        meaning = shown or named

        sample = predictor.joined(heads)
        is_trusted = adapter.is_conventional and not predictor.params
        if is_trusted:  # it returns one plain array
            heads = []
        elif meaning == "probability" and not (shown and adapter.network is not None):
            heads = _heads(predictor, _spread(table, _ROWS_TO_JUDGE_BY))
        can_be_shares = all(map(are_probabilities, (sample, *(head.values for head in heads))))

        if declared in _LOGITS:
            if meaning == "probability" and can_be_shares and (is_trusted or shown):
                raise ValueError(
                    f"output_scale={declared!r} does not fit this {type(adapter.model).__name__}, "
                    "which returns probabilities. For logits use response_method='log_odds'."
                )
            meaning = "binary logit" if shown == "binary logit" else _LOGITS[declared]
        elif declared == "probability":
            meaning = "probability"
        elif declared == "value":
            meaning = "value"
        elif meaning == "probability" and not can_be_shares:
            meaning = None

        width = sample.shape[1]
        # Wrappers, and Predictor too, put 1 - x before a lone x, whatever it is.
        is_padded = method == "predict_proba" and width == 2 and _sums_to_one(sample)
        columns = range(int(is_padded and meaning != "probability"), width)
        if meaning == "probability":
            is_exclusive = _sums_to_one(sample)
        else:
            is_exclusive = meaning == "logit" and len(heads) < 2
        return cls(meaning, heads, columns, is_exclusive and len(columns) > 1)

    @property
    def are_logits(self) -> bool:
        return self.meaning in ("logit", "binary logit")

    def softmax_groups(self) -> tuple[slice, ...]:
        """The logits that compete with each other. Any other takes a sigmoid."""
        if self.meaning != "logit" or len(self.columns) == 1:
            return ()
        if self.is_exclusive:
            return (slice(self.columns.start, self.columns.stop),)
        bounds = np.cumsum([0, *(head.values.shape[1] for head in self.heads)])
        return tuple(slice(a, b) for a, b in pairwise(bounds) if b - a > 1)


def are_probabilities(values: np.ndarray) -> bool:
    return not (abs(values - 0.5) > 0.5 + 1e-5).any()


def _sums_to_one(values: np.ndarray) -> bool:
    with np.errstate(invalid="ignore"):
        return not (abs(values.sum(axis=1) - 1) > 1e-2).any()


def _spread(table: Table, n_rows: int) -> Table:
    return table[np.linspace(0, len(table) - 1, min(n_rows, len(table))).astype(int)]


def _heads(predictor: Predictor, rows: Table) -> list[Head]:
    return replace(predictor, reads_index=True).heads(rows.copy())
