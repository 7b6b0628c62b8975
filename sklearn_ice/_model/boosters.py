"""The native models of XGBoost, LightGBM and CatBoost, which have no `predict_proba`."""

import json
import re
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from scipy.special import softmax

from sklearn_ice._model.identity import exact_type, is_instance


def responses(model: Any) -> dict[str, Callable[[Any], Any]] | None:
    """How to ask a native booster for each response; None for any other model."""
    if is_instance(model, "xgboost", "Booster"):
        objective = xgboost_objective(model)
        predict, score = partial(_xgboost, model, False), partial(_xgboost, model, True)
        probability = {
            "binary:logistic": predict,
            "multi:softprob": predict,
            "multi:softmax": partial(_softmax_of, score),
        }.get(objective)
    elif is_instance(model, "lightgbm", "Booster"):
        objective = lightgbm_objective(model.model_to_string(num_iteration=1))[0]
        predict, score = model.predict, partial(model.predict, raw_score=True)
        is_classifier = objective in ("binary", "multiclass", "multiclassova", "cross_entropy")
        probability = predict if is_classifier else None
    elif exact_type(model) == "catboost.CatBoost":
        predict = score = model.predict
        probability = (
            partial(predict, prediction_type="Probability") if len(model.classes_) else None
        )
    else:
        return None
    if probability is None:
        return {"predict": predict}
    return {"predict": predict, "predict_proba": probability, "decision_function": score}


def xgboost_objective(booster: Any) -> str:
    return json.loads(booster.save_config())["learner"]["objective"]["name"]


def lightgbm_objective(text: str) -> list[str]:
    """The objective in a model's text, then its settings: ["binary", "sigmoid:1"]."""
    found = re.search(r"^objective=(.+)", text[: text.find("feature_names=")], re.MULTILINE)
    return found[1].split() if found else ["custom"]


def _xgboost(booster: Any, margin: bool, X: Any) -> Any:
    matrix = sys.modules["xgboost"].DMatrix(X, enable_categorical=True)
    # The columns were checked already, and an array has no names to check.
    return booster.predict(matrix, output_margin=margin, validate_features=False)


def _softmax_of(score: Callable[[Any], Any], X: Any) -> Any:
    return softmax(score(X), axis=1)
