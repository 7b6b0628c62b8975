"""Choose the values at which to ask a model, so that an audit covers a feature's whole range."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._audit.asking import Asker
from sklearn_ice._audit.checks import Check
from sklearn_ice._audit.deciders import Decider, label_deciders
from sklearn_ice._audit.limits import Limits, read_limits
from sklearn_ice._audit.lines import N_STEPS, LineScanner, evenly
from sklearn_ice._audit.rounding import Rounding
from sklearn_ice._audit.scan import Scan, are_flags, infinities_in, median_point, span_of
from sklearn_ice._audit.source import CannotCheck, Channels, Coverage, Scans, Source
from sklearn_ice._compute import CheckedModel, Evaluator
from sklearn_ice._compute.domain import declared_for, known_levels, markers_for, sorted_values
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._data import Column, Rows, Table
from sklearn_ice._data.column import is_among, joined
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._engines import Form, Shape, UnsupportedModel, rows_within_budget, shape_of
from sklearn_ice._grid import Distribution, Grid, check_size
from sklearn_ice._result import Reason

_CELLS_AT_ONCE = 2**22
_POINTS_OF_A_ROW = 256  # a guess at its corners and refinements, to size the batches
_N_VERIFIED_ROWS = 16
_MOST_STEPS = 2_048  # of a splits grid, beyond which each row keeps only its own

_LINEAR = (Form.STRAIGHT, Form.LINEAR)
# The forms for which the values at a curve's cuts and corners settle each question. A class may win
# for a while between two corners, but a row's own class cannot be lost and come back there.
_SETTLING_FORMS = {
    "values": {*_LINEAR, Form.MONOTONE},
    "own class, by its score": {*_LINEAR, Form.SOFTMAX},
    "own class, by its label": {*_LINEAR, Form.MONOTONE, Form.SOFTMAX},
    "one class of many": set[Form](),
}


class ModelSource(Source):
    """One of an explainer's models, for the rows at these `positions` or for all evaluated ones.

    A cross-validation is asked through its `parts`, each of which has one `fold`.
    """

    def __init__(
        self,
        explainer: Explainer,
        model: Hashable = None,
        positions: np.ndarray | None = None,
        fold: CheckedModel | None = None,
    ) -> None:
        data = explainer.data
        outputs = explainer.outputs[model]
        positions = data.evaluated if positions is None else positions
        super().__init__(
            model=model,
            schema=data.schema,
            reference=data.reference,
            rows=data.rows[positions],
            weights=data.weights_at(positions),
            quantity=outputs.quantity,
            output_names=[one.name for one in outputs.members],
            targets=explainer.targets,
            are_targets_named=explainer.options.target is not None,
            decision=explainer.proposed_rule(model, None, fold),
        )
        self.explainer = explainer
        self.checked = fold or explainer.models[model]

    @property
    def is_random(self) -> bool:
        return bool(self.checked.probe.is_random)

    def parts(self) -> Sequence[Source]:
        if self.model not in self.explainer.folds:
            return [self]
        parts = self.explainer.parts(self.model, self.rows.positions)
        return [ModelSource(self.explainer, self.model, rows, fold) for fold, rows in parts]

    def label_deciders(self, outputs: list[int], targets: list[int] | None) -> list[Decider]:
        model = self.checked
        if model.labeller is None and model.predict_fails:
            text = "the model's own predict, which is its decision, raises an error"
            raise CannotCheck(Reason("decision", text, "pass the threshold at which yours changes"))
        if model.labeller is None:
            return []
        return label_deciders(model, self.explainer.own_positions(self.model, outputs), targets)

    def scans(self, check: Check, channels: Channels) -> Scans:
        self.explainer.data.check_varied([check.feature])
        return _Scanner(self, check, channels).scans()


class _Scanner:
    """Scans one feature for one check."""

    def __init__(self, source: ModelSource, check: Check, channels: Channels) -> None:
        explainer = source.explainer
        data = explainer.data
        feature = check.feature
        self.check = check
        self.channels = channels
        self.feature = feature
        self.model = source.checked
        self.rows = source.rows
        self.table = self.model.rows_at(source.rows.positions)
        self.declared = declared_for(feature, self.model)
        self.markers = markers_for(feature, self.model)
        self.column = feature.read(data.table)
        self.reference = (
            self.column if data.reference is data.table else feature.read(data.reference)
        )
        self.custom = {x.name: values for x, values in explainer.grid_maker.custom.items()}.get(
            feature.name
        )
        self.progress = explainer.progress
        # Whatever some row has, any row may have: also no value, or an infinite one.
        columns = (self.column, self.reference)
        self.tries_missing = feature.can_be_missing(data.table) and (
            explainer.options.include_missing
            or (check.tries_missing and any(x.missing.any() for x in columns))
        )
        self.specials = feature.domain.specials + infinities_in(*columns)

        outputs = explainer.chosen_outputs(source.model, channels.outputs)
        asked = [(Evaluator(self.model, explainer.progress), outputs)]
        self.labeller = self.model.labeller if channels.has_labels else None
        if self.labeller is not None:
            asked.append((Evaluator(self.labeller, explainer.progress), self.labeller.outputs))
        self.asker = Asker(feature, asked, channels.deciders)
        self.decides_class = check.threshold is None and source.decision.kind in ("winner", "label")
        self.rounding = Rounding.of(outputs.quantity, outputs.extract(self.model.probed)[..., 0])

    def scans(self) -> Scans:
        """Try all the levels; or else one value between each two splits; or else along a line."""
        column = self.column
        feature = self.feature
        if feature.declared_categorical or feature.domain.levels or column.kind == "level":
            return self._on_levels(is_categorical=True)
        if not column.is_number:
            return self._on_times()
        values = self._known_values()
        limits = Limits.of_numbers(self.check.limits, column, self.rows)
        is_flag = are_flags(values) and not (limits.is_given or self.specials)
        hides_levels = not all(map(len, self.declared.level_lists))
        has_levels = hides_levels or known_levels(feature, values, self.model)
        if has_levels and limits.is_given and self._also_reads_numbers(values):
            return self._on_line(values, limits)
        if has_levels or is_flag or feature.has_twin:
            return self._on_levels(is_categorical=False)
        with suppress(UnsupportedModel):
            return self._on_splits(values, limits)
        return self._on_line(values, limits)

    def _also_reads_numbers(self, levels: np.ndarray) -> bool:
        """Whether the model tells apart some values that are none of its levels."""
        others = np.setdiff1d(evenly(levels[:1], levels[-1:], 38)[0], levels)
        rows = self.table[spread_out(len(self.rows), _N_VERIFIED_ROWS)]
        try:
            heights, _ = self.asker.curves(rows, self.column.from_plain(others))
        except Exception:  # so it takes only its levels
            return False
        return bool((np.ptp(heights, axis=-1) > self.rounding.unit * abs(heights).max()).any())

    def _known_values(self) -> np.ndarray:
        """The sorted quantities of X, of the reference and of `custom_values`."""
        values = sorted_values(self.column, self.reference)
        if self.custom is not None:
            grid, _ = Distribution(self.feature, self.column, False).custom_grid(self.custom)
            values = np.sort(np.append(values, Column(grid.values).plain))
        values = values[~is_among(values, self.markers + self.feature.domain.specials)]
        if not len(values):
            Distribution(self.feature, Column(values), False).check_usable()
        return values

    def _on_levels(self, is_categorical: bool) -> Scans:
        """Try the levels of X and the reference, and any others that the dtype or model knows."""
        distribution = Distribution(self.feature, self.column, True)
        distribution.check_usable()
        seen = [level for one in (self.reference, self.column) for level in one.factorize()[1]]
        seen = list(self.feature.domain.levels) or seen
        known = known_levels(self.feature, np.array(seen, object), self.model)
        known = [level for level in known if level not in self.column.markers]
        order = self.declared.order
        if self.custom is not None:
            distribution.custom_grid(self.custom)  # raises for values that do not fit
            order = [level for level in self.custom if not pd.isna(level)]
        levels = list(dict.fromkeys([*seen, *known, *(() if order is None else order)]))
        check_size(self.feature.name, len(levels), True)

        column = self._with_categories(levels)
        unseen = levels[len(set(seen)) :]
        unfit = [level for level in unseen if not _can_hold(column, level)]
        is_ordered = column.is_ordered or not is_categorical
        follows_order = is_categorical and self.check.needs_order
        if order is not None and follows_order and (self.custom is not None or not is_ordered):
            tried = column.hold([level for level in order if level not in unfit])
            is_ordered = True
        else:
            tried = Column(column.hold([x for x in levels if x not in unfit])).factorize()[1]
        scans = self._on_grid(
            Grid.of(tried, "levels", is_categorical, is_ordered=is_ordered), column
        )
        if n_untried := len(levels) - len(tried):
            text = f"{n_untried} of the levels lack a place in the order, or in the dtype"
            coverage = replace(scans.coverage, is_exact=False, shortfall=Reason("levels", text))
            return scans._replace(coverage=coverage)
        return scans

    def _with_categories(self, levels: list[Any]) -> Column:
        """The column, with the levels that its categorical dtype lacks. The table gets them too."""
        values = self.column.values
        if self.feature.dummies or not (
            self.table.has_index and isinstance(values, pd.Categorical)
        ):
            return self.column
        new = [level for level in levels if level not in values.categories]
        if not new or values.ordered:
            return self.column
        values = values.add_categories(new)
        widened = {self.feature.columns[0]: values.take(self.rows.positions)}
        self.table = self.table.with_columns(widened)
        return Column(values)

    def _on_times(self) -> Scans:
        """Try dates, durations and decimals on one fine grid."""
        both = Column(joined([self.column.values, self.reference.values]))
        distribution = Distribution(self.feature, both, False)
        grids = [distribution.grid(how, N_STEPS, (0, 1)) for how in ("auto", "uniform", "quantile")]
        _, values = Column(joined([grid.values for grid in grids])).factorize()
        return self._on_grid(Grid.of(values, "search").held_by(self.column), self.column)

    def _on_splits(self, values: np.ndarray, limits: Limits) -> Scans:
        """Try one value between each two thresholds. Raises UnsupportedModel without trees."""
        reached = np.sort(np.append(values, limits.finite_ends_in(values.dtype)))
        splits = self.model.splits_of(self.feature.columns[0], reached)
        if splits is None:
            return self._on_levels(is_categorical=False)
        values = reached if self.specials else values
        distribution = Distribution(self.feature, Column(self.column.from_plain(values)), False)
        return self._on_grid(distribution.split_grid(splits), self.column)

    def _on_grid(self, grid: Grid, column: Column) -> Scans:
        """Try every row at the same values."""
        grid = self._with_special_points(grid, column)
        axis = replace(grid.axis, markers=self.markers, counts=grid.axis.count(self.reference))
        limits = read_limits(self.check, axis, self.column, self.rows)
        cuts = axis.cuts if len(grid) > _MOST_STEPS and not axis.markers else None
        n_points = len(grid) if cuts is None else _MOST_STEPS

        def scan(table: Table, rows: Rows, limits: Limits) -> Scan:
            observed = self.feature.read(table).to_numpy()
            if cuts is None:
                heights, own = self.asker.curves(table, grid.values)
                return Scan.on_axis(axis, heights, own, rows, observed, limits)
            median = median_point(axis)  # from which a row without a value is measured
            heights, own, runs = self.asker.steps(
                table, grid.values, len(cuts) + 1, [median, median + 1]
            )
            return Scan.on_axis(axis, heights, own, rows, observed, limits, runs)

        coverage = Coverage(
            method=axis.origin,
            is_exact=axis.is_exhaustive,
            span=span_of(axis),
            is_single=len(grid) < 2 and axis.origin != "splits",
            n_levels=len(axis.positions) if axis.origin == "levels" else 0,
            limits=limits,
        )
        return Scans(self._batches(scan, limits, n_points), self.rounding, coverage)

    def _with_special_points(self, grid: Grid, column: Column) -> Grid:
        specials = self.feature.domain.specials if grid.axis.origin == "levels" else self.specials
        return grid.with_special_points(column, specials, self.tries_missing)

    def _on_line(self, values: np.ndarray, limits: Limits) -> Scans:
        """Try every integer of a short range, or each row's own corners, or else search."""
        usual = values[[0, -1]]
        lows, highs, has_range = limits.ends(usual)
        span = usual
        if has_range.any():
            span = np.array([lows[has_range].min(), highs[has_range].max()])
        if span.dtype.kind != "f" and int(span[1]) - int(span[0]) <= N_STEPS:
            every = np.array(range(int(span[0]), int(span[1]) + 1), span.dtype)
            return self._on_grid(Grid.of(self.column.from_plain(every), "integers"), self.column)

        model = self.model
        predictor = (self.labeller or model).predictor
        shape = shape_of(predictor, self.table[:8], self.feature.columns[0], span, model.cache)
        no_points = Grid.of(self.column.from_plain(span[:0]), "search")
        scanner = LineScanner(
            asker=self.asker,
            column=self.column,
            shape=shape,
            is_search=not self._settles(shape),
            is_quick=self.check.is_quick,
            data=values,
            usual=usual,
            span=span,
            markers=self.markers + self.specials,
            rounding=self.rounding,
            targets=self.channels.targets,
            needs_own=self.check.kind == "protected",
            special_points=self._with_special_points(no_points, self.column),
            n_threads=model.workers.n_threads,
        )
        some = spread_out(len(self.rows), _N_VERIFIED_ROWS)
        if not (scanner.is_search or scanner.verify_shape(self.table[some], self.rows[some])):
            scanner = replace(scanner, is_search=True)
        coverage = Coverage(
            method="search" if scanner.is_search else "corners",
            is_exact=not scanner.is_search,
            span=tuple(span.tolist()),
            is_single=span[0] == span[1] and not limits.is_given,
            limits=limits,
        )
        batches = self._batches(scanner.scan, limits, len(scanner.shared) + _POINTS_OF_A_ROW)
        return Scans(batches, self.rounding, coverage)

    def _settles(self, shape: Shape) -> bool:
        """Whether the values at the shape's cuts and corners settle the check."""
        if shape.form is Form.CONSTANT:
            return not len(shape.cuts)  # or else the model disagreed with its own splits
        if shape.has_peaks and self._question() == "values":
            return True
        return self._form_of_outputs(shape.form) in _SETTLING_FORMS[self._question()]

    def _form_of_outputs(self, form: Form) -> Form:
        """The form of the channels, where we apply a softmax to what the model returns."""
        outputs = self.model.outputs
        applies_softmax = outputs.source == "logit" and outputs.softmax_groups and not self.labeller
        if not applies_softmax or form is Form.SOFTMAX:
            return form
        if form not in _LINEAR:
            return Form.UNKNOWN
        has_many = any(group.stop - group.start > 2 for group in outputs.softmax_groups)
        return Form.SOFTMAX if has_many else Form.MONOTONE

    def _question(self) -> str:
        """Which line of `_SETTLING_FORMS` the check asks."""
        deciders = self.channels.deciders
        if not (deciders and self.decides_class):
            return "values"
        if deciders[0].output is not None and self.model.outputs.scale != "label":
            return "one class of many"
        return "own class, by its label" if self.labeller else "own class, by its score"

    def _batches(
        self, scan: Callable[[Table, Rows, Limits], Scan], limits: Limits, n_points: int
    ) -> Iterator[Scan]:
        """Scan as many rows at a time as fit in memory."""
        cells_per_row = max(self.asker.n_channels * n_points, self.table.cells_per_row)
        size = rows_within_budget(cells_per_row, _CELLS_AT_ONCE)
        for first in self.progress.over(range(0, len(self.rows), size)):
            some = slice(first, first + size)
            yield scan(self.table[some], self.rows[some], limits[some])


def _can_hold(column: Column, level: Any) -> bool:
    """Whether the column's dtype has room for the level."""
    try:
        column.hold([level])
    except ValueError:
        return False
    return True
