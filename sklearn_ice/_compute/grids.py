"""Apply the grid options to the features of a table."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import chain

from sklearn_ice._compute.problem import Problem
from sklearn_ice._data import Column
from sklearn_ice._engines import StepAside
from sklearn_ice._features import Feature
from sklearn_ice._grid import MAX_LEVELS, Distribution, Grid, Splits
from sklearn_ice._messages import listing
from sklearn_ice._result import MAX_BYTES

Entries = Sequence[tuple[Feature, ...]]


class GridMaker:
    """One set of grids for the problems of one or more models."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        self.problems, self.problem = problems, problems[0]
        self.table, self.options = self.problem.table, self.problem.options
        custom = self.options.custom_values or {}
        self.custom = {self.problem.schema[key]: values for key, values in custom.items()}
        self.skipped: dict[Hashable, str] = {}

    def distributions(
        self, named: Entries | None, max_levels: float = MAX_LEVELS
    ) -> Iterator[tuple[Feature, Distribution]]:
        """Each named feature, or else each that is worth varying, in the reference data."""
        reference, schema = self.problem.reference, self.problem.schema
        features = dict.fromkeys(schema if named is None else chain.from_iterable(named))
        varied = {feature for feature in features if not self.problem.is_derived(feature)}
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
        if len(self.skipped) == len(features):
            name, reason = next(iter(self.skipped.items()))
            raise ValueError(
                f"No column of X can be varied ({name!r}, for one: {reason}). "
                "Pass reference data with more variety, or custom_values."
            )

    def grids(self, named: Entries | None, n_curves: int) -> dict[Feature, Grid]:
        """Raises as soon as so many curves on the grids would be too large a result."""
        grids, n_points = {}, 0
        for feature, distribution in self.distributions(named):
            grids[feature] = distribution.described(self._for_table(feature, distribution))
            check_result_size(n_curves * (n_points := n_points + len(grids[feature])))
        if self.options.include_missing and not any(x.axis.has_missing for x in grids.values()):
            raise ValueError(
                f"include_missing=True, but the dtype of {listing(f.name for f in grids)} cannot "
                "hold a missing value. Convert it to float or to a nullable dtype."
            )
        return grids

    def _for_table(self, feature: Feature, distribution: Distribution) -> Grid:
        """The grid in the dtype of X, which may differ from that of the reference."""
        column = distribution.column
        own = column if self.options.reference is None else feature.read(self.table)
        grid = self._by_splits(feature, distribution, own)
        if grid is None:
            grid = self._by_values(feature, distribution)
        if own.values.dtype != grid.values.dtype and own.values.dtype != column.values.dtype:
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

    def _by_values(self, feature: Feature, distribution: Distribution) -> Grid:
        options = self.options
        if feature in self.custom:
            return distribution.custom_grid(self.custom[feature])
        return distribution.grid(options.grid_method, options.grid_resolution, options.percentiles)

    def _by_splits(self, feature: Feature, distribution: Distribution, own: Column) -> Grid | None:
        is_required, most = self.options.grid_method == "splits", self.options.splits_up_to
        if not (is_required or most) or feature in self.custom or distribution.is_categorical:
            return None
        try:
            found = [problem.splits_of(feature.columns[0]) for problem in self.problems]
        except StepAside as reason:
            if not is_required:
                return None
            raise ValueError(
                "grid_method='splits' needs a tree model that sees the column through steps that "
                f"keep its order, but for {feature.name!r} {reason}. Use another grid_method."
            ) from None
        column = distribution.column
        if len(several := [splits for splits in found if splits is not None]) < len(found):
            return Distribution(feature.name, column, True).level_grid()
        if own.kind == "float" and own.values.dtype != column.values.dtype:
            # Which intervals can be reached depends on the dtype that the model is given.
            distribution = Distribution(feature.name, Column(own.from_plain(column.plain)), False)
        splits = Splits.union(several, distribution.ordered.dtype)
        is_wanted = is_required or len(splits.thresholds) < most
        return distribution.split_grid(splits) if is_wanted else None


def check_result_size(n_numbers: int) -> None:
    if 8 * n_numbers > MAX_BYTES:
        raise ValueError(
            f"The curves would take {8 * n_numbers / 2**30:,.1f} GiB or more; the limit is 8 GiB. "
            "Keep fewer with subsample=1000 (the average still covers every row), or lower "
            "grid_resolution."
        )
