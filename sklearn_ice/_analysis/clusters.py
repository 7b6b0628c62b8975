"""Which curves have the same shape?"""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.coverage import warn_of_gaps
from sklearn_ice._analysis.view import CurveView, ResultView, principal_scores
from sklearn_ice._messages import is_count
from sklearn_ice._result import ICEResult
from sklearn_ice._threads import one_thread_each

# k-means runs on the shapes' leading principal components, since k centres span only k of them.
_SPARE_COMPONENTS = 8


def cluster_curves(
    result: ICEResult, feature: Any, n_clusters: int, *, target: Any = None, random_state: Any = 0
) -> pd.Series:
    """Group a feature's curves by shape, whatever their level, with k-means.

    Unlike :func:`find_subgroups`, this needs no rule to describe a group.

    Parameters
    ----------
    result : ICEResult
        The curves.
    feature : name or position
        The feature whose curves to group.
    n_clusters : int
        The number of groups. There are fewer if the curves have fewer distinct shapes.
    target : class label or output, default=None
        Needed if the result has several outputs.
    random_state : int, RandomState or None, default=0
        Seeds k-means.

    Returns
    -------
    Series
        Each kept row's cluster, on the index of `X`, ready for ``color_by``. The largest cluster
        is 0; a curve that is left out for its gaps gets -1.

    See Also
    --------
    find_subgroups : Groups that a rule describes.

    Examples
    --------
    >>> from sklearn_ice import cluster_curves, individual_conditional_expectation
    >>> X = [[0.0, 1.0], [1.0, 1.1], [2.0, -1.0], [3.0, 0.9], [4.0, -1.1]]
    >>> result = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X)
    >>> cluster_curves(result, "x0", 2).tolist()
    [0, 0, 1, 0, 1]
    """
    view = ResultView(result).select(feature, target)
    is_finite = view.usable_rows
    if not (is_count(n_clusters) and n_clusters <= is_finite.sum()):
        raise ValueError(
            f"n_clusters must be a whole number from 1 to {is_finite.sum()}, the number of "
            f"curves; got {n_clusters!r}."
        )
    if view.has_gaps:
        warn_of_gaps([view.feature.name])
    labels = np.where(is_finite, 0, -1)
    with one_thread_each():  # or BLAS's threads would go on spinning while k-means runs
        if view.heterogeneity > 0:
            labels[is_finite] = _clusters(view, n_clusters, random_state)
    return pd.Series(labels, result.sample.index, name="cluster")


def _clusters(view: CurveView, n_clusters: int, random_state: Any) -> np.ndarray:
    """The cluster of each usable row, numbered from the largest."""
    from sklearn.cluster import KMeans  # slow to import, and seldom needed

    weights = view.row_weights[view.usable_rows]
    deviations = view.deviations[view.usable_rows]
    scores = principal_scores(deviations, weights, n_clusters + _SPARE_COMPONENTS)
    rounded = (scores[weights > 0] / view.heterogeneity).round(4) + 0.0  # no negative zero
    n_shapes = len({shape.tobytes() for shape in rounded})
    k_means = KMeans(min(n_clusters, n_shapes), n_init=4, random_state=random_state)
    found = k_means.fit_predict(scores, sample_weight=weights)
    return np.argsort(np.argsort(-np.bincount(found), kind="stable"))[found]
