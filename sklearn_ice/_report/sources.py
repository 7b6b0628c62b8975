"""Where a report's curves come from: a stored result, or models that can still be asked.

Findings need every row's curves, which may not fit in memory, so a source gives them in pieces.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from sklearn_ice._analysis.comparison import Comparison, by_model
from sklearn_ice._compute import Options, rows
from sklearn_ice._compute.grids import GridMaker
from sklearn_ice._effects.lineup import Lineup
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid import MAX_POINTS
from sklearn_ice._result import ICEResult, Quantity

Results = dict[Hashable, ICEResult]  # see `by_model`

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
    quantity: Quantity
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
        self.results = by_model(stored)
        self.first = first = next(iter(self.results.values()))
        self.schema, self.positions = first.sample.schema, first.row_indices
        self.n_points = {name: len(curves.axis) for name, curves in first.items()}
        self.n_models, self.n_outputs = len(self.results), len(first.outputs)
        self.quantity = first.quantity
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
        self.verbose, subsample = keywords.pop("verbose", None), keywords.pop("subsample", _CURVES)
        options = Options.given({"random_state": 0} | keywords, "ICEReport.from_estimator")
        if not keywords.keys() & {"grid_method", "grid_resolution", "percentiles"}:
            options = replace(options, splits_up_to=_PANEL_SPLITS)
        self.lineup = lineup = Lineup.of(models, X, options).matched()
        self.first = first = lineup.first
        self.schema, self.positions = first.schema, first.evaluated
        self.n_curves = rows.sample_size("subsample", subsample, len(self.positions))
        self.random_state, self.quantity = options.random_state, first.outputs.quantity
        self.n_models, self.are_refits = len(lineup.problems), lineup.are_refits
        self.n_outputs = len(first.outputs.positions(options.target))

        maker, entries = GridMaker(lineup.problems), first.entries(features)
        self.pairs = [entry for entry in dict.fromkeys(entries or ()) if len(entry) == 2]
        grids = maker.grids(entries, 0)
        self.skipped = maker.skipped
        self.n_points = {feature.name: len(grid) for feature, grid in grids.items()}

    def include(self, features: Sequence[Feature]) -> None:
        self.first.entries([key_of(one) for one in features] or None)  # refuses a derived column
        for feature in features:
            if feature.name not in self.n_points:
                self.skipped.pop(feature.name, None)
                self.n_points[feature.name] = _count_points(self._for([feature]), feature)

    def by_features(self) -> Iterator[Results]:
        cells = np.cumsum(list(self.n_points.values())) * self._cells_per_point
        features = list(map(self.schema.named, self.n_points))
        for batch in np.unique(batches := cells // _CELLS_AT_ONCE):
            members = list(compress(features, batches == batch))
            results = self._solve(self._for(members), list(map(key_of, members)))
            yield {name: replace(x, skipped=self.skipped) for name, x in results.items()}

    def by_rows(self, feature: Feature) -> Iterator[Results]:
        finest = np.clip(_AUDIT_CELLS // self._cells_per_point, _AUDIT_SPLITS, MAX_POINTS)
        lineup = self._for([feature], splits_up_to=int(finest), ale=False)
        n_cells = _count_points(lineup, feature) * self._cells_per_point
        n_pieces = min(-(-4 * n_cells // _CELLS_AT_ONCE), len(self.positions))
        for piece in np.array_split(self.positions, n_pieces):
            # An audit counts rows, whatever they weigh.
            some = lineup.replaced(evaluated=piece, kept=piece, weights=None)
            yield self._solve(some, [key_of(feature)])

    def with_pairs(self) -> Results:
        if not self.pairs:
            return {}
        members = [one for pair in self.pairs for one in pair]
        lineup = self._for(members, splits_up_to=0, ale=False).replaced(kept=self.positions[:1])
        return self._solve(lineup, [tuple(map(key_of, pair)) for pair in self.pairs])

    @property
    def _cells_per_point(self) -> int:
        return len(self.positions) * self.n_outputs * self.n_models

    def _for(self, features: Sequence[Feature], **options: Any) -> Lineup:
        if not any(one.can_be_missing(self.first.table) for one in features):
            options["include_missing"] = False  # which is an error only if no feature at all can
        return self.lineup.replaced(options=replace(self.first.options, **options))

    def _solve(self, lineup: Lineup, features: list[Any]) -> Results:
        return by_model(lineup.solve(features, self.verbose))


def _count_points(lineup: Lineup, feature: Feature) -> int:
    return len(GridMaker(lineup.problems).grids([(feature,)], 0)[feature])


def key_of(feature: Feature) -> Hashable:
    """By position, since a name that is an integer would be read as one."""
    return feature.name if feature.dummies else feature.columns[0]
