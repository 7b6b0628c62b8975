"""CatBoost: its untyped model, `baseline`, and the names of quantiles and variances."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._model.adapter import Adapter, Responses, Threshold
from sklearn_ice._model.identity import exact_type, is_instance


class CatBoost(Adapter):
    offsets = ("baseline",)
    uses_all_cores = True

    @staticmethod
    def recognises(model: Any) -> bool:
        return is_instance(model, "catboost", "CatBoost")

    def responses(self) -> Responses:
        model = self.model
        found = super().responses()
        if exact_type(model) == "catboost.CatBoost" and len(model.classes_):
            probability = partial(model.predict, prediction_type="Probability")
            found = {"predict_proba": probability, "decision_function": model.predict} | found
        elif exact_type(model) == "catboost.CatBoostClassifier":
            found["decision_function"] = partial(model.predict, prediction_type="RawFormulaVal")
        return {name: partial(_predict, model, call) for name, call in found.items()}

    @property
    def _loss_function(self) -> dict[str, Any]:
        """Empty for a sum of models, which has no parameters."""
        return json.loads(self.model.get_metadata().get("params", "{}")).get("loss_function", {})

    @property
    def loss(self) -> str:
        return self._loss_function.get("type", "")

    @property
    def has_log_link(self) -> bool:
        return self.loss in ("Poisson", "Tweedie")

    def output_labels(self, params: Mapping[str, Any]) -> Sequence[Any]:
        loss = self._loss_function
        if loss.get("type") == "MultiQuantile":
            return [f"quantile {float(level):g}" for level in loss["params"]["alpha"].split(",")]
        if loss.get("type") == "RMSEWithUncertainty":
            is_regressor = is_instance(self.model, "catboost", "CatBoostRegressor")
            kind = params.get("prediction_type") or (None if is_regressor else "RawFormulaVal")
            return "mean", "log standard deviation" if kind == "RawFormulaVal" else "variance"
        return ()

    def threshold(self) -> Threshold | None:
        is_classifier = is_instance(self.model, "catboost", "CatBoostClassifier")
        return Threshold(self.model.get_probability_threshold()) if is_classifier else None

    def levels(self, sample: Table) -> Mapping[int, Sequence[Any]]:
        return dict.fromkeys(self.model.get_cat_feature_indices(), ())

    def offset_width(self) -> int:
        return np.size(self.model.get_scale_and_bias()[1])

    def is_fitted(self) -> bool:
        return self.model.is_fitted()

    def columns(self) -> Sequence[Any] | None:
        return self.model.feature_names_


def _predict(
    model: Any, call: Callable[..., Any], X: Any, baseline: Any = None, **params: Any
) -> Any:
    if baseline is not None:
        X = sys.modules["catboost"].Pool(
            X,
            cat_features=model.get_cat_feature_indices(),
            text_features=model.get_text_feature_indices(),
            embedding_features=model.get_embedding_feature_indices(),
            baseline=baseline,
        )
    return call(X, **params)
