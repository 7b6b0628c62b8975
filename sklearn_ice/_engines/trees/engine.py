"""Run the tree kernels over blocks of rows, on threads."""

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import Engine, Job, reading, rows_within_budget
from sklearn_ice._engines.blocks import in_blocks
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
        n_points = int(self.starts[-1])

        def score(block: slice) -> np.ndarray:
            scores = np.empty((len(self.base), len(values[block]), n_points))
            self.kernel.fill(values[block], self.base, scores)
            return scores

        size = self.kernel.rows_per_call(len(rows), self.n_threads)
        shape = (len(self.base), len(rows), n_points)
        return in_blocks(score, self.link, shape, size, self.n_threads)
