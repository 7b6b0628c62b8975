"""Share work among threads, and keep BLAS and OpenMP from adding their own."""

import os
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from threading import RLock
from typing import Any, TypeVar

import joblib
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config
from threadpoolctl import ThreadpoolController

_MOST_THREADS = 1_024  # of which one starts only when none is idle

cpu_count = cache(joblib.cpu_count)  # which reads the limits of the container each time
_native_pools = cache(ThreadpoolController)  # of BLAS and OpenMP, which take a while to find
_pools_lock = RLock()  # or two callers would each restore the other's limit

T = TypeVar("T")


def threads_for(n_jobs: int | None = None) -> int:
    """One for each core, unless `n_jobs` or joblib's active backend says otherwise."""
    # A preference for threads is overruled only by a backend that the user chose.
    backend, configured_jobs = get_active_backend(prefer="threads")
    if not getattr(backend, "uses_threads", False):
        return 1
    is_limited = n_jobs is not None or configured_jobs not in (None, 1) or backend.nesting_level
    return joblib.effective_n_jobs(n_jobs) if is_limited else cpu_count()


@contextmanager
def one_thread_each() -> Iterator[None]:
    """Keep BLAS from starting threads beside our own."""
    with _pools_lock, _native_pools().limit(limits=1, user_api="blas"):
        yield


def calls_on_threads(
    function: Callable[[Any], T], items: Sequence[Any], n_threads: int, cores_each: int = 1
) -> list[T]:
    """As `on_threads`, for a function that calls BLAS or scikit-learn, with so many cores each."""
    if n_threads == 1:
        return list(map(function, items))
    pools = _native_pools()
    config = get_config()
    limit = min([cores_each, *(pool["num_threads"] for pool in pools.info())])

    def call(item: Any) -> T:
        with config_context(**config), pools.limit(limits=limit):  # OpenMP has one for each thread
            return function(item)

    # A model may change BLAS's limit or the warning filters for a moment. Those belong to the
    # process, so calls that overlap cannot be trusted to put them back.
    with _pools_lock, warnings.catch_warnings(), pools.limit(limits=limit):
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
