"""Whether enough people share a value for one of them to hide among the others."""

from math import ceil

import numpy as np
import pandas as pd

from sklearn_ice._data import Table
from sklearn_ice._result import Sample

CROWD = 10  # rows among which one can hide
_ROWS_EACH = 3  # that one person counts for


class People:
    """Who the rows of a table are, by each column or index level that may stand for a person."""

    def __init__(self, sample: Sample, table: Table) -> None:
        index = table.index_at(np.arange(len(table)))
        keys = [index.get_level_values(level) for level in range(index.nlevels)]
        keys = [key for key in keys if key.nunique() >= CROWD]
        keys += [one.read(table).to_numpy() for one in sample.schema if sample.identifies(one)]
        self._codes = []
        for key in map(pd.Series, keys):
            texts = key.astype(str).str.strip()
            codes = pd.factorize(texts.mask(key.isna() | (texts == "")))[0]
            if 0 < codes.max() < np.count_nonzero(codes >= 0) - 1:  # several, and some repeat
                self._codes.append(np.where(codes < 0, -1 - np.arange(len(codes)), codes))

    def that_count(self, rows: np.ndarray) -> np.ndarray:
        """Those of these rows, in their order, that are among their person's first."""
        counts = np.ones(len(rows), bool)
        for codes in self._codes:
            counts &= pd.Series(rows).groupby(codes[rows]).cumcount().to_numpy() < _ROWS_EACH
        return rows[counts]

    def are_crowd(self, is_member: np.ndarray) -> bool:
        rows = np.flatnonzero(is_member)
        return len(rows) >= CROWD and len(self.that_count(rows)) >= CROWD

    @property
    def large_group(self) -> int:
        """So many rows that their mean outcome tells of nobody, whichever rows they are."""
        most = max((np.unique(x, return_counts=True)[1].max() for x in self._codes), default=1)
        return CROWD * max(_ROWS_EACH, ceil(most / _ROWS_EACH))
