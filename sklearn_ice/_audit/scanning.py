"""Choose the values at which to ask a model, so that an audit covers a feature's whole range."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._audit import deciders
from sklearn_ice._audit.asking import Asker
from sklearn_ice._audit.inspection import Inspection, Question, is_exhaustive, read_limits, span_of
from sklearn_ice._audit.limits import Limits
from sklearn_ice._audit.lines import N_STEPS, LineScanner
from sklearn_ice._audit.scan import Rounding, Scan
from sklearn_ice._compute import Evaluator
from sklearn_ice._compute.domain import declared_for, known_levels, sorted_values
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._data import Column, Rows, Table
from sklearn_ice._data.column import is_among, joined
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._engines import Form, Shape, UnsupportedModel, rows_within_budget, shape_of
from sklearn_ice._grid import Distribution, Grid, check_size
from sklearn_ice._result import Decision

_CELLS_AT_ONCE = 2**22
_POINTS_OF_A_ROW = 256  # a guess at its corners and refinements, to size the batches


def inspect_model(explainer: Explainer, model: Hashable, question: Question) -> Inspection:
    return _Scanner(explainer, model, question).inspection()


class _Scanner:
    def __init__(self, explainer: Explainer, name: Hashable, question: Question) -> None:
        self.explainer, self.question, self.feature = explainer, question, question.feature
        self.model, data = explainer.models[name], explainer.data
        data.check_varied([self.feature])
        self.table = self.model.rows_at(data.evaluated)
        self.rows, self.declared = data.rows[data.evaluated], declared_for(self.feature, self.model)
        self.markers = tuple(sorted(self.declared.markers))
        self.column = self.reference = self.feature.read(data.table)
        if data.reference is not data.table:
            self.reference = self.feature.read(data.reference)
        custom = explainer.options.custom_values or {}
        self.custom = {data.schema[key].name: x for key, x in custom.items()}.get(self.feature.name)
        self.tries_missing = explainer.options.include_missing and self.feature.can_be_missing(
            data.table
        )
        self._choose_channels(name)

    def _choose_channels(self, name: Hashable) -> None:
        explainer, model, question = self.explainer, self.model, self.question
        chosen, every = explainer.targets, list(range(len(explainer.first_outputs)))
        rule, labeller = explainer.proposed_rule(name), None
        if question.threshold is not None:
            rule = Decision.above(question.threshold, len(chosen))
        elif question.about_decisions:
            labeller = model.labeller
        evaluated = every if question.about_decisions and rule.kind == "winner" else chosen
        outputs = explainer.outputs[name].only(evaluated)
        self.targets = [evaluated.index(output) for output in chosen]
        self.names, self.is_winner = (
            [one.name for one in outputs.members],
            rule.kind in ("winner", "label"),
        )
        named = None if explainer.options.target is None else self.targets
        sources, found = [(explainer.evaluator(name), outputs)], []
        if labeller is not None:
            sources.append((Evaluator(labeller, explainer.progress), labeller.outputs))
            found = deciders.by_predict(model, explainer.own_positions(name, evaluated), named)
        elif question.about_decisions and rule.can_decide(len(evaluated)):
            found = deciders.by_rule(rule, outputs.quantity, self.names, named)
        self.asker, self.labeller = Asker(self.feature, sources, found), labeller
        probed = model.predictor.joined(model.probe.heads).T.astype(float)[..., None]
        self.rounding = Rounding.of(outputs.quantity, outputs.extract(probed)[..., 0])

    def inspection(self) -> Inspection:
        column, feature = self.column, self.feature
        if feature.declared_categorical or column.kind == "level":
            return self._on_levels(True)
        if not column.is_number:
            return self._on_times()
        values = sorted_values(column, self.reference)
        if self.custom is not None:
            more = Distribution(feature, column, False).custom_grid(self.custom)[0].values
            values = np.sort(np.append(values, Column(more).plain))
        values = values[~is_among(values, self.markers + feature.domain.specials)]
        if not len(values):
            Distribution(feature, Column(values), False).check_usable()
        limits = Limits.of_numbers(self.question.limits, column, self.rows)
        is_flag = values[0] == 0 and values[-1] == 1 and np.isin(values, (0, 1)).all()
        lists = self.declared.level_lists
        has_levels = known_levels(feature, values, self.model) or not all(map(len, lists))
        if has_levels or (is_flag and not limits.is_given and not feature.domain.specials):
            return self._on_levels(False)
        with suppress(UnsupportedModel):
            return self._on_splits(values, limits)
        return self._on_line(values, limits)

    def _on_levels(self, is_categorical: bool) -> Inspection:
        """Those of X and of the reference, and any others that the dtype or the model knows."""
        Distribution(self.feature, self.column, True).check_usable()
        seen = [x for one in (self.reference, self.column) for x in one.factorize()[1]]
        known = known_levels(self.feature, np.array(seen, object), self.model)
        known = [level for level in known if level not in self.column.markers]
        order = self.declared.order
        if self.custom is not None:
            order = [level for level in self.custom if not pd.isna(level)]
            Distribution(self.feature, self.column, True).custom_grid(self.custom)
        levels = list(dict.fromkeys([*seen, *known, *(order or ())]))
        check_size(self.feature.name, len(levels), True)
        column = self._holding(levels)
        unseen = levels[len(set(seen)) :]
        lacking = [level for level in unseen if not _can_hold(column, level)]
        is_ordered = column.is_ordered or not is_categorical
        follows_order = is_categorical and self.question.needs_order
        if order is not None and follows_order and (self.custom is not None or not is_ordered):
            tried, is_ordered = column.hold([x for x in order if x not in lacking]), True
        else:
            tried = Column(column.hold([x for x in levels if x not in lacking])).factorize()[1]
        grid = Grid.of(tried, "levels", is_categorical, is_ordered=is_ordered)
        inspection = self._on_grid(grid, column)
        if n_untried := len(levels) - len(tried):
            shortfall = f"{n_untried} of the levels lack a place in the order, or in the dtype"
            return replace(inspection, is_exact=False, shortfall=shortfall)
        return replace(inspection, is_exact=True)

    def _holding(self, levels: list[Any]) -> Column:
        """The column, with the levels that its categorical dtype lacks. The table gets them too."""
        values = self.column.values
        if self.feature.dummies or not (
            self.table.has_index and isinstance(values, pd.Categorical)
        ):
            return self.column
        if (
            not (new := [level for level in levels if level not in values.categories])
            or values.ordered
        ):
            return self.column
        values = values.add_categories(new)
        self.table = self.table.with_columns(
            {self.feature.columns[0]: values.take(self.rows.positions)}
        )
        return Column(values)

    def _on_times(self) -> Inspection:
        """Dates, durations and decimals are tried on one fine grid."""
        both = Column(joined([self.column.values, self.reference.values]))
        distribution = Distribution(self.feature, both, False)
        grids = [distribution.grid(how, N_STEPS, (0, 1)) for how in ("auto", "uniform", "quantile")]
        grid = Grid.of(
            Column(joined([grid.values for grid in grids])).factorize()[1], "search"
        ).held_by(self.column)
        return self._on_grid(grid, self.column)

    def _on_splits(self, values: np.ndarray, limits: Limits) -> Inspection:
        reached = np.sort(np.append(values, self._limit_values(limits, values.dtype)))
        if (splits := self.model.splits_of(self.feature.columns[0], reached)) is None:
            return self._on_levels(False)
        values = reached if self.feature.domain.specials else values
        distribution = Distribution(self.feature, Column(self.column.from_plain(values)), False)
        return self._on_grid(distribution.split_grid(splits), self.column)

    def _on_grid(self, grid: Grid, column: Column) -> Inspection:
        grid = self._with_apart(grid, column)
        counts = grid.axis.count(self.reference)
        axis = replace(grid.axis, markers=self.markers, counts=counts)
        limits = read_limits(self.question, axis, self.column, self.rows)

        def scan(table: Table, rows: Rows, limits: Limits) -> Scan:
            heights, own = self.asker.curves(table, grid.values)
            return Scan.on_axis(
                axis, heights, own, rows, self.feature.read(table).to_numpy(), limits
            )

        return self._inspection(
            self._batches(scan, limits, len(grid)),
            limits,
            method=axis.origin,
            is_exact=is_exhaustive(axis),
            span=span_of(axis),
            is_single=len(grid) < 2 and axis.origin != "splits",
        )

    def _with_apart(self, grid: Grid, column: Column) -> Grid:
        return grid.with_apart(column, self.feature.domain.specials, self.tries_missing)

    def _on_line(self, values: np.ndarray, limits: Limits) -> Inspection:
        usual = values[[0, -1]]
        lows, highs, has_range = limits.ends(usual)
        span = (
            np.array([lows[has_range].min(), highs[has_range].max()]) if has_range.any() else usual
        )
        if span.dtype.kind != "f" and int(span[1]) - int(span[0]) <= N_STEPS:
            every = np.array(range(int(span[0]), int(span[1]) + 1), span.dtype)
            grid = Grid.of(self.column.from_plain(every), "integers")
            return self._on_grid(grid, self.column)

        model, column = self.model, self.feature.columns[0]
        shape = shape_of(
            (self.labeller or model).predictor, self.table[:8], column, span, model.cache
        )
        is_exact = self._is_exact(shape)
        scanner = LineScanner(
            asker=self.asker,
            shape=shape,
            is_search=not is_exact,
            is_quick=self.question.is_quick,
            data=values,
            usual=usual,
            span=span,
            markers=self.markers + self.feature.domain.specials,
            rounding=self.rounding,
            targets=self.targets,
            needs_own=self.question.about_decisions,
            apart=self._with_apart(
                Grid.of(self.column.from_plain(span[:0]), "search"), self.column
            ),
            n_threads=model.workers.n_threads,
        )
        some = spread_out(len(self.rows), 16)
        if is_exact and not scanner.is_borne_out(self.table[some], self.rows[some]):
            scanner, is_exact = replace(scanner, is_search=True), False
        return self._inspection(
            self._batches(scanner.scan, limits, len(scanner.shared) + _POINTS_OF_A_ROW),
            limits,
            method="corners" if is_exact else "search",
            is_exact=is_exact,
            span=tuple(span.tolist()),
            is_single=span[0] == span[1] and not limits.is_given,
        )

    def _is_exact(self, shape: Shape) -> bool:
        """Whether the question is settled by the values at the shape's cuts and corners."""
        form = shape.form
        if form is Form.CONSTANT:
            return not len(shape.cuts)  # or else the model did not bear out its splits
        groups = [] if self.labeller else self.model.outputs.softmax_groups
        if groups and self.model.outputs.source == "logit" and form is not Form.SOFTMAX:
            has_many = any(group.stop - group.start > 2 for group in groups)  # we apply the softmax
            form = (
                Form.UNKNOWN if form > Form.LINEAR else Form.SOFTMAX if has_many else Form.MONOTONE
            )
        if not (self.asker.deciders and self.is_winner):
            return form <= Form.MONOTONE
        # A class may win for a while between two corners, but the row's own class cannot come back.
        is_about_all = self.asker.deciders[0].output is None or self.model.outputs.scale == "label"
        if (
            form is Form.MONOTONE
        ):  # of two classes; among more, each curve's direction is not enough
            return is_about_all and self.labeller is not None
        return is_about_all and form <= Form.SOFTMAX

    def _limit_values(self, limits: Limits, dtype: np.dtype) -> np.ndarray:
        first, last = limits.held(dtype)
        is_known = ~limits.is_missing
        return np.append(
            first[np.isfinite(limits.low) & is_known], last[np.isfinite(limits.high) & is_known]
        )

    def _batches(self, scan: Any, limits: Limits, n_points: int) -> Iterator[Scan]:
        size = rows_within_budget(
            max(self.asker.n_channels * n_points, self.table.cells_per_row), _CELLS_AT_ONCE
        )
        for first in range(0, len(self.rows), size):
            some = slice(first, first + size)
            yield scan(self.table[some], self.rows[some], limits[some])

    def _inspection(self, scans: Iterator[Scan], limits: Limits, **more: Any) -> Inspection:
        return Inspection(
            name=self.feature.name,
            scans=scans,
            rows=self.rows,
            limits=limits,
            rounding=self.rounding,
            output_names=self.names,
            targets=self.targets,
            deciders=list(self.asker.deciders),
            **more,
        )


def _can_hold(column: Column, level: Any) -> bool:
    try:
        column.hold([level])
    except ValueError:
        return False
    return True
