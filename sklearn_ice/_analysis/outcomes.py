"""Does the model agree with what happened?"""

from typing import Any

import pandas as pd

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._analysis.view import ResultView
from sklearn_ice._result import ICEResult


def compare_outcomes(
    result: ICEResult | Comparison, feature: Any, *, target: Any = None
) -> pd.DataFrame:
    """Set the mean outcome beside the mean prediction, in bins of one feature.

    Where the two part, the model is off. Where they agree and the average curve goes another way,
    correlated features carry the association. On the training rows, a good fit proves little.

    Parameters
    ----------
    result : ICEResult or Comparison
        Curves that were computed with `y`.
    feature : name or position
        A number gets ten bins of equal weight, unless it has at most 12 values.
    target : class label or output, default=None
        Needed if the result has several outputs.

    Returns
    -------
    DataFrame
        A line for each level or interval, special value, and NaN for missing values; of several
        models, for each ``model`` too. ``rows`` counts the evaluated rows that have an outcome and
        a weight. ``actual``, ``predicted``, and the ``stderr`` of their difference are on the scale
        of the curves: a log is taken of the mean. With `times`, ``actual`` is Kaplan and Meier's.

    See Also
    --------
    ICEDisplay.from_estimator : With `y`, draws these beside the curves.

    References
    ----------
    T. Fissler, C. Lorentzen and M. Mayer (2022). Model comparison and calibration assessment.
    arXiv:2202.12780.

    Examples
    --------
    >>> from sklearn_ice import compare_outcomes, individual_conditional_expectation
    >>> X, y = [[0.0], [0.0], [1.0], [1.0]], [1, 3, 6, 8]
    >>> result = individual_conditional_expectation(lambda X: 2 + 3 * X[:, 0], X, y=y)
    >>> compare_outcomes(result, "x0")
         rows  actual  predicted  stderr
    x0
    0.0     2     2.0        2.0     1.0
    1.0     2     7.0        5.0     1.0
    """
    if isinstance(result, Comparison):
        tables = [compare_outcomes(one, feature, target=target) for one in result.values()]
        return pd.concat(tables, keys=list(result), names=["model"])
    view = ResultView(result).select(feature, target)
    if (outcomes := view.drawn.outcomes) is None:
        raise ValueError(
            "This result has no outcomes. Compute it with y=..., and do not select rows from it."
        )
    values = (one[view.output] for one in outcomes.on_scale(result.quantity.scale))
    columns = {"rows": outcomes.rows} | dict(zip(("actual", "predicted", "stderr"), values))
    index = pd.Index(outcomes.labels, name=view.feature.name, tupleize_cols=False)
    table = pd.DataFrame(columns, index)
    n_given = result.sample.kept.n_in_x
    table.attrs["coverage"] = {"rows": int(outcomes.rows.sum()), "of_rows": n_given}
    return table
