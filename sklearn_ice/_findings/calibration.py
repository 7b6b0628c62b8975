"""The stretches of a feature where the model is off by more than chance."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._findings import words
from sklearn_ice._findings.builder import FindingsBuilder
from sklearn_ice._findings.finding import Finding
from sklearn_ice._formats import number
from sklearn_ice._result import ICEResult, Outcomes

_FALSE_ALARMS = 0.01  # the chance that a right model gets any finding
_MOST_STRETCHES = 3  # in a sentence


class Stretch(NamedTuple):
    feature: Hashable
    output: int
    bins: list[int]  # neighbours that are off the same way
    rows: int
    actual: float
    predicted: float


def outcome_findings(builder: FindingsBuilder, model: Hashable) -> Iterator[Finding]:
    """A finding for each feature and output that has any stretch off, or else one for all."""
    result = builder.survey.results[model]
    if not (outcomes := next(iter(result.values())).outcomes):
        return
    stretches, n_tests = _stretches_off(result)
    n_rows = int(outcomes.rows.sum())
    by_panel = dict[tuple[Hashable, int], list[Stretch]]()
    covers = f"{words.rows_covered(n_rows, result.sample.n_given)} Allows for chance in "
    covers += f"{words.counted(n_tests, 'comparison')}. On training rows, a good fit proves little."
    where = {"check": "outcomes", "model": model, "covers": covers, "of_rows": n_rows}
    for stretch in stretches:
        by_panel.setdefault((stretch.feature, stretch.output), []).append(stretch)
    for (feature, output), found in by_panel.items():
        name = builder.name(feature)
        size = sum(stretch.rows for stretch in found)
        ways = {"high" if one.predicted > one.actual else "low" for one in found}
        fault = f"too {ways.pop()}" if len(ways) == 1 else "off"
        quantity = replace(result.quantity, scale=_mean_scale(result)).noun(
            result.output_names[output]
        )
        sentences = [_sentence(name, result[feature].outcomes, one) for one in found]
        among = words.share_of_rows(size, n_rows)
        yield builder.note(
            feature=feature,
            output=output,
            headline=f"Along {name}, the {quantity} is {fault} for {among}.",
            particulars=" ".join(sentences[:_MOST_STRETCHES]),
            in_full=tuple(sentences[_MOST_STRETCHES:]),
            n_rows=size,
            **where,
        )
    if not stretches:
        along = "any feature" if builder.has_all_features else "the features looked at"
        status = builder.status_of_pass(result) if n_rows == result.sample.n_given else "partial"
        headline = f"Predictions and outcomes do not part by more than chance along {along}."
        if not n_tests:
            status = "unchecked"
            headline = "Too few outcomes are known to compare predictions with."
        yield builder.note(status=status, headline=headline, **where)


def _mean_scale(result: ICEResult) -> str:
    """The scale of the curves before any log is taken."""
    scale = result.quantity.scale
    return {"log": "prediction", "log-odds": "probability"}.get(scale, scale)


def _sentence(name: str, outcomes: Any, stretch: Stretch) -> str:
    """A stretch with its means, in words."""
    values = words.span(outcomes.labels[stretch.bins[0]], outcomes.labels[stretch.bins[-1]])
    # With a digit more wherever two would hide much of the gap.
    size = max(abs(stretch.actual), abs(stretch.predicted)) / abs(
        stretch.actual - stretch.predicted
    )
    digits = 2 + int(np.log10(size).clip(0) + 0.5)
    actual, predicted = (number(x, digits=digits) for x in (stretch.actual, stretch.predicted))
    return (
        f"Where {name} is {values} ({words.counted(stretch.rows, 'row')}), it averages "
        f"{predicted} against an actual {actual}."
    )


def _stretches_off(result: ICEResult) -> tuple[list[Stretch], int]:
    """The stretches, with the most error first, and how many bins could be tested."""
    outcomes = {name: curves.outcomes for name, curves in result.items() if curves.outcomes}
    p_values = np.concatenate([one.p_values.ravel() for one in outcomes.values()])
    p_values = np.sort(p_values[~np.isnan(p_values)])
    # Holm's step-down procedure
    is_rejected = p_values <= _FALSE_ALARMS / np.arange(len(p_values), 0, -1)
    bar = p_values[np.logical_and.accumulate(is_rejected)].max(initial=-1)
    found = [x for name, one in outcomes.items() for x in _runs(name, one, bar)]
    return sorted(found, key=lambda x: -_size(x, outcomes)), len(p_values)


def _size(stretch: Stretch, outcomes: Mapping[Hashable, Outcomes]) -> float:
    """A stretch's squared error over all its rows, in units of the least gap that matters."""
    unit = outcomes[stretch.feature].least_gap[stretch.output] or 1
    return stretch.rows * ((stretch.actual - stretch.predicted) / unit) ** 2


def _runs(name: Hashable, outcomes: Outcomes, bar: float) -> Iterator[Stretch]:
    """The stretches of neighbouring bins that are off the same way, with p-values up to `bar`."""
    gaps = outcomes.actual - outcomes.predicted
    is_off = (outcomes.p_values <= bar) & (abs(gaps) > outcomes.least_gap[:, None])
    for output, signs in enumerate(np.where(is_off, np.sign(gaps), 0)):
        is_alone = np.isnan(outcomes.positions)  # levels, and the bins that stand apart
        starts = np.flatnonzero((np.diff(signs) != 0) | is_alone[1:]) + 1
        for bins in np.split(np.arange(len(signs)), starts):
            if signs[bins[0]]:
                weights = outcomes.weights[bins]
                means = (
                    x[output, bins] @ weights / weights.sum()
                    for x in (outcomes.actual, outcomes.predicted)
                )
                yield Stretch(name, output, bins.tolist(), int(outcomes.rows[bins].sum()), *means)
