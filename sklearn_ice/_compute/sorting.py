"""Sort the columns of a long table, which is most of the work on its grids."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.utils import gen_batches

from sklearn_ice._data import Column, Table
from sklearn_ice._engines import on_threads
from sklearn_ice._features import Feature
from sklearn_ice._grid import Distribution

_LONG = 2**16  # rows, from which threads pay
_CELLS_AT_ONCE = 2**16  # that are transposed, within the cache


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
    if not is_by_row or 2 * len(features) < table.shape[1]:
        return on_threads(describe, features, n_threads)

    # Taken one at a time, each column would draw the whole array through the cache.
    columns = np.empty(array.shape[::-1], array.dtype)

    def transpose(rows: slice) -> None:
        columns[:, rows] = array[rows].T

    def describe_sorted(feature: Feature) -> Distribution:
        if feature.dummies:
            return describe(feature)
        values = columns[feature.columns[0]]
        values.sort()  # a distribution does not ask which row has which value
        column = Column(values, feature.domain.markers)
        return Distribution(feature, column, feature.is_categorical(column))

    size = max(1, _CELLS_AT_ONCE // table.shape[1])
    on_threads(transpose, list(gen_batches(len(table), size)), n_threads)
    return on_threads(describe_sorted, features, n_threads)
