"""Run a check over all the scans of an inspection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._audit import offenders
from sklearn_ice._audit.deciders import Decider
from sklearn_ice._audit.inspection import Inspection
from sklearn_ice._audit.scan import Scan


@dataclass(eq=False)
class Answer:
    """The offenders of one check of one output, and what could not be judged."""

    inspection: Inspection
    output: int | None  # a channel; None for all the classes together
    find: Callable[[Scan], pd.DataFrame]
    needs_own: bool
    decider: Decider | None = None
    tables: list[pd.DataFrame] = field(default_factory=list)
    n_with_gaps: int = 0
    n_judged: int = 0  # rows that have any value to try, with a prediction
    n_unlimited: int = 0  # rows that have a value of their own, and a limit that is missing
    lowest: float = np.inf  # of the curves
    highest: float = -np.inf

    def add(self, scan: Scan) -> None:
        self.tables.append(self.find(scan))
        reads: Any = self.decider.reads if self.decider else [self.output]
        is_known = np.isfinite(scan.heights[reads]).all(axis=0)
        if self.needs_own:
            is_known &= np.isfinite(scan.own[reads]).all(axis=0)[:, None]
        self.n_with_gaps += int((scan.is_allowed & ~is_known).any(axis=1).sum())
        self.n_judged += int((scan.is_allowed & is_known).any(axis=1).sum())
        if self.decider and self.decider.threshold is not None:
            for values in (scan.own[reads], scan.heights[reads]):
                self.lowest = np.fmin(self.lowest, np.fmin.reduce(values, None))
                self.highest = np.fmax(self.highest, np.fmax.reduce(values, None))

    @cached_property
    def table(self) -> pd.DataFrame:
        """In the order of X."""
        return pd.concat([one for one in self.tables if len(one)] or self.tables[:1])

    @property
    def worst_first(self) -> pd.DataFrame:
        return self.table.sort_values("size", ascending=False, kind="stable")

    @property
    def coverage(self) -> dict[str, Any]:
        inspection = self.inspection
        return {
            "rows": len(inspection.rows),
            "of_rows": inspection.rows.n_given,
            "rows_with_gaps": self.n_with_gaps,
            "exact": bool(inspection.is_exact),
            "grid": inspection.method,
            "range": inspection.span,
        } | ({"decision": self.decider.text} if self.decider else {})


def reversals(inspection: Inspection, increasing: bool, tolerance: float) -> list[Answer]:
    options: Any = {
        "increasing": increasing,
        "rounding": inspection.rounding,
        "tolerance": tolerance,
    }
    return _run(
        inspection,
        [
            Answer(inspection, i, partial(offenders.reversals, output=i, **options), False)
            for i in inspection.targets
        ],
    )


def moves(inspection: Inspection, tolerance: float) -> list[Answer]:
    options: Any = {"rounding": inspection.rounding, "tolerance": tolerance}
    return _run(
        inspection,
        [
            Answer(inspection, i, partial(offenders.moves, output=i, **options), True)
            for i in inspection.targets
        ],
    )


def flips(inspection: Inspection, sign: int = 0, decimals: int | None = None) -> list[Answer]:
    is_free = not (sign or inspection.limits.is_given)
    options: Any = {"n_outputs": len(inspection.output_names), "sign": sign, "is_free": is_free}
    options["decimals"] = decimals
    return _run(
        inspection,
        [
            Answer(inspection, x.output, partial(offenders.flips, decider=x, **options), True, x)
            for x in inspection.deciders
        ],
    )


def check_reached(answers: Sequence[Answer], threshold: float) -> None:
    """A threshold beyond every curve is on another scale, and would let anything pass."""
    lowest, highest = min(x.lowest for x in answers), max(x.highest for x in answers)
    if lowest <= highest and not any(x.lowest <= threshold <= x.highest for x in answers):
        raise ValueError(
            f"threshold={threshold!r} lies outside the curves of {answers[0].inspection.name!r}, "
            f"which run from {lowest:.4g} to {highest:.4g}, so no row could flip. Give it on their "
            "scale, or leave it out to use the model's own decision."
        )


def _run(inspection: Inspection, answers: list[Answer]) -> list[Answer]:
    n_unlimited, first = 0, 0
    for scan in inspection.scans:
        limits = inspection.limits[first : first + len(scan.rows)]
        n_unlimited += int((limits.is_missing & ~np.isnan(scan.start)).sum())
        first += len(scan.rows)
        for answer in answers:
            answer.add(scan)
            answer.n_unlimited = n_unlimited
    return answers
