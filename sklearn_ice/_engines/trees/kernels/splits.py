"""Which way values go at a split."""

from typing import Any

import numpy as np

from sklearn_ice._engines.compiler import helper
from sklearn_ice._engines.trees.kernels.lanes import N_LANES, above, load


@helper
def is_above(value: float, threshold: float, missing_goes_right: bool) -> bool:
    return (not value <= threshold) & ((value == value) | missing_goes_right)


@helper
def is_outside(value: float, sets: Any, row: int, missing_goes_right: bool) -> bool:
    if value != value:
        return missing_goes_right
    return not (0 <= value < sets.shape[1] and sets[row, np.uint64(value)])


@helper
def going_right(
    matrix: np.ndarray,
    row: int,
    threshold: float,
    missing_goes_right: bool,
    sets: np.ndarray,
    category_set: int,
) -> Any:
    """The mask of the values in a row of lanes that go right."""
    if category_set < 0:
        return above(load(matrix, row), threshold, missing_goes_right)
    mask = np.uint64(0)
    for lane in range(N_LANES):
        goes_right = is_outside(matrix[row, lane], sets, category_set, missing_goes_right)
        mask |= np.uint64(goes_right) << np.uint64(lane)
    return mask


@helper
def pick(condition: bool, if_true: int, if_false: int) -> Any:
    """A choice that the compiler does not turn into a branch."""
    return if_false ^ ((if_true ^ if_false) & -np.int64(condition))
