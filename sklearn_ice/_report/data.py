"""Everything that a report says and shows, as plain data with no model in it."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._analysis.comparison import Comparison, Results, by_model
from sklearn_ice._audit import (
    Checks,
    FeatureStats,
    Finding,
    FindingsBuilder,
    audit_models,
    audit_results,
    batches_of,
    observations,
    words,
)
from sklearn_ice._compute import Grids, rows
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._features import Feature
from sklearn_ice._report.classes import ColumnClasses
from sklearn_ice._report.disclosure import Disclosure
from sklearn_ice._report.faults import showing_faults
from sklearn_ice._report.flips import FlipFinder
from sklearn_ice._result import ICEResult
from sklearn_ice._result.selection import trimmed

N_CURVES = 1_000  # that are drawn by default
# What a page has room for. Findings are made without these limits.
_MAX_FEATURES, _MAX_OUTPUTS, _MAX_MODELS, _MAX_POINTS = 120, 10, 6, 6_000_000
_MAX_COLUMNS = 200
_MIN_FEATURES, _MIN_CURVES = 6, 100
_OVERHEAD = 10  # what a curve's start and its flip weigh, in points
_CLEAREST_CASES = 5  # of each failed check, which are drawn for certain


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportData:
    findings: list[Finding]
    stats: FeatureStats
    paired: Results  # that hold the pairs, if there are any
    n_rows: int  # that the findings cover
    flips: FlipFinder
    classes: ColumnClasses
    has_all_features: bool
    # Those that are drawn.
    features: list[Hashable]
    outputs: list[int]
    models: list[Hashable]
    disclosure: Disclosure
    aliases: Mapping[Hashable, str]  # for the features that the page must not name

    def name_of(self, feature: Hashable) -> str:
        return self.aliases.get(feature, str(feature))

    def threshold_of(self, model: Hashable, output: int) -> float | None:
        """The user's, or that at which the model's own decision changes."""
        decision = self.results[model].decision
        if self.flips.threshold is not None or decision.kind != "threshold":
            return self.flips.threshold
        return float(x) if np.isfinite(x := decision.thresholds[output]) else None

    @property
    def results(self) -> Results:
        """Of the drawn rows."""
        return self.stats.results

    @property
    def first(self) -> ICEResult:
        return self.results[self.models[0]]

    @cached_property
    def withheld(self) -> list[Feature]:
        """The columns of identifiers and free text."""
        sample = self.first.sample
        others = (one for one in sample.schema if one.name not in self.first.curves)
        return [one for one in others if not self.disclosure.shows_column(one, sample)]

    @cached_property
    def columns(self) -> list[Feature]:
        """Those whose values the page holds: the drawn features, and others while there is room."""
        every, drawn = (
            [x for x in self.first.sample.schema if x not in self.withheld],
            set(self.features),
        )
        kept = set(sorted(every, key=lambda one: one.name not in drawn)[:_MAX_COLUMNS])
        return [one for one in every if one in kept]

    @property
    def left_out(self) -> list[str]:
        first, notes = self.first, []
        n_drawn, n_given = len(first.sample), first.sample.n_given
        if self.n_rows < n_given:
            notes += [f"Only {self.n_rows:,} of the {n_given:,} rows have curves."]
        if n_drawn < self.n_rows:
            notes += [
                f"The page draws {n_drawn:,} of {self.n_rows:,} rows: a random sample, and the "
                "clearest cases of any failed check."
            ]
        n_columns = len(list(first.sample.schema)) - len(self.withheld)
        for noun, n_shown, n_all, which in [
            ("features", len(self.features), len(first), "strongest or checked"),
            ("columns", len(self.columns), n_columns, "drawn or first"),
            ("outputs", len(self.outputs), len(first.outputs), "failing or most affected"),
            ("models", len(self.models), len(self.results), "failing or first"),
        ]:
            if n_shown < n_all:
                notes += [f"The page has room for the {n_shown} {which} of {n_all:,} {noun}."]
        if first.scope.n_omitted_outputs:
            notes += [
                f"{words.counted(first.scope.n_omitted_outputs, 'more output')} had no curves."
            ]
        if n_unasked := first.scope.n_unasked_outputs:
            notes += [f"The model's {words.counted(n_unasked, 'other output')}, as asked."]
        if self.disclosure.include_rows and self.withheld:
            names = words.series(one.name for one in self.withheld)
            notes += [f"The values of {names}, which may identify people."]
        if self.disclosure.include_rows and not self.disclosure.shows_labels(first.sample):
            notes += ["The rows' labels. A row goes by its position in the table, from 0."]
        unasked = {one.name: "not asked for" for one in first.sample.schema}
        by_reason: dict[str, list[Hashable]] = {}
        for name, reason in (unasked | first.omitted | first.skipped).items():
            if name not in first.curves:
                by_reason.setdefault(reason, []).append(self.name_of(name))
        return notes + [
            f"{words.series(names, 8)}: {words.without_cure(why)}."
            for why, names in by_reason.items()
        ]


def of_models(
    explainer: Explainer,
    features: Any,
    checks: Checks,
    disclosure: Disclosure,
    n_curves: int,
    max_splits: int,
) -> ReportData:
    """`max_splits` is the most points at which a tree model's panels show its splits grid."""
    explainer = explainer.with_groups(checks.groups)
    data, grids = explainer.data, explainer.grids(features, max_splits=max_splits)
    checked = list(map(data.schema.named, checks.names))
    data.check_varied(checked)
    added = {
        one: explainer.grid(one, max_splits=max_splits)
        for one in checked
        if one not in grids.by_feature
    }
    skipped = {
        name: why for name, why in grids.skipped.items() if data.schema.named(name) not in added
    }
    grids = replace(grids, by_feature=grids.by_feature | added, skipped=skipped)
    n_points = {feature.name: len(grid) for feature, grid in grids.by_feature.items()}
    room = _room(n_points, len(explainer.targets), len(explainer.models), n_curves)
    audits = list(audit_models(explainer, checks))
    drawn = _choose_rows(data.kept, room.n_curves, audits, explainer.options.random_state)
    grids = showing_faults(explainer, grids, audits)
    classes = ColumnClasses(sum(n_points.values()) * len(explainer.targets) * len(explainer.models))

    def batches(names: Collection[Hashable]) -> Iterator[Results]:
        return classes.watching(batches_of(explainer, grids, names), len(drawn))

    n_threads = next(iter(explainer.models.values())).workers.n_threads
    stats = FeatureStats(batches, n_points, drawn, explainer.are_refits, n_threads)
    flips = FlipFinder(stats.results, checks.threshold, explainer)
    paired = _with_pairs(explainer, grids)
    return _assemble(stats, audits, checks, room, paired, disclosure, flips, classes)


def of_results(
    stored: ICEResult | Comparison, checks: Checks, disclosure: Disclosure
) -> ReportData:
    results = by_model(stored)
    first, audits = next(iter(results.values())), list(audit_results(results, checks))
    n_points = {name: len(curves.axis) for name, curves in first.items()}
    room = _room(n_points, len(first.outputs), len(results), N_CURVES)
    drawn = _choose_rows(first.row_indices, room.n_curves, audits, random_state=0)
    are_refits = isinstance(stored, Comparison) and stored.are_refits
    classes = ColumnClasses(sum(n_points.values()) * len(first.outputs) * len(results))
    batches = list(classes.watching([results], len(drawn)))
    stats = FeatureStats(lambda names: batches if names else [], n_points, drawn, are_refits)
    paired = {
        model: trimmed(one, range(len(one.outputs)), np.arange(1))
        for model, one in results.items()
        if one.pairs
    }
    flips = FlipFinder(stats.results, checks.threshold, None)
    return _assemble(stats, audits, checks, room, paired, disclosure, flips, classes)


class _Room(NamedTuple):
    n_curves: int
    n_features: int


def _room(n_points: Mapping[Hashable, int], n_outputs: int, n_models: int, most: int) -> _Room:
    """How much to draw, of at `most` so many curves. Curves give way before features do."""
    n_series = min(n_outputs, _MAX_OUTPUTS) * min(n_models, _MAX_MODELS)
    n_lines = int(_MAX_POINTS / (n_series * (np.mean(list(n_points.values())) + _OVERHEAD)))
    n_features = min(len(n_points), _MAX_FEATURES, max(n_lines // _MIN_CURVES, _MIN_FEATURES))
    return _Room(min(most, max(n_lines // n_features, _MIN_CURVES)), n_features)


def _choose_rows(
    positions: np.ndarray, count: int, audits: Sequence[Finding], random_state: Any
) -> np.ndarray:
    """Where the drawn rows are among those at these `positions` of X."""
    clearest = [one.rows[i] for i in range(_CLEAREST_CASES) for one in audits if i < len(one.rows)]
    always = np.searchsorted(positions, list(dict.fromkeys(clearest))[: -(-count // 4)])
    return rows.draw(len(positions), count, rows.random_source(random_state), always)


def _with_pairs(explainer: Explainer, grids: Grids) -> Results:
    """On the options' own grids, since two splits grids would make too many cells."""
    if not grids.pairs:
        return {}
    members = dict.fromkeys(feature for pair in grids.pairs for feature in pair)
    plain = Grids({feature: explainer.grid(feature) for feature in members}, grids.pairs)
    results = explainer.curves(plain, keep=explainer.data.kept[:1])
    return {x: replace(results[x], pairs=pairs) for x, pairs in explainer.surfaces(plain).items()}


def _assemble(
    stats: FeatureStats,
    audits: list[Finding],
    checks: Checks,
    room: _Room,
    paired: Results,
    disclosure: Disclosure,
    flips: FlipFinder,
    classes: ColumnClasses,
) -> ReportData:
    positions = classes.view.result.row_indices
    ranked = list(stats.largest("effect", "feature"))
    chosen = {*ranked[: room.n_features], *checks.names}
    aliases = disclosure.aliases(next(iter(stats.results.values())).sample)
    failed = [one for one in audits if one.status == "failed"]
    outputs = _with_room(
        stats.largest("effect", "output"), [x.output for x in failed], _MAX_OUTPUTS
    )
    models = _with_room(stats.results, [one.model for one in failed], _MAX_MODELS)
    builder = FindingsBuilder(stats, positions, aliases)
    return ReportData(
        outputs=sorted(outputs),
        models=models,
        disclosure=disclosure,
        aliases=aliases,
        findings=[*audits, *observations(builder, outputs)],
        stats=stats,
        paired=paired,
        n_rows=len(positions),
        flips=flips,
        classes=classes,
        has_all_features=builder.has_all_features and chosen >= set(ranked),
        features=[name for name in ranked if name in chosen],
    )


def _with_room(ranked: Collection[Any], failing: Collection[Any], room: int) -> list[Any]:
    """Those that fail a check, and then the first of the others."""
    kept = sorted(ranked, key=lambda one: one not in failing)[:room]
    return [one for one in ranked if one in kept]
