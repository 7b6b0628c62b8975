"""CatBoost's models, from their binary form."""

import json
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.trees.encoding import Encoding
from sklearn_ice._engines.trees.forest import Forest, make_nodes
from sklearn_ice._engines.trees.readers.catboost.flatbuffer import Record, sized_records
from sklearn_ice._engines.trees.readers.catboost.levels import LevelSplits

_MAX_NODES = 2**24
_NAN_IS_HIGH = 2
_PROBABILITY_LINKS: dict[str, links.Link] = {
    "Logloss": links.logistic_classes,
    "CrossEntropy": links.logistic_classes,
    "MultiClass": links.softmax,
    "MultiClassOneVsAll": links.logistic,
    "MultiLogloss": links.logistic,
    "MultiCrossEntropy": links.logistic,
}


class _Layout(NamedTuple):
    sizes: np.ndarray
    test: np.ndarray  # which of the model's yes-or-no tests a node makes; -1 at a leaf
    left: np.ndarray
    right: np.ndarray
    leaf: np.ndarray  # a row of the leaves' values


def read(model: Any, method: str, sample: Table) -> Forest:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise UnsupportedModel("CatBoost's text and embedding features are not read")
    data = model._serialize_model()
    (core,), end = sized_records(data, len(b"CBM1"), 1)
    trees = core.record(1)
    width, is_symmetric = trees.number(0, "i"), not len(trees.array(10, "<u4"))
    if not len(trees.array(2, "<i4")):
        raise UnsupportedModel("the model has no trees")

    # The tests are each number's borders in turn, and then those on levels.
    features = trees.records(5)
    borders = [feature.array(3, "<f4") for feature in features]

    def per_test(field: int, code: str, default: int) -> np.ndarray:
        numbers = [feature.number(field, code, default) for feature in features]
        return np.repeat([*numbers, -1], [*map(len, borders), 1])

    border = np.concatenate([*borders, [0]])
    splits = None
    if trees.array(1, "<i4").max(initial=-1) >= len(border) - 1:
        stub = model.copy()
        if is_symmetric:  # no other kind can be cut short
            stub.shrink(1)
        numeric_tests = list(zip(per_test(1, "i", -1).tolist(), border.tolist()))[:-1]
        splits = LevelSplits(stub, trees, end, numeric_tests)

    layout = _unfolded(trees, splits) if is_symmetric else _flattened(trees, width)
    on_levels = layout.test >= len(border) - 1
    on_numbers = np.where(on_levels, -1, layout.test)
    scale, bias = model.get_scale_and_bias()
    # CatBoost honours the treatment only for a feature that it has flagged as having gaps.
    is_nan_high = (per_test(5, "b", 0) == _NAN_IS_HIGH) & (per_test(0, "b", 0) == 1)
    nodes = make_nodes(
        sizes=layout.sizes,
        column=per_test(2, "i", -1)[on_numbers],
        threshold=border[on_numbers],
        left=layout.left,
        right=layout.right,
        missing_goes_right=is_nan_high[on_numbers],
        value=(trees.array(8, "<f8").reshape(-1, width) * scale)[layout.leaf],
    )
    if splits:
        nodes.column[on_levels] = splits.columns[0]
        nodes.category_set[:] = splits.number_sets(layout.test, nodes.starts, is_symmetric)
    encoding = Encoding(np.float32, accepts_infinite=True)
    link = _link(model, method)
    return Forest(nodes, np.zeros(width) + bias, link, encoding, joint_splits=splits)


def _unfolded(trees: Record, splits: LevelSplits | None) -> _Layout:
    """Symmetric trees, level by level. The test at depth d sets bit d of a node's place."""
    tests, own_depths = trees.array(1, "<i4"), trees.array(2, "<i4").astype(np.int64)
    depths = own_depths
    if splits:
        completed = [splits.completed(x.tolist()) for x in np.split(tests, depths.cumsum()[:-1])]
        tests, depths = np.fromiter(chain(*completed), int), np.array([*map(len, completed)])
    sizes = 2 ** (depths + 1) - 1
    if sizes.sum() > _MAX_NODES:
        raise UnsupportedModel("the symmetric trees are too deep to unfold")
    tree, node = _numbered(sizes)
    depth = np.frexp(node + 1)[1] - 1
    is_leaf, n_at_depth = depth == depths[tree], 1 << depth
    test = np.append(tests, -1)[np.where(is_leaf, -1, _firsts(depths)[tree] + depth)]
    leaf = _firsts(2**own_depths)[tree] + ((node + 1 - n_at_depth) >> (depths - own_depths)[tree])
    return _Layout(sizes, test, node + n_at_depth, node + 2 * n_at_depth, leaf)


def _flattened(trees: Record, width: int) -> _Layout:
    """Other trees. A step of zero ends at the node's own value, so each node gets a leaf too."""
    sizes, steps = trees.array(2, "<i4"), trees.array(10, ("<u2", 2)).astype(np.int64)
    node = 2 * _numbered(sizes)[1]
    left, right = (node + np.maximum(2 * step, 1) for step in steps.T)
    test = np.where(steps.any(axis=1), trees.array(1, "<i4"), -1)
    leaf = np.where(steps.all(axis=1), 0, trees.array(11, "<u4") // width)
    test = np.column_stack([test, np.full_like(test, -1)]).ravel()
    return _Layout(2 * sizes, test, left.repeat(2), right.repeat(2), leaf.repeat(2))


def _numbered(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's tree, and its place in that tree."""
    tree = np.repeat(np.arange(len(sizes)), sizes)
    return tree, np.arange(len(tree)) - _firsts(sizes)[tree]


def _firsts(sizes: np.ndarray) -> np.ndarray:
    return sizes.cumsum() - sizes


def _link(model: Any, method: str) -> links.Link:
    loss = model._object._get_loss_function_name()
    is_regressor = type(model).__name__ == "CatBoostRegressor"
    output = model._get_default_prediction_type() if is_regressor else None
    link: links.Link = links.exp if output == "Exponent" else links.identity
    if (
        method == "predict_proba" and loss not in _PROBABILITY_LINKS
    ) or output == "RMSEWithUncertainty":
        raise UnsupportedModel(f"the output of the loss {loss} is not read")
    if method == "predict_proba":
        link = _PROBABILITY_LINKS[loss]
    if not loss.startswith("MultiClass"):
        return link
    seen = json.loads(model.get_metadata()["class_params"])["class_to_label"]
    if seen == list(range(len(model.classes_))):
        return link
    return partial(_among_all_classes, link, np.array(seen, int), len(model.classes_))


def _among_all_classes(
    link: links.Link, seen: np.ndarray, n_classes: int, scores: np.ndarray
) -> np.ndarray:
    """Classes that were declared but never seen have no trees, and a score of minus infinity."""
    return link(links.among_all_classes(seen, n_classes, -np.inf, scores))


READERS = {
    f"catboost.{name}": read
    for name in ("CatBoost", "CatBoostClassifier", "CatBoostRanker", "CatBoostRegressor")
}
