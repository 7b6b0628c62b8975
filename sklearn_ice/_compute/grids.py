"""Apply the grid options to the features of a table."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from math import prod
from typing import Any, Self

from sklearn_ice._compute.dataset import Dataset, Entries
from sklearn_ice._compute.domain import sorted_values
from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.options import Options
from sklearn_ice._data import Column
from sklearn_ice._engines import UnsupportedModel
from sklearn_ice._features import MAX_LEVELS, Feature
from sklearn_ice._grid import Distribution, Grid, Splits, check_size
from sklearn_ice._messages import listing
from sklearn_ice._result import MAX_BYTES


@dataclass(frozen=True, eq=False)
class Grids:
    by_feature: dict[Feature, Grid]
    named: Entries | None = None  # by the user
    skipped: dict[Hashable, str] = field(default_factory=dict)  # each with the reason

    @property
    def pairs(self) -> Entries:
        return [entry for entry in dict.fromkeys(self.named or ()) if len(entry) == 2]

    @property
    def n_points(self) -> int:
        return sum(map(len, self.by_feature.values()))

    def check_pairs(self) -> None:
        for pair in self.pairs:
            size = prod(len(self.by_feature[one]) for one in pair)
            check_size(tuple(one.name for one in pair), size, False)

    def only(self, features: Iterable[Feature]) -> Self:
        """Some of the features, in this order, and no pairs."""
        return replace(self, by_feature={one: self.by_feature[one] for one in features}, named=None)


class GridMaker:
    """Makes grids that one or more models share.

    A tree model's splits grid is preferred if it has fewer than `max_splits` points.
    """

    def __init__(
        self,
        data: Dataset,
        options: Options,
        models: Collection[CheckedModel],
        max_splits: int = 0,
    ) -> None:
        self.data, self.table, self.options = data, data.table, options
        self.models, self.max_splits = models, max_splits
        custom = options.custom_values or {}
        self.custom = {data.schema[key]: values for key, values in custom.items()}
        self.skipped: dict[Hashable, str] = {}

    def distributions(
        self, named: Entries | None, max_levels: float = MAX_LEVELS
    ) -> Iterator[tuple[Feature, Distribution]]:
        """Each named feature, or else each that is worth varying, in the reference data."""
        reference, schema = self.data.reference, self.data.schema
        features = dict.fromkeys(schema if named is None else chain.from_iterable(named))
        varied = {feature for feature in features if not self.data.is_derived(feature)}
        if len(reference) == 1 and not varied <= set(self.custom):
            raise ValueError(
                "A single row gives no range to vary its features over. Pass the training data "
                "as reference=X_train, or grids as custom_values."
            )
        for feature in features:
            distribution = Distribution.of(feature, reference)
            reason = None
            if feature not in varied:
                reason = "it is derived from other columns"
            elif named is None and feature not in self.custom:
                reason = distribution.why_not_varied(self.options.include_missing, max_levels)
            if reason is None:
                yield feature, distribution
            else:
                self.skipped[feature.name] = reason
        if all(feature.name in self.skipped for feature in features):
            name, reason = next(iter(self.skipped.items()))
            raise ValueError(
                f"No column of X can be varied ({name!r}, for one: {reason}). "
                "Pass reference data with more variety, or custom_values."
            )

    def grids(self, named: Entries | None, n_curves: int) -> Grids:
        """Raises as soon as `n_curves` for each feature would be too large a result."""
        grids, n_points = {}, 0
        for feature, distribution in self.distributions(named):
            grids[feature] = distribution.described(self._for_table(feature, distribution))
            n_points += len(grids[feature])
            check_result_size(n_curves * n_points)
        if self.options.include_missing and not any(x.axis.has_missing for x in grids.values()):
            raise ValueError(
                f"include_missing=True, but the dtype of {listing(f.name for f in grids)} cannot "
                "hold a missing value. Convert it to float or to a nullable dtype."
            )
        return Grids(grids, named, self.skipped)

    def grid(self, feature: Feature, values: Any = None) -> Grid:
        [(_, distribution)] = self.distributions([(feature,)])
        if values is not None:
            grid = self.completed(feature, distribution, *distribution.custom_grid(values))
            return distribution.described(grid)
        return distribution.described(self._for_table(feature, distribution))

    def _for_table(self, feature: Feature, distribution: Distribution) -> Grid:
        if feature in self.custom:
            return self.completed(
                feature, distribution, *distribution.custom_grid(self.custom[feature])
            )
        options = self.options
        grid = self._by_splits(feature, distribution) or distribution.grid(
            options.grid_method, options.grid_resolution, options.percentiles
        )
        return self.completed(feature, distribution, grid)

    def _own(self, feature: Feature, distribution: Distribution) -> Column:
        return distribution.column if self.options.reference is None else feature.read(self.table)

    def completed(
        self, feature: Feature, distribution: Distribution, grid: Grid, has_missing: bool = False
    ) -> Grid:
        """In the dtype of X, which may not be that of the reference, and with the points apart."""
        column, own, options = distribution.column, self._own(feature, distribution), self.options
        if own.values.dtype != grid.values.dtype and own.values.dtype != column.values.dtype:
            try:
                grid, column = grid.held_by(own), own
            except ValueError as error:
                raise ValueError(
                    f"Feature {feature.name!r} of X does not match the reference: {error}. "
                    "Give X the dtypes of the reference."
                ) from None
        has_missing |= options.include_missing and feature.can_be_missing(self.table)
        return grid.with_apart(column, feature.domain.specials, has_missing)

    def _by_splits(self, feature: Feature, distribution: Distribution) -> Grid | None:
        is_required, most = self.options.grid_method == "splits", self.max_splits
        if not (is_required or most) or distribution.is_categorical:
            return None
        column, own = distribution.column, self._own(feature, distribution)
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
        if len(several) < len(found):
            return Distribution(feature, column, True).level_grid()
        splits = Splits.union(several, distribution.ordered.dtype)
        is_wanted = is_required or len(splits.thresholds) < most
        if not is_wanted:
            return None
        grid = distribution.split_grid(splits)
        check_size(feature.name, len(grid), False)
        return grid


def check_result_size(n_numbers: int) -> None:
    if 8 * n_numbers > MAX_BYTES:
        raise ValueError(
            f"The curves would take {8 * n_numbers / 2**30:,.1f} GiB or more; the limit is 8 GiB. "
            "Keep fewer with subsample=1000 (the average still covers every row), or lower "
            "grid_resolution."
        )
