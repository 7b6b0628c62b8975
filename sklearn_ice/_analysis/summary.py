"""Which features act differently on different rows?"""

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.coverage import row_coverage, warn_of_gaps, warn_of_omissions
from sklearn_ice._analysis.partition import Partitioner
from sklearn_ice._analysis.scale import HAZARDS, LOG_ODDS, LOGS, RISKS, additive_on
from sklearn_ice._analysis.segments import Segments, segments_by
from sklearn_ice._analysis.support import support_of, supported_share
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._messages import check_switch
from sklearn_ice._progress import Progress
from sklearn_ice._result import ICEResult

_CELLS_AT_ONCE = 2**22


def summarize_features(
    result: ICEResult | Mapping[Hashable, ICEResult],
    *,
    support: bool = False,
    by: Any = None,
    verbose: int | None = None,
) -> pd.DataFrame:
    """Rank the features by their effect, and say how much it differs between rows.

    A curve's *shape* is the curve minus its own mean. Means over the grid weigh each point by
    the reference data nearest to it, so that a thin tail does not dominate. Unless you chose the
    range, they reach beyond the drawn grid: to the 0.5th and the 99.5th percentile, and to the
    missing value if `X` has one.

    Parameters
    ----------
    result : ICEResult or Comparison
        The curves. If it has omitted features, a warning names them. Of a comparison, each model
        is summarized in turn, and the index starts with the level ``model``.
    support : bool, default=False
        Add the column ``supported``. This fits a small forest for each feature.
    by : column name, list of them or array-like of shape (n_rows,), default=None
        Summarize each segment or period by itself, on the same grid and its weights. The index
        gains the level ``group``, and the column ``rows`` counts each one's kept curves. A number
        with over 50 values is cut at its quartiles.
    verbose : bool, default=None
        Show a progress bar. By default one appears in a terminal or notebook after two seconds.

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
            The feature whose best split explains most of that variance; None unless it is 5%.
        ``additive_in_log_odds``, ``additive_in_logs``
            Whether the curves are parallel on that scale, so that the heterogeneity comes only
            from the bend of a probability, or from the model being multiplicative.
        ``proportional_hazards``
            The same for log(-log S), as in a Cox model. Only there if it holds for some feature.
        ``supported``
            The share of the curves' points that :func:`estimate_support` finds plausible.

        ``attrs["coverage"]`` counts the rows that these are estimated from.

    See Also
    --------
    find_subgroups : For whom a feature acts differently.
    h_statistic : How much of a model is interaction.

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
    check_switch("support", support)
    if isinstance(result, Mapping) and not isinstance(result, ICEResult):
        tables = [
            summarize_features(x, support=support, by=by, verbose=verbose) for x in result.values()
        ]
        return _by_model(list(result), tables)
    parent = ResultView(result)
    if result.sample.weights is not None and not result.sample.weights.any():
        raise ValueError("Every kept row has a sample_weight of 0. Compute with subsample=None.")
    segments = None
    if by is not None:
        result.sample.check_stored(by)
        segments = segments_by(by, parent.schema, parent.rows, result.sample.kept)
    progress = Progress(verbose, "features")
    with progress:
        with progress.share(1 if segments is None else 1 / (1 + len(segments.labels))):
            summary, gaps = summary_of(parent, support, progress)
        if segments is not None:
            summary = _by_segment(result, segments, support, summary, progress)
    if not summary["proportional_hazards"].any():
        del summary["proportional_hazards"]
    warn_of_omissions(result)
    warn_of_gaps(gaps)
    return summary


def _by_model(models: list[Hashable], tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The models' summaries, one below the other."""
    if any("proportional_hazards" in table for table in tables):
        tables = [
            one.assign(proportional_hazards=one.get("proportional_hazards", False))
            for one in tables
        ]
    table = pd.concat(tables, keys=pd.Index(models, tupleize_cols=False), names=["model"])
    table.attrs = tables[0].attrs
    return table


def _by_segment(
    result: ICEResult, segments: Segments, support: bool, whole: pd.DataFrame, progress: Progress
) -> pd.DataFrame:
    """In the order of the `whole` summary, with each feature's groups together."""
    parts = []
    for code, label in enumerate(progress.over(segments.labels)):
        members = segments.codes == code
        weights = result.sample.weights
        if weights is None or weights[members].any():
            view = ResultView(result.select(rows=members))
            part = summary_of(view, support, progress)[0].loc[whole.index]
            parts.append(part.assign(group=[label] * len(part), rows=members.sum()))
    order = np.argsort(np.tile(np.arange(len(whole)), len(parts)), kind="stable")
    table = pd.concat(parts).iloc[order].set_index("group", append=True)
    table.attrs = whole.attrs
    return table


def summary_of(
    parent: ResultView, support: bool = False, progress: Progress | None = None
) -> tuple[pd.DataFrame, list[Hashable]]:
    """The summary, and the features whose curves have gaps."""
    result = parent.result
    progress = progress or Progress(verbose=False)
    partitioner = Partitioner(parent)
    panels = [(name, i) for name in result for i in range(len(result.outputs))]
    progress.expect(len(panels) + support * len(result))
    lines = []
    gaps = []
    size = max(1, _CELLS_AT_ONCE // max(curves.individual[0].size for curves in result.values()))
    for start in range(0, len(panels), size):
        views = [CurveView(parent, *panel) for panel in panels[start : start + size]]
        links = list(map(additive_on, views))
        interacting = [view for view, x in zip(views, links) if view.heterogeneity > 0 and not x]
        partners = dict(zip(interacting, partitioner.best_features(interacting)))
        gaps += [view.feature.name for view in views if view.has_gaps]
        lines += [
            {
                "effect": view.effect,
                "average_effect": view.average_effect,
                "heterogeneity": view.heterogeneity,
                "interacts_with": partners.get(view),
                "additive_in_log_odds": link is LOG_ODDS,
                "additive_in_logs": link is LOGS,
                "proportional_hazards": link in (HAZARDS, RISKS),
            }
            for view, link in zip(views, links)
        ]
        progress.advance(len(views))
    if support:
        shares = {}
        for name in result:
            shares[name] = supported_share(parent, support_of(parent, name))
            progress.advance(1)
        lines = [line | {"supported": shares[name]} for line, (name, _) in zip(lines, panels)]
    summary = by_feature(result, lines, "effect", ["interacts_with"])
    summary.attrs["coverage"] = row_coverage(result) | {"omitted": list(result.omitted)}
    return summary, gaps


def by_feature(
    result: ICEResult, lines: list[dict[str, Any]], rank: str, objects: Collection[str]
) -> pd.DataFrame:
    """A table from a line for each output of each feature in turn, with the largest first."""
    order = np.argsort([-line[rank] for line in lines], kind="stable")  # with NaN last
    features, outputs = np.divmod(order, len(result.outputs))
    index = pd.Index(list(result), name="feature", tupleize_cols=False).take(features)
    if len(result.outputs) > 1:
        names = pd.Index(result.output_names, name="output").take(outputs)
        index = pd.MultiIndex.from_arrays([index, names])
    columns: dict[str, Any] = {name: [lines[i][name] for i in order] for name in lines[0]}
    columns |= {name: pd.Series(columns[name], index, object) for name in columns.keys() & objects}
    return pd.DataFrame(columns, index)
