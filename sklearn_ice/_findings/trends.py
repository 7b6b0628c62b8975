"""Say which way a feature's average curve goes."""

import numpy as np

from sklearn_ice._analysis.survey import Key
from sklearn_ice._findings.builder import FindingsBuilder
from sklearn_ice._formats import level_texts

_BULK = (0.025, 0.975)  # of the rows, whose values a direction speaks of
_MOSTLY = 0.25  # of the curve's height, that a rise may fall back by
_WORTH_SAYING = 0.5  # the average's height, as a share of the rows' typical movement


def trend_of(builder: FindingsBuilder, key: Key) -> str:
    """Such as "rises with Income". Empty where the average has no shape that words can give."""
    curves = builder.survey.results[key.model][key.feature]
    measured = curves.for_statistics(slice(key.output, key.output + 1))
    axis = measured.axis
    [average] = measured.average
    name = builder.name(key.feature)
    least = _WORTH_SAYING * builder.survey.lines[key]["effect"]
    if axis.counts is None or not np.isfinite(average).all():
        return ""
    if axis.is_categorical or (len(axis.positions) == 2 and key.feature in builder.labels.levels):
        if key.feature in builder.secret or np.ptp(average) <= least:
            return ""
        texts = level_texts(axis.values)
        top, bottom = (
            builder.labels.of_level(key.feature, texts[point])
            # Of levels that tie, the commonest.
            for point in (np.lexsort([axis.counts, sign * average])[-1] for sign in (1, -1))
        )
        if len(axis) == 2:
            return f"is higher where {name} is {top} than where it is {bottom}"
        return f"is highest where {name} is {top} and lowest where it is {bottom}"

    reached = axis.counts[axis.ascending].cumsum()
    first, last = reached.searchsorted(np.multiply(_BULK, reached[-1]))
    heights = average[axis.ascending[first : last + 1]]
    if np.ptp(heights) > least:
        return _shape(heights, name)
    if axis.has_missing and (abs(average[-1] - heights) > least).all():
        return f"is {'higher' if average[-1] > heights[0] else 'lower'} where {name} is missing"
    return ""


def _shape(heights: np.ndarray, name: str) -> str:
    """The words for a curve along a number, from its lowest value to its highest."""
    slack = _MOSTLY * np.ptp(heights)
    for sign, way, back in ((1, "rises", "falls"), (-1, "falls", "rises")):
        upward = sign * heights
        if (setback := _largest_fall(upward)) <= slack:
            return f"{'mostly ' * bool(setback > 0)}{way} with {name}"
        turn = upward.argmax()
        sides = (upward[: turn + 1], upward[turn:][::-1])
        if all(_largest_fall(side) <= slack < side[-1] - side[0] for side in sides):
            return f"first {way} and then {back} with {name}"
    return f"goes up and down with {name}"


def _largest_fall(heights: np.ndarray) -> float:
    return float((np.maximum.accumulate(heights) - heights).max())
