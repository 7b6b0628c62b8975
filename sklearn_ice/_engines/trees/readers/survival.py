"""scikit-survival's trees, forests and boosting: their risk, or survival at some times."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.trees.encoding import Encoding
from sklearn_ice._engines.trees.forest import Forest
from sklearn_ice._engines.trees.readers.sklearn import mean_of, read_trees, trees_among
from sklearn_ice._model import exact_type
from sklearn_ice._model.libraries.survival import baseline_survival, steps_at

_TREES = ("sksurv.SurvivalTree", "sksurv.ExtraSurvivalTree")


def read_forest(model: Any, method: str, sample: Table, times: Sequence[float] = ()) -> Forest:
    """For each time, a leaf holds the cumulative hazard and the probability of surviving."""
    members = getattr(model, "estimators_", [model])
    if any(exact_type(member) not in _TREES for member in members):
        raise UnsupportedModel("the forest holds something other than survival trees")
    if method == "survival":
        leaves = [one.tree_.value[:, steps_at(model, times), 1] for one in members]
    else:
        leaves = list(map(_risks, members))
    return mean_of(members, leaves, sample)


def _risks(member: Any) -> np.ndarray:
    values = member.tree_.value[..., 0]
    return (
        values[:, 0] if member.low_memory else np.einsum("nt,t->n", values, member.is_event_time_)
    )


def read_boosting(model: Any, method: str, sample: Table, times: Sequence[float] = ()) -> Forest:
    members = trees_among(model.estimators_.ravel())
    scales = getattr(model, "_scale", np.ones(len(members)))  # with dropout
    leaves = [model.learning_rate * x * one.tree_.value for x, one in zip(scales, members)]
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    link: links.Link = {"coxph": links.identity, "ipcwls": links.exp, "squared": links.exp}[
        model.loss
    ]
    if method == "survival":
        link = partial(_proportional, baseline_survival(model)[steps_at(model, times)])  # type: ignore[index]
    return Forest(
        read_trees(members, leaves), base.astype(float), link, Encoding(np.float32, False)
    )


def _proportional(baseline: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return baseline[:, None, None] ** links.exp(scores)


READERS: dict[str, Any] = {
    "sksurv.ExtraSurvivalTrees": read_forest,
    "sksurv.GradientBoostingSurvivalAnalysis": read_boosting,
    "sksurv.RandomSurvivalForest": read_forest,
    "sksurv.SurvivalTree": read_forest,
}
