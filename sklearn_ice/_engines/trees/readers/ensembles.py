"""scikit-learn's bagging, AdaBoost and isolation forests, when their members are its trees."""

from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.trees.encoding import Encoding
from sklearn_ice._engines.trees.forest import Forest
from sklearn_ice._engines.trees.readers.sklearn import mean_of, read_trees, trees_among

_FINITE = Encoding(np.float32, accepts_missing=False)


def read_bagging(model: Any, method: str, sample: Table) -> Forest:
    members = trees_among(model.estimators_)
    is_classifier = hasattr(model, "classes_")
    if hasattr(members[0], "classes_") != is_classifier:
        raise UnsupportedModel("the ensemble mixes classification and regression")
    leaves = [member.tree_.value for member in members]
    if is_classifier:  # a member knows only the classes of its own sample
        classes = np.eye(model.n_classes_)
        leaves = [x[:, 0] @ classes[member.classes_] for member, x in zip(members, leaves)]
    is_binary = is_classifier and model.n_classes_ == 2
    return mean_of(members, leaves, sample, model.estimators_features_, is_binary)


def read_adaboost_classifier(model: Any, method: str, sample: Table) -> Forest:
    """Each tree gives its weight to one class, and takes it evenly from the others."""
    members, n_classes = trees_among(model.estimators_), model.n_classes_
    if n_classes == 1:
        raise UnsupportedModel("the model has one class")
    leaves = []
    for member, weight in zip(members, model.estimator_weights_):
        is_chosen = member.classes_[member.tree_.value.argmax(axis=2)] == model.classes_
        votes = np.where(is_chosen, weight, -weight / (n_classes - 1))
        leaves.append(2 * votes[:, 1] if n_classes == 2 else votes)
    nodes, divisor = read_trees(members, leaves), model.estimator_weights_.sum()
    link: links.Link = links.identity
    if method == "predict_proba":
        link, divisor = links.softmax, divisor * (n_classes - 1)
    return Forest(nodes, np.zeros(nodes.value.shape[1]), link, _FINITE, divisor=divisor)


def read_adaboost_regressor(model: Any, method: str, sample: Table) -> Forest:
    """Each tree is a score of its own. It gives its leaf's rank, which no sum can round."""
    members = trees_among(model.estimators_)
    if hasattr(members[0], "classes_"):
        raise UnsupportedModel("the ensemble mixes classification and regression")
    leaves = [member.tree_.value for member in members]
    nodes = read_trees(members, leaves, first_output=np.arange(len(members)))
    values, ranks = np.unique(nodes.value.ravel(), return_inverse=True)
    link = partial(_median_leaf, values, model.estimator_weights_)
    nodes = nodes._replace(value=ranks[:, None].astype(float))
    return Forest(nodes, np.zeros(len(members)), link, _FINITE)


def _median_leaf(values: np.ndarray, weights: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    return values[links.weighted_median(weights, ranks).astype(np.intp)]


def read_isolation_forest(model: Any, method: str, sample: Table) -> Forest:
    members, n_samples = trees_among(model.estimators_), model._max_samples
    if method != "decision_function" or n_samples < 2:
        raise UnsupportedModel("only the scores of an isolation forest that has splits are read")
    lengths = zip(model._decision_path_lengths, model._average_path_length_per_tree)
    leaves = [to_leaf + in_leaf - 1.0 for to_leaf, in_leaf in lengths]
    sees_all = model._max_features == model.n_features_in_  # and then in their own order
    nodes = read_trees(members, leaves, None if sees_all else model.estimators_features_)
    # The mean length of a path in a random tree, by the approximation that the model uses.
    usual = 2 * (np.log(n_samples - 1) + np.euler_gamma - 1 + 1 / n_samples) if n_samples > 2 else 1
    encoding = Encoding(np.float32, accepts_missing=not sample.is_sparse, accepts_infinite=True)
    link = partial(_normality, model.offset_)
    return Forest(nodes, np.zeros(1), link, encoding, divisor=-len(members) * usual)


def _normality(offset: float, exponents: np.ndarray) -> np.ndarray:
    return np.subtract(-offset, np.exp2(exponents, out=exponents), out=exponents)


READERS = {
    "sklearn.AdaBoostClassifier": read_adaboost_classifier,
    "sklearn.AdaBoostRegressor": read_adaboost_regressor,
    "sklearn.BaggingClassifier": read_bagging,
    "sklearn.BaggingRegressor": read_bagging,
    "sklearn.IsolationForest": read_isolation_forest,
}
