"""How much of a model is a feature's interaction with the rest?"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._compute import Options, Progress, Study


def h_statistic(
    estimator: Any,
    X: Any,
    features: Any = None,
    *,
    target: Any = None,
    response_method: str = "auto",
    feature_names: Iterable[Hashable] | None = None,
    target_names: Sequence[Any] | None = None,
    feature_groups: Mapping[Hashable, Sequence[Any]] | None = None,
    sample_weight: Any = None,
    max_samples: float | None = 500,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: int | None = None,
) -> pd.DataFrame:
    """Friedman and Popescu's overall interaction statistic H² for each feature.

    It is the share of the prediction's variance that is left once the partial dependence on the
    feature and that on all the others are taken away: 0 if the feature interacts with nothing.

    Parameters
    ----------
    estimator, X, features, target, response_method, feature_names, target_names, feature_groups, \
sample_weight, n_jobs, verbose
        As in :func:`individual_conditional_expectation`. For a classifier, consider
        ``response_method="log_odds"``: the bend of the probability scale counts as interaction.
    max_samples : int or float, default=500
        The number or share of rows to use. The work grows with its square.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of rows.

    Returns
    -------
    DataFrame
        The column ``h2``, largest first, indexed by feature, and by output if there are several.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ice import h_statistic
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> h_statistic(lambda X: X[:, 0] + X[:, 1] * X[:, 2], X)["h2"].round(1).sort_index()
    feature
    x0    0.0
    x1    0.5
    x2    0.5
    Name: h2, dtype: float64
    """
    options = Options.among(locals())
    with Progress(verbose) as progress:
        study = Study(estimator, X, options, progress)
        named = None if features is None else study.single_features(features)
        chosen = list(study.grids(named, n_curves=0))
        outputs = study.outputs_for(target)
        weights = None if study.weights is None else study.weights[study.evaluated]
        h2 = [_h2(matrix, weights) for matrix in study.swaps(chosen, outputs)]
    names = pd.Index([feature.name for feature in chosen], name="feature", tupleize_cols=False)
    if len(outputs) > 1:
        names = pd.MultiIndex.from_product(
            [names, [one.name for one in outputs.members]], names=["feature", "output"]
        )
    table = pd.DataFrame({"h2": np.ravel(h2).round(14)}, names)  # no interaction reads as 0
    return table.sort_values("h2", ascending=False, kind="stable")


def _h2(matrix: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """`matrix[o, i, k]` is output o for row i, with the feature's value taken from row k."""
    own = np.diagonal(matrix, axis1=1, axis2=2)
    rest = own - np.average(matrix, 1, weights) - np.average(matrix, 2, weights)

    def variance(values: np.ndarray) -> np.ndarray:
        return np.average((values - np.average(values, 1, weights, keepdims=True)) ** 2, 1, weights)

    is_constant = np.ptp(own, axis=1) <= 1e-12 * abs(own).max(axis=1)
    return np.divide(variance(rest), variance(own), out=np.zeros(len(own)), where=~is_constant)
