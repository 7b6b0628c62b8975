"""scikit-learn's trees, forests and both kinds of gradient boosting."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.trees.encoding import Encoding
from sklearn_ice._engines.trees.forest import Forest, Nodes, make_nodes, set_bits
from sklearn_ice._model import exact_type

_TREE = re.compile(r"sklearn\.(Decision|Extra)Tree(Classifier|Regressor)")
_INVERSE_LINKS: dict[str, links.Link] = {
    "IdentityLink": links.identity,
    "LogLink": links.exp,
    "LogitLink": links.logistic_classes,
    "HalfLogitLink": partial(links.logistic_classes, slope=2.0),
    "MultinomialLogit": links.softmax,
}


def read_forest(model: Any, method: str, sample: Table) -> Forest:
    members = trees_among(getattr(model, "estimators_", [model]))
    is_classifier = hasattr(model, "classes_")
    if is_classifier and method != "predict_proba":
        raise UnsupportedModel("the predicted classes of several outputs are not composed")
    leaves = [member.tree_.value for member in members]
    if is_classifier and model.n_outputs_ > 1:  # each output is padded to the most classes
        is_real = np.arange(max(model.n_classes_)) < np.array(model.n_classes_)[:, None]
        leaves = [values[:, is_real] for values in leaves]
    is_binary = is_classifier and model.n_outputs_ == 1 and model.n_classes_ == 2
    return mean_of(members, leaves, sample, is_binary=is_binary)


def mean_of(
    members: Sequence[Any],
    leaves: Sequence[np.ndarray],
    sample: Table,
    subsets: Sequence[np.ndarray] | None = None,
    is_binary: bool = False,
) -> Forest:
    """The mean of trees. Of two classes only the second is summed, which halves the work."""
    nodes = read_trees(members, [x[..., 1] for x in leaves] if is_binary else leaves, subsets)
    return Forest(
        nodes,
        np.zeros(nodes.value.shape[1]),
        links.both_classes if is_binary else links.identity,
        Encoding(np.float32, bool(members[0]._support_missing_values(sample.native))),
        divisor=len(members),
    )


def read_boosting(model: Any, method: str, sample: Table) -> Forest:
    if model.init not in (None, "zero"):
        raise UnsupportedModel("the boosting starts from an estimator (init=), whose output varies")
    n_stages, n_scores = model.estimators_.shape
    members = trees_among(model.estimators_.ravel())
    leaves = [model.learning_rate * member.tree_.value for member in members]
    nodes = read_trees(members, leaves, first_output=np.tile(np.arange(n_scores), n_stages))
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    return Forest(nodes, base.astype(float), _link(model, method), Encoding(np.float32, False))


def trees_among(members: Sequence[Any]) -> Sequence[Any]:
    if not all(_TREE.fullmatch(exact_type(member)) for member in members):
        raise UnsupportedModel("the ensemble holds something other than scikit-learn's own trees")
    if any(np.any(getattr(member, "is_categorical_", None)) for member in members):
        raise UnsupportedModel("categorical splits of scikit-learn's exact trees are not read")
    return members


def read_trees(
    members: Sequence[Any],
    leaves: Sequence[np.ndarray],
    subsets: Sequence[np.ndarray] | None = None,
    first_output: Any = 0,
) -> Nodes:
    """Each tree comes with a value for every node, and perhaps with the columns that it sees."""
    trees = [member.tree_ for member in members]
    columns = [np.maximum(tree.feature, -1) for tree in trees]
    if subsets is not None:
        columns = [np.append(subset, -1)[column] for subset, column in zip(subsets, columns)]

    def joined(name: str, dtype: type) -> np.ndarray:
        return np.concatenate(
            [getattr(tree, name) for tree in trees], dtype=dtype, casting="unsafe"
        )

    return make_nodes(
        sizes=[tree.node_count for tree in trees],
        column=np.concatenate(columns, dtype=np.int32),
        threshold=joined("threshold", float),
        left=joined("children_left", np.int32),
        right=joined("children_right", np.int32),
        missing_goes_right=~joined("missing_go_to_left", bool),
        value=np.concatenate(leaves),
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
            raise UnsupportedModel("the model treats None as a level, and other missing values not")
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
        raise UnsupportedModel("the model has a loss of its own")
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
} | {"imblearn.BalancedRandomForestClassifier": read_forest}
