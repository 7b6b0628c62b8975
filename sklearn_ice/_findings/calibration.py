"""Findings on where the model is off by more than chance."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.calibration import Level, Misfit, find_misfits, levels_of
from sklearn_ice._data import Column
from sklearn_ice._findings import words
from sklearn_ice._findings.builder import FindingsBuilder
from sklearn_ice._findings.finding import Finding
from sklearn_ice._formats import number
from sklearn_ice._result import ICEResult, Outcomes

_MOST_STRETCHES = 3  # in a sentence
_CLEARLY_OFF = 2  # standard errors, for a bin of a feature that is off as a whole
_FEWEST_ROWS = 50  # for finding nothing to mean anything


def outcome_findings(builder: FindingsBuilder, model: Hashable) -> Iterator[Finding]:
    """A finding for each output's level and each feature that is off, or else one for all."""
    result = builder.survey.results[model]
    outcomes = {name: curves.outcomes for name, curves in result.items() if curves.outcomes}
    if not outcomes:
        return
    n_rows = int(next(iter(outcomes.values())).rows.sum())
    levels = levels_of(outcomes)
    misfits, tested = find_misfits(outcomes)
    covers = (
        f"{words.rows_covered(n_rows, result.sample.kept.n_in_x)} Allows for chance in testing the "
        f"level and {words.counted(len(tested), 'feature')}. On training rows, a good fit proves "
        "little."
    )
    where = {"check": "outcomes", "model": model, "covers": covers, "of_rows": n_rows}
    found = [_of_level(result, i, one, n_rows) for i, one in enumerate(levels) if one.is_off]
    for misfit in misfits:
        found.append(_of_feature(builder, result, misfit, outcomes[misfit.feature], levels))
    for fields in found or [_of_nothing(builder, result, levels, tested, n_rows)]:
        yield builder.note(**fields, **where)


def _of_level(result: ICEResult, output: int, level: Level, n_rows: int) -> dict[str, Any]:
    """The fields of the finding that an output is off on the whole."""
    way = "high" if level.predicted > level.actual else "low"
    return {
        "output": output,
        "n_rows": n_rows,
        "headline": f"On the whole, the {_quantity(result, output)} is too {way}.",
        "detail": f"It {_against(level.predicted, level.actual)}.",
    }


def _of_feature(
    builder: FindingsBuilder, result: ICEResult, misfit: Misfit, bins: Outcomes, levels: list[Level]
) -> dict[str, Any]:
    """The fields of the finding that an output is off along a feature."""
    output = misfit.output
    stretches = _stretches(misfit.z, bins)
    name = builder.name(misfit.feature)
    sentences = []
    means = []
    for stretch in stretches:
        span = words.span(bins.labels[stretch[0]], bins.labels[stretch[-1]])
        values = builder.labels.of_level(misfit.feature, span)
        n_rows = int(bins.rows[stretch].sum())
        rows = words.counted(n_rows, "row")
        predicted = np.average(bins.predicted[output, stretch], weights=bins.weights[stretch])
        actual = np.average(bins.actual[output, stretch], weights=bins.weights[stretch])
        sentences.append(f"Where {name} is {values} ({rows}), it {_against(predicted, actual)}.")
        which = f"where {name} is missing" if _is_missing(bins, stretch[0]) else f"alike in {name}"
        means.append((n_rows, f"For {rows} {which}, it {_against(predicted, actual)}."))
    ways = {"too low" if misfit.z[stretch[0]] > 0 else "too high" for stretch in stretches}
    fault = ways.pop() if len(ways) == 1 and not levels[output].is_off else "off"
    size = sum(int(bins.rows[stretch].sum()) for stretch in stretches)
    axis = result[misfit.feature].axis
    named = bins.points[np.concatenate(stretches)]
    among = words.share_of_rows(size, int(bins.rows.sum()))
    return {
        "feature": misfit.feature,
        "output": output,
        "n_rows": size,
        "headline": f"Along {name}, the {_quantity(result, output)} is {fault} for {among}.",
        "detail": "This is besides the gap on the whole." if levels[output].is_off else "",
        "particulars": " ".join(sentences[:_MOST_STRETCHES]),
        "in_full": tuple(sentences[_MOST_STRETCHES:]),
        "means": tuple(means[:_MOST_STRETCHES]),
        "rows": _rows_in(builder, misfit.feature, bins, np.concatenate(stretches)),
        "stretch": Column(axis.values[named[named >= 0]]) if axis.is_categorical else None,
    }


def _is_missing(bins: Outcomes, i: int) -> bool:
    return pd.isna(bins.labels[i]) is True


def _rows_in(
    builder: FindingsBuilder, feature: Hashable, bins: Outcomes, chosen: np.ndarray
) -> np.ndarray:
    """The positions in X of the rows whose value lies in the `chosen` bins."""
    column = builder.sample.schema.named(feature).read(builder.sample.table)
    axis = builder.result[feature].axis
    points = axis.nearest(column)
    is_in = np.isin(points, bins.points[chosen]) & (points >= 0)
    for i in chosen:
        label = bins.labels[i]
        if _is_missing(bins, i):
            is_in |= column.missing
        elif np.isfinite(bins.positions[i]):
            numbers = np.where(column.equals_any(axis.specials), np.nan, column.numbers())
            low = high = bins.positions[i]
            is_closed = True
            if isinstance(label, pd.Interval):
                low, high = Column(column.hold([label.left, label.right])).numbers()
                is_closed = label.closed_left
            is_in |= (numbers >= low if is_closed else numbers > low) & (numbers <= high)
    return builder.positions[is_in]


def _of_nothing(
    builder: FindingsBuilder,
    result: ICEResult,
    levels: list[Level],
    tested: list[Hashable],
    n_rows: int,
) -> dict[str, Any]:
    """The fields of the finding that nothing is off, or that it is too early to tell."""
    tolerances = np.array([level.tolerance for level in levels])
    shares = np.array([min(level.predicted, 1 - level.predicted) for level in levels])
    has_few_events = _mean_scale(result) == "probability" and (tolerances > shares).all()
    if n_rows < _FEWEST_ROWS or has_few_events or np.isnan(tolerances).any() or not tested:
        return {
            "status": "unchecked",
            "headline": "Too few outcomes are known to compare predictions with.",
        }
    is_whole = builder.has_all_features and len(tested) == len(result)
    along = "any feature" if is_whole else "the features looked at"
    has_all = n_rows == result.sample.kept.n_in_x and set(builder.important) <= set(tested)
    return {
        "status": builder.status_of_pass(result, on_grids=False) if has_all else "partial",
        "headline": f"Predictions and outcomes do not part by more than chance along {along}.",
        "detail": f"On the whole, a gap of up to {number(tolerances.max())} could be chance, and "
        "in a part of the rows a larger one.",
    }


def _stretches(z: np.ndarray, bins: Outcomes) -> list[np.ndarray]:
    """The runs of neighbouring bins that are off the same way, the clearest first."""
    signs = np.sign(z) * (abs(z) >= min(_CLEARLY_OFF, 0.75 * abs(z).max()))
    is_alone = np.isnan(bins.positions)  # levels, and the bins that stand apart
    starts = np.flatnonzero((np.diff(signs) != 0) | is_alone[1:]) + 1
    runs = [run for run in np.split(np.arange(len(z)), starts) if signs[run[0]]]
    return sorted(runs, key=lambda run: -z[run] @ z[run])


def _against(predicted: float, actual: float) -> str:
    """Two means in words, with a digit more wherever two would hide much of their gap."""
    size = max(abs(actual), abs(predicted)) / (abs(actual - predicted) or np.inf)
    digits = 2 + int(np.log10(max(size, 1)) + 0.5)
    one, other = (number(mean, digits=digits) for mean in (predicted, actual))
    return f"averages {one} against an actual {other}"


def _quantity(result: ICEResult, output: int) -> str:
    return replace(result.quantity, scale=_mean_scale(result)).noun(result.output_names[output])


def _mean_scale(result: ICEResult) -> str:
    """The scale of the curves before any log is taken."""
    scale = result.quantity.scale
    return {"log": "prediction", "log-odds": "probability"}.get(scale, scale)
