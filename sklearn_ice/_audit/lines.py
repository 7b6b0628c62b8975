"""Scan a number whose curves are no steps: at each row's own corners, or else by a search."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._audit.asking import Asker
from sklearn_ice._audit.bisection import Bisection
from sklearn_ice._audit.limits import Limits
from sklearn_ice._audit.rounding import Rounding
from sklearn_ice._audit.scan import Scan, SpecialPoints
from sklearn_ice._data import Column, Rows, Table
from sklearn_ice._data.column import is_among
from sklearn_ice._engines import Shape
from sklearn_ice._grid import Grid, neighbours

N_STEPS = 512  # of a search: so many even ones, and as many quantiles
_N_QUICK_STEPS = 48
_N_STEPS_IN_LIMITS = 64  # more, where each row has limits of its own
_N_EXTREMES = 4  # of each curve, on which a search narrows in
_N_ZOOMS = 5
_ZOOM_POINTS = 9  # so that each zoom narrows in four times
_N_VERIFIED_POINTS = 16  # of each row


class _Block(NamedTuple):
    points: np.ndarray  # (rows, k)
    heights: np.ndarray  # (channels, rows, k)


class _Foci(NamedTuple):
    """For each of some rows, a place on one curve to narrow in on."""

    rows: np.ndarray
    outputs: np.ndarray
    centres: np.ndarray  # the point, or the start of the step
    signs: np.ndarray  # 1 for a peak or on a rising curve, else -1
    is_slope: np.ndarray  # whether it is the flattest step, and not an extreme


@dataclass(frozen=True, eq=False, kw_only=True)
class LineScanner:
    """Scans rows along a number. All values are plain numbers in the dtype of `span`."""

    asker: Asker
    column: Column  # of X, in whose dtype the model is given the values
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
    special_points: Grid
    n_threads: int

    @cached_property
    def shared(self) -> np.ndarray:
        """The values at which every row is tried."""
        low, high = self.span
        cuts = self.shape.cuts[(low <= self.shape.cuts) & (self.shape.cuts < high)].astype(
            low.dtype
        )
        found = [cuts, neighbours(cuts, 1), self._beside_markers()]
        if self.is_search:
            data = self.data[(low <= self.data) & (self.data <= high)]
            n_steps = _N_QUICK_STEPS if self.is_quick else N_STEPS
            quantiles = np.unique(data)
            if len(quantiles) > n_steps:
                quantiles = data[np.linspace(0, len(data) - 1, n_steps).astype(int)]
            found += [quantiles, self._evenly_over_span(n_steps + 1)]
        values = np.unique(np.concatenate(found))
        return values[~is_among(values, self.markers)]

    def scan(self, table: Table, rows: Rows, limits: Limits) -> Scan:
        """The curves of these rows at their own points, the shared ones, and those of a search."""
        column = self.asker.feature.read(table)
        low, high, has_range = (np.broadcast_to(x, len(table)) for x in limits.ends(self.usual))
        low, high = np.where(has_range, [low, high], self.span[0])
        start = column.numbers()
        start[is_among(start, self.markers)] = np.nan
        median = float(self.data[len(self.data) // 2])

        blocks = [self._block(table, self._own_points(table, column, start, median, low, high))]
        own = None
        if len(self.shared):
            heights, own = self.asker.curves(table, self.column.from_plain(self.shared))
            blocks.append(_Block(np.broadcast_to(self.shared, heights.shape[1:]), heights))
        if self.is_search and len(limits.low) > 1:
            blocks.append(self._block(table, evenly(low, high, _N_STEPS_IN_LIMITS + 1)))
        if self.is_search and not self.is_quick:
            blocks += self._zoomed(table, blocks[-1], blocks[0])
        points, heights = _merged(blocks)
        if own is None:
            own = self._own(table, column, blocks[0]) if self.needs_own else heights[..., 0]

        specials = None
        if len(self.special_points):
            there, _ = self.asker.curves(table, self.special_points.values)
            specials = SpecialPoints(self.special_points.axis.values, there)
        is_allowed = ~is_among(points, self.markers)
        if limits.is_given:  # or else every point lies in the usual range
            is_allowed &= has_range[:, None] & (low[:, None] <= points) & (points <= high[:, None])
        return Scan(
            rows=rows,
            limits=limits,
            observed=column.to_numpy(),
            start=start,
            own=own,
            points=points,
            places=points.astype(float, copy=False),
            is_allowed=is_allowed,
            heights=heights,
            median=median,
            special_points=specials,
            bisection=Bisection(partial(self._ask, table), self.rounding, self.markers),
        )

    def verify_shape(self, table: Table, rows: Rows) -> bool:
        """Whether the model, at other values, stays between the points that the shape gives."""
        scan = self.scan(table, rows, Limits(*self.span.astype(float)[:, None]))
        numbers = np.arange(len(table)).repeat(_N_VERIFIED_POINTS)
        tried = np.random.default_rng(0).choice(self._evenly_over_span(4099), len(numbers))
        heights = self._ask(table, numbers, tried)
        n_below = (scan.points[numbers] < tried[:, None]).sum(axis=1)
        next_point = n_below.clip(1, scan.points.shape[1] - 1)
        above = scan.heights[:, numbers, next_point]
        below = scan.heights[:, numbers, next_point - 1]
        for decider in self.asker.deciders:  # a decision cannot change and change back
            decided = decider.decide(below)
            if (decider.flips(heights, decided) & ~decider.flips(above, decided)).sum() > 1:
                return False
        if self.asker.deciders:
            return True
        with np.errstate(invalid="ignore"):
            beyond = np.maximum(
                heights - np.maximum(below, above), np.minimum(below, above) - heights
            )
            size = np.maximum(np.maximum(abs(below), abs(above)), self.rounding.typical[:, None])
            return not (beyond > 8 * self.rounding.unit * size).any()

    def _beside_markers(self) -> np.ndarray:
        """The values that stand in for a marker, which may be where a curve ends or turns."""
        low, high = self.span
        inside = np.array([one for one in self.markers if low <= one <= high], low.dtype)
        step: Any = 1
        if low.dtype.kind == "f":  # far enough for a model in single precision to tell
            step = np.maximum(2**-20 * abs(inside), 1e-9 * (high - low))
        beside = np.append(inside - step, inside + step)
        return beside.clip(low, high).astype(low.dtype)

    def _evenly_over_span(self, count: int) -> np.ndarray:
        return evenly(self.span[:1], self.span[1:], count)[0]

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
        everyone = np.arange(len(table))
        ends = np.column_stack([low, high])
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

    def _own(self, table: Table, column: Column, block: _Block) -> np.ndarray:
        """The heights of the rows as they are. Most have their own value among their points."""
        is_own = np.zeros(block.points.shape, bool)
        is_own[~column.missing] = block.points[~column.missing] == column.plain[:, None]
        own = block.heights[:, np.arange(len(table)), is_own.argmax(axis=1)]
        others = np.flatnonzero(~is_own.any(axis=1))
        if len(others):
            own[:, others] = self.asker.own(table[others])
        return own

    def _block(self, table: Table, points: np.ndarray, rows: np.ndarray | None = None) -> _Block:
        """The heights at sorted points of each row. A point that repeats is asked for once."""
        is_new = np.ones(points.shape, bool)
        is_new[:, 1:] = points[:, 1:] != points[:, :-1]
        numbers = np.nonzero(is_new)[0]
        heights = self._ask(table, numbers if rows is None else rows[numbers], points[is_new])
        return _Block(points, heights[:, is_new.cumsum() - 1].reshape(-1, *points.shape))

    def _zoomed(self, table: Table, coarse: _Block, filler: _Block) -> Iterator[_Block]:
        """Blocks that narrow in on the sharpest extremes, and on where a curve nearly turns."""
        n_points = coarse.points.shape[1]
        if n_points < 3:
            return
        foci = [one for output in self.targets for one in _foci(coarse, output)]
        if not foci:
            return
        rows, outputs, centres, signs, is_slope = map(np.concatenate, zip(*foci))
        each = np.arange(len(rows))
        low = coarse.points[rows, (centres - 1).clip(0)]
        high = coarse.points[rows, (centres + 1 + is_slope).clip(max=n_points - 1)]
        zooms = []
        for _ in range(_N_ZOOMS):  # on all foci at once, since a call may cost more than its rows
            points, heights = zoom = self._block(table, evenly(low, high, _ZOOM_POINTS), rows)
            scores = heights[outputs, each]
            slopes = _slopes(points[is_slope], np.diff(scores[is_slope]))
            scores[is_slope] = np.column_stack([-slopes, np.full(len(slopes), np.nan)])
            best = np.nan_to_num(signs[:, None] * scores, nan=-np.inf).argmax(axis=1)
            low = points[each, (best - 1).clip(0)]
            high = points[each, (best + 1 + is_slope).clip(max=_ZOOM_POINTS - 1)]
            zooms.append(zoom)

        points, heights = _side_by_side(zooms)
        for start, end in pairwise(np.cumsum([0, *(len(focus.rows) for focus in foci)])):
            # The other rows repeat a point that they have.
            block = _Block(*(x[..., :1].repeat(points.shape[1], axis=-1) for x in filler))
            block.points[rows[start:end]] = points[start:end]
            block.heights[:, rows[start:end]] = heights[:, start:end]
            yield block

    def _ask(self, table: Table, rows: np.ndarray, plain: np.ndarray) -> np.ndarray:
        return self.asker.cells(table, rows, self.column.from_plain(plain))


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


@np.errstate(invalid="ignore")
def _foci(coarse: _Block, output: int) -> list[_Foci]:
    """The curves' sharpest extremes, from the sharpest on, and then their flattest steps."""
    foci = []

    def add(rows: np.ndarray, centres: np.ndarray, signs: np.ndarray, is_slope: bool) -> None:
        if n := len(rows):
            foci.append(_Foci(rows, np.full(n, output), centres, signs, np.full(n, is_slope)))

    rises = np.diff(coarse.heights[output])
    is_up, is_down = rises > 0, rises < 0
    turning = np.flatnonzero(is_up.any(axis=1) & is_down.any(axis=1))
    is_up, is_down = is_up[turning], is_down[turning]
    is_extreme = is_up[:, :-1] & is_down[:, 1:] | is_down[:, :-1] & is_up[:, 1:]
    sharpness = np.where(is_extreme, abs(np.diff(rises[turning])), 0)
    each = np.arange(len(turning))
    for _ in range(_N_EXTREMES):
        centres = sharpness.argmax(axis=1)
        some = sharpness[each, centres] > 0
        rows = turning[some]
        add(rows, centres[some] + 1, np.sign(rises[rows, centres[some]]), is_slope=False)
        sharpness[each, centres] = 0

    signs = np.sign(rises.sum(axis=1, where=np.isfinite(rises)))
    rises *= signs[:, None]
    slopes = _slopes(coarse.points, rises)
    flattest = np.fmin(slopes, np.inf, out=slopes).argmin(axis=1)  # not NaN
    rows = np.flatnonzero(signs)
    add(rows, flattest[rows], signs[rows], is_slope=True)
    return foci


@np.errstate(all="ignore")
def _slopes(points: np.ndarray, rises: np.ndarray) -> np.ndarray:
    """The slope of each step from one point to the next, in place of its rise."""
    distinct = points if points.strides[0] else points[:1]  # where all rows share them
    return np.divide(rises, np.diff(distinct.astype(float, copy=False)), out=rises)


def _side_by_side(blocks: list[_Block]) -> _Block:
    return _Block(*(np.concatenate(parts, axis=-1) for parts in zip(*blocks)))


def _merged(blocks: list[_Block]) -> _Block:
    """One block with the points of all, sorted in each row."""
    if len(blocks) == 1:
        return blocks[0]
    points, heights = _side_by_side(blocks)
    order = np.argsort(points, axis=1, kind="stable")
    order += np.arange(0, order.size, order.shape[1])[:, None]  # a flat `take` is the fastest
    return _Block(points.take(order), heights.reshape(len(heights), -1).take(order, axis=1))
