"""Decide where the work runs."""

from dataclasses import dataclass
from typing import Any

import joblib
from joblib.parallel import get_active_backend

from sklearn_ice._model import holds_network, own_threads
from sklearn_ice._threads import cpu_count, threads_for


@dataclass(frozen=True)
class Workers:
    """How many threads and joblib workers a model's work may use."""

    n_threads: int  # inside a fast engine
    for_fast_engines: int
    for_model_calls: int

    @classmethod
    def of(cls, estimator: Any, n_jobs: int | None) -> "Workers":
        """From `n_jobs`, joblib's active backend and the model's own threads."""
        backend, _ = get_active_backend(prefer="threads")
        n_workers = joblib.effective_n_jobs(n_jobs)
        if not getattr(backend, "uses_threads", False):
            is_local = type(backend).__module__.startswith("joblib._parallel_backends")
            return cls(1, n_workers, _beside(estimator, n_workers) if is_local else n_workers)
        # A network uses every core already, and costs seconds to load in another process.
        stays_here = n_workers == 1 or holds_network(estimator)
        return cls(threads_for(n_jobs), 1, 1 if stays_here else _beside(estimator, n_workers))


def _beside(estimator: Any, n_workers: int) -> int:
    """Workers that fit on this machine beside the model's own threads."""
    threads = own_threads(estimator)
    return n_workers if threads == 1 else max(1, min(n_workers, cpu_count() // threads))
