"""Apply the grid options to the features of a table."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

from sklearn_ice._compute.options import Options
from sklearn_ice._data import Table
from sklearn_ice._engines import StepAside, find_splits
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid import Distribution, Grid, Splits
from sklearn_ice._messages import listing
from sklearn_ice._model import Predictor

_NO_SPLITS = "grid_method='splits' needs a tree model that sees the column unchanged"


class GridMaker:
    def __init__(
        self, table: Table, reference: Table, schema: Schema, predictor: Predictor, options: Options
    ) -> None:
        self.table, self.reference, self.schema = table, reference, schema
        self.predictor, self.options = predictor, options
        self.custom = {schema[key]: values for key, values in (options.custom_values or {}).items()}
        self.skipped: dict[Hashable, str] = {}

    def grids(self, named: Sequence[Feature] | None) -> dict[Feature, Grid]:
        """A grid for each named feature, or else for each that is worth varying."""
        if len(self.reference) == 1 and not set(named or self.schema) <= set(self.custom):
            raise ValueError(
                "A single row gives no range to vary its features over. Pass the training data "
                "as reference=X_train, or grids as custom_values."
            )
        grids = {}
        for feature in named or self.schema:
            column = feature.read(self.reference)
            distribution = Distribution(feature.name, column, feature.is_categorical(column))
            may_skip = named is None and feature not in self.custom
            if may_skip and (reason := distribution.why_not_varied(self.options.include_missing)):
                self.skipped[feature.name] = reason
            else:
                grids[feature] = self._for_table(feature, distribution)
        if not grids:
            name, reason = next(iter(self.skipped.items()))
            raise ValueError(
                f"No column of X can be varied ({name!r}, for one: {reason}). "
                "Pass reference data with more variety, or custom_values."
            )
        if self.options.include_missing and not any(grid.has_missing for grid in grids.values()):
            raise ValueError(
                f"include_missing=True, but the dtype of {listing(f.name for f in grids)} cannot "
                "hold a missing value. Convert it to float or to a nullable dtype."
            )
        return grids

    def _for_table(self, feature: Feature, distribution: Distribution) -> Grid:
        """The grid in the dtype of X, which may differ from that of the reference."""
        grid, column = self._for_reference(feature, distribution), distribution.column
        if self.reference is not self.table:
            own = feature.read(self.table)
            if own.values.dtype != column.values.dtype:
                try:
                    grid, column = grid.held_by(own), own
                except ValueError as error:
                    raise ValueError(
                        f"Feature {feature.name!r} of X does not match the reference: {error}. "
                        "Give X the dtypes of the reference."
                    ) from None
        if self.options.include_missing and feature.can_be_missing(self.table):
            return grid.with_missing(column)
        return grid

    def _for_reference(self, feature: Feature, distribution: Distribution) -> Grid:
        options = self.options
        if feature in self.custom:
            return distribution.custom_grid(self.custom[feature])
        if options.grid_method != "splits" or distribution.is_categorical:
            return distribution.grid(
                options.grid_method, options.grid_resolution, options.percentiles
            )
        try:
            splits = self._splits_of(feature.columns[0])
        except StepAside as reason:
            raise ValueError(
                f"{_NO_SPLITS}, but for {feature.name!r} {reason}. Use another grid_method."
            ) from None
        if splits is None:
            return Distribution(feature.name, distribution.column, True).level_grid()
        return distribution.split_grid(splits)

    @cached_property
    def _splits_of(self) -> Callable[[int], Splits | None]:
        return find_splits(self.predictor, self.table[:8])
