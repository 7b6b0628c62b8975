"""Sort rows into segments by one value each: its level, or the bin that holds it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._data import Column, Rows, Table
from sklearn_ice._features import MAX_LEVELS, Feature, Schema
from sklearn_ice._means import quantile_ranks

_MAX_VALUES = 50  # a number with more is cut at its quartiles
_N_BINS = 4


class Segments(NamedTuple):
    codes: np.ndarray  # of each row
    labels: list[Any]  # levels, values or intervals; then any special values, and NaN for missing


def read_by(name: str, by: Any, schema: Schema, table: Table, rows: Rows) -> tuple[Feature, Column]:
    """From a feature, its key, or one value for each row. `table` holds the `rows`."""
    if isinstance(by, Feature) or by in schema or np.ndim(by) == 0:
        feature = by if isinstance(by, Feature) else schema[by]
        return feature, feature.read(table)
    return Feature(getattr(by, "name", None), ()), rows.pick(
        name, by, "any index" if name == "color_by" else "labels"
    )


def segments_by(by: Any, schema: Schema, table: Table, rows: Rows) -> Segments:
    """The segments that the `by` argument makes. Several columns' names cross them."""
    are_names = isinstance(by, list | tuple) and by not in schema and 0 < len(by) != rows.n_in_x
    are_names = are_names and all(isinstance(key, str) and key in schema for key in by)
    parts = []
    for key in by if are_names else [by]:
        feature, column = read_by("by", key, schema, table, rows)
        parts.append(binned(feature, column, np.ones(len(column)), _N_BINS, _MAX_VALUES))
    segments = parts[0] if len(parts) == 1 else _crossed(parts)
    if len(segments.labels) > MAX_LEVELS:
        raise ValueError(
            f"by makes {len(segments.labels):,} groups; the limit is {MAX_LEVELS:,}. Merge some."
        )
    return segments


def _crossed(parts: Sequence[Segments]) -> Segments:
    """A segment for each combination that occurs, with a tuple as its label."""
    found, codes = np.unique([one.codes for one in parts], axis=1, return_inverse=True)
    labels = [tuple(one.labels[i] for one, i in zip(parts, column)) for column in found.T]
    return Segments(codes.ravel(), labels)


def binned(
    feature: Feature, column: Column, weights: np.ndarray, n_bins: int, max_values: int
) -> Segments:
    """A number with over `max_values` values gets `n_bins` of equal weight, ties allowing."""
    specials = feature.domain.specials
    regular = Column(column.values, (*column.markers, *specials))
    codes, distinct = regular.factorize()
    values = Column(distinct).to_numpy()
    if values.dtype in (np.float16, np.float32):  # as doubles, 12.4 would gain ten digits
        values = values.astype(str).astype(float)
    labels: list[Any] = pd.Series(values).tolist()
    if feature.domain.order and not column.is_ordered:
        ranks = {level: rank for rank, level in enumerate(feature.domain.order)}
        order = np.argsort([ranks.get(level, len(ranks)) for level in labels], kind="stable")
        codes = np.append(np.argsort(order), -1)[codes]
        labels = [labels[i] for i in order]
    if len(labels) > max_values and not feature.is_categorical(column):
        totals = np.bincount(codes[codes >= 0], weights[codes >= 0])
        lasts = np.union1d(quantile_ranks(totals, n_bins)[1:-1], len(labels) - 1)
        codes = np.where(codes < 0, -1, lasts.searchsorted(codes))
        labels = _intervals([labels[i] for i in (0, *lasts)])
    apart = [(special, column.equals_any([special])) for special in specials]
    codes = codes.copy()
    for label, members in [*apart, (np.nan, column.missing)]:
        if members.any():
            codes[members] = len(labels)
            labels.append(label)
    return Segments(codes, labels)


def _intervals(edges: Sequence[Any]) -> list[pd.Interval]:
    ends = pd.Series(edges)
    if isinstance(edges[0], pd.Period):
        ends = ends.dt.to_timestamp()
    elif ends.dtype == object:  # decimals or dates
        ends = pd.to_datetime(ends) if hasattr(edges[0], "year") else ends.astype(float)
    plain = ends.tolist()
    return [
        pd.Interval(plain[i], plain[i + 1], "right" if i else "both") for i in range(len(ends) - 1)
    ]
