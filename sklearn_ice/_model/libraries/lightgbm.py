"""LightGBM: native boosters, objectives of the user's own, and `init_score`."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from sklearn_ice._data import Table
from sklearn_ice._model.adapter import Adapter, Responses
from sklearn_ice._model.identity import exact_type, is_instance

_CLASSIFIERS = ("binary", "multiclass", "multiclassova", "cross_entropy")
_LOG_LINKS = ("poisson", "gamma", "tweedie")
_IDENTITY_LINKS = ("regression", "regression_l1", "huber", "fair", "quantile", "mape", "custom")


def lightgbm_objective(text: str) -> list[str]:
    """The objective in a model's text, then its settings: ["binary", "sigmoid:1"]."""
    found = re.search(r"^objective=(.+)", text[: text.find("feature_names=")], re.MULTILINE)
    return found[1].split() if found else ["custom"]


class LightGBM(Adapter):
    offsets = ("init_score",)
    uses_all_cores = True

    @staticmethod
    def recognises(model: Any) -> bool:
        return is_instance(model, "lightgbm", "Booster", "LGBMModel")

    @property
    def is_native(self) -> bool:
        return is_instance(self.model, "lightgbm", "Booster")

    @property
    def booster(self) -> Any:
        return self.model if self.is_native else self.model.booster_

    @cached_property
    def first_round(self) -> str:
        return self.booster.model_to_string(num_iteration=1)

    @property
    def objective(self) -> list[str]:
        return lightgbm_objective(self.first_round)

    @property
    def loss(self) -> str:
        return self.objective[0]

    def responses(self) -> Responses:
        model = self.model
        found = super().responses()
        score = partial(model.predict, raw_score=True)
        if self.is_native and self.objective[0] in _CLASSIFIERS:
            found = {"predict_proba": model.predict, "decision_function": score} | found
        elif "predict_proba" in found and callable(model.objective_):
            # Every method gives the raw score, and two of them complain of it at each call.
            found = dict.fromkeys(("decision_function", "predict_proba", "predict"), score)
        elif exact_type(model) == "lightgbm.LGBMClassifier":
            found.setdefault("decision_function", score)
        return {name: partial(self._predict, name, call) for name, call in found.items()}

    def _predict(
        self, method: str, call: Callable[..., Any], X: Any, init_score: Any = None, **params: Any
    ) -> Any:
        """LightGBM takes no `init_score` when it predicts, and leaves the sum to its user."""
        if init_score is None:
            return call(X, **params)
        score = self.model.predict(X, **params | {"raw_score": True})
        score = score + np.reshape(init_score, (len(score), -1) if score.ndim == 2 else -1)
        if method == "decision_function" or params.get("raw_score"):
            return score
        name, *settings = self.objective
        gives_labels = method == "predict" and self.classes() is not None
        is_plain = "sqrt" not in settings and "\naverage_output\n" not in self.first_round
        if is_plain and not gives_labels:
            if name in _IDENTITY_LINKS:
                return score
            if name in _LOG_LINKS:
                return np.exp(score)
            if name == "multiclass":
                return softmax(score, axis=1)
            if name in _CLASSIFIERS:
                slopes = [x.partition(":")[2] for x in settings if x.startswith("sigmoid:")]
                return expit(float(slopes[0] if slopes else 1) * score)
        raise ValueError(
            f"init_score cannot be added to this model's {method} (objective {name!r}). Use "
            "predict_params={'init_score': ..., 'raw_score': True}, or pass a function."
        )

    def columns(self) -> Sequence[Any] | None:
        return self.booster.feature_name()

    def n_columns(self) -> int | None:
        return self.booster.num_feature()

    def missing_marker(self, sample: Table) -> float | None:
        settings = self.booster.params
        return (
            0.0 if settings.get("zero_as_missing") and settings.get("use_missing", True) else None
        )

    def check_keywords(self, names: Collection[str], per_row: Collection[str]) -> None:
        misnamed = {"base_margin", "baseline", "exposure", "offset"}.intersection(names)
        self.refuse_other_offsets(sorted(misnamed.union(per_row)))

    @property
    def has_log_link(self) -> bool:
        return self.objective[0] in _LOG_LINKS

    def fitted_offsets(self) -> list[str]:
        """Without an `init_score` the first tree takes in the mean, and records no shrinkage.

        Unless the mean score is 0, as it often is for other links than the log.
        """
        text = self.first_round
        if not self.has_log_link or "[boost_from_average: 1]" not in text:
            return []
        shrinkage = re.search(r"^shrinkage=(.+)", text, re.MULTILINE)
        is_shrunk = shrinkage and float(shrinkage[1]) != 1 and "[boosting: gbdt]" in text
        return ["init_score"] if is_shrunk else []
