"""For whom does a feature act differently?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.coverage import coverage, warn_of_gaps
from sklearn_ice._analysis.partition import Partitioner
from sklearn_ice._analysis.rules import Rule, rule_of, written
from sklearn_ice._analysis.scale import LOGS, additive_on, share_of_bend
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._features import Feature
from sklearn_ice._result import ICEResult, Reason

_NOTABLE_BEND = 0.25  # of the difference between the groups


@dataclass(frozen=True, eq=False, repr=False)
class Subgroups:
    """Rules that sort one feature's curves by shape, from :func:`find_subgroups`.

    It prints as a table, in which long sets of levels are cut short.

    Attributes
    ----------
    rules : list of str
        One per group; empty if there are no subgroups.
    labels : Series
        On the index of the kept rows: each row's position in `rules`, or 0 if there are none.
    explained : float
        The share of the variance of the shapes that lies between the groups.
    reason : str or None
        Why there are no subgroups.
    caveat : str or None
        Set if much of the groups' difference is no interaction, but comes from the bend of the
        probability scale or from a multiplicative model.
    table : DataFrame
        Per group: its ``rule``, its number and ``share`` of ``rows``, the ``effect`` of the
        feature on its average, and that average's ``change`` from the first grid point to the
        last. ``attrs["coverage"]`` says which rows and which grid it is from.

    See Also
    --------
    find_subgroups : Makes one.

    Examples
    --------
    >>> from sklearn_ice import find_subgroups, individual_conditional_expectation
    >>> X = [[dose, sign] for dose in range(10) for sign in (-1, 1)] * 5
    >>> result = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X)
    >>> find_subgroups(result, "x0").table[["rule", "rows", "change"]]
           rule  rows  change
    0  x1 <= -1    50    -9.0
    1   x1 > -1    50     9.0
    """

    rules: list[str]
    labels: pd.Series
    explained: float
    reason: str | None
    table: pd.DataFrame
    caveat: str | None = None
    _caveat: Reason | None = None
    _rules: Sequence[Rule] = ()
    _ends: tuple[int, int] = (0, 0)  # the grid points between which `change` is taken
    _is_counted: Any = True  # which rows are in `table`
    _features: Collection[Feature] = ()  # whose values the rules hold

    def __repr__(self) -> str:
        if not self.rules:
            return f"No subgroups: {self.reason}."
        formats = {"share": "{:.0%}".format, "effect": "{:.3g}".format, "change": "{:+.3g}".format}
        brief = self.table.assign(rule=[written(rule, 50) for rule in self._rules] or self.rules)
        table = brief.to_string(formatters=formats)
        heading = f"{len(self.rules)} subgroups explain {self.explained:.0%} of how curves differ."
        covered = self.table.attrs.get("coverage")
        if covered and covered["rows"] < covered["of_rows"]:
            heading += f" They count {covered['rows']:,} of the {covered['of_rows']:,} rows."
        return "\n".join(filter(None, [heading, table, self.caveat]))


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

    See Also
    --------
    summarize_features : Which features act differently on different rows.
    cluster_curves : Groups that need no rule.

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
    view = ResultView(result).select(feature, target)
    if view.has_gaps:
        warn_of_gaps([view.feature.name])
    return subgroups_of(view, Partitioner(view.parent))


def subgroups_of(view: CurveView, partitioner: Partitioner) -> Subgroups:
    if np.isnan(view.heterogeneity):
        return _none(view, "the curves have too many gaps to be compared")
    if view.heterogeneity == 0:
        return _none(view, "the curves are parallel, so the feature acts alike on every row")
    if link := additive_on(view):
        cause = "it multiplies each row's level" if link is LOGS else "the probability scale bends"
        return _none(
            view,
            f"the model is additive in {link.name} for this feature, and its curves differ only "
            f"because {cause}",
        )
    leaves = partitioner.leaves(view)
    if len(leaves) == 1:
        return _none(view, "the curves differ, but no split on another feature says how")
    shares = np.array([view.row_weights[leaf.members].sum() for leaf in leaves])
    averaging = np.array([view.row_weights * leaf.members for leaf in leaves]) / shares[:, None]
    means = averaging @ view.shapes
    explained = shares @ ((means - shares @ means) ** 2).sum(axis=1) / view.heterogeneity**2

    drawn = view.drawn.individual[view.output]
    drawn = drawn[view.usable_rows] if view.has_gaps else drawn
    axis = view.drawn.axis
    order = axis.ascending
    is_fit = np.isfinite(drawn).all(axis=0) & ~axis.is_far
    if not axis.is_whole:  # a page draws further than statistics reach
        reached = view.axis.positions
        is_fit[: len(order)] &= (reached.min() <= axis.positions) & (
            axis.positions <= reached.max()
        )
    is_fit = is_fit[order]
    ends = order[is_fit | ~is_fit.any()][[0, -1]]
    first, last = (averaging[:, view.usable_rows] @ drawn[:, ends]).T
    pieces = [rule_of(leaf.conditions) for leaf in leaves]
    rules = list(map(written, pieces))
    table = {
        "rule": rules,
        "rows": [(leaf.members & view.usable_rows).sum() for leaf in leaves],
        "share": shares,
        "effect": np.linalg.norm(means, axis=1),
        "change": last - first,
    }
    labels = np.argmax([leaf.members for leaf in leaves], axis=0)
    caveat = _caveat(view, averaging)
    return Subgroups(
        rules,
        _labels(view, labels),
        min(1.0, float(explained)),
        None,
        _table(view, table),
        f"{caveat.text}. {caveat.advice}".strip() if caveat else None,
        caveat,
        pieces,
        (int(ends[0]), int(ends[1])),
        view.usable_rows,
        {one.feature for leaf in leaves for one, _ in leaf.conditions},
    )


def _caveat(view: CurveView, averaging: np.ndarray) -> Reason | None:
    share, link = share_of_bend(view, averaging)
    if link is None or share < _NOTABLE_BEND:
        return None
    why = (
        "a larger prediction moves more" if link is LOGS else "a probability moves less near 0 or 1"
    )
    return Reason(
        "bend",
        f"About {share:.0%} of the difference between these groups is no interaction, and comes "
        f"only from where they start: {why}",
        f"check with response_method={link.response_method!r}" if link.response_method else "",
    )


def _table(view: CurveView, columns: dict[str, Any]) -> pd.DataFrame:
    names = ["rule", "rows", "share", "effect", "change"]
    table = pd.DataFrame(columns) if columns else pd.DataFrame(columns=names)
    table.attrs["coverage"] = coverage(view)
    return table


def _none(view: CurveView, reason: str) -> Subgroups:
    return Subgroups([], _labels(view, 0), 0.0, reason, _table(view, {}))


def _labels(view: CurveView, labels: Any) -> pd.Series:
    return pd.Series(labels, view.result.sample.index, name="subgroup")
