"""Where is the model extrapolating?"""

from math import ceil
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context

from sklearn_ice._analysis.view import ResultView
from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._means import mean_curve
from sklearn_ice._result import Axis, ICEResult, Reason
from sklearn_ice._threads import calls_on_threads, threads_for

_N_TREES = 30
_SEEDS = np.random.RandomState(0).randint(2**31 - 1, size=_N_TREES)
_VALUES_A_THREAD = 4_000  # on fewer, a tree's time goes to Python
_NEIGHBOURS = 40  # the fewest reference rows in a leaf
_FEWEST_ROWS = 100
_MAX_FITTED_ROWS = 5_000
_MIN_PREDICTORS = 6
_MAX_PREDICTORS = 40
# Any few dozen rows miss the feature's own tails, so those are judged by their inner edge.
_TAIL = 0.05
# A level is implausible where it is this many times rarer than it is overall.
_RARER = 10


def estimate_support(result: ICEResult, feature: Any) -> np.ndarray:
    """Estimate which points of the curves are plausible, given the rest of their row.

    A forest finds, for each row, the reference rows that resemble it in whatever predicts the
    feature. A number is plausible if it lies in the range that those neighbours span; a level, or
    the missing point, if it is not ten times rarer among them than overall.

    This is an estimate. It misses gaps inside the range, constraints that few rows bear on, and
    rows that are odd in the other features, and it blurs sharp borders. With fewer than 100
    reference rows it tells little more than the feature's own range.

    Parameters
    ----------
    result : ICEResult
        The curves, which carry a sample of the reference data.
    feature : name or position
        The feature that was varied.

    Returns
    -------
    ndarray of bool, shape (n_rows, n_grid)
        True where the grid value is plausible for that row.

    See Also
    --------
    summarize_features : With ``support=True``, each feature's plausible share.
    LocalEffects : Effects that stay where the data is.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ice import estimate_support, individual_conditional_expectation
    >>> rng = np.random.default_rng(0)
    >>> price = rng.uniform(0, 100, 1000)
    >>> loans = np.column_stack([price * rng.uniform(0, 1, 1000), price])  # amount <= price
    >>> result = individual_conditional_expectation(
    ...     lambda X: X.sum(axis=1), [[15.0, 30.0]], reference=loans, custom_values={0: [20, 60]}
    ... )
    >>> estimate_support(result, "x0")
    array([[ True, False]])
    """
    return support_of(ResultView(result), result.name_of(feature))


def why_no_support(parent: ResultView) -> Reason | None:
    """Why the reference data cannot tell where the model extrapolates, if it cannot."""
    if not parent.result.sample.has_reference:
        text = "a saved selection of rows holds no reference data"
        return Reason("reference", text, "estimate it before you save")
    return None


def has_enough_rows(parent: ResultView, name: Any) -> bool:
    """Whether the forest can split the rows that have a value. If not, it finds nothing amiss."""
    return len(parent.schema.named(name).read(parent.reference).present) >= _FEWEST_ROWS


def support_of(
    parent: ResultView, name: Any, axis: Axis | None = None, n_jobs: int | None = None
) -> np.ndarray:
    """Given its `axis`, the feature need not have curves in the result."""
    if reason := why_no_support(parent):
        raise ValueError(f"Support cannot be estimated: {reason}.")
    axis = parent.result[name].axis if axis is None else axis
    feature = parent.schema.named(name)
    column = feature.read(parent.reference)
    predictors = _Predictors(parent, feature, threads_for(n_jobs))
    n_points = len(axis.positions)
    n_grid = len(axis)
    if axis.is_categorical:  # values that are not on the grid count as one more level
        codes = axis.nearest(column) % (n_grid + 1)
        return _plausible_levels(predictors, codes, n_grid + 1)[:, :n_grid]
    supported = np.empty((len(parent.rows), n_grid), bool)
    numbers, own = (feature.quantities(one).numbers() for one in (parent.reference, parent.rows))
    supported[:, :n_points] = _plausible_numbers(predictors, numbers, axis.positions, own[:, None])
    if axis.n_apart:  # as levels, beside one for all other values
        codes = (axis.nearest(column) - n_points + 1).clip(0)
        supported[:, n_points:] = _plausible_levels(predictors, codes, axis.n_apart + 1)[:, 1:]
    return supported


def supported_share(parent: ResultView, support: np.ndarray) -> float:
    return float(mean_curve(support.astype(float), parent.result.sample.weights).mean())


class _Predictors:
    """The other features as numbers, for the reference rows and then the kept rows."""

    def __init__(self, parent: ResultView, varied: Feature, n_threads: int) -> None:
        self.n_threads = n_threads
        self.n_reference = len(parent.reference)
        self.n_kept = len(parent.rows)
        derived = set(parent.schema.derived)  # which follow along
        self.blocks = [
            _encode(feature, feature.read(parent.reference), kept)
            for feature, kept in parent.describers
            if derived.isdisjoint(feature.columns) and not feature.overlaps(varied)
        ]

    def leaves(self, known: np.ndarray, response: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Leaf numbers (rows, trees), of the `known` reference rows and of the kept rows."""
        from sklearn.tree import ExtraTreeRegressor  # slow to import, and seldom needed

        if not self.blocks:
            return np.zeros((len(known), 1), int), np.zeros((self.n_kept, 1), int)
        matrix = np.hstack(self.blocks)
        if matrix.shape[1] > _MAX_PREDICTORS:  # keep the most correlated
            centred = matrix[known] - matrix[known].mean(axis=0)
            strength = ((centred.T @ response) ** 2).sum(axis=1) / (1e-9 + (centred**2).sum(axis=0))
            matrix = matrix[:, np.argsort(-strength)[:_MAX_PREDICTORS]]
        # A node tries one random cut per column and gives up if all leave too few rows on a side.
        matrix = np.tile(matrix, ceil(_MIN_PREDICTORS / matrix.shape[1]))
        fitted = matrix[known]

        def leaves_of(seeds: np.ndarray) -> list[np.ndarray]:
            random = np.random.RandomState(0)
            tree = ExtraTreeRegressor(min_samples_leaf=_NEIGHBOURS, random_state=random)
            found = []
            for seed in seeds:
                random.seed(seed)  # a new generator would take as long as a small tree
                found.append(tree.fit(fitted, response, check_input=False).tree_.apply(matrix))
            return found

        # Tree by tree, since a forest resets the warning filters, which all threads share.
        n_threads = min(self.n_threads, ceil(fitted.size / _VALUES_A_THREAD))
        with config_context(skip_parameter_validation=True):
            groups = calls_on_threads(leaves_of, np.array_split(_SEEDS, n_threads), n_threads)
        leaves = np.column_stack([one for group in groups for one in group])
        leaves += np.arange(_N_TREES) * (leaves.max() + 1)
        return leaves[known], leaves[self.n_reference :]


def _encode(feature: Feature, reference: Column, kept: Column) -> np.ndarray:
    """Ranks for numbers, so that no outlier draws the random splits; dummies for levels."""
    if feature.is_categorical(reference):
        values = np.concatenate([column.to_numpy().astype(object) for column in (reference, kept)])
        codes = Column(values).factorize()[0] + 1
        return (codes[:, None] == np.argsort(-np.bincount(codes))[:20]).astype(np.float32)
    numbers = np.concatenate([reference.numbers(), kept.numbers()])
    ranks = np.searchsorted(np.sort(numbers[: len(reference)]), numbers) / len(reference)
    return np.where(np.isnan(numbers), -0.5, ranks).astype(np.float32)[:, None]


def _usable(is_known: np.ndarray) -> np.ndarray:
    known = np.flatnonzero(is_known)
    return known[:: ceil(len(known) / _MAX_FITTED_ROWS) or 1]


def _plausible_numbers(
    predictors: _Predictors, numbers: np.ndarray, grid: np.ndarray, own: np.ndarray
) -> Any:
    known = _usable(np.isfinite(numbers))
    if not len(known):
        return False
    values = numbers[known]
    ranks = np.searchsorted(np.sort(values), values) / len(values)
    reference_leaves, kept_leaves = predictors.leaves(known, ranks[:, None])
    lowest, highest = np.full((2, reference_leaves.max() + 1), np.nan)
    np.fmin.at(lowest, reference_leaves, values[:, None])
    np.fmax.at(highest, reference_leaves, values[:, None])
    low, high = (np.median(end[kept_leaves], axis=1, keepdims=True) for end in (lowest, highest))

    inner_low, inner_high = np.quantile(values, [_TAIL, 1 - _TAIL], method="nearest")
    is_near = (np.maximum(grid, inner_low) >= np.fmin(low, own)) & (
        np.minimum(grid, inner_high) <= np.fmax(high, own)
    )
    finite = numbers[np.isfinite(numbers)]
    return is_near & (finite.min() <= grid) & (grid <= finite.max())


def _plausible_levels(predictors: _Predictors, codes: np.ndarray, n_levels: int) -> np.ndarray:
    known = _usable(np.ones(len(codes), bool))
    dummies = (codes[known, None] == np.arange(n_levels)).astype(float)
    overall = dummies.mean(axis=0)
    reference_leaves, kept_leaves = predictors.leaves(known, dummies[:, np.argsort(-overall)[:10]])

    def membership(leaves: np.ndarray) -> Any:
        rows = np.repeat(np.arange(len(leaves)), leaves.shape[1])
        shape = (len(leaves), reference_leaves.max() + 1)
        return sparse.csr_array((np.ones(leaves.size), (rows, leaves.ravel())), shape)

    counts = membership(kept_leaves) @ (membership(reference_leaves).T @ dummies)
    n_neighbours = counts.sum(axis=1, keepdims=True)
    # A level that even unrelated neighbours would seldom show cannot be judged.
    is_too_rare = overall * n_neighbours / kept_leaves.shape[1] < 0.5
    is_known = np.isin(np.arange(n_levels), codes)
    return is_known & (is_too_rare | (counts / n_neighbours * _RARER >= overall))
