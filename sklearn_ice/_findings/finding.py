"""One statement about a model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._data import Column

# From the most urgent. "partial" found nothing, but left rows or values out. "searched" found
# nothing in a dense search, which is no proof. "note" is neither good nor bad.
Status = Literal["failed", "unchecked", "partial", "searched", "note", "passed"]
BY_POSITION = "Rows go by their position in the table, from 0."


class Case(NamedTuple):
    """The row on which a fault shows most clearly."""

    row: str  # its position in X
    ending: str  # of the sentence that names it
    label: str  # which is not told unless it takes the place of `row`


class Gist(NamedTuple):
    """How a page says findings as one that differ only in their `subject`."""

    lead: str  # before the list of subjects
    subject: str
    figure: str = ""  # what is said of that one
    explanation: str = ""  # of them all


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    check: str
    status: Status
    headline: str
    detail: str = ""
    covers: str = ""
    feature: Hashable = None
    model: Hashable = None
    rival: Hashable = None  # that the model is compared with
    output: int | None = None
    n_rows: int = 0  # that are affected
    of_rows: int
    is_exact: bool = False  # whether it holds for every value in the range
    gist: Gist | None = None
    remark: str = ""  # for the verdict, if it is more than the headline

    # Only the fields below may tell of single rows or values, so that a page can leave them out.
    particulars: str = ""
    in_full: tuple[str, ...] = ()  # what `particulars` cuts short
    # Sentences without values, each on a mean over so many rows, for a page that has none.
    means: tuple[tuple[int, str], ...] = ()
    case: Case | None = None
    stretch: Column | None = None  # the feature's values at which that case shows
    # Positions in X of the affected rows, the clearest cases first, if they are known.
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))

    @property
    def details(self) -> str:
        """All that stands between the headline and what it covers."""
        case = self.case and f"The clearest case is row {self.case.row}{self.case.ending}."
        remark = BY_POSITION if self.case and self.case.label != self.case.row else ""
        return " ".join(filter(None, [self.detail, case, remark, self.particulars]))

    @property
    def message(self) -> str:
        return " ".join(filter(None, [self.headline, self.details, *self.in_full, self.covers]))


def as_table(findings: Sequence[Finding], output_names: Sequence[str]) -> pd.DataFrame:
    """The findings as users get them: see `ICEReport.findings`."""
    outputs = [None if one.output is None else output_names[one.output] for one in findings]
    return pd.DataFrame(
        {
            "check": [one.check for one in findings],
            "status": [one.status for one in findings],
            "feature": pd.Series([one.feature for one in findings], dtype=object),
            "model": pd.Series([one.model for one in findings], dtype=object),
            "output": pd.Series(outputs, dtype=object),
            # NaN, so that a test for "no rows" fails where nothing was checked.
            "rows": [np.nan if one.status == "unchecked" else one.n_rows for one in findings],
            "of_rows": [one.of_rows for one in findings],
            "exact": [one.is_exact for one in findings],
            "message": [one.message for one in findings],
        }
    )
