"""CatBoost models on numeric features, from the model's JSON."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import StepAside
from sklearn_ice._engines.trees.encoding import Encoding
from sklearn_ice._engines.trees.forest import Forest, make_nodes

_MAX_NODES = 2**24
_PROBABILITY_LINKS: dict[str, links.Link] = {
    "Logloss": links.logistic_classes,
    "CrossEntropy": links.logistic_classes,
    "MultiClass": links.softmax,
    "MultiClassOneVsAll": links.logistic,
    "MultiLogloss": links.logistic,
    "MultiCrossEntropy": links.logistic,
}
# A tree, as the arrays: feature (-1 at a leaf), border, left, right, value.
_Tree = tuple[np.ndarray, ...]


def read(model: Any, method: str, sample: Table) -> Forest:
    if (
        model.get_cat_feature_indices()
        or model.get_text_feature_indices()
        or model.get_embedding_feature_indices()
    ):
        raise StepAside("CatBoost's categorical, text and embedding features are not read")
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        model.save_model(str(path), format="json")
        content = json.loads(path.read_bytes())
    scale, bias = content["scale_and_bias"]
    if (
        sum(2 * len(tree["leaf_values"]) for tree in content.get("oblivious_trees", ()))
        > _MAX_NODES
    ):
        raise StepAside("the symmetric trees are too deep to unfold")
    trees = [_unfold(tree) for tree in content.get("oblivious_trees", ())]
    trees += [_flatten(tree) for tree in content.get("trees", ())]
    feature, border, left, right, value = map(np.concatenate, zip(*trees))

    features = content["features_info"]["float_features"]
    columns = np.array([*(one["flat_feature_index"] for one in features), -1])
    nan_is_high = np.array([*(one["nan_value_treatment"] == "AsTrue" for one in features), False])
    nodes = make_nodes(
        sizes=[len(tree[0]) for tree in trees],
        column=columns[feature],
        threshold=border.astype(np.float32),
        left=left,
        right=right,
        missing_goes_right=nan_is_high[feature],
        value=value * scale,
    )
    base = np.zeros(value.shape[1]) + (bias or 0)
    return Forest(nodes, base, _link(model, method), Encoding(np.float32, accepts_infinite=True))


def _unfold(tree: dict[str, Any]) -> _Tree:
    """A symmetric tree, level by level. Split d sets bit d of the leaf, so the last is the root."""
    splits = (tree["splits"] or [])[::-1]
    counts = 2 ** np.arange(len(splits) + 1)
    leaves = np.reshape(tree["leaf_values"], (counts[-1], -1))
    left = 2 * np.arange(counts.sum()) + 1
    return (
        np.repeat([*(split["float_feature_index"] for split in splits), -1], counts),
        np.repeat([*(split["border"] for split in splits), 0.0], counts),
        left,
        left + 1,
        np.concatenate([np.zeros_like(leaves[1:]), leaves]),
    )


def _flatten(root: dict[str, Any]) -> _Tree:
    """A depthwise or loss-guided tree, which is written as nested nodes."""
    nodes, rows = [root], []
    for node in nodes:
        if "split" in node:
            rows.append(
                (
                    node["split"]["float_feature_index"],
                    node["split"]["border"],
                    len(nodes),
                    len(nodes) + 1,
                )
            )
            nodes += [node["left"], node["right"]]
        else:
            rows.append((-1, 0.0, 0, 0))
    blank = np.zeros(np.size(nodes[-1]["value"]))
    return (*map(np.array, zip(*rows)), np.array([blank + node.get("value", 0) for node in nodes]))


def _link(model: Any, method: str) -> links.Link:
    loss = model.get_all_params().get("loss_function", "").partition(":")[0]
    is_regressor = type(model).__name__ == "CatBoostRegressor"
    if method == "predict_proba" and loss in _PROBABILITY_LINKS:
        return _PROBABILITY_LINKS[loss]
    if method == "predict_proba" or (is_regressor and loss == "RMSEWithUncertainty"):
        raise StepAside(f"the output of the loss {loss} is not read")
    is_exponential = is_regressor and model._get_default_prediction_type() == "Exponent"
    return links.exp if is_exponential else links.identity


READERS = {
    f"catboost.{name}": read
    for name in ("CatBoost", "CatBoostClassifier", "CatBoostRanker", "CatBoostRegressor")
}
