"""Apply the grid options to the features of a table."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from math import prod
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from sklearn_ice._compute.dataset import Dataset, Entries
from sklearn_ice._compute.domain import sorted_values
from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.options import Options
from sklearn_ice._compute.reading import features_that_matter
from sklearn_ice._compute.sorting import distributions_of
from sklearn_ice._data import Column, Values
from sklearn_ice._data.column import joined
from sklearn_ice._engines import UnsupportedModel
from sklearn_ice._features import MAX_LEVELS, STEP, Feature, Schema
from sklearn_ice._grid import Distribution, Grid, Splits, check_size
from sklearn_ice._messages import listing
from sklearn_ice._result import MAX_BYTES, Reason

T = TypeVar("T")
# Reasons to skip a feature that rest on the data alone.
_GUESSES = ("identifier", "numeric_text", "constant_or_missing")


@dataclass(frozen=True, eq=False)
class Grids:
    """The features to vary, each with its grid."""

    schema: Schema  # that they are features of
    by_feature: dict[Feature, Grid]
    named: Entries | None = None  # by the user
    skipped: dict[Hashable, Reason] = field(default_factory=dict)
    asked: Collection[Feature] = ()  # all that the user named, also after `only`

    @property
    def entries(self) -> Entries:
        """The features and pairs that were named, or else each feature by itself."""
        return self.named or [(feature,) for feature in self.by_feature]

    @property
    def pairs(self) -> Entries:
        return [entry for entry in dict.fromkeys(self.entries) if len(entry) == 2]

    @property
    def n_points(self) -> int:
        return sum(map(len, self.by_feature.values()))

    def check_pairs(self) -> None:
        """Raise if a pair has too many points."""
        for pair in self.pairs:
            size = prod(len(self.by_feature[one]) for one in members_of([pair]))
            check_size(tuple(one.name for one in pair), size, False)

    def only(self, features: Iterable[Feature]) -> Self:
        """Some of the features, in this order, and no pairs."""
        return replace(self, by_feature={one: self.by_feature[one] for one in features}, named=None)

    def as_drawn(self) -> Self:
        """With only the points that the options ask for."""
        plain = {one: replace(x.narrow or x, measured=None) for one, x in self.by_feature.items()}
        return self.updated(plain)

    def with_tails_if_possible(self, compute: Callable[[Self], T]) -> T:
        """What `compute` gives for these grids, or for the drawn ones if a model refuses these."""
        try:
            return compute(self)
        except Exception:  # nobody asked for those points, so they must not cost the others
            if not any(grid.measured for grid in self.by_feature.values()):
                raise
        return compute(self.as_drawn())

    def updated(self, grids: dict[Feature, Grid]) -> Self:
        """With more grids, or other ones. Their features no longer count as skipped."""
        names = {feature.name for feature in grids}
        skipped = {name: why for name, why in self.skipped.items() if name not in names}
        return replace(self, by_feature=self.by_feature | grids, skipped=skipped)


def members_of(entries: Entries) -> list[Feature]:
    """The features that have a grid of their own, each once."""
    return [one for one in dict.fromkeys(chain.from_iterable(entries)) if one is not STEP]


class Candidates(NamedTuple, Generic[T]):
    """The features to vary, each with what was made of its distribution, and those left out."""

    varied: dict[Feature, T]
    skipped: dict[Hashable, Reason]


class GridMaker:
    """Makes the grids that the models of one call share.

    With `max_splits`, a tree model's splits grid is preferred if it has fewer points than that.
    """

    def __init__(self, data: Dataset, options: Options, models: Collection[CheckedModel]) -> None:
        self.data = data
        self.options = options
        self.models = models
        given = options.custom_values or {}
        self.custom = {data.schema[key]: values for key, values in given.items()}
        for key in given:
            if (group := data.schema.varied(key)) != data.schema[key]:
                raise ValueError(
                    f"custom_values names {key!r}, which is one of the dummies of {group.name!r}. "
                    "List the levels of that, or pass feature_groups=None."
                )

    def candidates(
        self,
        named: Entries | None,
        schema: Schema,
        make: Callable[[Distribution], T],
        max_levels: float = MAX_LEVELS,
    ) -> Candidates[T]:
        """The named features, or else those of the schema that are worth varying.

        Only what `make` returns is kept, since all the distributions would be a copy of the data.
        """
        features = schema.features if named is None else members_of(named)
        free = {feature for feature in features if not self.data.is_derived(feature)}
        if len(self.data.reference) == 1 and not free <= set(self.custom):
            raise ValueError(
                "A single row gives no range to vary its features over. Pass the training data "
                "as reference=X_train, or grids as custom_values."
            )
        n_threads = max(model.workers.n_threads for model in self.models)
        varied: dict[Feature, T] = {}
        skipped: dict[Hashable, Reason] = {}
        for batch in distributions_of(features, self.data.reference, self.options, n_threads):
            reasons = self._reasons_to_skip(batch, named is not None, max_levels)
            varied |= {one: make(batch[one]) for one in batch if one not in reasons}
            skipped |= {one.name: reason for one, reason in reasons.items()}
            del batch  # before the next are made
        skipped |= self.data.skipped if named is None else {}
        if not varied:
            name, reason = next(iter(skipped.items()))
            raise ValueError(
                f"No column of X can be varied ({name!r}, for one: {reason}). "
                "Pass reference data with more variety, or custom_values."
            )
        return Candidates(varied, skipped)

    def _reasons_to_skip(
        self, distributions: dict[Feature, Distribution], are_named: bool, max_levels: float
    ) -> dict[Feature, Reason]:
        reasons = {}
        for feature, distribution in distributions.items():
            if self.data.is_derived(feature):
                reasons[feature] = Reason("derived", "it is derived from other columns")
            elif not are_named and feature not in self.custom:
                reason = distribution.why_not_varied(self.options.include_missing, max_levels)
                reasons |= {feature: reason} if reason else {}
        # Whatever changes the prediction must be measured, and an identifier most of all.
        guessed = [one for one, reason in reasons.items() if reason.code in _GUESSES]
        for model in self.models:
            for feature in features_that_matter(model, guessed, self.data.reference):
                reasons.pop(feature, None)
        return reasons

    def grids(
        self,
        features: Any,
        *,
        groups: Iterable[Feature] = (),
        n_curves: int = 0,
        max_splits: int = 0,
    ) -> Grids:
        """The grids for a `features` argument, with more `groups` of dummies than the data has.

        Raises as soon as `n_curves` for each feature and model would be too large a result.
        """
        schema = self.data.schema.extended(groups)
        named = self.data.entries(features, schema)
        n_points = 0

        def checked_grid(distribution: Distribution) -> Grid:
            nonlocal n_points
            grid = self._grid(distribution, max_splits, named is not None)
            n_points += len(grid)
            check_result_size(n_curves * len(self.models) * n_points)
            return grid

        grids, skipped = self.candidates(named, schema, checked_grid)
        if self.options.include_missing and not any(x.axis.has_missing for x in grids.values()):
            raise ValueError(
                f"include_missing=True, but the dtype of {listing(f.name for f in grids)} cannot "
                "hold a missing value. Convert it to float or to a nullable dtype."
            )
        return Grids(schema, grids, named, skipped, list(grids) if named else ())

    def grid(self, feature: Feature, *, max_splits: int = 0) -> Grid:
        """The grid that the options give one feature."""
        return self._grid(self._distribution(feature), max_splits)

    def extended(
        self, feature: Feature, grid: Grid, more: Sequence[Values], with_missing: bool
    ) -> Grid:
        """A grid with `more` numbers, and perhaps with the missing value if its statistics are."""
        axis = grid.axis
        has_missing = axis.has_missing or (
            with_missing and (grid.measured or grid).axis.has_missing
        )
        if not more and has_missing == axis.has_missing:
            return grid
        distribution = self._distribution(feature)
        regular = np.arange(len(axis.positions))
        values = grid.values.take(regular)
        plain = Grid(values, replace(axis, values=axis.values[regular], specials=()))
        if more:
            _, values = Column(joined([values, *more])).factorize()
            origin = axis.origin if axis.origin in ("uniform", "quantile") else "custom"
            plain = Grid.of(values, origin, markers=axis.markers)
        return distribution.described(self.completed(distribution, plain, has_missing))

    def whole_range(self, feature: Feature, resolution: int) -> Grid:
        """A grid from the feature's lowest value to its highest."""
        distribution = self._distribution(feature)
        return self.completed(distribution, distribution.grid("auto", resolution, (0, 1)))

    def completed(self, distribution: Distribution, grid: Grid, has_missing: bool = False) -> Grid:
        """The grid with its special points, in the dtype of X, which the reference may not have."""
        feature = distribution.feature
        column = distribution.column
        own = self._own_column(distribution)
        if own.values.dtype != grid.values.dtype and own.values.dtype != column.values.dtype:
            try:
                grid = grid.held_by(own)
            except ValueError as error:
                raise ValueError(
                    f"Feature {feature.name!r} of X does not match the reference: {error}. "
                    "Give X the dtypes of the reference."
                ) from None
            column = own
        is_all_that_varies = len(grid) == distribution.n_distinct == 1 and column.n_missing > 0
        has_missing |= (
            self.options.include_missing or is_all_that_varies
        ) and feature.can_be_missing(self.data.table)
        return grid.with_special_points(column, feature.domain.specials, has_missing)

    def _distribution(self, feature: Feature) -> Distribution:
        return self.candidates([(feature,)], self.data.schema, lambda whole: whole).varied[feature]

    def _grid(self, distribution: Distribution, max_splits: int, is_named: bool = True) -> Grid:
        """The user's own grid, or else the splits grid, or else one that the options space."""
        if distribution.feature in self.custom:
            return self._custom_grid(distribution, self.custom[distribution.feature])
        options = self.options
        splits = self._splits_grid(distribution, max_splits)
        if options.grid_method == "splits" and splits:
            usual = splits
        elif distribution.has_too_many_levels() and not is_named:
            usual = distribution.sample_grid()
        else:
            usual = distribution.grid(
                options.grid_method, options.grid_resolution, options.percentiles
            )
        grid = distribution.described(self.completed(distribution, splits or usual))
        if splits and splits.axis.is_categorical:
            usual = splits

        # Statistics reach into the tails unless the user chose the range, and to a missing value.
        wide = distribution.with_tails(usual) if options.has_usual_range else usual
        has_missing = self._own_column(distribution).n_missing > 0
        has_missing = has_missing and distribution.feature.can_be_missing(self.data.table)
        if wide is (splits or usual) and (grid.axis.has_missing or not has_missing):
            return grid
        return replace(
            grid, measured=distribution.described(self.completed(distribution, wide, has_missing))
        )

    def _custom_grid(self, distribution: Distribution, values: Any) -> Grid:
        grid, has_missing = distribution.custom_grid(values)
        return distribution.described(self.completed(distribution, grid, has_missing))

    def _own_column(self, distribution: Distribution) -> Column:
        """The feature's values in X."""
        if self.options.reference is None:
            return distribution.column
        return distribution.feature.read(self.data.table)

    def _splits_grid(self, distribution: Distribution, max_splits: int) -> Grid | None:
        """A point between each two thresholds of any model; None if it is not to be used."""
        is_required = self.options.grid_method == "splits"
        if (
            not (is_required or max_splits)
            or distribution.is_categorical
            or distribution.feature.has_twin
        ):
            return None
        feature = distribution.feature
        column = distribution.column
        own = self._own_column(distribution)
        if own.kind == "float" and own.values.dtype != column.values.dtype:
            # Which intervals can be reached depends on the dtype that the model is given.
            distribution = Distribution(feature, Column(own.from_plain(column.plain)), False)
        distribution.check_usable()
        try:
            if not own.is_number:
                raise UnsupportedModel("the column does not hold plain numbers")
            values = sorted_values(own, distribution.column)
            found = [model.splits_of(feature.columns[0], values) for model in self.models]
        except UnsupportedModel as reason:
            if not is_required:
                return None
            raise ValueError(
                "grid_method='splits' needs a tree model that sees the column through steps that "
                f"keep its order, but for {feature.name!r} {reason}. Use another grid_method."
            ) from None
        several = [splits for splits in found if splits is not None]
        if len(several) < len(found):  # a model reads the numbers as levels
            return Distribution(feature, column, True).level_grid()
        splits = Splits.union(several, distribution.ordered.dtype)
        if not is_required and len(splits.thresholds) >= max_splits:
            return None
        grid = distribution.split_grid(splits)
        check_size(feature.name, len(grid), False)
        return grid


def check_result_size(n_numbers: int) -> None:
    """Raise if a result of so many numbers would be too large."""
    if 8 * n_numbers > MAX_BYTES:
        raise ValueError(
            f"The curves would take {8 * n_numbers / 2**30:,.1f} GiB or more; the limit is 8 GiB. "
            "Keep fewer with subsample=1000 (the average still covers every row), or lower "
            "grid_resolution."
        )
