"""Audits of every row: is a feature monotone, and does a protected one flip decisions?"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.comparison import Results
from sklearn_ice._analysis.flips import flips_of
from sklearn_ice._analysis.reversals import reversals_of
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._audit import words
from sklearn_ice._audit.checks import Checks
from sklearn_ice._audit.finding import Finding
from sklearn_ice._compute import Grids
from sklearn_ice._data import Column
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._features import Feature
from sklearn_ice._grid import MAX_POINTS
from sklearn_ice._messages import level_text, warn

_CELLS_AT_ONCE = 2**23
_AUDIT_CELLS, _AUDIT_SPLITS = 2**29, 1_000  # an audit takes the finer grid that either allows


def audit_models(explainer: Explainer, checks: Checks) -> Iterator[Finding]:
    rows = explainer.data.evaluated
    cells_per_point = len(rows) * len(explainer.targets) * len(explainer.models)
    finest = int(np.clip(_AUDIT_CELLS // cells_per_point, _AUDIT_SPLITS, MAX_POINTS))
    for feature in checks.features:
        grids = Grids({feature: explainer.grid(feature, max_splits=finest)})
        n_pieces = min(-(-grids.n_points * cells_per_point // _CELLS_AT_ONCE), len(rows))
        pieces = (explainer.curves(grids, rows=some) for some in np.array_split(rows, n_pieces))
        yield from _audit(feature, pieces, checks)


def audit_results(results: Results, checks: Checks) -> Iterator[Finding]:
    first = next(iter(results.values()))
    for feature in checks.features:
        yield from _audit(feature, [results] if feature.name in first.curves else [], checks)


def _audit(feature: Feature, pieces: Iterable[Results], checks: Checks) -> Iterator[Finding]:
    audits: dict[Any, _Audit] = {}
    for results in pieces:
        for model, result in results.items():
            parent = ResultView(result)
            for output in range(len(result.outputs)):
                view = CurveView(parent, feature.name, output)
                for kind in _kinds(checks, view):
                    audits.setdefault((model, output, kind), kind(checks, model, view)).add(view)
    yield from (one.finding() for one in audits.values())
    for check, named in [("monotone", checks.increasing), ("protected", checks.protected)]:
        if feature in named and not audits:
            yield _not_computed(check, feature.name)


def _kinds(checks: Checks, view: CurveView) -> Iterator[type["_Audit"]]:
    if view.feature in checks.increasing:
        yield _Monotone
    if view.feature in checks.protected:
        # Among several classes the decision can change while none of them passes a threshold.
        scope, is_multiclass = view.result.scope, view.curves.mean_log_probability is not None
        has_all = not (scope.outputs_were_named or scope.n_omitted_outputs)
        if checks.is_threshold_given or not (is_multiclass and has_all):
            yield _Protected
        elif view.output == 0:
            yield _Reclassified


def _not_computed(check: str, name: Hashable) -> Finding:
    cure = "Name it in features when you compute, or use ICEReport.from_estimator."
    warn(f"The {check} check of {name!r} was not made: the result has no curves for it. {cure}")
    return Finding(
        check=check,
        status="unchecked",
        headline=f"{name} was not checked.",
        detail=f"The result has no curves for it. {cure}",
        feature=name,
        of_rows=0,
    )


class _Audit(ABC):
    """One check of one output of one model, which is given its rows piece by piece."""

    check: str
    output: int | None

    def __init__(self, checks: Checks, model: Hashable, view: CurveView) -> None:
        self.checks, self.model, self.output = checks, model, view.output
        self.feature, self.axis = view.feature, view.curves.axis
        self.name, self.quantity = view.feature.name, words.quantity(view.result, view.output)
        self.threshold, self.n_given = checks.threshold, view.result.sample.n_given
        self.n_omitted_outputs = view.result.scope.n_omitted_outputs
        self.tables: list[pd.DataFrame] = []
        self.n_rows = self.n_with_gaps = self.n_blank = 0

    def add(self, view: CurveView) -> None:
        self.tables.append(self.offenders(view))
        is_known = np.isfinite(view.values) & self.can_judge(view)
        self.n_rows += len(is_known)
        self.n_with_gaps += int((~is_known.all(axis=1)).sum())
        self.n_blank += int((~is_known.any(axis=1)).sum())

    def can_judge(self, view: CurveView) -> np.ndarray | bool:
        return True

    @abstractmethod
    def offenders(self, view: CurveView) -> pd.DataFrame:
        """A line for each affected row, with its `position` and the `size` of the matter."""

    @abstractmethod
    def failure(self, table: pd.DataFrame) -> dict[str, Any]:
        """The wording of a finding about these offenders."""

    @abstractmethod
    def success(self) -> str: ...

    def caveat(self) -> str:
        return ""

    def finding(self) -> Finding:
        table = pd.concat([one for one in self.tables if len(one)] or self.tables[:1])
        table = table.sort_values("size", ascending=False, kind="stable")
        covers = words.rows_covered(self.n_rows, self.n_given, self.n_with_gaps)
        covers += words.outputs_omitted(self.n_omitted_outputs)
        finding = partial(
            Finding,
            check=self.check,
            feature=self.name,
            model=self.model,
            output=self.output,
            rows=table["position"].to_numpy(),
            of_rows=self.n_rows,
            covers=f"{covers} {words.grid_covered(self.axis)}{self.caveat()}",
        )
        if len(table):
            return finding(status="failed", **self.failure(table))
        if self.n_blank == self.n_rows or (len(self.axis) < 2 and self.axis.origin != "splits"):
            cause = "It has only one value" if len(self.axis) < 2 else "No prediction is finite"
            headline = f"{self.name} could not be checked."
            return finding(status="unchecked", headline=headline, detail=f"{cause}.", covers="")
        has_holes = self.n_with_gaps or self.n_omitted_outputs
        is_complete = self.n_rows == self.n_given and not has_holes
        return finding(status="passed" if is_complete else "partial", headline=self.success())

    def among(self, table: pd.DataFrame) -> str:
        return words.share_of_rows(len(table), self.n_rows)


class _Monotone(_Audit):
    check = "monotone"

    @property
    def wrong_way(self) -> str:
        return "falls" if self.checks.increasing[self.feature] else "rises"

    def offenders(self, view: CurveView) -> pd.DataFrame:
        table = reversals_of(view, self.checks.increasing[self.feature])
        return table.rename(columns={"reversal": "size"})

    def failure(self, table: pd.DataFrame) -> dict[str, Any]:
        start, end = (level_text(table[end].iloc[0]) for end in ("start", "end"))
        return {
            "headline": f"{self.name} is not monotone for {self.among(table)}.",
            "detail": f"Somewhere as {self.name} grows, their {self.quantity} {self.wrong_way}: "
            f"{_typically(table)}.",
            "particulars": f"{_clearest(table)}, between {start} and {end}.",
            "stretch": Column(table[["start", "end"]].iloc[0].to_numpy()),
        }

    def success(self) -> str:
        return f"The {self.quantity} never {self.wrong_way} as {self.name} grows."

    def caveat(self) -> str:
        if self.axis.is_ordered:
            return ""
        return " They declare no order, so they are taken as they sort."


class _Protected(_Audit):
    """With a threshold it counts decisions that flip; without one, predictions that move."""

    check = "protected"

    def can_judge(self, view: CurveView) -> np.ndarray:
        return np.isfinite(view.curves.own[view.output])[:, None]

    def offenders(self, view: CurveView) -> pd.DataFrame:
        if self.threshold is not None:
            table = flips_of(view, self.threshold)
            return table.assign(size=abs(table["new_prediction"] - table["prediction"]))
        with np.errstate(invalid="ignore"):
            moves = abs(view.values - view.curves.own[view.output][:, None])
        sizes = np.where(np.isfinite(moves), moves, 0).max(axis=1)
        table = pd.DataFrame({"position": view.result.row_indices, "size": sizes})
        return table.set_axis(view.result.sample.index)[sizes > view.rounding]

    @property
    def decision(self) -> str:
        return f"whether the {self.quantity} is above {self.threshold:g}"

    def failure(self, table: pd.DataFrame) -> dict[str, Any]:
        if self.threshold is None:
            return {
                "headline": f"{self.name} alone moves the {self.quantity} for {self.among(table)}.",
                "detail": f"It does so {_typically(table)}. No threshold was given, so no "
                "decisions are counted.",
                "particulars": f"{_clearest(table)}.",
            }
        n_above = int((table["prediction"] > table["new_prediction"]).sum())
        before, after = (level_text(table[side].iloc[0]) for side in ("observed", "value"))
        move = f": {before} to {after}" if self.axis.is_categorical else ""
        return {
            "headline": f"{self.name} alone can flip the decision for {self.among(table)}.",
            "detail": f"The decision is {self.decision}. With another value of {self.name}, "
            f"{n_above:,} would fall below that and {len(table) - n_above:,} would rise above it.",
            "particulars": f"{_clearest(table)}{move}.",
        }

    def success(self) -> str:
        if self.threshold is None:
            return f"{self.name} alone does not move the {self.quantity}."
        return f"{self.name} alone never changes {self.decision}."


class _Reclassified(_Protected):
    """Counts the rows whose likeliest class changes. It reads all outputs at once."""

    def __init__(self, checks: Checks, model: Hashable, view: CurveView) -> None:
        super().__init__(checks, model, view)
        self.output = None
        self.classes = list(map(view.result.quantity.title, view.result.output_names))

    def offenders(self, view: CurveView) -> pd.DataFrame:
        # A forest's votes often tie, and then its first class wins, whatever an engine's rounding.
        handicap = view.result.quantity.engine_rounding * np.arange(len(self.classes))
        curves, own = view.curves.individual, view.curves.own
        before = (own - handicap[:, None]).argmax(axis=0)
        after = (curves - handicap[:, None, None]).argmax(axis=0)
        is_known = ~np.isnan(curves).any(axis=0) & ~np.isnan(own).any(axis=0)[:, None]
        flips = is_known & (after != before[:, None])
        rows = np.flatnonzero(flips.any(axis=1))
        leads = curves[:, rows].max(axis=0) - curves[before[rows], rows]
        points = np.where(flips[rows], leads, -np.inf).argmax(axis=1)
        columns = {
            "position": view.result.row_indices[rows],
            "size": leads[np.arange(len(rows)), points],
            "before": before[rows],
            "after": after[rows, points],
        }
        return pd.DataFrame(columns, view.result.sample.index[rows])

    def failure(self, table: pd.DataFrame) -> dict[str, Any]:
        before, after = table.value_counts(["before", "after"]).idxmax()
        return {
            "headline": f"{self.name} alone can change the class for {self.among(table)}.",
            "detail": "A row's class is its likeliest one. The commonest change is from "
            f"{self.classes[before]} to {self.classes[after]}.",
            "particulars": f"{_clearest(table)}.",
        }

    def success(self) -> str:
        return f"{self.name} alone never changes the likeliest class."


def _typically(table: pd.DataFrame) -> str:
    typical, most = map(words.number, (table["size"].median(), table["size"].max()))
    return f"by {most}" if typical == most else f"typically by {typical}, and by {most} at most"


def _clearest(table: pd.DataFrame) -> str:
    return f"The clearest case is row {words.label(table.index[0])}"
