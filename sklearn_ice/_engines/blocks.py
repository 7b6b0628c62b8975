"""Fill an engine's output a block of rows at a time, so that each block is finished in cache."""

from collections.abc import Callable
from math import ceil, prod

import numpy as np

from sklearn_ice._engines.links import Link
from sklearn_ice._threads import on_threads

CELLS_IN_CACHE = 2**17


def aligned(shape: int | tuple[int, ...], dtype: np.dtype | type) -> np.ndarray:
    """Zeros that start on a cache line, since a vector that straddles two is slow to load."""
    n_bytes = prod(shape if isinstance(shape, tuple) else [shape]) * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:n_bytes].view(dtype).reshape(shape)


def in_blocks(
    score: Callable[[slice], np.ndarray],
    link: Link,
    shape: tuple[int, int, int],
    rows_per_block: int,
    n_threads: int,
) -> np.ndarray:
    """The link of the scores, which have this `shape` and which `score` gives for some rows."""
    n_scores, n_rows, n_points = shape
    if n_rows <= rows_per_block:
        return link(score(slice(None)))
    responses = np.empty((len(link(np.zeros((n_scores, 1, 1)))), n_rows, n_points))

    def fill(first: int) -> None:
        rows = slice(first, first + rows_per_block)
        responses[:, rows] = link(score(rows))

    # Threads work far apart, or each would wait while the other's new page of memory is cleared.
    firsts = range(0, n_rows, rows_per_block)
    stride = ceil(len(firsts) / n_threads)
    on_threads(fill, [first for i in range(stride) for first in firsts[i::stride]], n_threads)
    return responses
