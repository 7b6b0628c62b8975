"""Sort the columns of a long table, which is most of the work on its grids."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from sklearn.utils import gen_batches

from sklearn_ice._data import Column, Table
from sklearn_ice._engines import on_threads
from sklearn_ice._features import Feature
from sklearn_ice._grid import Distribution

_LONG = 2**16  # rows, from which threads pay
_ROWS_AT_ONCE = 2**15  # that are transposed, within the cache
_CELLS_AT_ONCE = 2**20  # whose distributions are held
_FEATURES_AT_ONCE = 8  # at least, which in an array of rows fill a cache line


def in_batches(features: Sequence[Feature], table: Table) -> Iterator[Sequence[Feature]]:
    """As many features at a time as take little memory."""
    size = max(_FEATURES_AT_ONCE, _CELLS_AT_ONCE // len(table))
    return (features[first : first + size] for first in range(0, len(features), size))


def distributions_of(
    features: Sequence[Feature], table: Table, n_threads: int
) -> list[Distribution]:
    """Each feature's values in the table."""
    describe = partial(Distribution.of, table=table)
    if len(table) < _LONG or table.is_sparse:
        return list(map(describe, features))
    array = table.native
    is_by_row = (
        isinstance(array, np.ndarray) and array.dtype.kind in "iuf" and array.flags.c_contiguous
    )
    if not is_by_row:
        return on_threads(describe, features, n_threads)

    # Taken one at a time, each column would draw the whole array through the cache.
    positions = [feature.columns[0] for feature in features]
    columns = [np.empty(len(table), array.dtype) for _ in positions]

    def transpose(rows: slice) -> None:
        for values, position in zip(columns, positions):
            values[rows] = array[rows, position]

    def describe_sorted(place: int) -> Distribution:
        feature = features[place]
        if feature.dummies:
            return describe(feature)
        columns[place].sort()  # a distribution does not ask which row has which value
        column = Column(columns[place], feature.domain.markers)
        return Distribution(feature, column, feature.is_categorical(column))

    on_threads(transpose, list(gen_batches(len(table), _ROWS_AT_ONCE)), n_threads)
    return on_threads(describe_sorted, range(len(features)), n_threads)
