"""What a result keeps only for the sake of scikit-learn's display attributes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_ice._result.curves import Curves, Surface, take
from sklearn_ice._result.part import Part
from sklearn_ice._result.setting import Entry


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Untrimmed(Part):
    """The rows and classes that a figure does not draw, which scikit-learn's `pd_results` has."""

    curves: dict[Hashable, Curves]
    pairs: dict[Entry, Surface]
    # Where the result's own outputs and rows are among these.
    outputs: tuple[int, ...]
    rows: np.ndarray

    def _stored(self) -> dict[str, Any]:
        """Only the kept rows: the others would make a file many times as large."""
        curves = {
            name: take(one, range(len(one.average)), self.rows) for name, one in self.curves.items()
        }
        return super()._stored() | {"curves": curves, "rows": np.arange(len(self.rows))}
