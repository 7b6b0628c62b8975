"""A shallow regression tree from the other features to the shapes of the curves.

scikit-learn's trees would do, if they split on sets of levels.
"""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._analysis.rules import Attribute, Condition
from sklearn_ice._analysis.view import CurveView, ResultView, principal_scores

_MAX_DEPTH = 3
_MIN_ROWS = 5  # on either side of a split
_N_COMPONENTS = 6  # splits are searched for on the shapes' leading principal components
_MIN_GAIN = 0.05  # of the variance of the shapes
_MIN_GAIN_OF_EFFECT = 0.002  # of their mean square: groups must differ by a visible amount
# With more columns than this, the summary searches only each feature's likeliest partners.
_MAX_EXHAUSTIVE = 50
_N_CANDIDATES = 5
_N_SCREENED_COMPONENTS = 3
_N_SCREENED_POINTS = 32
_TRIAL_CUTS = np.array([0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98])
_MAX_TRIAL_LEVELS = 64


class Leaf(NamedTuple):
    members: np.ndarray  # boolean, per row
    conditions: tuple[tuple[Attribute, Condition], ...]


class _Split(NamedTuple):
    gain: float
    attribute: Attribute
    left: np.ndarray  # the codes on each side
    right: np.ndarray


class Partitioner:
    def __init__(self, parent: ResultView) -> None:
        self.parent = parent

    @cached_property
    def attributes(self) -> list[Attribute]:
        """The describers that the model reads, since no other can change a curve."""
        unread = set(self.parent.result.sample.unread)
        return [
            Attribute(feature, column)
            for feature, column in self.parent.describers
            if not unread.issuperset(feature.columns)
        ]

    def best_features(self, views: Sequence[CurveView]) -> list[Hashable | None]:
        """For each view, the feature whose single split removes most variance, if any does."""
        if len(self.attributes) <= _MAX_EXHAUSTIVE:
            searches: Iterator[_Search] = (
                self._search(view, _principal_scores(view)) for view in views
            )
        else:
            searches = self._shortened_searches(views)
        splits = (search.best_split(np.ones(len(search.weights), bool)) for search in searches)
        return [
            split.attribute.feature.name if split and split.gain >= _least_gain(view) else None
            for view, split in zip(views, splits)
        ]

    def leaves(self, view: CurveView) -> list[Leaf]:
        least = max(_least_gain(view), _MIN_GAIN_OF_EFFECT * view.effect**2)
        everyone = Leaf(np.ones(len(view.values), bool), ())
        return list(self._search(view, _principal_scores(view)).grow(everyone, least))

    def _search(self, view: CurveView, scores: np.ndarray) -> "_Search":
        others = _other_than(view, self.attributes)
        return _Search(others, scores, view.row_weights, len(others))

    def _shortened_searches(self, views: Sequence[CurveView]) -> Iterator["_Search"]:
        """One matrix product tries a few splits on every column, to find the likeliest ones."""
        if not views:
            return
        scores = [_principal_scores(view, _N_SCREENED_POINTS) for view in views]
        leading = np.zeros((len(views), _N_SCREENED_COMPONENTS, len(scores[0])), np.float32)
        for block, view, one in zip(leading, views, scores):
            block[: one.shape[1]] = one.T[: len(block)] * view.row_weights / view.heterogeneity
        trials, starts, has_sets = self._trial_splits
        sums = leading.reshape(-1, leading.shape[2]) @ trials
        gains = np.square(sums, out=sums).reshape(*leading.shape[:2], -1).sum(axis=1)
        # The best set of levels gains at most what all the levels do, so those are ranked apart.
        by_cut = np.where(has_sets, -1, np.maximum.reduceat(gains, starts, axis=1))
        by_set = np.where(has_sets, np.add.reduceat(gains, starts, axis=1), -1)
        for view, screened, *ranked in zip(views, scores, by_cut, by_set):
            best = (np.argsort(-gain)[:_N_CANDIDATES] for gain in ranked)
            likeliest = {i for gain, some in zip(ranked, best) for i in some if gain[i] >= 0}
            others = _other_than(view, [self.attributes[i] for i in sorted(likeliest)])
            is_whole = len(view.grid_weights) <= _N_SCREENED_POINTS
            whole = screened if is_whole else _principal_scores(view)
            yield _Search(others, whole, view.row_weights, len(self.attributes) - 1)

    @cached_property
    def _trial_splits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Standardised indicators of the rows on one side, shape (rows, splits).

        Also where each attribute's start, and whether it has several levels to make sets of.
        """
        parts = [_trial_sides(one) for one in self.attributes]
        sides = np.hstack(parts).astype(np.float32)
        sides -= sides.mean(axis=0)
        starts = np.cumsum([0, *(part.shape[1] for part in parts[:-1])])
        has_sets = np.array([one.n_levels > 2 for one in self.attributes])
        return sides / sides.std(axis=0).clip(1e-6), starts, has_sets


def _least_gain(view: CurveView) -> float:
    return _MIN_GAIN * view.heterogeneity**2


def _other_than(view: CurveView, attributes: Sequence[Attribute]) -> list[Attribute]:
    return [one for one in attributes if not one.feature.overlaps(view.feature)]


def _trial_sides(attribute: Attribute) -> np.ndarray:
    """The commonest levels; or a few quantiles, and the missing values with each side."""
    codes = attribute.codes[:, None]
    counts = np.bincount(attribute.codes)
    if attribute.n_levels:
        return codes == np.argsort(-counts)[:_MAX_TRIAL_LEVELS]
    sides = codes <= np.unique(np.searchsorted(counts.cumsum(), _TRIAL_CUTS * len(codes)))
    is_missing = codes == attribute.missing_code
    return np.hstack([sides, is_missing, sides | is_missing]) if is_missing.any() else sides


def _principal_scores(view: CurveView, max_points: int = 256) -> np.ndarray:
    """Each row's deviation from the mean shape, along the leading principal components."""
    deviations = view.deviations
    n_points = len(view.grid_weights)
    if n_points > max_points:  # neighbouring points are alike: add them up in blocks
        starts = np.linspace(0, n_points, max_points, endpoint=False).astype(int)
        deviations = np.add.reduceat(deviations * np.sqrt(view.grid_weights), starts, axis=1)
        deviations /= np.sqrt(np.add.reduceat(view.grid_weights, starts).clip(1e-300))
    return principal_scores(deviations, view.row_weights, _N_COMPONENTS)


@dataclass
class _Search:
    attributes: list[Attribute]
    scores: np.ndarray
    weights: np.ndarray
    n_tried: int  # attributes, counting those that a screen has ruled out

    def grow(self, leaf: Leaf, least_gain: float) -> Iterator[Leaf]:
        is_deep = len(leaf.conditions) == _MAX_DEPTH
        split = None if is_deep else self.best_split(leaf.members)
        if split is None or split.gain < least_gain:
            yield leaf
            return
        for condition in split.attribute.conditions(split.left, split.right, leaf.members):
            side = split.attribute.satisfies(condition)
            child = Leaf(leaf.members & side, (*leaf.conditions, (split.attribute, condition)))
            yield from self.grow(child, least_gain)

    def best_split(self, members: np.ndarray) -> _Split | None:
        """The split that removes most variance, of those that beat chance."""
        rows = np.flatnonzero(members & (self.weights > 0))
        if len(rows) < 2 * _MIN_ROWS:
            return None
        weights = self.weights[rows]
        scores = self.scores[rows] - np.average(self.scores[rows], axis=0, weights=weights)
        # Summed over any set of rows, these give its size, its weight and its total score.
        moments = np.vstack([np.ones(len(rows)), weights, weights * scores.T])
        per_row = weights @ (scores**2).sum(axis=1) * (weights**2).sum() / weights.sum() ** 2

        best = None
        for attribute in self.attributes:
            split = self._split_on(attribute, rows, moments)
            # About the largest gain that noise gives in so many tries, with a margin.
            chance = 2 * np.log(self.n_tried * len(rows)) + 4 + attribute.n_levels
            # Of two columns that part the rows alike, the first wins, whatever the rounding.
            if split and split.gain > max(chance * per_row, (1 + 1e-9) * best.gain if best else 0):
                best = split
        return best

    def _split_on(
        self, attribute: Attribute, rows: np.ndarray, moments: np.ndarray
    ) -> _Split | None:
        codes = attribute.codes[rows]
        n_codes = attribute.missing_code + 1
        is_used = np.bincount(codes, minlength=n_codes) > 0
        used = np.flatnonzero(is_used)
        if len(used) < 2:
            return None
        places = (is_used.cumsum() - 1)[codes]
        sums = np.array([np.bincount(places, moment) for moment in moments])
        orders: list[Any] = [slice(None)]
        if attribute.n_levels:  # the best set is a range of the levels, once ordered by shape
            means = sums[2:] / sums[1]
            direction = np.linalg.eigh((means * sums[1]) @ means.T)[1][:, -1]
            orders = [np.argsort(direction @ means)]
        elif is_used[-1]:  # missing values join the right side, or else the left
            orders.append(np.roll(np.arange(len(used)), 1))

        best = None
        for order in orders:
            left = sums[:, order].cumsum(axis=1)
            first, end = left[0].searchsorted([_MIN_ROWS, len(rows) - _MIN_ROWS + 1])
            if first < end:
                weights = left[1, first:end]
                scores = left[2:, first:end]
                gains = (scores**2).sum(axis=0) * (1 / weights + 1 / (left[1, -1] - weights))
                place = gains.argmax()
                if best is None or gains[place] > best.gain:
                    n_left, ordered = first + place + 1, used[order]
                    best = _Split(gains[place], attribute, ordered[:n_left], ordered[n_left:])
        if best and attribute.n_levels and best.right.min() < best.left.min():
            # An eigenvector's sign is arbitrary, and must not decide the groups' numbers.
            return best._replace(left=best.right, right=best.left)
        return best
