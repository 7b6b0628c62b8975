"""Put the columns of a long table in order, which is most of the work on its grids."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from sklearn.utils import gen_batches

from sklearn_ice._compute.options import Options
from sklearn_ice._data import Column, Table
from sklearn_ice._features import Feature
from sklearn_ice._grid import Bins, Distribution, LazySorted, keys_of, likely_bins
from sklearn_ice._threads import on_threads

_LONG = 2**16  # rows, from which threads pay
_VERY_LONG = 2**18  # and a lazy sort
_ROWS_AT_ONCE = 2**14  # that are read from each column in turn, within the cache
# What the distributions of one batch may hold: this in all, or else this for each row.
_BYTES_AT_ONCE = 2**23
_BYTES_A_ROW = 64


class _Numbers(NamedTuple):
    """A long column of NumPy's numbers, as a view, with bins if it can be sorted lazily."""

    values: np.ndarray
    bins: Bins | None

    @classmethod
    def of(cls, feature: Feature, table: Table, options: Options) -> Self | None:
        if not _is_long(table):
            return None
        column = feature.read(table.for_dtypes)
        if not isinstance(column.values, np.ndarray) or column.values.dtype.kind not in "iuf":
            return None
        values = table.view(feature.columns[0])
        domain = feature.domain
        has_codes = domain.markers or domain.specials or domain.levels
        is_plain = values.dtype.kind == "f" and not (has_codes or feature.is_categorical(column))
        is_even = options.grid_method in ("auto", "uniform")  # or its ranks cannot be foreseen
        is_lazy = is_plain and is_even and len(table) >= _VERY_LONG
        return cls(values, Bins.of(values) if is_lazy else None)


def distributions_of(
    features: Sequence[Feature], table: Table, options: Options, n_threads: int
) -> Iterator[dict[Feature, Distribution]]:
    """Each feature's values in the table, for as many at a time as take little memory."""
    room = max(_BYTES_A_ROW, _BYTES_AT_ONCE // len(table))
    batch: dict[Feature, _Numbers | None] = {}
    n_bytes = 0
    for feature in features:
        batch[feature] = numbers = _Numbers.of(feature, table, options)
        n_bytes += 2 if table.has_views and numbers and numbers.bins else 8  # a key or a value
        if n_bytes >= room or feature is features[-1]:
            yield _sorted_together(batch, table, options, n_threads)
            batch = {}
            n_bytes = 0


def _is_long(table: Table) -> bool:
    return len(table) >= _LONG and not table.is_sparse


def _sorted_together(
    batch: dict[Feature, _Numbers | None], table: Table, options: Options, n_threads: int
) -> dict[Feature, Distribution]:
    if not _is_long(table):
        return {feature: Distribution.of(feature, table) for feature in batch}
    columns = {feature: numbers.values for feature, numbers in batch.items() if numbers}
    bins = {feature: numbers.bins for feature, numbers in batch.items() if numbers and numbers.bins}
    binned = [columns[feature] for feature in bins]
    keys = {feature: np.empty(len(table), np.uint16) for feature in bins}
    copies = {one: np.empty_like(values) for one, values in columns.items() if one not in bins}

    def read(rows: slice) -> None:
        # Taken whole, each column of an array of rows would draw all of it through the cache.
        if bins:
            found = keys_of([values[rows] for values in binned], list(bins.values()))
            for own, some in zip(keys.values(), found):
                own[rows] = some
        for feature, copy in copies.items():
            copy[rows] = columns[feature][rows]

    def describe(feature: Feature) -> Distribution:
        if feature in bins:
            ordered = LazySorted(columns[feature], bins[feature], keys[feature])
            ordered.sort_bins(likely_bins(ordered, options.grid_resolution, options.percentiles))
            return Distribution.lazy(feature, ordered)
        if feature in copies:
            copies[feature].sort()  # a distribution does not ask which row has which value
            column = Column(copies[feature], feature.domain.markers)
            return Distribution(feature, column, feature.is_categorical(column))
        return Distribution.of(feature, table)

    on_threads(read, list(gen_batches(len(table), _ROWS_AT_ONCE)), n_threads)
    return dict(zip(batch, on_threads(describe, list(batch), n_threads)))
