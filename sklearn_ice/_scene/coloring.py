"""What the colour of a curve means."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._analysis.rules import abridged
from sklearn_ice._analysis.subgroups import Subgroups
from sklearn_ice._analysis.view import ResultView
from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._messages import level_text, level_texts
from sklearn_ice._result import CLASS_SCALES

# Okabe and Ito's colours without the pale yellow, then two of Paul Tol's.
SAFE_COLORS = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #882255 #999933".split()  # noqa: SIM905


class Group(NamedTuple):
    label: str
    color: int | None  # its place in the palette; None for the grey of missing values
    members: np.ndarray  # a mask over the kept rows


@dataclass(frozen=True, eq=False)
class Coloring:
    """Groups, or a number for each kept row, or neither: then curves have their output's colour."""

    title: str | None = None
    groups: list[Group] = field(default_factory=list)
    numbers: np.ndarray | None = None
    limits: tuple[float, float] = (0.0, 1.0)  # of the colour scale
    is_time: bool = False  # the numbers are days since 1970


def by_subgroups(subgroups: Subgroups) -> Coloring:
    if not subgroups.rules:
        return Coloring("no subgroups")
    title = f"rules explain {subgroups.explained:.0%}"
    title += ", partly the scale's bend" if subgroups.caveat else ""
    rules = [abridged(rule, 32) for rule in subgroups.rules]
    return _by_codes(subgroups.labels.to_numpy(), rules, title, {})


def by_values(view: ResultView, color_by: Any) -> Coloring:
    """By a feature, by its key, or by one value for each row."""
    if color_by in view.schema or np.ndim(color_by) == 0:
        feature = color_by if isinstance(color_by, Feature) else view.schema[color_by]
        column = feature.read(view.rows)
        name, is_categorical = feature.name, feature.is_categorical(column)
    else:
        column = view.result.sample.kept.pick("color_by", color_by)
        name = getattr(color_by, "name", None)
        is_categorical = column.kind == "level"
    title = None if name is None else str(name)
    codes, levels = column.factorize()
    if not is_categorical and len(levels) > len(SAFE_COLORS):
        return _by_scale(column, title)

    labels = level_texts(Column(levels).to_numpy())
    if len(labels) > len(SAFE_COLORS):  # the commonest levels keep a colour
        by_count = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")
        common = np.sort(by_count[: len(SAFE_COLORS) - 1])
        renumbered = np.append(np.full(len(labels), len(common)), -1)
        renumbered[common] = np.arange(len(common))
        codes = renumbered[codes]
        labels = [*(labels[code] for code in common), f"{len(labels) - len(common)} others"]
    outputs = view.result.outputs if view.result.quantity.scale in CLASS_SCALES else ()
    classes = {
        text: place
        for place, output in enumerate(outputs[: len(SAFE_COLORS)])
        for text in (level_text(output.key), output.name)
    }
    return _by_codes(codes, labels, title, classes)


def _by_codes(
    codes: np.ndarray, labels: list[str], title: str | None, classes: Mapping[str, int]
) -> Coloring:
    """A group that is one of the model's `classes` keeps the colour of that class's curves."""
    taken = {classes[label] for label in labels if label in classes}
    free = (color for color in count() if color not in taken)
    groups = [
        Group(label, classes[label] if label in classes else next(free), codes == code)
        for code, label in enumerate(labels)
    ]
    if (codes < 0).any():
        groups.append(Group("missing", None, codes < 0))
    return Coloring(title, groups)


def _by_scale(column: Column, title: str | None) -> Coloring:
    numbers = column.numbers()
    finite = numbers[np.isfinite(numbers)]
    low, high = np.quantile(finite, [0.02, 0.98])  # an outlier would leave the rest one colour
    limits = (low, high) if low < high else (finite.min(), finite.max())
    if column.kind == "duration":
        title = f"{title or ''} (days)".strip()
    return Coloring(title, [], numbers, limits, column.kind == "datetime")
