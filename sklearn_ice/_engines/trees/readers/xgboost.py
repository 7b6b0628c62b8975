"""XGBoost's wrappers and its Booster, from the model's binary JSON."""

import sys
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import TOLERANCE, UnsupportedModel
from sklearn_ice._engines.trees.encoding import Encoding
from sklearn_ice._engines.trees.forest import Forest, Nodes, make_nodes
from sklearn_ice._engines.trees.readers import ubjson

_LINKS: dict[str, links.Link] = {
    name: link
    for names, link in {
        """reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror
        reg:quantileerror binary:logitraw rank:ndcg rank:map rank:pairwise""": links.identity,
        "binary:logistic reg:logistic": links.logistic,
        "count:poisson reg:gamma reg:tweedie survival:cox survival:aft": links.exp,
        "multi:softprob multi:softmax": links.softmax,
    }.items()
    for name in names.split()
}
_SORTS_QUANTILES = [3, 4]  # from this version on


def read(model: Any, method: str, sample: Table) -> Forest:
    is_wrapper = hasattr(model, "get_booster")
    booster = model.get_booster() if is_wrapper else model
    content = ubjson.loads(bytes(booster.save_raw("ubj")))
    learner = content["learner"]
    ensemble, objective = learner["gradient_booster"], learner["objective"]["name"]
    if ensemble["name"] not in ("gbtree", "dart"):
        raise UnsupportedModel(f"the {ensemble['name']} booster has no trees")
    if objective not in _LINKS or (objective == "multi:softmax" and method == "predict"):
        raise UnsupportedModel(f"the output of the objective {objective} is not read")
    body = ensemble.get("gbtree", ensemble)["model"]
    trees = body["trees"]
    if is_wrapper and "best_iteration" in learner["attributes"]:  # the Booster does not stop there
        trees = trees[: body["iteration_indptr"][int(learner["attributes"]["best_iteration"]) + 1]]
    if not trees:
        raise UnsupportedModel("the model has no trees")

    link = _LINKS[objective]
    if objective == "reg:quantileerror" and list(content["version"]) >= _SORTS_QUANTILES:
        link = partial(np.sort, axis=0)
    if method == "decision_function":
        link = links.identity
    elif method == "predict_proba" and link is not links.softmax:
        if link is not links.logistic:
            raise UnsupportedModel(f"the objective {objective} gives no probabilities")
        link = links.logistic_classes

    missing = (
        float(np.float32(model.missing)) if is_wrapper and model.missing is not None else np.nan
    )
    encoding = Encoding(
        np.float32,
        absent=np.nan if sample.is_sparse else 0.0,
        levels=_levels(body, sample),
        accepts_unknown_level=False,
        missing_ranges={}
        if np.isnan(missing)
        else dict.fromkeys(range(sample.shape[1]), (missing, missing)),
    )
    if encoding.levels and encoding.missing_ranges:
        raise UnsupportedModel(
            "the model has both categories and its own marker for missing values"
        )
    if encoding.levels and list(content["version"]) == [3, 1, 0]:
        raise UnsupportedModel("XGBoost 3.1.0 recodes categories in a way of its own")
    # Dart's weights lie beside the trees or one level up, depending on the version.
    weights = (ensemble | body).get("weight_drop", [1.0] * len(trees))[: len(trees)]
    nodes = _nodes(trees, weights, body["tree_info"][: len(trees)])
    tolerance = TOLERANCE[np.dtype(np.float32)]
    return Forest(nodes, _base(booster), link, encoding, tolerance, base_keyword="base_margin")


def _base(booster: Any) -> np.ndarray:
    """What base_score adds to a margin. How it is turned into one differs between versions."""
    row = np.full((1, booster.num_features()), np.nan, np.float32)

    def margin(base: np.ndarray | None) -> np.ndarray:
        matrix = sys.modules["xgboost"].DMatrix(row, base_margin=base, nthread=1)
        options = {"output_margin": True, "validate_features": False, "iteration_range": (0, 1)}
        return booster.predict(matrix, **options).astype(float)

    with_base = margin(None)
    return np.ravel(with_base - margin(np.zeros_like(with_base)))


def _nodes(trees: list[dict[str, Any]], weights: list[float], outputs: list[int]) -> Nodes:
    def joined(name: str, dtype: type) -> np.ndarray:
        return np.concatenate([tree[name] for tree in trees], dtype=dtype, casting="unsafe")

    sizes = [len(tree["left_children"]) for tree in trees]
    starts = np.cumsum([0, *sizes])
    left, right = joined("left_children", np.int32), joined("right_children", np.int32)
    conditions = joined("split_conditions", np.float32).astype(float)
    missing_goes_right = ~joined("default_left", bool)
    value = conditions[:, None]
    if (width := int(trees[0]["tree_param"]["size_leaf_vector"])) > 1:
        value = np.zeros((len(left), width))
        for tree, start, stop in zip(trees, starts, starts[1:]):
            leaves = start + np.flatnonzero(left[start:stop] < 0)  # their right child is a row
            value[leaves] = np.float32(tree["leaf_weights"]).reshape(-1, width)[right[leaves]]

    sets = {
        start + node: tree["categories"][first : first + size]
        for tree, start in zip(trees, starts)
        if len(tree["categories"])
        for node, first, size in zip(
            tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"]
        )
    }
    mirrored = [node for node in sets if left[node] >= 0]  # here the levels in the set go right
    left[mirrored], right[mirrored] = right[mirrored], left[mirrored]
    missing_goes_right[mirrored] ^= True
    column = joined("split_indices", np.int64)
    is_pruned = column >= 2**31 - 1
    return make_nodes(
        sizes=sizes,
        column=np.where((left < 0) | is_pruned, -1, column),
        threshold=np.nextafter(conditions, -np.inf),  # here a value on the threshold goes right
        left=left,
        right=right,
        missing_goes_right=missing_goes_right,
        value=value * np.repeat(weights, sizes)[:, None],
        first_output=outputs,
        sets=sets,
    )


def _levels(body: dict[str, Any], sample: Table) -> dict[int, list[Any]]:
    """XGBoost recodes a frame's categories to those that it was fitted on."""
    fitted = body.get("cats", {}).get("enc")
    levels = {}
    for position, declared in sample.categories().items():
        if declared is None:
            raise UnsupportedModel("XGBoost's category codes are read for pandas frames only")
        known = fitted[position] if fitted else {"values": declared}
        if "offsets" in known:
            if min(known["values"], default=-1) < 0 or max(known["values"]) > 127:
                raise UnsupportedModel("XGBoost's record of levels that are not ASCII is not read")
            text = bytes(map(int, known["values"])).decode()
            levels[position] = [text[a:b] for a, b in pairwise(known["offsets"])]
        else:
            levels[position] = list(known["values"])
    return levels


READERS = {
    f"xgboost.{name}": read
    for name in (
        "Booster",
        "XGBClassifier",
        "XGBRanker",
        "XGBRegressor",
        "XGBRFClassifier",
        "XGBRFRegressor",
    )
}
