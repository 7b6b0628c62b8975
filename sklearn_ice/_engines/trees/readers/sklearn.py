"""scikit-learn's trees, forests and both kinds of gradient boosting."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import StepAside
from sklearn_ice._engines.trees.forest import Encoding, Forest, Nodes, make_nodes, set_bits
from sklearn_ice._model import exact_type

_INVERSE_LINKS: dict[str, links.Link] = {
    "IdentityLink": links.identity,
    "LogLink": links.exp,
    "LogitLink": links.logistic_classes,
    "HalfLogitLink": partial(links.logistic_classes, slope=2.0),
    "MultinomialLogit": links.softmax,
}


def read_forest(model: Any, method: str, sample: Table) -> Forest:
    members = getattr(model, "estimators_", [model])
    is_classifier = hasattr(model, "classes_")
    if is_classifier and method != "predict_proba":
        raise StepAside("the predicted classes of several outputs are not composed")
    nodes = _read_trees(members, 1 / len(members))
    if is_classifier and model.n_outputs_ > 1:  # each output is padded to the most classes
        is_real = np.arange(max(model.n_classes_)) < np.array(model.n_classes_)[:, None]
        nodes = nodes._replace(value=np.ascontiguousarray(nodes.value[:, is_real.ravel()]))
    link: links.Link = links.unit_interval if is_classifier else links.identity
    if is_classifier and model.n_outputs_ == 1 and model.n_classes_ == 2:  # half the work
        nodes, link = nodes._replace(value=nodes.value[:, 1:].copy()), _binary_vote
    accepts_missing = get_tags(members[0]).input_tags.allow_nan and not sample.is_sparse
    encoding = Encoding(np.float32, accepts_missing and members[0].monotonic_cst is None)
    return Forest(nodes, np.zeros(nodes.value.shape[1]), link, encoding)


def _binary_vote(shares: np.ndarray) -> np.ndarray:
    return links.both_classes(links.unit_interval(shares))


def read_boosting(model: Any, method: str, sample: Table) -> Forest:
    if model.init not in (None, "zero"):
        raise StepAside("the boosting starts from an estimator (init=), whose output varies")
    n_stages, n_scores = model.estimators_.shape
    nodes = _read_trees(
        model.estimators_.ravel(), model.learning_rate, np.tile(np.arange(n_scores), n_stages)
    )
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    return Forest(nodes, base.astype(float), _link(model, method), Encoding(np.float32, False))


def _read_trees(members: Sequence[Any], scale: float, first_output: Any = 0) -> Nodes:
    if not all(exact_type(member) in READERS for member in members):
        raise StepAside("the ensemble holds something other than scikit-learn's own trees")
    trees = [member.tree_ for member in members]
    if any(np.any(getattr(member, "is_categorical_", None)) for member in members):
        raise StepAside("categorical splits of scikit-learn's exact trees are not read")

    def joined(name: str, dtype: type) -> np.ndarray:
        return np.concatenate(
            [getattr(tree, name) for tree in trees], dtype=dtype, casting="unsafe"
        )

    column, value = joined("feature", np.int32), joined("value", float)
    value *= scale
    return make_nodes(
        sizes=[tree.node_count for tree in trees],
        column=np.maximum(column, -1, out=column),
        threshold=joined("threshold", float),
        left=joined("children_left", np.int32),
        right=joined("children_right", np.int32),
        missing_goes_right=~joined("missing_go_to_left", bool),
        value=value,
        first_output=first_output,
    )


def read_histogram_boosting(model: Any, method: str, sample: Table) -> Forest:
    trees = [tree for stage in model._predictors for tree in stage]
    # As bytes, since NumPy is slow to reconcile hundreds of record dtypes.
    records = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
    sizes = [len(tree.nodes) for tree in trees]
    is_leaf, tree_of = records["is_leaf"] == 1, np.repeat(np.arange(len(trees)), sizes)

    # The model moves its categorical columns to the front, and counts features in that order.
    order, levels = np.arange(model.n_features_in_), {}
    if model.is_categorical_ is not None:
        order = np.argsort(~model.is_categorical_, kind="stable")
        known = model._preprocessor.named_transformers_["encoder"].categories_
        levels = {int(j): [x for x in seen if not pd.isna(x)] for j, seen in zip(order, known)}
        if any(level is None for seen in known for level in seen):
            raise StepAside("the model treats None as a level, and other missing values not")
    nodes = make_nodes(
        sizes=sizes,
        column=np.where(is_leaf, -1, order[records["feature_idx"] * ~is_leaf]),
        threshold=records["num_threshold"],
        left=records["left"],
        right=records["right"],
        missing_goes_right=records["missing_go_to_left"] == 0,
        value=records["value"],
        first_output=np.arange(len(trees)) % model.n_trees_per_iteration_,
        sets={
            node: set_bits(trees[tree_of[node]].raw_left_cat_bitsets[records["bitset_idx"][node]])
            for node in np.flatnonzero((records["is_categorical"] == 1) & ~is_leaf).tolist()
        },
    )
    base = np.array(model._baseline_prediction, float).ravel()
    return Forest(
        nodes,
        base,
        _link(model, method),
        Encoding(np.float64, accepts_infinite=True, levels=levels),
    )


def _link(model: Any, method: str) -> links.Link:
    if not isinstance(model.loss, str):
        raise StepAside("the model has a loss of its own")
    if method == "decision_function":
        return links.identity
    return _INVERSE_LINKS[type(model._loss.link).__name__]


READERS = {
    f"sklearn.{family}{task}": reader
    for family, reader in {
        "DecisionTree": read_forest,
        "ExtraTree": read_forest,
        "RandomForest": read_forest,
        "ExtraTrees": read_forest,
        "GradientBoosting": read_boosting,
        "HistGradientBoosting": read_histogram_boosting,
    }.items()
    for task in ("Regressor", "Classifier")
}
