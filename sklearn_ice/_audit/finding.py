"""One statement about a model."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from sklearn_ice._data import Column

# "partial" found nothing, but could not look at everything. "note" is neither good nor bad.
Status = Literal["failed", "unchecked", "partial", "note", "passed"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    check: str
    status: Status
    headline: str
    detail: str = ""
    # Whatever cites a value or a label of a row goes here, so that a page can leave it out.
    particulars: str = ""
    # The label of the first of `rows`, and how the sentence that names it goes on.
    case: tuple[str, str] | None = None
    in_full: tuple[str, ...] = ()  # what `particulars` cuts short
    covers: str = ""
    feature: Hashable = None
    model: Hashable = None
    output: int | None = None
    # Positions in X of the affected rows, the clearest cases first.
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    n_rows: int | None = None  # if they can only be counted
    of_rows: int
    is_exact: bool = False  # whether it holds for every value in the range
    # The feature's values at which the clearest case shows.
    stretch: Column | None = None

    def details(self, by_label: bool = True) -> str:
        case = None
        if self.case:
            row = f"row {self.case[0]}" if by_label else f"row {self.rows[0]}"
            case = f"The clearest case is {row}{self.case[1]}."
        return " ".join(filter(None, [self.detail, case, self.particulars]))

    @property
    def message(self) -> str:
        return " ".join(filter(None, [self.headline, self.details(), *self.in_full, self.covers]))


def as_table(findings: Sequence[Finding], output_names: Sequence[str]) -> pd.DataFrame:
    def objects(values: list) -> pd.Series:
        return pd.Series(values, dtype=object)

    return pd.DataFrame(
        {
            "check": [one.check for one in findings],
            "status": [one.status for one in findings],
            "feature": objects([one.feature for one in findings]),
            "model": objects([one.model for one in findings]),
            "output": objects(
                [None if x.output is None else output_names[x.output] for x in findings]
            ),
            # NaN, so that a test for "no rows" fails where nothing was checked.
            "rows": [
                np.nan if x.status == "unchecked" else x.n_rows or len(x.rows) for x in findings
            ],
            "of_rows": [one.of_rows for one in findings],
            "exact": [one.is_exact for one in findings],
            "message": [one.message for one in findings],
        }
    )
