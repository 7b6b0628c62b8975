"""A model's decision is its own `predict`. Ask for it, or propose a rule that should give it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from sklearn_ice._model import parts
from sklearn_ice._model.adapter import Threshold
from sklearn_ice._model.identity import estimator_type
from sklearn_ice._model.libraries import adapter_for, classes_of
from sklearn_ice._model.outputs import Outputs
from sklearn_ice._model.predictor import Predictor
from sklearn_ice._result import CLASS_SCALES, Decision


def label_predictor(predictor: Predictor) -> Predictor | None:
    """Asks for the predicted labels, as numbers. None for a model that predicts no labels."""
    model = predictor.estimator
    last = parts.final_step(predictor.estimator)
    has_classes = classes_of(model) is not None
    has_scores = hasattr(last, "predict_proba") or hasattr(last, "decision_function")
    is_classifier = has_classes or (has_scores and estimator_type(last) != "regressor")
    if not (is_classifier and hasattr(model, "predict")):
        return None
    labels = replace(
        Predictor.of(model, "predict"), params=predictor.params, derive=predictor.derive
    )
    is_one_task = isinstance(classes_of(model), np.ndarray)
    return labels if is_one_task else replace(labels, call=partial(_coded, labels.call))


def _coded(predict: Callable[..., Any], X: Any, **params: Any) -> np.ndarray:
    """Text as numbers that are the same in every batch and process."""
    labels = np.asarray(predict(X, **params))
    if labels.dtype.kind in "biuf":
        return labels
    return (pd.util.hash_array(labels.astype(object).ravel()) >> 12).reshape(labels.shape)


def proposed_rule(predictor: Predictor, outputs: Outputs, positions: Sequence[int]) -> Decision:
    """For some of the model's `outputs`. Only `predict` can show that it holds."""
    rule = _rule_on_scale(predictor, outputs, positions)
    return rule if outputs.units is None else outputs.units.decision(rule)


def _rule_on_scale(predictor: Predictor, outputs: Outputs, positions: Sequence[int]) -> Decision:
    model = predictor.estimator
    scale = outputs.scale
    if scale == "label":
        return Decision(kind="label")
    if outputs.is_survival:
        return Decision()
    if outputs.raw == "competing":
        has_one_head = outputs.softmax_groups in ((), (slice(0, len(outputs)),))
        return Decision(kind="winner", n_classes=len(outputs)) if has_one_head else Decision()
    if outputs.raw == "logits":
        return Decision.above(0, len(positions))
    if scale not in CLASS_SCALES and not (scale == "log" and outputs.source):
        return Decision()
    has_one_winner = outputs.is_exclusive or (
        scale in ("score", "indicator") and not _is_multilabel(model)
    )
    if len(outputs) > 2 and has_one_winner:
        return Decision(kind="winner", n_classes=len(outputs))
    # An attribute called threshold counts only where there are labels to check it against.
    may_have_own = outputs.is_binary and scale != "indicator" and label_predictor(predictor)
    own = (may_have_own and _own_threshold(model)) or Threshold(0.5)
    is_first = [outputs.is_binary and position == 0 for position in positions]
    return Decision(
        kind="threshold",
        thresholds=tuple(_on_scale(own, scale, mirrored) for mirrored in is_first),
        inclusive=tuple(own.is_inclusive != mirrored for mirrored in is_first),
    )


def _is_multilabel(model: Any) -> bool:
    return bool(getattr(parts.final_step(model), "multilabel_", False))


def _own_threshold(model: Any) -> Threshold | None:
    """The outermost that any wrapper, or the model inside, keeps."""
    own = adapter_for(model).threshold()
    inner = parts.inner_model(model)
    return own if own or inner is None else _own_threshold(inner)


def _on_scale(threshold: Threshold, scale: str, is_first_class: bool) -> float:
    value = threshold.value
    score, share = (value, expit(value)) if threshold.is_score else (logit(value), value)
    if is_first_class:
        score = 0 - score
        share = 1 - share
    with np.errstate(divide="ignore", invalid="ignore"):
        return float({"score": score, "log-odds": score, "log": np.log(share)}.get(scale, share))
