"""A shallow regression tree from the other features to the shapes of the curves.

scikit-learn's trees would do, if they split on sets of levels.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from sklearn_ice._analysis.rules import Attribute, Condition
from sklearn_ice._analysis.view import CurveView, ResultView

_MAX_DEPTH = 3
_N_COMPONENTS = 6  # splits are searched for on the shapes' leading principal components
_MIN_GAIN = 0.05  # of the variance of the shapes
_MIN_GAIN_OF_EFFECT = 0.002  # of their mean square: groups must differ by a visible amount


class Leaf(NamedTuple):
    members: np.ndarray  # boolean, per row
    conditions: tuple[tuple[Attribute, Condition], ...]


class _Split(NamedTuple):
    gain: float
    attribute: Attribute
    left: Condition
    right: Condition


class Partitioner:
    def __init__(self, parent: ResultView) -> None:
        self.parent = parent

    @cached_property
    def attributes(self) -> list[Attribute]:
        return [Attribute(feature, column) for feature, column in self.parent.describers]

    def best_feature(self, view: CurveView) -> Hashable | None:
        search = self._search(view)
        split = search.best_split(view.row_weights > 0)
        return split.attribute.feature.name if split else None

    def leaves(self, view: CurveView) -> list[Leaf]:
        least = max(_MIN_GAIN * view.heterogeneity**2, _MIN_GAIN_OF_EFFECT * view.effect**2)
        everyone = Leaf(np.ones(len(view.values), bool), ())
        return list(self._search(view).grow(everyone, least))

    def _search(self, view: CurveView) -> "_Search":
        own = set(view.feature.columns)
        others = [one for one in self.attributes if own.isdisjoint(one.feature.columns)]
        return _Search(others, principal_scores(view, _N_COMPONENTS), view.row_weights)


def principal_scores(view: CurveView, n_components: int) -> np.ndarray:
    """Each row's deviation from the mean shape, along the leading principal components."""
    deviations = view.shapes - view.row_weights @ view.shapes
    if deviations.shape[1] > 256:  # neighbouring points are alike: add them up in blocks
        starts = np.linspace(0, deviations.shape[1], 256, endpoint=False).astype(int)
        root = np.sqrt(view.grid_weights)
        deviations = np.add.reduceat(deviations * root, starts, axis=1)
        deviations /= np.sqrt(np.add.reduceat(view.grid_weights, starts))
    axes = eigh((deviations.T * view.row_weights) @ deviations)[1]
    return deviations @ axes[:, : -n_components - 1 : -1]


@dataclass
class _Search:
    attributes: list[Attribute]
    scores: np.ndarray
    weights: np.ndarray

    def grow(self, leaf: Leaf, least_gain: float) -> Iterator[Leaf]:
        is_deep = len(leaf.conditions) == _MAX_DEPTH
        split = None if is_deep else self.best_split(leaf.members & (self.weights > 0))
        if split is None or split.gain < least_gain:
            yield leaf
            return
        goes_left = split.attribute.satisfies(split.left)
        for side, condition in ((goes_left, split.left), (~goes_left, split.right)):
            child = Leaf(leaf.members & side, (*leaf.conditions, (split.attribute, condition)))
            yield from self.grow(child, least_gain)

    def best_split(self, members: np.ndarray) -> _Split | None:
        """The split that removes most variance, of those that beat chance."""
        rows = np.flatnonzero(members)
        if len(rows) < 2 * self._min_size:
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
            chance = 2 * np.log(len(self.attributes) * len(rows)) + 4 + attribute.n_levels
            if split and split.gain > max(chance * per_row, best.gain if best else 0):
                best = split
        return best

    @property
    def _min_size(self) -> int:
        return max(5, len(self.weights) // 100)

    def _split_on(
        self, attribute: Attribute, rows: np.ndarray, moments: np.ndarray
    ) -> _Split | None:
        codes, n_codes = attribute.codes[rows], attribute.missing_code + 1
        sums = np.array([np.bincount(codes, moment, n_codes) for moment in moments])
        used = np.flatnonzero(sums[0])
        if len(used) < 2:
            return None
        if attribute.n_levels:  # the best set is a range of the levels, once ordered by shape
            means = sums[2:, used] / sums[1, used]
            direction = eigh((means * sums[1, used]) @ means.T)[1][:, -1]
            orders = [used[np.argsort(direction @ means)]]
        else:  # missing values join the right side, or else the left
            orders = [used, np.roll(used, 1)] if used[-1] == attribute.missing_code else [used]

        best = None
        for order in orders:
            left = sums[:, order].cumsum(axis=1)
            right = left[:, -1:] - left
            allowed = np.flatnonzero(np.minimum(left[0], right[0]) >= self._min_size)
            if len(allowed):
                gains = (left[2:, allowed] ** 2).sum(axis=0) * (
                    1 / left[1, allowed] + 1 / right[1, allowed]
                )
                if best is None or gains.max() > best.gain:
                    n_left = allowed[gains.argmax()] + 1
                    best = _Split(
                        gains.max(),
                        attribute,
                        *attribute.conditions(order[:n_left], order[n_left:]),
                    )
        return best
