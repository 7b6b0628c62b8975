"""What the colour of a curve means."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._analysis.labels import Labels
from sklearn_ice._analysis.rules import written
from sklearn_ice._analysis.segments import read_by
from sklearn_ice._analysis.subgroups import Subgroups
from sklearn_ice._analysis.view import ResultView
from sklearn_ice._data import Column, Rows, Table
from sklearn_ice._features import Feature, Schema
from sklearn_ice._formats import counted, level_text, level_texts
from sklearn_ice._result import CLASS_SCALES, Grouping

# Okabe and Ito's colours without the pale yellow, then two of Paul Tol's.
SAFE_COLORS = "#0072B2 #D55E00 #009E73 #CC79A7 #E69F00 #56B4E9 #882255 #999933".split()  # noqa: SIM905
_FEW_ROWS = 30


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
    is_stored: bool = False  # whether the result has the groups' averages over all rows


def by_subgroups(subgroups: Subgroups, labels: Labels) -> Coloring:
    if not subgroups.rules:
        return Coloring("no subgroups")
    title = f"rules explain {subgroups.explained:.0%}"
    title += ", partly by the rows' level" if subgroups.caveat else ""
    rules = [written(labels.on_rule(rule), 32) for rule in subgroups._rules]
    return _by_codes(subgroups.labels.to_numpy(), rules, title, {})


def grouping_of(color_by: Any, schema: Schema, table: Table, rows: Rows) -> Grouping | None:
    """None for a number with too many values, which gets a colour scale."""
    feature, column = read_by("color_by", color_by, schema, table, rows)
    codes, levels = column.factorize()
    if not feature.is_categorical(column) and len(levels) > len(SAFE_COLORS):
        return None
    labels = level_texts(Column(levels).to_numpy())
    if len(labels) > len(SAFE_COLORS):  # the commonest levels keep a colour
        by_count = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")
        common = np.sort(by_count[: len(SAFE_COLORS) - 1])
        renumbered = np.append(np.full(len(labels), len(common)), -1)
        renumbered[common] = np.arange(len(common))
        codes = renumbered[codes]
        labels = [*(labels[code] for code in common), f"{len(labels) - len(common)} others"]
    if (codes < 0).any():
        labels.append("missing")
    sizes = np.bincount(codes % len(labels), minlength=len(labels))
    return Grouping(key=_key(feature, color_by), labels=labels, codes=codes, sizes=sizes)


def _key(feature: Feature, color_by: Any) -> Any:
    if feature.columns:
        return feature.name
    return str(pd.util.hash_pandas_object(pd.Series(color_by)).sum())


def by_values(view: ResultView, color_by: Any, labels: Labels) -> Coloring:
    """By a feature, by its key, or by one value for each row."""
    view.result.sample.check_stored(color_by)
    arguments = color_by, view.schema, view.rows, view.result.sample.kept
    feature, column = read_by("color_by", *arguments)
    title = None if feature.name is None else labels.of(feature.name)
    grouping = view.result.grouping
    is_stored = grouping is not None and grouping.key == _key(feature, color_by)
    if (grouping := grouping if is_stored else grouping_of(*arguments)) is None:
        return _by_scale(Column(column.values, (*column.markers, *feature.domain.specials)), title)
    outputs = view.result.outputs if view.result.quantity.scale in CLASS_SCALES else ()
    classes = {
        text: place
        for place, output in enumerate(outputs[: len(SAFE_COLORS)])
        for text in (level_text(output.key), output.name)
    }
    coloring = _by_codes(grouping.codes, grouping.labels, title, classes)
    groups = []
    for i, group in enumerate(coloring.groups):
        text = labels.of_level(feature.name, group.label)
        if grouping.sizes is not None and grouping.sizes[i] < _FEW_ROWS <= grouping.sizes.max():
            text += f" ({counted(grouping.sizes[i], 'row')})"  # or it would look as sure as any
        groups.append(group._replace(label=text))
    return replace(coloring, groups=groups, is_stored=is_stored)


def _by_codes(
    codes: np.ndarray, labels: list[str], title: str | None, classes: Mapping[str, int]
) -> Coloring:
    """A group that is one of the model's `classes` keeps the colour of that class's curves."""
    taken = {classes[label] for label in labels if label in classes}
    free = (color for color in count() if color not in taken)
    colors: list[int | None] = [classes[x] if x in classes else next(free) for x in labels]
    if labels[-1] == "missing":
        colors[-1] = None
    members = codes % len(labels) == np.arange(len(labels))[:, None]
    return Coloring(title, list(map(Group, labels, colors, members)))


def _by_scale(column: Column, title: str | None) -> Coloring:
    numbers = column.numbers()
    finite = numbers[np.isfinite(numbers)]
    low, high = np.quantile(finite, [0.02, 0.98])  # an outlier would leave the rest one colour
    limits = (low, high) if low < high else (finite.min(), finite.max())
    if column.kind == "duration":
        title = f"{title or ''} (days)".strip()
    return Coloring(title, [], numbers, limits, column.kind == "datetime")
