"""Everything that a report says and shows, as plain data with no model in it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from sklearn_ice._analysis.comparison import engines_of_both
from sklearn_ice._compute import rows
from sklearn_ice._features import Feature
from sklearn_ice._report import words
from sklearn_ice._report.findings import Checks, Finding, Observer, Survey, audit
from sklearn_ice._report.sources import Results, Source
from sklearn_ice._result import ICEResult
from sklearn_ice._result.selection import trimmed

# What a page has room for. Findings are made without these limits.
_MAX_FEATURES, _MAX_OUTPUTS, _MAX_MODELS, _MAX_POINTS = 120, 10, 6, 6_000_000
_MAX_COLUMNS = 200
_MIN_FEATURES, _MIN_CURVES = 6, 100
_OVERHEAD = 10  # what a curve's start and its flip weigh, in points
_CLEAREST_CASES = 5  # of each failed check, which are drawn for certain


@dataclass(frozen=True, eq=False, kw_only=True)
class Review:
    findings: list[Finding]
    survey: Survey
    results: Results  # only the drawn rows
    paired: Results
    n_rows: int  # that the findings cover
    threshold: float | None
    # What is drawn.
    features: list[Hashable]
    outputs: list[int]
    models: list[Hashable]

    @property
    def first(self) -> ICEResult:
        return self.results[self.models[0]]

    @property
    def columns(self) -> list[Feature]:
        """Those whose values the page holds: the drawn features, and others while there is room."""
        every, drawn = list(self.first.sample.schema), set(self.features)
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
        for noun, n_shown, n_all, which in [
            ("features", len(self.features), len(first), "strongest or checked"),
            ("columns", len(self.columns), len(list(first.sample.schema)), "drawn or first"),
            ("outputs", len(self.outputs), len(first.outputs), "most affected"),
            ("models", len(self.models), len(self.results), "first"),
        ]:
            if n_shown < n_all:
                notes += [f"The page has room for the {n_shown} {which} of {n_all:,} {noun}."]
        if first.scope.n_omitted_outputs:
            notes += [
                f"{words.counted(first.scope.n_omitted_outputs, 'more output')} had no curves."
            ]
        unasked = {one.name: "it was not asked for" for one in first.sample.schema}
        by_reason: dict[str, list[Hashable]] = {}
        for name, reason in (unasked | first.omitted | first.skipped).items():
            if name not in first.curves:
                by_reason.setdefault(reason, []).append(name)
        return notes + [f"{words.series(names, 8)}: {why}." for why, names in by_reason.items()]


def review(source: Source, checks: Checks) -> Review:
    source.include(checks.features)
    audits = list(audit(source, checks))
    n_curves, n_features = _room(source)
    drawn = _choose_rows(source, n_curves, audits)

    survey, results = Survey(drawn, source.are_refits), Results()
    for batch in source.by_features():
        survey.add(batch)
        for model, result in batch.items():
            few = trimmed(result, range(len(result.outputs)), drawn)
            results[model] = _joined(results[model], few) if model in results else few

    first = next(iter(results.values()))
    ranked = list(survey.largest("effect", "feature"))
    chosen = {*ranked[:n_features], *(one.name for one in checks.features)}
    return Review(
        findings=[*audits, *Observer(survey, first, source.positions).findings()],
        survey=survey,
        results=results,
        paired={
            model: trimmed(one, range(len(one.outputs)), np.arange(1))
            for model, one in source.with_pairs().items()
        },
        n_rows=len(source.positions),
        threshold=checks.threshold,
        features=[name for name in ranked if name in chosen],
        outputs=sorted(list(survey.largest("effect", "output"))[:_MAX_OUTPUTS]),
        models=list(results)[:_MAX_MODELS],
    )


def _room(source: Source) -> tuple[int, int]:
    """How many curves and features to draw. Curves give way first."""
    n_series = min(source.n_outputs, _MAX_OUTPUTS) * min(source.n_models, _MAX_MODELS)
    n_lines = int(_MAX_POINTS / (n_series * (np.mean(list(source.n_points.values())) + _OVERHEAD)))
    n_features = min(
        len(source.n_points), _MAX_FEATURES, max(n_lines // _MIN_CURVES, _MIN_FEATURES)
    )
    return min(source.n_curves, max(n_lines // n_features, _MIN_CURVES)), n_features


def _choose_rows(source: Source, count: int, audits: Sequence[Finding]) -> np.ndarray:
    """Where the drawn rows are among the source's."""
    clearest = [one.rows[i] for i in range(_CLEAREST_CASES) for one in audits if i < len(one.rows)]
    always = np.searchsorted(source.positions, list(dict.fromkeys(clearest))[: -(-count // 4)])
    return rows.draw(len(source.positions), count, rows.random_source(source.random_state), always)


def _joined(one: ICEResult, other: ICEResult) -> ICEResult:
    return replace(one, curves=one.curves | other.curves, **engines_of_both(one, other))
