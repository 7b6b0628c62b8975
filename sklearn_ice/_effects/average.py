"""What does a change do, on average and for whom?"""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._analysis.segments import Segments, segments_by
from sklearn_ice._compute import Evaluator, Options
from sklearn_ice._compute.options import CURVE_OPTIONS
from sklearn_ice._data import Table
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.changes import Contrasts, changed, contrasts_of
from sklearn_ice._effects.effect_table import (
    STATISTICS,
    Averages,
    Effects,
    averaged,
    bootstrap_margin,
    interval,
    long_table,
)
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.public import individual_conditional_expectation
from sklearn_ice._effects.reducers import KeepCurves
from sklearn_ice._messages import listing, warn
from sklearn_ice._result import Reason

_CELLS_AT_ONCE = 2**23
_FEW_CELLS = 2**16  # which fit at once even with 128 outputs each


class _Asked(NamedTuple):
    """A model to ask. `is_fold` if it is one of a cross-validation's, to be asked for all rows."""

    name: Hashable
    evaluator: Evaluator
    is_fold: bool = False


@inherit_parameters(individual_conditional_expectation, without=CURVE_OPTIONS)
def average_effects(
    estimator: Any, X: Any, changes: Any = None, *, by: Any = None, **options: Any
) -> pd.DataFrame:
    """Change every row, and average what that does to its prediction.

    Parameters
    ----------
    estimator : object, dict or list
        A fitted model, or rivals by name. For an interval, the dict of ``cross_validate``, or a
        list of refits on bootstrap samples.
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
        bootstrap samples, ``low`` to ``high`` is a 95% interval for the effect. A
        cross-validation gives the effect on held-out rows, and the same three columns from its
        splits. Several models are averaged over the rows for which all of them have a prediction.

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
    asked = [_Asked(name, explainer.evaluator(name)) for name in explainer.models]
    for name, folds in explainer.folds.items():
        asked += [_Asked(name, Evaluator(one, explainer.progress), True) for one in folds.models]
    skipped: dict[Hashable, Reason] = {}
    if callable(changes) or isinstance(changes, Mapping):
        effects = _of_functions(explainer, asked, changes)
    else:
        entries = data.entries(changes, data.schema)
        if any(len(entry) > 1 for entry in entries or ()):
            raise ValueError("changes holds a pair. To move two columns at once, pass a function.")
        maker = explainer.grid_maker
        contrasts, skipped = maker.candidates(
            entries, data.schema, lambda one: contrasts_of(maker, one, entries is not None)
        )
        effects = _of_contrasts(explainer, asked, list(contrasts.values()))
    with explainer.progress:
        evaluated = segments._replace(codes=segments.codes[data.evaluated])
        averages = averaged(effects, evaluated, data.weights_at(data.evaluated))
    if averages.with_gaps:
        warn(
            "The model's predictions are not finite for some rows under "
            f"{listing(averages.with_gaps)}. Those rows are left out, and `rows` counts the others."
        )
    table = _table(explainer, asked, averages)
    table.attrs["coverage"] = {"rows": len(data.evaluated), "of_rows": len(data.table)}
    table.attrs["skipped"] = {name: str(reason) for name, reason in skipped.items()}
    return table


def _of_functions(explainer: Explainer, asked: list[_Asked], functions: Any) -> Iterator[Effects]:
    """The effects of the user's own changes."""
    if not (
        isinstance(functions, Mapping) and functions and all(map(callable, functions.values()))
    ):
        raise ValueError(
            "changes must be a list of features, or a dict from a name to a function of X, such as "
            "{'Income': lambda X: 1.1 * X['Income']}."
        )
    data = explainer.data
    rows = data.evaluated

    def predicted(table: Table) -> np.ndarray:
        table = table if len(rows) == len(table) else table[rows]
        found = []
        for name, evaluator, _ in asked:
            cells = table.with_row_params(evaluator.rows_at(rows).row_params)
            found.append(evaluator.own(cells, explainer.chosen_outputs(name)))
        return np.array([found])

    before = None
    for change, function in explainer.progress.over(functions.items()):
        table = data.repeated(changed(change, function, data))
        before = predicted(data.table) if before is None else before
        yield Effects([change], before, predicted(table))


def _of_contrasts(
    explainer: Explainer, asked: list[_Asked], contrasts: list[Contrasts]
) -> Iterator[Effects]:
    """The effects of setting every row to one value, and then to another."""
    rows = explainer.data.evaluated
    cells_per_point = len(rows) * len(asked)
    if cells_per_point * sum(one.sweep.n_points for one in contrasts) > _FEW_CELLS:
        cells_per_point *= len(explainer.targets)  # which takes a call of the model to know
    most_points = max(2, _CELLS_AT_ONCE // cells_per_point)
    for batch in explainer.progress.over(list(_batches(contrasts, most_points))):
        sweeps = [one.sweep for one in batch]
        curves = []
        for name, evaluator, _ in explainer.progress.over(asked):
            plan = evaluator.plan(evaluator.rows_at(rows), sweeps)  # which finds the outputs too
            reducer = KeepCurves(explainer.chosen_outputs(name), None, np.ones(len(rows), bool))
            curves.append(evaluator.evaluate(plan, reducer).individual)
        by_point = np.ascontiguousarray(np.moveaxis(np.array(curves), -1, 0))
        starts = np.cumsum([0, *(sweep.n_points for sweep in sweeps)])
        bases = [start + one.base for one, start in zip(batch, starts) for _ in one.names]
        points = [start + point for one, start in zip(batch, starts) for point in one.names]
        changes: list[Hashable] = [change for one in batch for change in one.names.values()]
        yield Effects(changes, by_point.take(bases, axis=0), by_point.take(points, axis=0))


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


def _table(explainer: Explainer, asked: list[_Asked], averages: Averages) -> pd.DataFrame:
    """A line for each change, model, group and output. Refits share one."""
    names = list(explainer.models)
    effects = averages.numbers["effect"].swapaxes(0, 1)
    numbers = {column: values[:, : len(names)] for column, values in averages.numbers.items()}
    if explainer.are_refits:
        refits = effects[: len(names), :, None]
        names = [None]
        means = {column: numbers[column].mean(axis=1, keepdims=True) for column in STATISTICS}
        numbers = {"rows": numbers["rows"][:, :1]} | means
        numbers |= interval(numbers["effect"], refits, bootstrap_margin(refits))
    elif explainer.folds:
        by_model = []
        for name, own in zip(names, effects):
            refits = effects[[one.name == name and one.is_fold for one in asked]]
            factor = explainer.folds[name].factor if len(refits) else None
            refits = refits if len(refits) else own[None]
            by_model.append(interval(own, refits, (factor or np.nan) * refits.std(axis=0)))
        numbers |= {x: np.stack([one[x] for one in by_model], axis=1) for x in by_model[0]}
    outputs = [one.name for one in explainer.first_outputs.only(explainer.targets).members]
    table = long_table(
        numbers, change=averages.changes, model=names, group=averages.groups, output=outputs
    )
    model = table.pop("model")
    if len(names) > 1:
        table.insert(0, "model", model)
    return table
