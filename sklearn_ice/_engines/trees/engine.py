"""Run the tree kernels over blocks of rows, on threads."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import (
    Allowance,
    Blocks,
    Engine,
    Entry,
    Job,
    RowSweep,
    UnsupportedModel,
    load_kernels,
    reading,
    rows_within_budget,
)
from sklearn_ice._engines.blocks import in_blocks
from sklearn_ice._engines.trees import by_leaf, leaves, plain
from sklearn_ice._engines.trees.ensemble import Ensemble
from sklearn_ice._engines.trees.sweeps import TreeSweeps, run_starts

# Gives the sums (outputs, rows, points) of a block of rows; and how many rows it likes at once.
_Summer = tuple[Callable[[slice], np.ndarray], int]
_Choice = Callable[[Any], type]  # picks a kernel from their module
_WITHOUT_KERNELS = Allowance("trees.kernels")
_COMPILED: set[type] = set()  # the kernels that have run. An import alone compiles none.
_SPEED_UP = 300  # how much smaller a job pays for a kernel, once it is compiled
_ROW_SWEEP_COST = 4  # in NumPy, where the cells of a row sweep share far less than a sweep's


class Trees(Engine):
    name = "trees"

    def __init__(self, job: Job, ensemble: Ensemble) -> None:
        self.job, self.model, self.n_threads = job, job.estimator, job.n_threads
        self.ensemble, self.tolerance = ensemble, ensemble.forest.tolerance
        self.max_rows = rows_within_budget(len(ensemble.columns))
        self.sweeps = TreeSweeps(
            np.ascontiguousarray(self._encode(job.grid).T),
            job.owners()[ensemble.columns].astype(np.int64),
            np.append(job.starts, job.starts[-1]).astype(np.int64),
        )
        self.is_run_start = self.sweeps.run_starts(ensemble.is_categorical)
        self.kernel: Any = None  # planned for the sweeps when first needed

    def curves(self, rows: Table) -> np.ndarray:
        values, n_points = self._encode(rows), len(self.is_run_start)
        if self._is_quick_by_leaf:
            summer = self._by_leaf(values)
        elif (kind := self._kernel_kind(self._for_sweeps, 1)) is None:
            grid, owners, starts = self.sweeps
            cells = grid[None, owners < len(starts) - 2]
            summer = self._plain(values, owners, starts, cells, self.is_run_start[None])
        else:
            if self.kernel is None:
                self.kernel = kind(self.ensemble.nodes, self.sweeps)
            size = self.kernel.rows_per_call(len(rows), self.n_threads)
            summer = partial(self._fill, values), size
        return self._finish(summer, rows, n_points)

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        ensemble, values, n_points = self.ensemble, self._encode(rows), row_sweep.n_points
        columns, places, positions = np.intersect1d(
            ensemble.columns, row_sweep.columns, assume_unique=True, return_indices=True
        )
        cells = np.empty((len(rows), 0, n_points))
        if len(columns):
            with reading(self.model):
                encoded = ensemble.forest.encoding.encode(row_sweep.values, positions, columns)
            cells = encoded.reshape(len(rows), n_points, -1).transpose(0, 2, 1)

        cost = _ROW_SWEEP_COST * max(1, n_points / len(self.is_run_start))
        kind = self._kernel_kind(lambda kernels: kernels.Cells, cost)
        if kind is None:
            owners = np.ones(len(ensemble.columns), np.int64)
            owners[places] = 0
            is_run_start = run_starts(cells, ensemble.is_categorical[places])
            starts = np.array([0, n_points, n_points])
            return self._finish(
                self._plain(values, owners, starts, cells, is_run_start), rows, n_points
            )

        kernel = ensemble.cell_kernel = ensemble.cell_kernel or kind(ensemble.nodes)

        def sums(block: slice) -> np.ndarray:
            totals = kernel.totals(values[block], places, cells[block], ensemble.n_sums)
            _COMPILED.add(kind)
            return ensemble.scaled(totals)

        return self._finish((sums, kernel.rows_in_cache(len(places), n_points)), rows, n_points)

    def averages(self, blocks: Blocks, entries: Sequence[Entry]) -> list[np.ndarray]:
        ensemble, sizes, job = self.ensemble, np.diff(self.job.starts), self.job
        nodes, forest = ensemble.nodes, ensemble.forest
        is_sum = forest.link in (links.identity, links.both_classes) and not job.keywords
        if not is_sum or ensemble.n_digits > 1:
            raise UnsupportedModel("the output is not the plain sum of the trees")
        first = next(blocks := iter(blocks))
        n_cells = sum(sizes[list(entry)].prod() for entry in entries)
        n_planes = 1 if np.ptp(first[1]) == 0 else 6 if (first[1] % 1 == 0).all() else 50
        if job.is_small(ensemble.n_trees * n_cells / sizes.sum()) or not leaves.is_quicker(
            nodes, sizes, entries, job.n_rows, n_planes
        ):
            raise UnsupportedModel("the curves are quicker than counting")

        paths = leaves.Paths.of(nodes, self.sweeps.owners)
        counter = load_kernels("trees.kernels").LeafCounter(nodes, paths, entries, len(sizes))
        whole, freed, total = 0, 0, 0
        for rows, weights in chain([first], blocks):
            found = counter.totals(self._encode(rows), weights, self.n_threads)
            whole, freed, total = whole + found.whole, freed + found.freed, total + weights.sum()
        shares = leaves.Shares(np.divide(whole, total), np.divide(freed, total))
        sums = leaves.sums(
            nodes, ensemble.values_at(paths.leaves), paths, shares, self.sweeps, entries
        )
        return [forest.link(((x.T + forest.base) / forest.divisor).T) for x in sums]

    def _encode(self, table: Table) -> np.ndarray:
        columns = self.ensemble.columns
        with reading(self.model):
            return self.ensemble.forest.encoding.encode(table, columns, columns)

    def _for_sweeps(self, kernels: Any) -> type:
        return kernels.kernel_for(self.ensemble.nodes, self.sweeps, self.is_run_start)

    def _is_small(self, choose: _Choice, cost: float) -> bool:
        """Whether NumPy is done sooner than the kernel, with any wait for the compiler."""
        if self.job.is_small(cost * _SPEED_UP):
            return True
        is_compiled = _COMPILED and choose(load_kernels("trees.kernels")) in _COMPILED
        return not is_compiled and self.job.is_small(cost)

    def _kernel_kind(self, choose: _Choice, cost_per_tree: float) -> type | None:
        """A compiled kernel's class, or None to use NumPy. Both give the same bits."""
        # NumPy walks once for each run of points, so short sweeps cost it most for their size.
        cost = cost_per_tree * self.ensemble.n_trees * max(1, 3 * self.is_run_start.mean())
        if self._is_small(choose, cost):
            return None
        try:
            return choose(load_kernels("trees.kernels"))
        except UnsupportedModel:
            return None

    @cached_property
    def _is_quick_by_leaf(self) -> bool:
        job = self.job
        ensemble = self.ensemble
        work = by_leaf.cost(ensemble.nodes, job.n_rows)
        per_cell = work / (job.n_rows * len(self.is_run_start))
        if per_cell >= ensemble.n_trees or not len(ensemble.columns):
            return False
        return self._is_small(self._for_sweeps, ensemble.n_trees) or _WITHOUT_KERNELS.covers(work)

    def _by_leaf(self, values: np.ndarray) -> _Summer:
        ensemble = self.ensemble
        self.kernel = kernel = self.kernel or by_leaf.ByLeaf(
            ensemble.nodes, self.sweeps, ensemble.n_sums
        )
        size = rows_within_budget(kernel.n_terms, 2**21)  # more would only take memory
        return lambda block: ensemble.scaled(kernel.totals(values[block])), size

    def _fill(self, values: np.ndarray, block: slice) -> np.ndarray:
        sums = np.empty((self.ensemble.n_sums, len(values[block]), len(self.is_run_start)))
        self.kernel.fill(values[block], self.ensemble.unit, self.ensemble.base, sums)
        _COMPILED.add(type(self.kernel))
        return sums

    def _plain(
        self,
        values: np.ndarray,
        owners: np.ndarray,
        starts: np.ndarray,
        cells: np.ndarray,
        is_run_start: np.ndarray,
    ) -> _Summer:
        ensemble = self.ensemble

        def sums(block: slice) -> np.ndarray:
            own = block if len(cells) > 1 else slice(None)
            arguments = values[block], owners, starts, cells[own], is_run_start[own]
            return ensemble.scaled(plain.totals(ensemble.nodes, *arguments, ensemble.n_sums))

        n_walkers = ensemble.n_trees * int(is_run_start.sum(axis=1).max())
        return sums, rows_within_budget(max(n_walkers, ensemble.n_sums * starts[-1] // 8), 2**16)

    def _finish(self, summer: _Summer, rows: Table, n_points: int) -> np.ndarray:
        (sums, size), forest = summer, self.ensemble.forest
        bases = rows.row_params.get(forest.base_keyword or "")

        def score(block: slice) -> np.ndarray:
            return self.ensemble.scores(sums(block), None if bases is None else bases[block])

        shape = (len(forest.base), len(rows), n_points)
        size = min(size, rows_within_budget(self.ensemble.n_sums * n_points))
        return in_blocks(score, forest.link, shape, size, self.n_threads)
