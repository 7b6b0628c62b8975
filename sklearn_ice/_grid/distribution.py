"""Draw a feature's grid from its values in the reference data."""

import re
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._data import Column, Table
from sklearn_ice._features import MAX_LEVELS, Feature, has_lone_levels
from sklearn_ice._grid.grid import Grid, check_size
from sklearn_ice._grid.lazy_sort import LazySorted
from sklearn_ice._grid.splits import Splits
from sklearn_ice._result import Reason
from sklearn_ice._versions import QUANTILE_POSITION

_NUMBER = re.compile(r"\s*[-+]?(\d[\d,]*\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_DECILES = tuple(np.arange(0.1, 1.0, 0.1).tolist())
_TAILS = np.array([0.005, 0.015, 0.025, 0.037, 0.963, 0.975, 0.985, 0.995])
_N_SAMPLED_LEVELS = 30
STRATUM = Reason("stratum", "it is a stratum, which a relative risk leaves out", "pass times")
_WIDEST_GAP = 0.25  # without data that a default grid may cross, as a share of its range

Ordered = np.ndarray | LazySorted


class Distribution:
    """The values of a feature in the reference data, from which its grid is drawn."""

    ordered: Ordered  # the finite quantities
    n_distinct: int  # or, if they are sorted lazily, a lower bound in the hundreds at least

    def __init__(
        self, feature: Feature, column: Column, is_categorical: bool, lazy: LazySorted | None = None
    ) -> None:
        self.feature = feature
        self.name = feature.name
        self.column = column
        self.is_categorical = is_categorical
        self.is_nested = False
        if feature.domain.levels:
            self.levels = column.hold(feature.domain.levels)
            self.n_distinct = len(self.levels)
        elif is_categorical:
            try:
                self.levels = column.factorize()[1]
            except TypeError:
                self.is_nested = True
                self.levels = column.values[:0]
            self.n_distinct = len(self.levels)
        elif lazy is not None:
            self.ordered = lazy
            self.n_distinct = lazy.n_filled_bins
        else:
            plain = column.plain
            if specials := feature.domain.specials:
                plain = plain[~Column(plain).equals_any(specials)]
            self.ordered = plain if (plain[1:] >= plain[:-1]).all() else np.sort(plain)
            if plain.dtype.kind == "f" and np.isinf(self.ordered[:: max(1, len(plain) - 1)]).any():
                self.ordered = self.ordered[np.isfinite(self.ordered)]
            n_changes = np.count_nonzero(self.ordered[1:] != self.ordered[:-1])
            self.n_distinct = int(n_changes) + (len(self.ordered) > 0)

    @classmethod
    def of(cls, feature: Feature, table: Table) -> Self:
        column = feature.read(table)
        return cls(feature, column, feature.is_categorical(column))

    @classmethod
    def lazy(cls, feature: Feature, ordered: LazySorted) -> Self:
        """Of a long column of floats."""
        column = Column(ordered.values)
        if np.isinf(ordered[[0, -1]]).any():
            return cls(feature, column, False)
        column.n_missing = len(column) - len(ordered)  # which saves a pass over the values
        return cls(feature, column, False, ordered)

    def is_informative(self, is_read: bool = False) -> bool:
        """Whether the feature can describe a row. An identifier can, if the model reads it."""
        reason = self.why_not_varied(include_missing=True)
        if is_read and reason and reason.code == "identifier":
            return not self.has_too_many_levels()
        return self.feature.domain.role == "input" and reason is None

    def why_not_varied(
        self, include_missing: bool = False, max_levels: float = MAX_LEVELS
    ) -> Reason | None:
        """Why the feature is of no use in a figure that nobody asked for by name."""
        domain = self.feature.domain
        if domain.role == "response":
            return Reason("response", "it is the model's response, not an input")
        if domain.role == "stratum":
            return STRATUM
        if self.is_nested:
            return Reason("nested", "it holds lists or other nested values")
        if self.n_distinct == 0:
            return Reason("empty", "all its values are missing or infinite")
        if domain.specials or len(domain.levels) > 1:
            return None
        if self.n_distinct == 1 and not self.column.n_missing:
            return Reason("constant", "it is constant")
        if self.n_distinct == 1 and not include_missing:
            text = "it is constant where it is not missing"
            return Reason("constant_or_missing", text, "try include_missing=True")
        if not self.has_too_many_levels(max_levels):
            is_identifier = self.feature.identifies(self.column)
            return Reason("identifier", "it looks like an identifier") if is_identifier else None
        n_numbers = sum(isinstance(x, str) and bool(_NUMBER.fullmatch(x)) for x in self.levels)
        if n_numbers > 0.9 * self.n_distinct:  # the rest are blanks and the like
            text = "it holds numbers stored as text"
            return Reason("numeric_text", text, "convert it with pandas.to_numeric")
        text = f"its {self.n_distinct:,} levels look like free text or identifiers"
        return Reason("identifier", text)

    def has_too_many_levels(self, max_levels: float = MAX_LEVELS) -> bool:
        """Whether a curve over all the levels would be of no use."""
        if not self.is_categorical or self.feature.dummies or self.feature.domain.levels:
            return False
        return self.n_distinct > max_levels or has_lone_levels(self.column)

    def sample_grid(self) -> Grid:
        """Some of the levels, evenly through the rows, to measure an effect by."""
        codes = np.sort(self.column.factorize()[0][~self.column.missing])
        chosen = np.unique(codes[np.linspace(0, len(codes) - 1, _N_SAMPLED_LEVELS).astype(int)])
        return Grid.of(self.levels.take(chosen), "sample", True, is_ordered=False)

    def with_tails(self, grid: Grid) -> Grid:
        """A grid for drawing, with a few more points on to the 0.5th and the 99.5th percentile."""
        if grid.axis.origin not in ("uniform", "quantile"):
            return grid
        plain = Column(grid.values).plain
        tails = self.ordered[_tail_ranks(len(self.ordered))]
        beyond = tails[(tails < plain[0]) | (tails > plain[-1])]
        return self._grid_of(np.unique(np.append(plain, beyond)), grid.axis.origin)

    def grid(self, method: str, resolution: int, percentiles: tuple[float, float]) -> Grid:
        if self.is_categorical:
            return self.level_grid()
        self.check_usable()
        if self.feature.has_twin or (method == "auto" and self._has_fewer_values_than(resolution)):
            return self._grid_of(self._distinct, "distinct")
        origin = "quantile" if method == "quantile" else "uniform"
        if self.ordered.dtype.kind == "f":
            spaced = self._spaced(self.ordered, method, resolution, percentiles)
            return self._grid_of(np.unique(spaced.astype(self.ordered.dtype)), origin)

        # Count from the minimum in whole steps: floats are too coarse for large integers, and
        # dates without a time of day should stay so.
        is_time = self.ordered.dtype.kind in "mM"
        ticks = np.asarray(self.ordered).astype(np.int64).view(np.uint64)
        offsets = ticks - ticks[0]
        step = max(np.gcd.reduce(offsets), np.uint64(1)) if is_time else np.uint64(1)
        counts = offsets // step
        spaced = self._spaced(counts.astype(float), method, resolution, percentiles)
        whole = np.minimum(spaced.round(), np.nextafter(2.0**64, 0)).astype(np.uint64)
        chosen = np.unique(np.minimum(whole, counts[-1])) * step + ticks[0]
        return self._grid_of(chosen.view(np.int64).astype(self.ordered.dtype), origin)

    def quartile_grid(self) -> Grid:
        """Two values: the quartiles, or if those are the same, that and the median of the rest."""
        self.check_usable()
        is_float = self.ordered.dtype.kind == "f" and self.n_distinct > 2
        ranks = np.array([0.25, 0.75]) * (len(self.ordered) - 1)
        if is_float and not self.column.is_boxed:  # the bits of `numpy.quantile`, far sooner
            low, high = self.ordered[np.array([np.floor(ranks), np.ceil(ranks)], int)]
            step, share = high - low, ranks % 1
            ends = np.unique(np.where(share < 0.5, low + step * share, high - step * (1 - share)))
        else:
            ends = np.unique(self.ordered[ranks.round().astype(int)])
        if len(ends) == 1 and self.n_distinct > 1:
            rest = np.asarray(self.ordered)
            rest = rest[rest != ends[0]]
            ends = np.sort(np.append(ends, rest[len(rest) // 2]))
        return self._grid_of(ends.astype(self.ordered.dtype), "quantile")

    def level_grid(self) -> Grid:
        self.check_usable()
        check_size(self.name, self.n_distinct, True)
        ranks = {level: rank for rank, level in enumerate(self.feature.domain.order)}
        if self.column.is_ordered or not ranks.keys() >= set(self.levels):
            return Grid.of(self.levels, "levels", True, is_ordered=self.column.is_ordered)
        return Grid.of(
            self.levels.take(np.argsort([ranks[x] for x in self.levels])), "levels", True
        )

    def custom_grid(self, given: Any) -> tuple[Grid, bool]:
        """The values that lie on the axis, and whether a missing one was given too."""
        if isinstance(given, str) or np.ndim(given) != 1 or pd.isna(list(given)).all():
            raise ValueError(
                f"custom_values for {self.name!r} must be a one-dimensional, non-empty list."
            )
        check_size(self.name, len(given), self.is_categorical)
        present = [value for value in given if not pd.isna(value)]
        try:
            held = self.column.hold(present)
        except ValueError as error:
            raise ValueError(
                f"custom_values do not fit feature {self.name!r}: {error}. "
                "Change the values, or convert the column to a dtype that holds them."
            ) from None
        if len(present) < len(given) and not self.column.can_be_missing:
            raise ValueError(
                f"custom_values for {self.name!r} has a missing value, which its dtype cannot "
                "hold. Convert the column to float or to a nullable dtype."
            )
        domain = self.feature.domain
        is_marker = Column(held, domain.markers).missing
        is_special = Column(held).equals_any(domain.specials)
        if (is_marker | is_special).all():
            raise ValueError(f"custom_values for {self.name!r} holds only codes. Add a quantity.")
        grid = Grid.of(held[~(is_marker | is_special)], "custom", self.is_categorical)
        return grid, len(present) < len(given) or bool(is_marker.any())

    def split_grid(self, splits: Splits) -> Grid:
        """One value in each interval between thresholds, wherever the dtype has one."""
        self.check_usable()
        thresholds = splits.thresholds
        dtype = self.ordered.dtype
        low = float(self.ordered[0])
        high = float(self.ordered[-1])
        if self.feature.domain.specials:  # what lies beyond the quantities only sets those apart
            thresholds = thresholds[
                (splits.seen(self.ordered[[0]]) <= thresholds) & (thresholds < high)
            ]
            splits = replace(splits, thresholds=thresholds)
        bounds = (
            np.concatenate([thresholds[:1].clip(max=low), thresholds, thresholds[-1:].clip(high)])
            if len(thresholds)
            else np.array([low, high])
        )

        # Midpoints first; the thresholds' neighbours reach the intervals that those round out of.
        midpoints = bounds[:-1] / 2 + bounds[1:] / 2
        with np.errstate(over="ignore"):
            if dtype.kind == "f":
                near = thresholds.astype(min(dtype, np.dtype(splits.precision)))
                beside = [near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)]
                candidates = np.concatenate([midpoints, *beside]).astype(dtype)
                candidates = candidates[np.isfinite(candidates)]
            else:
                near = thresholds.astype(splits.precision)
                beside = [
                    np.floor(np.nextafter(near, -np.inf)),
                    np.floor(near),
                    np.floor(near) + 1,
                    np.ceil(np.nextafter(near, np.inf)),
                ]
                candidates = np.concatenate([midpoints.round(), *beside])
                limits = np.iinfo(dtype)
                candidates = candidates[(limits.min <= candidates) & (candidates <= limits.max)]
                candidates = candidates.astype(dtype)
        intervals = np.searchsorted(thresholds, splits.seen(candidates))
        intervals, first = np.unique(intervals, return_index=True)
        points = candidates[first]
        edges = np.concatenate(
            [[min(low, points[0])], thresholds[intervals[:-1]], [max(high, points[-1])]]
        )
        cuts = splits.last_below(dtype)[intervals[:-1]]
        return Grid.of(
            self.column.from_plain(points), "splits", edges=edges.astype(float), cuts=cuts
        )

    def described(self, grid: Grid) -> Grid:
        """The grid, with how this distribution lies along it."""
        axis = grid.axis
        if axis.is_categorical or self.n_distinct == 0:
            return replace(grid, axis=replace(axis, counts=axis.count(self.column)))
        numbers = self._numbers
        counts = np.full(len(grid), self.column.n_missing)
        below = np.concatenate([[0], numbers.searchsorted(axis.borders, "right"), [len(numbers)]])
        for point, special in enumerate(axis.specials, len(axis.positions)):
            counts[point] = self.column.equals_any([special]).sum()
        counts[axis.ascending] = below[1:] - below[:-1]
        return replace(grid, axis=replace(axis, deciles=self._deciles, counts=counts))

    def _has_fewer_values_than(self, count: int) -> bool:
        """`n_distinct` may be only a lower bound, which mostly settles it without a full sort."""
        return self.n_distinct < count and len(self._distinct) < count

    @cached_property
    def _distinct(self) -> np.ndarray:
        ordered = np.asarray(self.ordered)
        return ordered[np.append(True, ordered[1:] != ordered[:-1])]

    @cached_property
    def _numbers(self) -> Ordered:
        """The places of the sorted values."""
        is_time = self.ordered.dtype.kind in "mM"
        return Column(np.asarray(self.ordered)).numbers() if is_time else self.ordered

    @cached_property
    def _deciles(self) -> np.ndarray:
        return _quantiles(self._numbers, _DECILES)

    def check_usable(self) -> None:
        if self.n_distinct == 0:
            raise ValueError(
                f"Feature {self.name!r} has no grid: {self.why_not_varied()}. "
                "Pass custom_values, or reference data that has values for it."
            )

    @staticmethod
    def _spaced(
        ordered: Ordered, method: str, resolution: int, percentiles: tuple[float, float]
    ) -> np.ndarray:
        low, high = _quantiles(ordered, percentiles)
        if high - low <= 4 * np.spacing(abs(high)):  # nearly constant: the tails are all there is
            return np.linspace(float(ordered[0]), float(ordered[-1]), resolution)
        if method == "quantile":
            return _quantiles(ordered, np.linspace(*percentiles, resolution))
        if method == "auto":
            return _along_the_data(ordered, low, high, resolution)
        return np.linspace(low, high, resolution)

    def _grid_of(self, plain: np.ndarray, origin: str) -> Grid:
        if not self.column.is_boxed:
            return Grid.of(self.column.from_plain(plain), origin)
        distinct, examples = np.unique(self.column.plain, return_index=True)
        nearest = np.unique(np.searchsorted(distinct, plain).clip(max=len(distinct) - 1))
        return Grid.of(self.column.present.take(examples[nearest]), origin)


def likely_bins(
    ordered: LazySorted, resolution: int, percentiles: tuple[float, float]
) -> np.ndarray:
    """The bins that an even grid will ask for, with its tails, counts and deciles.

    Bins are even too, so they tell where the grid will lie. One that is missed costs only time.
    """
    n_values = len(ordered)
    ranks, weight = _ranks_around(n_values, tuple(percentiles))
    lower, upper = ordered.keys_at(ranks)
    low, high = (1 - weight) * lower + weight * upper
    tails = ordered.keys_at(_tail_ranks(n_values))
    points = np.sort(np.append(np.linspace(low, high, resolution), tails))
    borders = (points[:-1] / 2 + points[1:] / 2).astype(int)  # each in that bin or the next
    others = ordered.keys_at(_ranks_around(n_values, (0, 0.25, 0.75, 1, *_DECILES))[0]).ravel()
    return np.concatenate([lower, upper, tails, borders, borders + 1, others])


def _tail_ranks(n_values: int) -> np.ndarray:
    ranks = _TAILS * (n_values - 1)
    return np.where(_TAILS < 0.5, np.floor(ranks), np.ceil(ranks)).astype(int)


def _along_the_data(ordered: Ordered, low: float, high: float, count: int) -> np.ndarray:
    """Even steps from `low` to `high`, which jump over any wide stretch that holds no data."""
    every = 1 + len(ordered) // 1_000
    few = ordered.bins.sample if isinstance(ordered, LazySorted) else ordered[::every]
    for some in map(np.asarray, [few, ordered]):  # a few mostly show that no stretch is wide
        inside = some[some.searchsorted(low, "right") : some.searchsorted(high)]
        values = np.concatenate([[low], inside, [high]])
        gaps = values[1:] - values[:-1]
        if gaps.max() <= _WIDEST_GAP * (high - low):
            return np.linspace(low, high, count)
    jumps = list[Any]()
    usual = np.quantile(gaps[gaps > 0], 0.9, method="lower")  # a thin tail has gaps by chance
    while gaps.max() > max(_WIDEST_GAP * gaps.sum(), 30 * usual) and 2 * len(jumps) + 4 <= count:
        jumps.append(gaps.argmax())
        gaps[jumps[-1]] = 0
    lasts = np.sort(np.array(jumps, int))
    starts = values[np.append(0, lasts + 1)]
    ends = values[np.append(lasts, -1)]
    spare = count - len(starts) - np.count_nonzero(ends > starts)
    sizes = 1 + (ends > starts) + (spare * ((ends - starts) / (ends - starts).sum())).astype(int)
    return np.concatenate([np.linspace(*stretch) for stretch in zip(starts, ends, sizes)])


def _quantiles(ordered: Ordered, shares: Collection[float]) -> np.ndarray:
    """The quantiles that scikit-learn's grids use, of values already sorted."""
    if len(ordered) == 1:
        return np.full(len(shares), float(ordered[0]))
    ranks, weight = _ranks_around(len(ordered), tuple(shares))
    lower, upper = ordered[ranks].astype(float)
    return np.where(lower == upper, lower, (1 - weight) * lower + weight * upper)


@lru_cache(16)  # since the columns of a table ask alike
def _ranks_around(n_values: int, shares: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The ranks below and above each quantile, and the weight of the one above."""
    share = np.array(shares, float)
    rank = n_values * share + (QUANTILE_POSITION + share * (1 - 2 * QUANTILE_POSITION))
    above = np.floor(rank.clip(1, n_values - 1)).astype(int)
    return np.stack([above - 1, above]), (rank - above).clip(0, 1)
