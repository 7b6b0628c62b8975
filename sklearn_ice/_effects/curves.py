"""The one road from problems to results."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod
from platform import python_version
from typing import Any

import numpy as np

from sklearn_ice._about import __version__
from sklearn_ice._analysis.ranking import strongest_features, what_fits
from sklearn_ice._compute import Evaluator, Path, Problem, Progress
from sklearn_ice._compute.grids import GridMaker, check_result_size
from sklearn_ice._compute.jobs import OWN_PREDICTION
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._effects.local import local_effects
from sklearn_ice._effects.reducers import KeepCurves
from sklearn_ice._features import Feature
from sklearn_ice._grid import Grid, check_size
from sklearn_ice._messages import listing, warn
from sklearn_ice._model import Outputs, final_step
from sklearn_ice._result import Curves, ICEResult, Output, Scope, Surface, Untrimmed
from sklearn_ice._result.selection import trimmed

_SCREENING_POINTS = 8
# scikit-learn's `pd_results` has every row and class, drawn or not. So has ours, up to this size.
_MAX_UNTRIMMED_BYTES = 128 * 2**20

Grids = Mapping[Feature, Grid]


def compute(
    problems: Sequence[Problem], features: Any, verbose: int | None, for_figure: bool = False
) -> list[ICEResult]:
    """A result for each problem, all on the same grids. For a figure, only what it has room for."""
    first, maker = problems[0], GridMaker(problems)
    with Progress(verbose) as progress:
        entries = first.entries(features)
        is_screened = for_figure and entries is None
        grids = maker.grids(entries, 0 if is_screened else len(first.kept) * len(problems))
        pairs = [entry for entry in dict.fromkeys(entries or ()) if len(entry) == 2]
        for pair in pairs:
            check_size(tuple(one.name for one in pair), prod(len(grids[x]) for x in pair), False)

        evaluators = [Evaluator(problem, progress) for problem in problems]
        wanted = first.outputs.positions(first.options.target)
        scope = Scope(
            entries=tuple(tuple(one.name for one in entry) for entry in entries or zip(grids)),
            features_were_named=entries is not None,
            outputs_were_named=first.options.target is not None,
            is_for_figure=for_figure,
        )
        omitted = {}
        if for_figure:
            n_entries, n_outputs = what_fits(scope, len(wanted))
            scope = replace(scope, n_omitted_outputs=len(wanted) - n_outputs)
            wanted = wanted[:n_outputs]
            if n_entries < len(scope.entries):
                chosen = _screen(evaluators, grids, wanted, n_entries)
                reason = f"the figure had room for the {n_entries} with the largest effect"
                omitted = {one.name: reason for one in grids if one not in chosen}
                grids = {feature: grids[feature] for feature in chosen}
                scope = replace(scope, entries=tuple((one.name,) for one in chosen))
        check_result_size(len(problems) * len(wanted) * len(first.kept) * _n_points(grids))

        has_room = for_figure and len(problems) == 1
        results = [_whole_result(one, grids, pairs, wanted, has_room) for one in evaluators]
    return [replace(one, scope=scope, skipped=maker.skipped, omitted=omitted) for one in results]


def _n_points(grids: Grids) -> int:
    return sum(map(len, grids.values()))


def _whole_result(
    evaluator: Evaluator,
    grids: Grids,
    pairs: Sequence[tuple[Feature, ...]],
    wanted: list[int],
    may_keep_untrimmed: bool,
) -> ICEResult:
    problem, positions = evaluator.problem, wanted
    rows = problem.kept
    if may_keep_untrimmed:
        every = wanted if problem.outputs.is_binary else list(range(len(problem.outputs)))
        most_rows = _MAX_UNTRIMMED_BYTES / (8 * _n_points(grids) * len(every))
        rows = problem.evaluated if len(problem.evaluated) <= most_rows else rows
        positions = every if len(rows) <= most_rows else wanted
    outputs = problem.outputs.only(positions)
    result, gaps = _curves(evaluator, grids, outputs, problem.evaluated, rows)

    surfaces = {}
    for pair in pairs:
        names = tuple(one.name for one in pair)
        surfaces[names], has_gaps = _surface(evaluator, {one: grids[one] for one in pair}, outputs)
        gaps += names * has_gaps
    curves = dict(result.curves)
    for feature, grid in grids.items() if problem.options.ale else ():
        ale = local_effects(evaluator, feature, grid.axis, outputs)
        curves[feature.name] = replace(curves[feature.name], ale=ale)
    result = replace(result, curves=curves, pairs=surfaces)
    warn_of_nonfinite(gaps)

    if positions == wanted and len(rows) == len(problem.kept):
        return result
    untrimmed = Untrimmed(
        curves=curves,
        pairs=surfaces,
        outputs=tuple(map(positions.index, wanted)),
        rows=np.searchsorted(rows, problem.kept),
    )
    return replace(trimmed(result, untrimmed.outputs, untrimmed.rows), untrimmed=untrimmed)


def _curves(
    evaluator: Evaluator, grids: Grids, outputs: Outputs, evaluated: np.ndarray, kept: np.ndarray
) -> tuple[ICEResult, list[Any]]:
    """The result, and the features whose curves have gaps."""
    problem = evaluator.problem
    table, weights = problem.rows_at(evaluated)
    individual, average, has_gaps, mean_log = evaluator.evaluate(
        table,
        [*(_path(problem, feature, grid) for feature, grid in grids.items()), OWN_PREDICTION],
        KeepCurves(outputs, weights, np.isin(evaluated, kept, kind="table")),
    )
    sample, own = problem.sample(kept, evaluated), individual[..., -1].copy()
    curves, gaps, start = {}, [], 0
    for feature, grid in grids.items():
        points = slice(start, start := start + len(grid))
        curves[feature.name] = Curves(
            axis=grid.axis,
            individual=individual[..., points],
            average=average[:, points],
            observed=feature.read(sample.table).to_numpy(),
            own=own,
            own_average=average[:, -1],
            mean_log_probability=None if mean_log is None else mean_log[:, points],
        )
        gaps += [feature.name] if has_gaps[points].any() else []
    result = ICEResult(
        curves=curves,
        outputs=tuple(Output(one.name, one.key, one.aliases) for one in outputs.members),
        quantity=outputs.quantity,
        sample=sample,
        scope=Scope(
            entries=tuple(zip(curves)), features_were_named=False, outputs_were_named=False
        ),
        method="+".join(evaluator.engines),
        fallback_reason=evaluator.fallback_reason,
        skipped={},
        call=_record(problem),
    )
    return result, gaps


def _path(problem: Problem, feature: Feature, grid: Grid) -> Path:
    return Path(feature.name, feature.write(grid.values, problem.table))


def _surface(evaluator: Evaluator, grids: Grids, outputs: Outputs) -> tuple[Surface, bool]:
    """Sweep the first feature at each value of the second. Also says whether there were gaps."""
    problem = evaluator.problem
    first, second = (_path(problem, feature, grid) for feature, grid in grids.items())
    table, weights = problem.rows_at(problem.evaluated)
    reducer = KeepCurves(outputs, weights, np.zeros(len(table), bool))
    found = evaluator.evaluate(table, [first], reducer, crossed=second)
    across, down = (grid.axis.values for grid in grids.values())
    average = found.average.reshape(len(outputs), len(across), len(down))
    return Surface(grid_values=(across, down), average=average), bool(found.has_gaps.any())


def _screen(
    evaluators: Sequence[Evaluator], grids: Grids, wanted: list[int], count: int
) -> list[Feature]:
    """Rank the features on a few rows and a few grid points, and keep the strongest."""
    problem = evaluators[0].problem
    candidates = problem.evaluated
    if problem.weights is not None:
        candidates = candidates[problem.weights[candidates] > 0]
    rows = candidates[spread_out(len(candidates), np.clip(20_000 // len(grids), 24, 100))]
    coarse = {
        feature: grid.thinned(_SCREENING_POINTS * (4 if grid.axis.is_categorical else 1))
        for feature, grid in grids.items()
    }
    trials = [
        _curves(one, coarse, one.problem.outputs.only(wanted), rows, rows)[0] for one in evaluators
    ]
    return [problem.schema.named(name) for name in strongest_features(trials, count)]


def _record(problem: Problem) -> dict[str, Any]:
    models = (problem.estimator, final_step(problem.estimator))
    libraries = ["numpy", "pandas", "sklearn", *(type(x).__module__.split(".")[0] for x in models)]
    versions = {name: getattr(sys.modules.get(name), "__version__", None) for name in libraries}
    names = dict.fromkeys(getattr(model, "__name__", type(model).__name__) for model in models)
    return {
        "model": " of ".join(map(str, names)),
        "versions": {"sklearn_ice": __version__, "python": python_version()}
        | {name: str(version) for name, version in versions.items() if version},
        "options": problem.options.record(),
    }


def warn_of_nonfinite(features: Sequence[Any]) -> None:
    if features:
        warn(
            f"The model's predictions are not finite (NaN or infinite) for some rows or values of "
            f"{listing(dict.fromkeys(features))}. Curves have gaps there, and an average covers "
            "the rows that have none at that point. Look for missing values that the model cannot "
            "handle, or narrow the grid."
        )
