"""XGBoost: native boosters, `base_margin`, and the names of quantiles."""

import json
import sys
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import softmax

from sklearn_ice._data import Table
from sklearn_ice._model.adapter import Adapter, Meaning, Responses
from sklearn_ice._model.identity import exact_type, is_instance

_OTHER_LOG_LINKS = ("reg:gamma", "reg:tweedie")


class XGBoost(Adapter):
    offsets = ("base_margin",)
    has_neutral_offset = False  # it starts from the mean of the target instead

    @staticmethod
    def recognises(model: Any) -> bool:
        return is_instance(model, "xgboost", "Booster", "XGBModel")

    @property
    def is_native(self) -> bool:
        return is_instance(self.model, "xgboost", "Booster")

    @property
    def booster(self) -> Any:
        return self.model if self.is_native else self.model.get_booster()

    @cached_property
    def config(self) -> dict[str, Any]:
        return json.loads(self.booster.save_config())["learner"]

    @property
    def objective(self) -> str:
        return self.config["objective"]["name"]

    @property
    def loss(self) -> str:
        return self.objective

    def responses(self) -> Responses:
        if not self.is_native:
            found = super().responses()
            if exact_type(self.model) == "xgboost.XGBClassifier":
                found["decision_function"] = partial(self.model.predict, output_margin=True)
            return found
        predict = partial(_predict, self.model)
        score = partial(_margin, self.model)
        probability = {
            "binary:logistic": predict,
            "multi:softprob": predict,
            "multi:softmax": partial(_softmax, self.model),
        }.get(self.objective)
        if probability is None:
            return {"predict": predict}
        return {"predict_proba": probability, "decision_function": score, "predict": predict}

    def meaning(self, method: str, rows: Table) -> Meaning | None:
        gives_labels = method == "predict" and self.classes() is not None
        return "binary logit" if self.objective == "binary:logitraw" and not gives_labels else None

    def output_labels(self, params: Mapping[str, Any]) -> Sequence[Any]:
        for kind in ("quantile", "expectile"):
            if settings := self.config["objective"].get(f"{kind}_loss_param"):
                levels = settings[f"{kind}_alpha"].strip("[]()").split(",")
                return [f"{kind} {float(level):g}" for level in levels] if levels[1:] else ()
        return ()

    def columns(self) -> Sequence[Any] | None:
        return self.booster.feature_names

    def n_columns(self) -> int | None:
        return self.booster.num_features()

    def missing_marker(self, sample: Table) -> float | None:
        if sample.is_sparse:  # whose zeros are not stored
            return 0.0
        marker = getattr(self.model, "missing", None)
        return None if marker is None or np.isnan(marker) else float(marker)

    @property
    def has_log_link(self) -> bool:
        return self.objective in ("count:poisson", *_OTHER_LOG_LINKS)

    def offset_width(self) -> int:
        sizes = self.config["learner_model_param"]
        return max(int(sizes["num_class"]), int(sizes["num_target"]))

    def fitted_offsets(self) -> list[str]:
        """Boosting starts from the mean, where the root of the first tree has no step to take.

        A `base_margin` replaces that start. Sampling rows moves the root too, by chance.
        """
        trees = self.config["gradient_booster"].get("tree_train_param")
        if not trees or self.config["learner_model_param"].get("boost_from_average") != "1":
            return []
        has_unit_variance = self.objective == "count:poisson"
        is_unsampled = float(trees["subsample"]) == 1
        if not (has_unit_variance or (is_unsampled and self.objective in _OTHER_LOG_LINKS)):
            return []
        if not self.booster.num_boosted_rounds():
            return []
        first = json.loads(self.booster[:1].save_raw("json"))["learner"]["gradient_booster"]
        root = first["model"]["trees"][0]
        step = root["base_weights"][0]
        weight = root["sum_hessian"][0]
        unexplained = min(abs(step), abs(step - self._first_step_before_release_3()))
        return ["base_margin"] if unexplained > max(0.05, 5 / np.sqrt(1 + weight)) else []

    def _first_step_before_release_3(self) -> float:
        """The root's step without a `base_margin`, had boosting started one Newton step from 1.

        That start tells the mean of the target, and so how far it was left to go.
        """
        settings = self.config["objective"]
        damping = np.exp(
            float(settings.get("poisson_regression_param", {}).get("max_delta_step", 0))
        )
        power = settings.get("tweedie_regression_param", {}).get("tweedie_variance_power")
        power = float(power or (2 if self.objective == "reg:gamma" else 1))
        start = float(self.config["learner_model_param"]["base_score"].strip("[]").split(",")[0])
        taken = np.log(start) * damping
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = (1 + taken * (2 - power)) / (1 - taken * (power - 1)) / start
            return float(np.nan_to_num((ratio - 1) / (ratio * (power - 1) + 2 - power) / damping))


def _predict(booster: Any, X: Any, base_margin: Any = None, **params: Any) -> Any:
    matrix = sys.modules["xgboost"].DMatrix(X, base_margin=base_margin, enable_categorical=True)
    # The columns were checked already, and an array has no names to check.
    return booster.predict(matrix, **{"validate_features": False} | params)


def _margin(booster: Any, X: Any, **params: Any) -> Any:
    return _predict(booster, X, **params | {"output_margin": True})


def _softmax(booster: Any, X: Any, **params: Any) -> Any:
    return softmax(_margin(booster, X, **params), axis=1)
