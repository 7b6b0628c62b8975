"""Which features act differently on different rows?"""

import numpy as np
import pandas as pd

from sklearn_ice._analysis.partition import Partitioner
from sklearn_ice._analysis.scale import is_additive_in_log_odds
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._result import ICEResult


def summarize_features(result: ICEResult) -> pd.DataFrame:
    """Rank the features by their effect, and say how much it differs between rows.

    A curve's *shape* is the curve minus its own mean. Means over the grid weigh each point by
    the reference data nearest to it, so that a thin tail does not dominate.

    Parameters
    ----------
    result : ICEResult
        The curves.

    Returns
    -------
    DataFrame
        Indexed by feature, and by output if there are several; largest ``effect`` first.

        ``effect``
            Root mean square of the shapes, in the output's units.
        ``average_effect``
            The same for the average curve, in which opposite effects cancel.
        ``heterogeneity``
            Root mean variance of the shapes across rows; 0 if the curves are parallel.
        ``interacts_with``
            The feature whose best split explains most of that variance, or None.
        ``additive_in_log_odds``
            Whether the heterogeneity comes only from the bend of the probability scale.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ice import individual_conditional_expectation, summarize_features
    >>> X = np.random.default_rng(0).uniform(-1, 1, (500, 3))
    >>> model = lambda X: X[:, 0] + 4 * X[:, 1] * np.sign(X[:, 2])
    >>> summary = summarize_features(individual_conditional_expectation(model, X))
    >>> summary[["effect", "average_effect", "interacts_with"]].round(1)
             effect  average_effect interacts_with
    feature
    x2          2.2             0.1             x1
    x1          2.2             0.0             x2
    x0          0.6             0.6           None
    """
    parent = ResultView(result)
    partitioner = Partitioner(parent)
    views = [CurveView(parent, name, i) for name in result for i in range(len(result.output_names))]
    is_bent = [is_additive_in_log_odds(view) for view in views]
    partners = [
        None if bent or not view.heterogeneity else partitioner.best_feature(view)
        for view, bent in zip(views, is_bent)
    ]
    summary = pd.DataFrame(
        {
            "feature": pd.Series([view.feature.name for view in views]),
            "output": [result.output_names[view.output] for view in views],
            "effect": [view.effect for view in views],
            "average_effect": [_average_effect(view) for view in views],
            "heterogeneity": [view.heterogeneity for view in views],
            "interacts_with": pd.Series(partners, dtype=object),
            "additive_in_log_odds": is_bent,
        }
    ).sort_values("effect", ascending=False, kind="stable")
    if len(result.output_names) > 1:
        return summary.set_index(["feature", "output"])
    return summary.drop(columns="output").set_index("feature")


def _average_effect(view: CurveView) -> float:
    average = view.curves.average[view.output]
    is_finite = np.isfinite(average).all()
    return float(
        np.linalg.norm(view.shapes_of(average) if is_finite else view.row_weights @ view.shapes)
    )


def strongest_features(result: ICEResult, count: int) -> list:
    """The features with the largest effect on individual curves, over all outputs."""
    parent, outputs = ResultView(result), range(len(result.output_names))
    power = {name: sum(CurveView(parent, name, i).effect ** 2 for i in outputs) for name in result}
    return sorted(power, key=power.__getitem__, reverse=True)[:count]
