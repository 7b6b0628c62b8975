"""A kernel splits into factors for the swept columns and for the rest, so a sweep is a product."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property, partial
from math import comb

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import gen_batches

from sklearn_ice._data import Table
from sklearn_ice._engines.base import (
    Affine,
    Engine,
    Job,
    RowSweep,
    UnsupportedModel,
    floats_of,
    require_finite,
    rows_within_budget,
)
from sklearn_ice._engines.blocks import CELLS_IN_CACHE
from sklearn_ice._engines.kernel.readers import Expansion
from sklearn_ice._threads import calls_on_threads

_CENTRES_PER_BLOCK = 128  # with 512 rows, the working arrays stay in cache
_MAX_ROWS = 512
# A sum with a term this large has lost the digits that subtracting the term would need.
_MAX_SUBTRACTED_EXPONENT = 1e3
# exp(-300) is nothing, but its square is still a normal float; subnormals are very slow.
_MAX_EXPONENT = 300.0
_MAX_FACTORED_EXPONENT = 120.0  # two such factors still leave exp(-300) nothing

# Some centres, and their weights in each score.
_Part = tuple[np.ndarray, np.ndarray]
# The distinct values of some columns, and each row's place among them; None if few repeat.
_Repeats = tuple[np.ndarray, np.ndarray] | None


class _KernelSum(Engine):
    name = "kernel"

    def __init__(self, job: Job, expansion: Expansion) -> None:
        self.model, self.sweeps, self.starts = job.estimator, job.sweeps, job.starts
        self.expansion, self.gamma, self.affine = expansion, expansion.gamma, job.affine
        self.scale = np.broadcast_to(expansion.length_scale, expansion.centres.shape[1:])
        if job.affine is not None:
            self.affine = Affine(job.affine.matrix / self.scale, job.affine.offset / self.scale)
            self.scale = np.ones(job.grid.shape[1])
        self.grid = self._scaled(job.grid)
        self.n_threads = 1 if job.is_small(len(expansion.centres)) else job.n_threads
        self.width = expansion.centres.shape[1]
        widest = max(job.grid.shape[1], self.width, _CENTRES_PER_BLOCK)
        self.max_rows = min(_MAX_ROWS, rows_within_budget(widest))

    def _scaled(self, table: Table, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
        values = floats_of(table, self.model)
        require_finite(values)
        return values / self.scale[columns]

    def _mapped(self, values: np.ndarray) -> np.ndarray:
        return values if self.affine is None else values @ self.affine.matrix + self.affine.offset

    def _blocks(self, n_rows: int) -> Iterator[slice]:
        """The fewer the rows and points, the more centres fit in the cache beside them."""
        size = _CENTRES_PER_BLOCK * max(1, _MAX_ROWS // max(n_rows, len(self.grid)))
        return gen_batches(len(self.expansion.centres), size)

    def _parts(self, n_rows: int = _MAX_ROWS) -> Iterator[_Part]:
        for block in self._blocks(n_rows):
            yield self.expansion.centres[block], self.expansion.weights[block].T

    def _intercepts(self, n_rows: int, n_points: int) -> np.ndarray:
        scores = np.empty((self.expansion.weights.shape[1], n_rows, n_points))
        scores[...] = np.reshape(self.expansion.intercept, (-1, 1, 1))
        return scores

    def _moves(
        self, values: np.ndarray, positions: range
    ) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
        """For some sweeps: the points, the rows at their middle, and each point's move from it."""
        for position in positions:
            (_, columns, n_points), start = self.sweeps[position], self.starts[position]
            swept = list(columns)
            on_grid, middle = self.grid[:n_points, swept], values.copy()
            middle[:, swept] = on_grid.mean(axis=0)
            moves = np.zeros((n_points, values.shape[1]))
            moves[:, swept] = on_grid - on_grid.mean(axis=0)
            moves = moves if self.affine is None else moves @ self.affine.matrix
            yield slice(start, start + n_points), self._mapped(middle), moves

    @abstractmethod
    def _separation(self, values: np.ndarray, centres: np.ndarray) -> np.ndarray:
        """What the kernel is a function of, which adds up over columns."""

    @abstractmethod
    def _kernel(self, separation: np.ndarray) -> np.ndarray:
        """May overwrite its argument."""

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        values, columns = self._scaled(rows), row_sweep.columns
        cells = self._scaled(row_sweep.values, columns).reshape(len(rows), row_sweep.n_points, -1)
        if self.affine is not None:
            values[:, columns] = 0
            cells = cells @ self.affine.matrix[columns] + self._mapped(values)[:, None]
            values, columns = self._mapped(values), np.arange(self.width)
        return self._cell_by_cell(values, columns, cells)

    def _cell_by_cell(
        self, values: np.ndarray, columns: np.ndarray, cells: np.ndarray
    ) -> np.ndarray:
        n_rows, n_points, _ = cells.shape
        scores, others = self._intercepts(n_rows, n_points), np.delete(values, columns, 1)
        size = max(1, CELLS_IN_CACHE // 2 // (n_points * _CENTRES_PER_BLOCK))
        for centres, weights in self._parts():
            rest = self._separation(others, np.delete(centres, columns, 1))
            for first in range(0, n_rows, size):
                block = slice(first, first + size)
                flat = cells[block].reshape(len(cells[block]) * n_points, -1)
                whole = self._separation(flat, centres[:, columns])
                whole = whole.reshape(-1, n_points, len(centres))
                whole += rest[block, None]
                scores[:, block] += (self._kernel(whole) @ weights.T).transpose(2, 0, 1)
        return scores


class RadialSum(_KernelSum):
    def _separation(self, values: np.ndarray, centres: np.ndarray) -> np.ndarray:
        # cdist takes differences before it squares them, so it is accurate far from the origin.
        if values.shape[1] != 1:
            return cdist(values, centres, "sqeuclidean")
        differences = values - centres.T
        with np.errstate(over="ignore"):
            return np.square(differences, out=differences)

    def _kernel(self, separation: np.ndarray) -> np.ndarray:
        separation *= -self.gamma
        return np.exp(np.maximum(separation, -_MAX_EXPONENT, out=separation), out=separation)

    def curves(self, rows: Table) -> np.ndarray:
        values, scores = self._scaled(rows), self._intercepts(len(rows), self.starts[-1])
        # Each thread takes some of the sweeps, and so adds up their terms in the same order.
        n_threads = min(self.n_threads, len(self.sweeps))
        shares = [range(first, len(self.sweeps), n_threads) for first in range(n_threads)]
        calls_on_threads(partial(self._fill, values, scores), shares, n_threads)
        return scores

    def _fill(self, values: np.ndarray, scores: np.ndarray, positions: range) -> None:
        """Add the kernels to the scores of the sweeps at these positions."""
        if self.affine is None:
            repeats = {i: _repeats(values[:, list(self.sweeps[i].columns)]) for i in positions}
            for part in self._parts(len(values)):
                self._add(part, values, scores, repeats)
        else:
            for points, middles, moves in self._moves(values, positions):
                scores[..., points] = self._oblique(middles, moves)

    def _add(
        self, part: _Part, values: np.ndarray, scores: np.ndarray, repeats: dict[int, _Repeats]
    ) -> None:
        """Add some centres' terms to the sweeps at the positions that `repeats` has."""
        centres, weights = part
        whole = self._separation(values, centres)
        can_divide = any(repeats.values()) and whole.max() * self.gamma < _MAX_EXPONENT
        kernels = self._kernel(whole.copy()) if can_divide else None
        for position, repeated in repeats.items():
            sweep, start = self.sweeps[position], self.starts[position]
            swept = list(sweep.columns)
            if repeated and kernels is not None:  # an exponential for each value, not for each row
                distinct, places = repeated
                own = self._kernel(self._separation(distinct, centres[:, swept])).take(places, 0)
                rest = np.divide(kernels, own, out=own)
            else:
                rest = self._kernel(self._without(swept, values, centres, whole))
            on_grid = self._separation(centres[:, swept], self.grid[: sweep.n_points, swept])
            weighted = self._kernel(on_grid) * weights[:, :, None]
            scores[..., start : start + sweep.n_points] += rest @ weighted

    def _without(
        self, swept: list[int], values: np.ndarray, centres: np.ndarray, whole: np.ndarray
    ) -> np.ndarray:
        """The separation in all other columns, from the `whole` one."""
        rest = self._separation(values[:, swept], centres[:, swept])
        far = np.flatnonzero(rest.max(axis=1) * self.gamma > _MAX_SUBTRACTED_EXPONENT)
        with np.errstate(invalid="ignore"):
            np.subtract(whole, rest, out=rest)
        if len(far):
            rest[far] = self._separation(*(np.delete(x, swept, 1) for x in (values[far], centres)))
        return rest

    @cached_property
    def _around_origin(self) -> tuple[np.ndarray, np.ndarray]:
        """The centres' mean, and a matrix that takes (x, |x|², 1) to |x - c|², as seen from it."""
        origin = self.expansion.centres.mean(axis=0)
        centres = self.expansion.centres - origin
        norms = np.vecdot(centres, centres)
        return origin, np.vstack([-2 * centres.T, np.ones(len(norms)), norms])

    def _oblique(self, middles: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """Behind affine steps a sweep follows no axis, but |x + m - c|² still splits in three.

        The parts are |x - c|², -2 m·c and 2 m·x + |m|². Rows for which one of them is too large to
        exponentiate alone are done cell by cell.
        """
        origin, to_centres = self._around_origin
        shifted = middles - origin
        norms = np.vecdot(shifted, shifted)
        by_centre = to_centres[:-2].T @ (-self.gamma * moves.T)
        by_row = -self.gamma * (2 * shifted @ moves.T + (moves**2).sum(axis=1))
        largest = np.maximum(abs(by_row).max(axis=1), max(by_centre.max(), -by_centre.min()))
        is_far = (largest > _MAX_FACTORED_EXPONENT) | (
            self.gamma * norms > _MAX_SUBTRACTED_EXPONENT
        )
        scores = self._intercepts(len(middles), len(moves))
        if not is_far.all():
            near = np.column_stack([shifted, norms, np.ones(len(norms))])[~is_far]
            weights = self.expansion.weights.T[:, :, None]
            total = sum(
                self._kernel(near @ to_centres[:, block])
                @ (np.exp(by_centre[block]) * weights[:, block])
                for block in self._blocks(len(middles))
            )
            scores[:, ~is_far] += total * np.exp(by_row[~is_far])
        if is_far.any():
            far = middles[is_far]
            scores[:, is_far] = self._cell_by_cell(far, np.arange(self.width), far[:, None] + moves)
        return scores


def _repeats(values: np.ndarray) -> _Repeats:
    if not values.size:
        return None
    distinct, places = np.unique(values, axis=0, return_inverse=True)
    return (distinct, places.ravel()) if 3 * len(distinct) <= 2 * len(values) else None


class DotSum(_KernelSum):
    """By the binomial theorem, a sweep is one product for each power of its move."""

    def _separation(self, values: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return values @ centres.T

    def _kernel(self, separation: np.ndarray) -> np.ndarray:
        base = self.gamma * separation + self.expansion.constant
        power = base.copy()
        for _ in range(1, self.expansion.degree or 1):
            power *= base
        return power

    def curves(self, rows: Table) -> np.ndarray:
        scores, degree = self._intercepts(len(rows), self.starts[-1]), self.expansion.degree or 1
        for points, middles, moves in self._moves(self._scaled(rows), range(len(self.sweeps))):
            for centres, weights in self._parts():
                own = self.gamma * middles @ centres.T + self.expansion.constant
                moved = self.gamma * centres @ moves.T
                own_power = np.ones_like(own)
                for k in range(degree + 1):
                    weighted = comb(degree, k) * moved ** (degree - k) * weights[:, :, None]
                    scores[..., points] += own_power @ weighted
                    own_power *= own
        if not np.isfinite(scores).all():
            raise UnsupportedModel("the kernel overflows")
        return scores
