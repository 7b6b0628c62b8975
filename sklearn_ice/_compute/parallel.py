"""Run a task's chunks: one by one, on threads, or in joblib's workers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.utils import gen_batches
from sklearn.utils.parallel import Parallel, delayed

from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.tasks import Chunk, Piece, Task
from sklearn_ice._engines import Batched
from sklearn_ice._model import is_thread_safe
from sklearn_ice._threads import calls_on_threads

_TASKS_PER_WORKER = 4  # enough to even out the load


def spread(task: Task, chunks: Sequence[Chunk], model: CheckedModel) -> Iterable[Piece]:
    """The pieces, in the order of the chunks."""
    workers = model.workers
    engine = chunks[0].engine
    calls_model = any(chunk.engine.calls_model for chunk in chunks)
    n_workers = workers.for_model_calls if calls_model else workers.for_fast_engines
    if n_workers > 1:
        return _in_workers(task, chunks, n_workers)
    calls_only_model = model.predictor.derive is None
    if isinstance(engine, Batched) and calls_only_model and is_thread_safe(engine.job.estimator):
        n_threads = min(workers.n_threads, len(chunks), engine.batches_within_budget())
        if n_threads > 1:
            return _on_threads(task, chunks, n_threads, workers.n_threads // n_threads)
    return replace(task, chunks=chunks).pieces()


def _run(task: Task) -> list[Piece]:
    return list(task.pieces())


def _in_workers(task: Task, chunks: Sequence[Chunk], n_workers: int) -> Iterable[Piece]:
    """The pieces, computed in joblib's workers."""
    n_tasks = min(len(chunks), _TASKS_PER_WORKER * n_workers)  # each carries a copy of the model
    bounds = np.linspace(0, len(chunks), n_tasks + 1).astype(int)
    calls = (delayed(_run)(task.share(chunks[low:high])) for low, high in pairwise(bounds))
    can_stream = get_active_backend()[0].supports_return_generator
    parallel = Parallel(n_workers, return_as="generator" if can_stream else "list")
    return chain.from_iterable(parallel(calls))


def _on_threads(
    task: Task, chunks: Sequence[Chunk], n_threads: int, cores_each: int
) -> Iterator[Piece]:
    """The pieces, computed on threads that each leave the model so many cores."""
    for wave in gen_batches(len(chunks), _TASKS_PER_WORKER * n_threads):
        shares = [task.share([chunk]) for chunk in chunks[wave]]
        yield from chain.from_iterable(calls_on_threads(_run, shares, n_threads, cores_each))
