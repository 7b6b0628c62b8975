"""Where a report's curves come from: a stored result, or models that can still be asked.

Findings need every row's curves, which may not fit in memory, so a source gives them in pieces.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._compute import Options, Problem, rows
from sklearn_ice._compute.grids import GridMaker
from sklearn_ice._effects.comparison import compare, is_several, rival_problems
from sklearn_ice._effects.curves import compute
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid import MAX_POINTS
from sklearn_ice._result import ICEResult

# By model. A lone model is called None.
Results = dict[Hashable, ICEResult]

_CURVES = 1_000
_CELLS_AT_ONCE = 2**25
_PANEL_SPLITS = 300  # every histogram booster stays below this, as it is usually set up
_AUDIT_CELLS, _AUDIT_SPLITS = 2**29, 1_000  # an audit takes the finer grid that either allows


class Source(ABC):
    schema: Schema
    positions: np.ndarray  # in X, of the rows that have curves
    n_points: dict[Hashable, int]
    n_models: int
    n_outputs: int
    are_refits: bool
    n_curves: int = _CURVES  # to draw
    random_state: Any = 0

    @abstractmethod
    def by_features(self) -> Iterator[Results]:
        """All rows, for some of the features at a time."""

    @abstractmethod
    def by_rows(self, feature: Feature) -> Iterator[Results]:
        """One feature on its finest grid, for some of the rows at a time. Nothing if it lacks."""

    @abstractmethod
    def with_pairs(self) -> Results:
        """Results that hold the pairs, if there are any."""

    def include(self, features: Sequence[Feature]) -> None:  # noqa: B027
        """Give these features panels too, if that is possible."""


class Stored(Source):
    def __init__(self, stored: ICEResult | Comparison) -> None:
        if not isinstance(stored, ICEResult | Comparison):
            raise TypeError(
                f"Expected an ICEResult or a Comparison; got {type(stored).__name__}. For a model, "
                "use ICEReport.from_estimator(model, X)."
            )
        self.results: Results = dict(stored) if isinstance(stored, Comparison) else {None: stored}
        self.first = first = next(iter(self.results.values()))
        self.schema, self.positions = first.sample.schema, first.row_indices
        self.n_points = {name: len(curves.axis) for name, curves in first.items()}
        self.n_models, self.n_outputs = len(self.results), len(first.outputs)
        self.are_refits = isinstance(stored, Comparison) and stored.are_refits

    def by_features(self) -> Iterator[Results]:
        yield self.results

    def by_rows(self, feature: Feature) -> Iterator[Results]:
        if feature.name in self.first.curves:
            yield self.results

    def with_pairs(self) -> Results:
        return self.results if self.first.pairs else {}


class Live(Source):
    def __init__(self, models: Any, X: Any, features: Any, keywords: dict[str, Any]) -> None:
        self.models, self.verbose = models, keywords.pop("verbose", None)
        subsample = keywords.pop("subsample", _CURVES)
        options = Options.given({"random_state": 0} | keywords, "ICEReport.from_estimator")
        if not keywords.keys() & {"grid_method", "grid_resolution", "percentiles"}:
            options = replace(options, splits_up_to=_PANEL_SPLITS)
        self.problems = (
            rival_problems(models, X, options)
            if is_several(models)
            else [Problem(models, X, options)]
        )
        self.first = first = self.problems[0]
        self.schema, self.positions = first.schema, first.evaluated
        self.n_curves = rows.sample_size("subsample", subsample, len(self.positions))
        self.random_state, self.n_models = options.random_state, len(self.problems)
        self.n_outputs = len(first.outputs.positions(options.target))
        self.are_refits = is_several(models) and isinstance(models, list | tuple)

        maker, entries = GridMaker(self.problems), first.entries(features)
        self.pairs = [entry for entry in dict.fromkeys(entries or ()) if len(entry) == 2]
        grids = maker.grids(entries, 0)
        self.skipped = maker.skipped
        self.n_points = {feature.name: len(grid) for feature, grid in grids.items()}

    def include(self, features: Sequence[Feature]) -> None:
        self.first.entries([key_of(one) for one in features] or None)  # refuses a derived column
        for feature in features:
            if feature.name not in self.n_points:
                self.skipped.pop(feature.name, None)
                maker = GridMaker(self._problems_for([feature]))
                self.n_points[feature.name] = len(maker.grids([(feature,)], 0)[feature])

    def by_features(self) -> Iterator[Results]:
        cells = np.cumsum(list(self.n_points.values())) * self._cells_per_point
        features = list(map(self.schema.named, self.n_points))
        for batch in np.unique(batches := cells // _CELLS_AT_ONCE):
            members = list(compress(features, batches == batch))
            results = self._compute(self._problems_for(members), list(map(key_of, members)))
            yield {name: replace(x, skipped=self.skipped) for name, x in results.items()}

    def by_rows(self, feature: Feature) -> Iterator[Results]:
        finest = np.clip(_AUDIT_CELLS // self._cells_per_point, _AUDIT_SPLITS, MAX_POINTS)
        problems = self._problems_for([feature], splits_up_to=int(finest), ale=False)
        n_points = len(GridMaker(problems).grids([(feature,)], 0)[feature])
        n_pieces = -(-4 * n_points * self._cells_per_point // _CELLS_AT_ONCE)
        for piece in np.array_split(self.positions, min(n_pieces, len(self.positions))):
            for problem in problems:
                # An audit counts rows, whatever they weigh.
                problem.evaluated, problem.kept, problem.weights = piece, piece, None
            yield self._compute(problems, [key_of(feature)])

    def with_pairs(self) -> Results:
        if not self.pairs:
            return {}
        members = [one for pair in self.pairs for one in pair]
        problems = self._problems_for(members, splits_up_to=0, ale=False)
        for problem in problems:
            problem.kept = self.positions[:1]
        return self._compute(problems, [tuple(map(key_of, pair)) for pair in self.pairs])

    @property
    def _cells_per_point(self) -> int:
        return len(self.positions) * self.n_outputs * self.n_models

    def _problems_for(self, features: Sequence[Feature], **changes: Any) -> list[Problem]:
        if not any(one.can_be_missing(self.first.table) for one in features):
            changes["include_missing"] = False  # which is an error only if no feature at all can
        problems = list(map(copy.copy, self.problems))
        for problem in problems:
            problem.options = replace(problem.options, **changes)
        return problems

    def _compute(self, problems: Sequence[Problem], features: list[Any]) -> Results:
        if is_several(self.models):
            return dict(compare(self.models, problems, features, self.verbose))
        return {None: compute(problems, features, self.verbose)[0]}


def key_of(feature: Feature) -> Hashable:
    """By position, since a name that is an integer would be read as one."""
    return feature.name if feature.dummies else feature.columns[0]
