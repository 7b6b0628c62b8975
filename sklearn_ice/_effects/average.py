"""What does a change do, on average and for whom?"""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.segments import Segments, segments_by
from sklearn_ice._compute import Options
from sklearn_ice._compute.grids import GridMaker
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.changes import Contrasts, changed, contrasts_of
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.public import individual_conditional_expectation
from sklearn_ice._effects.reducers import KeepCurves
from sklearn_ice._messages import listing, warn

_NOT_FOR_EFFECTS = ("grid_resolution", "percentiles", "grid_method", "ale", "subsample", "y")
_CELLS_AT_ONCE = 2**23

# For one model: each change's name, and the rows' predictions (outputs, rows) before and after it.
_Effects = Iterator[tuple[Hashable, np.ndarray, np.ndarray]]


@inherit_parameters(individual_conditional_expectation, without=_NOT_FOR_EFFECTS)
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
    by : column name or array-like of shape (n_rows,), default=None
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
        these, and add the standard deviation of their effects (``spread``) and the 2.5th and
        97.5th percentiles (``low``, ``high``).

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
    given = Options.given({"random_state": 0} | options, "average_effects", _NOT_FOR_EFFECTS)
    explainer = Explainer.of(estimator, X, given)
    data, maker = explainer.data, GridMaker(explainer.data, given, [])
    segments = Segments(np.zeros(len(data.table), int), ["all"])
    if by is not None:
        segments = segments_by(by, data.schema, data.table, data.rows)
    if callable(changes) or (
        isinstance(changes, Mapping) and not (changes and all(map(callable, changes.values())))
    ):
        raise ValueError(
            "changes must be a list of features, or a dict from a name to a function of X, such as "
            "{'Income': lambda X: 1.1 * X['Income']}."
        )
    lines = _Lines(explainer, segments)
    with explainer.progress:
        if isinstance(changes, Mapping):
            for name, function in changes.items():
                lines.add_change(name, changed(name, function, data))
        else:
            for batch in _batches(list(contrasts_of(maker, changes)), explainer):
                lines.add_contrasts(batch)
    if lines.with_gaps:
        warn(
            f"The model's predictions are not finite for some rows under {listing(lines.with_gaps)}"
            ". Those rows are left out, and `rows` counts the others."
        )
    table = lines.table()
    table.attrs["coverage"] = {"rows": len(data.evaluated), "of_rows": len(data.table)}
    table.attrs["skipped"] = maker.skipped
    return table


def _batches(contrasts: list[Contrasts], explainer: Explainer) -> Iterator[list[Contrasts]]:
    """With so few points that all rows fit in memory. A feature with many levels is split."""
    n_held = len(explainer.data.evaluated) * len(explainer.targets)
    most, batch, n_points = max(2, _CELLS_AT_ONCE // n_held), list[Contrasts](), 0
    for sweep, base, names in contrasts:
        for first in range(0, len(names), most - 1):
            points = list(names)[first : first + most - 1]
            if n_points + len(points) >= most:
                yield batch
                batch, n_points = [], 0
            renamed = {i: names[point] for i, point in enumerate(points, 1)}
            batch.append(Contrasts(sweep.at(np.array([base, *points])), 0, renamed))
            n_points += len(points) + 1
    yield batch


class _Lines:
    def __init__(self, explainer: Explainer, segments: Segments) -> None:
        self.explainer, rows = explainer, explainer.data.evaluated
        self.weights = explainer.data.weights_at(rows)
        self.outputs = {x: one.only(explainer.targets) for x, one in explainer.outputs.items()}
        codes = segments.codes[rows]
        order, counts = np.argsort(codes, kind="stable"), np.bincount(codes)
        members = np.split(order, counts.cumsum()[:-1])
        self.groups = [(label, x) for label, x in zip(segments.labels, members) if len(x)]
        self.own: dict[Hashable, np.ndarray] = {}
        self.lines: list[dict[str, Any]] = []
        self.with_gaps: dict[Hashable, None] = {}

    def add_change(self, name: Hashable, table: Any) -> None:
        rows = self.explainer.data.evaluated

        def effects(model: Hashable) -> _Effects:
            evaluator, outputs = self.explainer.evaluator(model), self.outputs[model]
            before = evaluator.model.rows_at(rows)
            if model not in self.own:
                self.own[model] = evaluator.own(before, outputs)
            after = (table if len(rows) == len(table) else table[rows]).with_row_params(
                before.row_params
            )
            yield name, self.own[model], evaluator.own(after, outputs)

        self._add(effects)

    def add_contrasts(self, batch: list[Contrasts]) -> None:
        def effects(model: Hashable) -> _Effects:
            evaluator = self.explainer.evaluator(model)
            table = evaluator.model.rows_at(self.explainer.data.evaluated)
            reducer = KeepCurves(self.outputs[model], None, np.ones(len(table), bool))
            plan = evaluator.plan(table, [one.sweep for one in batch])
            curves = evaluator.evaluate(plan, reducer).individual
            curves, start = np.ascontiguousarray(curves.transpose(2, 0, 1)), 0
            for sweep, base, names in batch:
                yield from ((x, curves[start + base], curves[start + i]) for i, x in names.items())
                start += sweep.n_points

        self._add(effects)

    def _add(self, effects: Any) -> None:
        for model in self.explainer.models:
            for change, before, after in effects(model):
                for group, members in self.groups:
                    for output, *pair in zip(self.outputs[model].members, before, after):
                        keys = {
                            "model": model,
                            "change": change,
                            "group": group,
                            "output": output.name,
                        }
                        self.lines.append(keys | self._statistics(change, members, *pair))

    def _statistics(
        self, change: Hashable, members: np.ndarray, before: np.ndarray, after: np.ndarray
    ) -> dict[str, Any]:
        is_finite = np.isfinite(before[members]) & np.isfinite(after[members])
        if not is_finite.all():
            self.with_gaps[change] = None
        members = members[
            is_finite if self.weights is None else is_finite & (self.weights[members] > 0)
        ]
        names = ("before", "after", "effect", "q05", "q95")
        if not len(members):
            return {"rows": 0} | dict.fromkeys(names, np.nan)
        weights = None if self.weights is None else self.weights[members]
        before, after = before[members], after[members]
        means = [np.average(one, weights=weights) for one in (before, after, after - before)]
        how: Any = "linear" if weights is None else "inverted_cdf"
        ends = np.quantile(after - before, [0.05, 0.95], weights=weights, method=how)
        return {"rows": len(members)} | dict(zip(names, [*means, *ends]))

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.lines)
        if not self.explainer.are_refits:
            return table if len(self.explainer.models) > 1 else table.drop(columns="model")
        refits = [part.reset_index(drop=True) for _, part in table.groupby("model")]
        table, effects = refits[0].drop(columns="model"), np.array([x["effect"] for x in refits])
        for name in ("before", "after", "effect", "q05", "q95"):
            table[name] = np.mean([one[name] for one in refits], axis=0)
        low, high = np.quantile(effects, [0.025, 0.975], axis=0)
        return table.assign(spread=effects.std(axis=0, ddof=1), low=low, high=high)
