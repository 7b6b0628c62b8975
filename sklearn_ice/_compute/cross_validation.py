"""Read the dict that scikit-learn's `cross_validate` returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy.special import stdtrit

_KEYWORDS = {"estimator": "return_estimator=True", "indices": "return_indices=True"}


def is_cross_validation(given: Any) -> bool:
    """Whether this is such a dict, and not one of rivals: no model is a list, array or dict."""
    return isinstance(given, Mapping) and any(
        isinstance(given.get(key), list | tuple | np.ndarray | Mapping)
        for key in ("fit_time", "test_score", *_KEYWORDS)
    )


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """For each split: its model, and the positions in X of the rows that it saw and held out."""

    estimators: list[Any]
    trains: list[np.ndarray]
    tests: list[np.ndarray]

    @classmethod
    def read(cls, results: Any) -> Self:
        """Raises if the dict lacks the models or their rows."""
        keys = results if isinstance(results, Mapping) else ()
        if lacking := [keyword for key, keyword in _KEYWORDS.items() if key not in keys]:
            raise ValueError(
                "Expected the dict that cross_validate returns, with each split's model and rows. "
                f"Call it with {' and '.join(lacking)}."
            )
        trains = list(map(_positions, results["indices"]["train"]))
        tests = list(map(_positions, results["indices"]["test"]))
        estimators = list(results["estimator"])
        if not 0 < len(estimators) == len(trains) == len(tests):
            raise ValueError(
                f"The dict has {len(estimators)} models for {len(tests)} splits. Pass it as "
                "cross_validate returns it, with return_estimator=True and return_indices=True."
            )
        if any(np.isin(test, train).any() for train, test in zip(trains, tests)):
            raise ValueError(
                "A split was tested on rows that it was trained on, so their curves would not be "
                "out of sample. Use splits that keep the two apart, or pass the list of models."
            )
        return cls(estimators, trains, tests)

    def times_held_out(self, n_rows: int) -> np.ndarray:
        """For each row of X, which must be the X that was split."""
        is_used = np.bincount(np.concatenate([*self.trains, *self.tests])) > 0
        # Splits that skip some rows may have skipped the last ones too.
        if n_rows < len(is_used) or (n_rows > len(is_used) and is_used.all()):
            raise ValueError(
                f"X has {n_rows:,} rows, but the splits that return_indices=True recorded are of "
                f"{len(is_used):,}. Pass the X that cross_validate was given, in the same order."
            )
        return np.bincount(np.concatenate(self.tests), minlength=n_rows)

    def split_of_row(self, n_rows: int) -> np.ndarray:
        """For a table with each row of X once for every split that held it out: that split.

        A row that none held out is there once, with -1.
        """
        never = np.flatnonzero(self.times_held_out(n_rows) == 0)
        parts = [never, *self.tests]
        splits = np.repeat(np.arange(-1, len(self.tests)), list(map(len, parts)))
        return splits[np.argsort(np.concatenate(parts), kind="stable")]

    @cached_property
    def factor(self) -> float | None:
        """Half a 95% interval, in standard deviations across the splits: the grouped jackknife.

        None where that does not hold: for one split, and for training sets that grow or slide
        along the rows, as those of `TimeSeriesSplit` do.
        """
        n_splits = len(self.trains)
        by_size = sorted(self.trains, key=len)
        are_nested = all(np.isin(small, large).all() for small, large in pairwise(by_size))
        are_in_turn = all(a.max() < b.min() for a, b in zip(self.trains, self.tests) if len(b))
        if are_nested or are_in_turn:
            return None
        # A row that is neither trained on nor tested is as much left out as a tested one.
        n_rows = np.concatenate([*self.trains, *self.tests]).max() + 1
        n_train = np.mean([len(np.unique(train)) for train in self.trains])
        return float(stdtrit(n_splits - 1, 0.975) * np.sqrt(n_train / (n_rows - n_train)))


def _positions(rows: Any) -> np.ndarray:
    """A split of the user's own may be a mask."""
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows.astype(int)
