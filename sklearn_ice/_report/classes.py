"""Each column's few classes, by which a page colours rows."""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._analysis.segments import binned
from sklearn_ice._data import Column
from sklearn_ice._features import Domain, Feature
from sklearn_ice._formats import shortest_distinct
from sklearn_ice._grid import Distribution
from sklearn_ice._result import Sample
from sklearn_ice._scene.coloring import SAFE_COLORS, grouping_of

_N_RANGES = 5  # of a number
_MOST_AVERAGED = 150_000  # points of all the classes' averages that a page has room for


class Classes(NamedTuple):
    labels: list[str]  # the missing values come last
    codes: np.ndarray  # of every row
    is_ordered: bool
    has_missing: bool


def classes_of(sample: Sample, feature: Feature) -> Classes | None:
    """The feature's levels, or ranges of its numbers; None if it says nothing of a row."""
    as_input = replace(feature, domain=replace(feature.domain, role="input"))  # read or not
    if not Distribution.of(as_input, sample.reference_table).is_informative():
        return None
    column = feature.read(sample.table)
    grouping = grouping_of(feature, sample.schema, sample.table, sample.kept)
    if grouping is None:
        labels, codes = _ranges(replace(feature, domain=Domain()), column)
    else:
        labels = grouping.labels
        codes = grouping.codes % len(labels)
    is_ordered = not feature.is_categorical(column) or column.is_ordered
    return Classes(labels, codes.astype(np.uint8), is_ordered, bool(column.missing.any()))


def averaged_classes(sample: Sample, points_per_row: int) -> dict[Hashable, np.ndarray]:
    """By column, each row's class, for the columns of levels whose averages a page has room for."""
    room = _MOST_AVERAGED // points_per_row
    found = {}
    for feature in sample.schema.features:
        if room > 1 and _has_levels(feature, feature.read(sample.reference_table)):
            classes = classes_of(sample, feature)
            if classes and len(classes.labels) <= room:
                found[feature.name] = classes.codes
                room -= len(classes.labels)
    return found


def _has_levels(feature: Feature, column: Column) -> bool:
    """Whether a figure would average by this column's values too."""
    has_few_numbers = column.is_number and len(np.unique(column.plain)) <= len(SAFE_COLORS)
    return has_few_numbers or feature.is_categorical(column)


def _ranges(feature: Feature, column: Column) -> tuple[list[str], np.ndarray]:
    """Labels and codes for bins of as many rows. Each label runs between values that occur."""
    codes, _ = binned(feature, column, np.ones(len(column)), _N_RANGES, max_values=0)
    known = np.flatnonzero(~column.missing)
    bins = pd.Series(column.numbers()[known], known).groupby(codes[known])
    ends = np.column_stack([bins.idxmin(), bins.idxmax()]).ravel()
    texts = shortest_distinct(column.to_numpy()[ends])
    labels = [" to ".join(dict.fromkeys(pair)) for pair in zip(texts[::2], texts[1::2])]
    if len(known) < len(column):
        labels.append("missing")
    return labels, codes
