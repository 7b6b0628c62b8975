"""For whom does a feature act differently?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.partition import Partitioner
from sklearn_ice._analysis.rules import rule
from sklearn_ice._analysis.scale import is_additive_in_log_odds
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._result import ICEResult


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups:
    """See `find_subgroups`."""

    rules: list[str]
    labels: pd.Series
    explained: float
    reason: str | None
    table: pd.DataFrame

    def __repr__(self) -> str:
        if not self.rules:
            return f"No subgroups: {self.reason}."
        formats = {"share": "{:.0%}".format, "effect": "{:.3g}".format, "change": "{:+.3g}".format}
        table = self.table.to_string(formatters=formats)
        heading = f"{len(self.rules)} subgroups explain {self.explained:.0%} of how curves differ."
        return f"{heading}\n{table}"


def find_subgroups(result: ICEResult, feature: Any, *, target: Any = None) -> Subgroups:
    """Find rules on the other features that sort the curves by shape.

    A tree of depth three at most is grown on the shapes (each curve minus its own mean). It
    splits on thresholds, sets of levels and missing values, and only where a split matters: it must
    beat chance and explain 5% of the variance of the shapes. The rules describe the model, so
    an overfitted model has rules that the data does not.

    Parameters
    ----------
    result : ICEResult
        The curves.
    feature : name or position
        The feature whose curves to explain.
    target : class label or output, default=None
        Needed if the result has several outputs.

    Returns
    -------
    Subgroups
        Prints as a table, and has these attributes:

        ``rules``
            A list of str, one per group; empty if there are no subgroups.
        ``labels``
            A Series on the index of the kept rows: each row's position in ``rules``, or 0 if
            there are none.
        ``explained``
            The share of the variance of the shapes that lies between the groups.
        ``reason``
            Why there are no subgroups, or None.
        ``table``
            Per group: its ``rule``, its number and ``share`` of ``rows``, the ``effect`` of the
            feature on its average, and that average's ``change`` from the first grid point to
            the last.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_ice import find_subgroups, individual_conditional_expectation
    >>> X = pd.DataFrame({"dose": [0.0, 1, 2, 3, 4] * 30, "site": ["a", "b", "c"] * 50})
    >>> model = lambda X: X["dose"].where(X["site"] != "b", -X["dose"])
    >>> groups = find_subgroups(individual_conditional_expectation(model, X), "dose")
    >>> sorted(groups.rules), round(groups.explained, 2)
    (['site in {a, c}', 'site in {b}'], 1.0)
    """
    parent = ResultView(result)
    return subgroups_of(parent.select(feature, target), Partitioner(parent))


def subgroups_of(view: CurveView, partitioner: Partitioner) -> Subgroups:
    if view.heterogeneity == 0:
        return _none(view, "the curves are parallel, so the feature acts alike on every row")
    if is_additive_in_log_odds(view):
        return _none(
            view,
            "the model is additive in log-odds for this feature, and its curves differ only "
            "because the probability scale bends",
        )
    leaves = partitioner.leaves(view)
    if len(leaves) == 1:
        return _none(view, "the curves differ, but no split on another feature says how")
    shares = np.array([view.row_weights[leaf.members].sum() for leaf in leaves])
    averaging = np.array([view.row_weights * leaf.members for leaf in leaves]) / shares[:, None]
    means = averaging @ view.shapes
    explained = shares @ ((means - shares @ means) ** 2).sum(axis=1) / view.heterogeneity**2

    order = view.curves._ascending
    first, last = (means / np.sqrt(view.grid_weights))[:, order[[0, -1]]].T
    rules = [rule(leaf.conditions) for leaf in leaves]
    table = {
        "rule": rules,
        "rows": [leaf.members.sum() for leaf in leaves],
        "share": shares,
        "effect": np.linalg.norm(means, axis=1),
        "change": last - first,
    }
    labels = np.argmax([leaf.members for leaf in leaves], axis=0)
    return Subgroups(
        rules, _labels(view, labels), min(1.0, float(explained)), None, pd.DataFrame(table)
    )


def _none(view: CurveView, reason: str) -> Subgroups:
    table = pd.DataFrame(columns=["rule", "rows", "share", "effect", "change"])
    return Subgroups([], _labels(view, 0), 0.0, reason, table)


def _labels(view: CurveView, labels: Any) -> pd.Series:
    return pd.Series(labels, view.result._index, name="subgroup")
