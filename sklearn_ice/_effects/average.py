"""What does a change do, on average and for whom?"""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sklearn_ice._analysis.segments import Segments, segments_by
from sklearn_ice._compute import Options
from sklearn_ice._compute.options import CURVE_OPTIONS
from sklearn_ice._data import Table
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.changes import Contrasts, changed, contrasts_of
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.public import individual_conditional_expectation
from sklearn_ice._effects.reducers import KeepCurves
from sklearn_ice._messages import listing, warn
from sklearn_ice._result import Reason

_CELLS_AT_ONCE = 2**23
_STATISTICS = ("before", "after", "effect", "q05", "q95")


class _Effect(NamedTuple):
    """The predictions (models, outputs, rows) before and after one change."""

    change: Hashable
    before: np.ndarray
    after: np.ndarray


@inherit_parameters(individual_conditional_expectation, without=CURVE_OPTIONS)
def average_effects(
    estimator: Any, X: Any, changes: Any = None, *, by: Any = None, **options: Any
) -> pd.DataFrame:
    """Change every row, and average what that does to its prediction.

    Parameters
    ----------
    estimator : object, dict or list
        A fitted model; rivals by name; or a list of refits on bootstrap samples, for an interval.
    changes : list of features, or dict, default=None
        For features, by default all: each number goes from its lower to its upper quartile, a 0/1
        column from 0 to 1, and the commonest level to each other. A dict maps a name to a function
        of `X`, which returns the new column of that name, or the whole changed table. Each row then
        starts from its own values, as in ``{"Income": lambda X: 1.1 * X["Income"]}``.
    by : column name, list of them or array-like of shape (n_rows,), default=None
        The segments to average over. A number with over 50 values is cut at its quartiles.
    custom_values : dict, default=None
        By feature, the value to start from, and then those to go to.
    include_missing : bool, default=False
        Also go to a missing value, wherever the column can hold one.
    random_state : int, RandomState or Generator, default=0
        Seeds the choice of rows for `max_samples`.

    Returns
    -------
    DataFrame
        A line for each ``change``, ``group`` (``"all"`` without `by`) and ``output``, and for each
        ``model`` of a dict. ``before`` and ``after`` are mean predictions over the group's
        ``rows``, and ``effect`` their difference. ``q05`` and ``q95`` are percentiles of the rows'
        own effects: they say how rows differ, and are no uncertainty. Refits give the mean of
        these, and add the standard deviation of their effects (``spread``). If they were fitted on
        bootstrap samples, ``low`` to ``high`` is a 95% interval for the effect. Several models are
        averaged over the rows for which all of them have a prediction.

    See Also
    --------
    individual_conditional_expectation : The whole curve of each row.

    References
    ----------
    V. Arel-Bundock, N. Greifer and A. Heiss (2024). How to interpret statistical models using
    marginaleffects for R and Python. *Journal of Statistical Software*, 111(9), 1-32.

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn_ice import average_effects
    >>> X = pd.DataFrame({"pay": [10, 20, 30, 40], "rate": [1, 1, 2, 2]})
    >>> raise_ = {"pay": lambda X: 1.1 * X["pay"]}
    >>> table = average_effects(lambda X: X["pay"] * X["rate"], X, raise_, by="rate")
    >>> table[["change", "group", "rows", "before", "after", "effect"]]
      change  group  rows  before  after  effect
    0    pay      1     2    15.0   16.5     1.5
    1    pay      2     2    70.0   77.0     7.0
    """
    given = Options.given(options, "average_effects", CURVE_OPTIONS)
    explainer = Explainer.of(estimator, X, given, [changes, by])
    data = explainer.data
    segments = Segments(np.zeros(len(data.table), int), ["all"])
    if by is not None:
        segments = segments_by(by, data.schema, data.table, data.rows)
    skipped: dict[Hashable, Reason] = {}
    if callable(changes) or isinstance(changes, Mapping):
        effects = _of_functions(explainer, changes)
    else:
        entries = data.entries(changes, data.schema)
        if any(len(entry) > 1 for entry in entries or ()):
            raise ValueError("changes holds a pair. To move two columns at once, pass a function.")
        distributions, skipped = explainer.grid_maker.candidates(entries, data.schema)
        maker = explainer.grid_maker
        contrasts = [
            contrasts_of(maker, one, entries is not None) for one in distributions.values()
        ]
        effects = _of_contrasts(explainer, contrasts)
    with explainer.progress:
        table = _averaged(explainer, effects, segments)
    if explainer.are_refits:
        table = _pooled_over_refits(table)
    elif len(explainer.models) == 1:
        table = table.drop(columns="model")
    table.attrs["coverage"] = {"rows": len(data.evaluated), "of_rows": len(data.table)}
    table.attrs["skipped"] = {name: str(reason) for name, reason in skipped.items()}
    return table


def _of_functions(explainer: Explainer, functions: Any) -> Iterator[_Effect]:
    """The effects of the user's own changes."""
    if not (
        isinstance(functions, Mapping) and functions and all(map(callable, functions.values()))
    ):
        raise ValueError(
            "changes must be a list of features, or a dict from a name to a function of X, such as "
            "{'Income': lambda X: 1.1 * X['Income']}."
        )
    rows = explainer.data.evaluated

    def predicted(table: Table) -> np.ndarray:
        found = []
        for name, model in explainer.models.items():
            cells = table.with_row_params(model.rows_at(rows).row_params)
            found.append(explainer.evaluator(name).own(cells, explainer.chosen_outputs(name)))
        return np.array(found)

    before = None
    for change, function in explainer.progress.over(functions.items()):
        table = changed(change, function, explainer.data)
        before = predicted(explainer.first_model.rows_at(rows)) if before is None else before
        yield _Effect(change, before, predicted(table if len(rows) == len(table) else table[rows]))


def _of_contrasts(explainer: Explainer, contrasts: list[Contrasts]) -> Iterator[_Effect]:
    """The effects of setting every row to one value, and then to another."""
    rows = explainer.data.evaluated
    most_points = max(
        2, _CELLS_AT_ONCE // (len(rows) * len(explainer.targets) * len(explainer.models))
    )
    for batch in explainer.progress.over(list(_batches(contrasts, most_points))):
        sweeps = [one.sweep for one in batch]
        curves = []
        for name, model in explainer.progress.over(explainer.models.items()):
            reducer = KeepCurves(explainer.chosen_outputs(name), None, np.ones(len(rows), bool))
            found = explainer.evaluator(name).run(model.rows_at(rows), sweeps, reducer)
            curves.append(found.individual.transpose(2, 0, 1))
        by_point = np.stack(
            curves, axis=1, out=np.empty(np.insert(curves[0].shape, 1, len(curves)))
        )
        start = 0
        for sweep, base, names in batch:
            for point, change in names.items():
                yield _Effect(change, by_point[start + base], by_point[start + point])
            start += sweep.n_points


def _batches(contrasts: list[Contrasts], most_points: int) -> Iterator[list[Contrasts]]:
    """The contrasts, with at `most_points` in a batch. A feature with many levels is split."""
    batch: list[Contrasts] = []
    n_points = 0
    for sweep, base, names in contrasts:
        for first in range(0, len(names), most_points - 1):
            points = list(names)[first : first + most_points - 1]
            if n_points + len(points) >= most_points:
                yield batch
                batch = []
                n_points = 0
            renamed = {i: names[point] for i, point in enumerate(points, 1)}
            batch.append(Contrasts(sweep.at(np.array([base, *points])), 0, renamed))
            n_points += len(points) + 1
    yield batch


def _averaged(explainer: Explainer, effects: Iterable[_Effect], segments: Segments) -> pd.DataFrame:
    """A line for each effect, segment and output. Warns of rows without a prediction."""
    data = explainer.data
    weights = data.weights_at(data.evaluated)
    codes = segments.codes[data.evaluated]
    members = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    groups = [(label, rows) for label, rows in zip(segments.labels, members) if len(rows)]
    names = [one.name for one in explainer.first_outputs.only(explainer.targets).members]
    lines = []
    with_gaps: dict[Hashable, None] = {}
    for change, befores, afters in effects:
        is_finite = (np.isfinite(befores) & np.isfinite(afters)).all(axis=0)
        if not is_finite.all():
            with_gaps[change] = None
        counts = is_finite if weights is None else is_finite & (weights > 0)
        for (model, before, after), (group, rows) in product(
            zip(explainer.models, befores, afters), groups
        ):
            for i, output in enumerate(names):
                keys = {"model": model, "change": change, "group": group, "output": output}
                counted = rows[counts[i, rows]]
                shares = None if weights is None else weights[counted]
                lines.append(keys | _statistics(before[i, counted], after[i, counted], shares))
    if with_gaps:
        warn(
            f"The model's predictions are not finite for some rows under {listing(with_gaps)}. "
            "Those rows are left out, and `rows` counts the others."
        )
    return pd.DataFrame(lines)


def _statistics(
    before: np.ndarray, after: np.ndarray, weights: np.ndarray | None
) -> dict[str, Any]:
    """The numbers of one line, from its rows' predictions."""
    if not len(before):
        return {"rows": 0} | dict.fromkeys(_STATISTICS, np.nan)
    effects = after - before
    means = [np.average(one, weights=weights) for one in (before, after, effects)]
    method: Any = "linear" if weights is None else "inverted_cdf"
    ends = np.quantile(effects, [0.05, 0.95], weights=weights, method=method)
    return {"rows": len(before)} | dict(zip(_STATISTICS, [*means, *ends]))


def _pooled_over_refits(table: pd.DataFrame) -> pd.DataFrame:
    """The mean of each line over the refits, with the spread of their effects."""
    refits = [part.reset_index(drop=True) for _, part in table.groupby("model")]
    effects = np.array([one["effect"] for one in refits])
    pooled = refits[0].drop(columns="model")
    for name in _STATISTICS:
        pooled[name] = np.mean([one[name] for one in refits], axis=0)
    spread = effects.std(axis=0, ddof=1)
    # The refits stand around the sample's effect as that stands around the truth, and their mean
    # has an error of its own. Refits that do not differ say nothing of either.
    margin = stdtrit(len(refits) - 1, 0.975) * spread * np.sqrt(1 + 1 / len(refits))
    margin[spread <= 1e-12 * abs(effects).max(axis=0)] = np.nan
    middle = pooled["effect"]
    return pooled.assign(spread=spread, low=middle - margin, high=middle + margin)
