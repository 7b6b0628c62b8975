"""Fill an engine's output a block of rows at a time, so that each block is finished in cache."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from math import ceil, prod
from threading import RLock
from typing import Any, TypeVar

import numpy as np
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

from sklearn_ice._engines.links import Link

CELLS_IN_CACHE = 2**17
_MOST_THREADS = 1_024  # of which one starts only when none is idle

native_pools = cache(ThreadpoolController)  # of BLAS and OpenMP, which take a while to find
pools_lock = RLock()  # or two callers would each restore the other's limit

T = TypeVar("T")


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


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Keep BLAS from starting threads beside our own."""
    with pools_lock, native_pools().limit(limits=1, user_api="blas"):
        yield


def calls_on_threads(
    function: Callable[[Any], T], items: Sequence[Any], n_threads: int, cores_each: int = 1
) -> list[T]:
    """As `on_threads`, for a function that calls BLAS or scikit-learn, with so many cores each."""
    if n_threads == 1:
        return list(map(function, items))
    pools = native_pools()
    config = get_config()
    limit = min([cores_each, *(pool["num_threads"] for pool in pools.info())])

    def call(item: Any) -> T:
        with config_context(**config), pools.limit(limits=limit):  # OpenMP has one for each thread
            return function(item)

    # A model may change BLAS's limit or the warning filters for a moment. Those belong to the
    # process, so calls that overlap cannot be trusted to put them back.
    with pools_lock, warnings.catch_warnings(), pools.limit(limits=limit):
        return on_threads(call, items, n_threads)


def on_threads(function: Callable[[Any], T], items: Sequence[Any], n_threads: int) -> list[T]:
    """The function of each item. The calling thread works too, since another is slow to wake."""
    if n_threads == 1:
        return list(map(function, items))
    places, results = iter(range(len(items))), {}

    def work() -> None:
        try:
            for place in places:
                results[place] = function(items[place])
        finally:
            deque(places, maxlen=0)  # after an error or Ctrl-C, leave nothing for the others

    pool = _pool_of(os.getpid())
    # The caller's context carries its `numpy.errstate`.
    helpers = [pool.submit(copy_context().run, work) for _ in range(1, min(n_threads, len(items)))]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [results[place] for place in range(len(items))]


@cache
def _pool_of(process: int) -> ThreadPoolExecutor:
    """Threads that are kept, since starting them anew adds to the fixed cost of every call.

    A fork inherits none. numba's own pool survives neither that nor two callers.
    """
    return ThreadPoolExecutor(_MOST_THREADS, "sklearn_ice")
