"""LightGBM's wrappers and its Booster, from the model's text."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.trees.encoding import Encoding
from sklearn_ice._engines.trees.forest import Forest, make_nodes, set_bits
from sklearn_ice._model import lightgbm_objective

_ZERO = float(np.float32(1e-35))  # anything this close to zero is zero
_NO_MISSING, _ZERO_IS_MISSING = 0, 1  # missing types; with the third, only NaN is missing
_LINKS: dict[str, links.Link] = {
    name: link
    for names, link in {
        "regression regression_l1 huber fair quantile mape": links.identity,
        "lambdarank rank_xendcg custom": links.identity,
        "poisson gamma tweedie": links.exp,
        "binary multiclassova cross_entropy": links.logistic,
        "cross_entropy_lambda": links.softplus,
        "multiclass": links.softmax,
    }.items()
    for name in names.split()
}


def read(model: Any, method: str, sample: Table) -> Forest:
    booster = getattr(model, "booster_", model)
    if booster is not model and any(name.startswith("pred") for name in model.get_params()):
        raise UnsupportedModel("the model has prediction settings, such as pred_early_stop")
    text = booster.model_to_string()  # up to the best iteration, like predict
    header, _, body = text.partition("\nend of trees")[0].partition("\nTree=0")
    if not body or "\nis_linear=1" in body:
        raise UnsupportedModel(
            "the model's leaves are linear models" if body else "the model has no trees"
        )

    fields = defaultdict(list)  # each with a line per tree
    for line in body.split("\n"):
        name, _, numbers = line.partition("=")
        fields[name].append(numbers)

    def joined(name: str, dtype: type) -> np.ndarray:
        return np.fromstring(" ".join(fields[name]).strip(), dtype, sep=" ")

    # LightGBM lists a tree's splits and leaves apart; here the leaves follow the splits.
    n_splits = joined("num_leaves", int) - 1
    sizes = 2 * n_splits + 1
    starts = np.cumsum(sizes) - sizes
    is_split = np.arange(sizes.sum()) < np.repeat(starts + n_splits, sizes)

    def per_node(values: np.ndarray, where: np.ndarray = is_split, fill: int = 0) -> np.ndarray:
        spread = np.full(len(where), fill, values.dtype)
        spread[where] = values
        return spread

    def children(name: str) -> np.ndarray:
        child = joined(name, int)
        return per_node(np.where(child < 0, np.repeat(n_splits, n_splits) + ~child, child))

    column, threshold = joined("split_feature", int), joined("threshold", float)
    flags = joined("decision_type", int)
    is_categorical, default_left, missing_type = flags & 1 == 1, flags & 2 == 2, flags >> 2 & 3
    as_zero = missing_type == _NO_MISSING
    zero_is_missing = (missing_type == _ZERO_IS_MISSING) & ~is_categorical
    if np.isin(column[zero_is_missing], column[~zero_is_missing]).any():
        raise UnsupportedModel("the trees disagree on whether zero is a missing value")

    n_scores = booster.num_model_per_iteration()
    value = per_node(joined("leaf_value", float), ~is_split)
    is_mean = "\naverage_output" in header and method != "decision_function"
    sets = _sets(joined, is_categorical, threshold, n_splits)
    nodes = make_nodes(
        sizes=sizes,
        column=per_node(column, fill=-1),
        threshold=per_node(threshold if sample.is_sparse else _around_zero(threshold)),
        left=children("left_child"),
        right=children("right_child"),
        missing_goes_right=per_node(
            is_categorical | np.where(as_zero, threshold < 0, ~default_left)
        ),
        value=value,
        first_output=np.arange(len(sizes)) % n_scores,
        sets=dict(zip(np.flatnonzero(is_split)[is_categorical], sets)),
    )
    dtype = sample.array_dtype
    is_double = dtype is None or dtype == np.float64 or (dtype.kind == "O" and booster is not model)
    encoding = Encoding(
        np.float64 if is_double else np.float32,
        accepts_infinite=True,
        levels=_levels(booster, sample),
        missing_ranges=dict.fromkeys(column[zero_is_missing].tolist(), (-_ZERO, _ZERO)),
        truncated=set(column[is_categorical].tolist()),
    )
    link, divisor = _link(booster, header, method), len(sizes) // n_scores if is_mean else 1
    return Forest(nodes, np.zeros(n_scores), link, encoding, divisor=divisor)


def _sets(
    joined: Callable[[str, type], np.ndarray],
    is_categorical: np.ndarray,
    threshold: np.ndarray,
    n_splits: np.ndarray,
) -> list[np.ndarray]:
    """The set of each categorical split, whose threshold says which of its tree's sets it is."""
    if not is_categorical.any():
        return []
    # Each tree counts its words from 0, so the step from one tree to the next is negative.
    n_words = np.diff(joined("cat_boundaries", int))
    starts = 32 * np.append(0, n_words[n_words > 0].cumsum())
    bits = set_bits(joined("cat_threshold", int))
    bounds = bits.searchsorted(starts)
    n_sets = joined("num_cat", int)
    firsts = np.repeat(n_sets.cumsum() - n_sets, n_splits)
    places = firsts[is_categorical] + threshold[is_categorical].astype(int)
    return [bits[bounds[i] : bounds[i + 1]] - starts[i] for i in places.tolist()]


def _levels(booster: Any, sample: Table) -> dict[int, list[Any]]:
    declared, fitted = sample.categories(), booster.pandas_categorical
    if None in declared.values():
        raise UnsupportedModel("LightGBM's category codes are read for pandas frames only")
    if declared and fitted is not None and len(fitted) != len(declared):
        raise UnsupportedModel("the frame's categorical columns are not those of the training data")
    return dict(zip(declared, fitted or declared.values()))


def _around_zero(threshold: np.ndarray) -> np.ndarray:
    """Move thresholds out of the band that is read as zero, to the side that keeps their effect."""
    beside = np.where(threshold < 0, np.nextafter(-_ZERO, -1), _ZERO)
    return np.where(abs(threshold) <= _ZERO, beside, threshold)


def _link(booster: Any, header: str, method: str) -> links.Link:
    objective, *settings = lightgbm_objective(header)
    if method == "decision_function":
        return links.identity
    link = links.signed_square if "sqrt" in settings else _LINKS.get(objective)
    if link is None or (method == "predict_proba" and link not in (links.logistic, links.softmax)):
        raise UnsupportedModel(f"the output of the objective {objective} is not read")
    if link is not links.logistic:
        return link
    slope = _slope(booster, float(dict(x.split(":") for x in settings).get("sigmoid", 1)))
    return partial(links.logistic_classes if method == "predict_proba" else link, slope=slope)


def _slope(booster: Any, written: float) -> float:
    """The text keeps six digits, and so does a booster that was ever rebuilt from its text."""
    given = float(booster.params.get("sigmoid", written))
    if given == written:
        return written
    row = np.zeros((1, booster.num_feature()))
    score, share = (booster.predict(row, 0, 1, raw_score=raw) for raw in (True, False))
    return min(written, given, key=lambda slope: abs(expit(slope * score) - share).max())


READERS = {
    f"lightgbm.{name}": read
    for name in ("Booster", "LGBMClassifier", "LGBMRanker", "LGBMRegressor")
}
