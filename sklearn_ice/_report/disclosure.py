"""What a page may tell of the rows."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from sklearn_ice._audit import words
from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._messages import check_switch
from sklearn_ice._result import Sample

CROWD = 10  # rows among which one can hide
_MIN_ROWS = 5 * CROWD


@dataclass(frozen=True)
class Disclosure:
    include_rows: bool
    include_identifiers: bool

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_switch(name, value)

    def check_crowd(self, n_curves: int, weights: np.ndarray | None) -> None:
        if self.include_rows:
            return
        if n_curves < _MIN_ROWS:
            raise ValueError(
                f"include_rows=False needs the curves of at least {_MIN_ROWS} rows, since the "
                f"average of {n_curves} would give them away. Pass more rows."
            )
        if weights is not None and weights.max() > weights.sum() / 2:
            raise ValueError(
                "include_rows=False cannot hide a row that has most of the sample_weight, since "
                "the average is nearly its curve. Leave out the weights."
            )

    def shows_labels(self, sample: Sample) -> bool:
        """Of the index. Otherwise rows go by position."""
        is_harmless = sample.index.dtype.kind in "iufMm" and sample.index.name is None
        return self.include_identifiers or is_harmless

    def labels(self, sample: Sample) -> list[str]:
        return list(
            map(words.label, sample.index if self.shows_labels(sample) else sample.positions)
        )

    def shows_column(self, feature: Feature, sample: Sample) -> bool:
        """Of one that has no panel. A stored reference has one value in place of identifiers."""
        if self.include_identifiers:
            return True
        own, reference = feature.read(sample.table), feature.read(sample.reference_table)
        try:
            is_blank = len(reference.factorize()[1]) < 2 and (own.kind == "level" or len(own) < 10)
        except TypeError:  # lists and records may hold anything
            return False
        return not (is_blank or feature.identifies(reference) or feature.identifies(own))

    def aliases(self, sample: Sample) -> dict[Hashable, str]:
        """Names for the features whose own may be a value that few rows have, as a dummy's is."""
        if self.include_rows:
            return {}
        table, aliases = sample.reference_table, {}
        for feature in [*sample.schema, *map(sample.schema.at, range(table.shape[1]))]:
            names = zip(feature.columns, feature.dummies or [str(feature.name)])
            if any(name in str(feature.name) and _is_rare(table.column(j)) for j, name in names):
                aliases[feature.name] = f"column {feature.columns[0]}"
        return aliases


def _is_rare(column: Column) -> bool:
    """Whether nearly all rows have the same number, as in the dummy of a rare level."""
    if not (column.is_number or column.values.dtype.kind == "b"):
        return False
    counts = np.bincount(column.factorize()[0] + 1)
    return bool(len(column) - counts.max() < CROWD)
