"""Run the tree kernels over blocks of rows, on threads."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import Engine, Job, reading, rows_within_budget
from sklearn_ice._engines.trees.forest import Forest


class Trees(Engine):
    name = "trees"

    def __init__(self, job: Job, forest: Forest) -> None:
        self.model, self.n_threads, self.starts = job.estimator, job.n_threads, job.starts
        self.base, self.link, self.encoding = forest.base, forest.link, forest.encoding
        self.tolerance = forest.tolerance

        # Only the columns that some tree splits on are ever read, or made dense.
        nodes, is_used = forest.nodes, np.zeros(job.grid.shape[1] + 1, bool)
        is_used[nodes.column] = True
        self.columns = np.flatnonzero(is_used[:-1])
        if not is_used[:-1].all():
            renumbered = np.append(is_used[:-1].cumsum() - 1, -1).astype(np.int32)
            nodes = nodes._replace(column=renumbered[nodes.column])
        self.max_rows = rows_within_budget(len(self.columns))
        grid = np.ascontiguousarray(self._encode(job.grid).T)

        from sklearn_ice._engines.trees import kernels  # importing numba takes a while

        self.kernel = kernels.prepare(nodes, grid, job.owners()[self.columns], job.starts)

    def _encode(self, table: Table) -> np.ndarray:
        with reading(self.model):
            return self.encoding.encode(table, self.columns)

    def curves(self, rows: Table) -> np.ndarray:
        values = self._encode(rows)
        scores = np.empty((len(self.base), len(rows), self.starts[-1]))
        size = self.kernel.rows_per_call(len(rows), self.n_threads)

        def fill(first: int) -> None:
            self.kernel.fill(values, first, min(first + size, len(rows)), self.base, scores)

        _run_on_threads(fill, range(0, len(rows), size), self.n_threads)
        return self.link(scores)


def _run_on_threads(task: Callable[[int], None], items: Sequence[int], n_threads: int) -> None:
    """numba's own thread pool does not survive a fork, or two callers; a fresh one does."""
    pool = ThreadPoolExecutor(n_threads)
    try:
        list(pool.map(task, items))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # on Ctrl-C, return at once
