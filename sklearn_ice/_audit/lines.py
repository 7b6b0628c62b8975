"""Scan a number whose curves are no steps: at each row's own corners, or else by a search."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sklearn_ice._audit.asking import Asker
from sklearn_ice._audit.bisection import Bisection
from sklearn_ice._audit.limits import Limits
from sklearn_ice._audit.scan import Rounding, Scan
from sklearn_ice._data import Column, Rows, Table, Values
from sklearn_ice._data.column import is_among
from sklearn_ice._engines import Shape
from sklearn_ice._grid import Grid, neighbours

N_STEPS = 512  # of a search: so many even ones, and as many quantiles
_N_QUICK_STEPS, _N_STEPS_IN_LIMITS = 48, 64
_N_EXTREMES, _N_ZOOMS, _ZOOM_POINTS = 4, 5, 9  # each zoom narrows in four times

_Block = tuple[np.ndarray, np.ndarray]  # points (rows, k), and heights (channels, rows, k)


@dataclass(frozen=True, eq=False, kw_only=True)
class LineScanner:
    """All values are plain numbers in the dtype of `span`."""

    asker: Asker
    shape: Shape
    is_search: bool
    is_quick: bool
    data: np.ndarray  # the feature's values, sorted
    usual: np.ndarray  # the lowest and the highest value where no limit is given
    span: np.ndarray  # the same over all rows and limits
    markers: tuple[float, ...]
    rounding: Rounding
    targets: list[int]
    needs_own: bool
    apart: Grid  # the special and missing values that are tried
    n_threads: int

    @cached_property
    def shared(self) -> np.ndarray:
        """The values at which every row is tried."""
        low, high = self.span
        cuts = self.shape.cuts[(low <= self.shape.cuts) & (self.shape.cuts < high)]
        found = [cuts.astype(low.dtype), neighbours(cuts.astype(low.dtype), 1)]
        if self.is_search:
            data = self.data[(low <= self.data) & (self.data <= high)]
            n_steps = _N_QUICK_STEPS if self.is_quick else N_STEPS
            if len(distinct := np.unique(data)) > n_steps:
                distinct = data[np.linspace(0, len(data) - 1, n_steps).astype(int)]
            found += [distinct, evenly(self.span[:1], self.span[1:], n_steps + 1)[0]]
        values = np.unique(np.concatenate(found))
        return values[~is_among(values, self.markers)]

    def scan(self, table: Table, rows: Rows, limits: Limits) -> Scan:
        column = self.asker.feature.read(table)
        low, high, has_range = (np.broadcast_to(x, len(table)) for x in limits.ends(self.usual))
        low, high = np.where(has_range, [low, high], self.span[0])
        start = column.numbers()
        start[is_among(start, self.markers)] = np.nan
        median = float(self.data[len(self.data) // 2])
        blocks = [self._block(table, self._own_points(table, column, start, median, low, high))]
        own = None
        if len(self.shared):
            heights, own = self.asker.curves(table, self._values(table, self.shared))
            blocks.append((np.broadcast_to(self.shared, heights.shape[1:]), heights))
        if self.is_search and len(limits.low) > 1:
            blocks.append(self._block(table, evenly(low, high, _N_STEPS_IN_LIMITS + 1)))
        if self.is_search and not self.is_quick:
            blocks += self._zoomed(table, *blocks[-1], blocks[0])
        points, heights = _merged(blocks)
        if own is None:
            own = self._own(table, column, *blocks[0]) if self.needs_own else heights[..., 0]
        apart = None
        if len(self.apart):
            apart = self.apart.axis.values, self.asker.curves(table, self.apart.values)[0]
        is_allowed = has_range[:, None] & (low[:, None] <= points) & (points <= high[:, None])
        return Scan(
            rows=rows,
            observed=column.to_numpy(),
            start=start,
            own=own,
            points=points,
            places=points.astype(float, copy=False),
            is_allowed=is_allowed & ~is_among(points, self.markers),
            heights=heights,
            median=median,
            apart=apart,
            refine=Bisection(partial(self._ask, table), self.rounding, self.markers).refine,
        )

    def is_borne_out(self, table: Table, rows: Rows) -> bool:
        """Whether the model, at other values, stays between the points that the shape gives."""
        whole = Limits(*self.span.astype(float)[:, None])
        scan, rng = self.scan(table, rows, whole), np.random.default_rng(0)
        numbers = np.arange(len(table)).repeat(16)
        tried = rng.choice(evenly(self.span[:1], self.span[1:], 4099)[0], len(numbers))
        after = (
            (scan.points[numbers] < tried[:, None]).sum(axis=1).clip(1, scan.points.shape[1] - 1)
        )
        heights = self._ask(table, numbers, tried)
        ends = np.stack([scan.heights[:, numbers, after - side] for side in (0, 1)])
        if self.asker.deciders:  # a row's decision cannot change and change back
            return not any(
                (
                    ~one.flips(ends[0], one.decide(ends[1]))
                    & one.flips(heights, one.decide(ends[1]))
                ).sum()
                > 1
                for one in self.asker.deciders
            )
        with np.errstate(invalid="ignore"):
            beyond = np.maximum(heights - ends.max(axis=0), ends.min(axis=0) - heights)
            size = np.maximum(abs(ends).max(axis=0), self.rounding.typical[:, None])
            return not (beyond > 8 * self.rounding.unit * size).any()

    def _own_points(
        self,
        table: Table,
        column: Column,
        start: np.ndarray,
        median: float,
        low: np.ndarray,
        high: np.ndarray,
    ) -> np.ndarray:
        """Each row's ends, corners and own value, sorted. Shorter lists repeat their last."""
        everyone, ends = np.arange(len(table)), np.column_stack([low, high])
        found = [(everyone, low)]
        if self.needs_own or self.is_search:
            own = np.full(len(table), median).astype(low.dtype)
            own[~column.missing] = column.plain
            found.append((everyone, np.where(np.isnan(start), low.dtype.type(median), own)))
        found += [
            find(table, ends, self.shape.is_alone, self.n_threads) for find in self.shape.corners
        ]
        numbers, values = map(np.concatenate, zip(*found))
        order = np.argsort(numbers, kind="stable")
        counts = np.bincount(numbers)
        points = np.repeat(high[:, None], counts.max() + 1, axis=1)
        places = np.arange(len(numbers)) - np.repeat(counts.cumsum() - counts, counts)
        points[numbers[order], places] = values[order]
        return np.sort(points.clip(low[:, None], high[:, None]), axis=1)

    def _own(
        self, table: Table, column: Column, points: np.ndarray, heights: np.ndarray
    ) -> np.ndarray:
        """The heights of the rows as they are. Most have their own value among their points."""
        is_own = np.zeros(points.shape, bool)
        is_own[~column.missing] = points[~column.missing] == column.plain[:, None]
        own = heights[:, np.arange(len(table)), is_own.argmax(axis=1)]
        if len(others := np.flatnonzero(~is_own.any(axis=1))):
            own[:, others] = self.asker.own(table[others])
        return own

    def _block(self, table: Table, points: np.ndarray, rows: np.ndarray | None = None) -> _Block:
        """Ask for sorted points of each row, and only once for those that repeat."""
        is_new = np.ones(points.shape, bool)
        is_new[:, 1:] = points[:, 1:] != points[:, :-1]
        numbers = np.nonzero(is_new)[0]
        heights = self._ask(table, numbers if rows is None else rows[numbers], points[is_new])
        return points, heights[:, is_new.cumsum() - 1].reshape(-1, *points.shape)

    def _zoomed(
        self, table: Table, points: np.ndarray, heights: np.ndarray, filler: _Block
    ) -> Iterator[_Block]:
        """Narrow in on the sharpest extremes, and on where each curve comes nearest to turning."""
        if points.shape[1] < 3:
            return
        for output in self.targets:
            for rows, centres, signs, by_slope in _foci(points, heights[output]):
                low = points[rows, (centres - 1).clip(0)]
                high = points[rows, (centres + 1 + by_slope).clip(max=points.shape[1] - 1)]
                for _ in range(_N_ZOOMS):
                    near, found = self._block(table, evenly(low, high, _ZOOM_POINTS), rows)
                    scores = -_slopes(near, found[output]) if by_slope else found[output]
                    best = np.nan_to_num(signs[:, None] * scores, nan=-np.inf).argmax(axis=1)
                    each = np.arange(len(rows))
                    low = near[each, (best - 1).clip(0)]
                    high = near[each, (best + 1 + by_slope).clip(max=_ZOOM_POINTS - 1)]
                    # The other rows repeat a point that they have.
                    block = tuple(part[..., :1].repeat(_ZOOM_POINTS, axis=-1) for part in filler)
                    block[0][rows], block[1][:, rows] = near, found
                    yield block[0], block[1]

    def _ask(self, table: Table, rows: np.ndarray, plain: np.ndarray) -> np.ndarray:
        return self.asker.cells(table, rows, self._values(table, plain))

    def _values(self, table: Table, plain: np.ndarray) -> Values:
        return self.asker.feature.read(table[:1]).from_plain(plain)


def evenly(low: np.ndarray, high: np.ndarray, count: int) -> np.ndarray:
    """Shape (len(low), count), in the dtype of the ends, and rounded if that holds integers."""
    shares = np.linspace(0, 1, count)
    if low.dtype.kind == "f":
        points = (np.outer(low, 1 - shares) + np.outer(high, shares)).astype(low.dtype)
    else:
        steps = np.outer(high.astype(float) - low, shares).round().astype(np.uint64)
        points = low[:, None] + steps.astype(low.dtype)
    points[:, -1] = high
    return np.sort(points.clip(low[:, None], high[:, None]), axis=1)


def _foci(
    points: np.ndarray, values: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, bool]]:
    """Rows, the point to narrow in on in each, its sign, and whether it is for the least slope."""
    with np.errstate(invalid="ignore"):
        rises = np.diff(values, axis=1)
        sharpness = np.where(rises[:, :-1] * rises[:, 1:] < 0, abs(np.diff(rises, axis=1)), 0)
    sharpness, each = np.nan_to_num(sharpness), np.arange(len(values))
    for _ in range(_N_EXTREMES):
        centres = sharpness.argmax(axis=1)
        if not len(rows := np.flatnonzero(sharpness[each, centres] > 0)):
            break
        yield rows, centres[rows] + 1, np.sign(rises[rows, centres[rows]]), False
        sharpness[each, centres] = 0
    signs = np.sign(np.nansum(np.nan_to_num(rises, posinf=0, neginf=0), axis=1))
    flattest = np.nan_to_num(signs[:, None] * _slopes(points, values), nan=np.inf).argmin(axis=1)
    if len(rows := np.flatnonzero(signs)):
        yield rows, flattest[rows], signs[rows], True


def _slopes(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.diff(values, axis=1) / np.diff(points.astype(float), axis=1)


def _merged(blocks: list[_Block]) -> _Block:
    if len(blocks) == 1:
        return blocks[0]
    points, heights = (np.concatenate(parts, axis=-1) for parts in zip(*blocks))
    order = np.argsort(points, axis=1, kind="stable")
    return np.take_along_axis(points, order, 1), np.take_along_axis(heights, order[None], 2)
