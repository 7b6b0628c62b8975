"""Round the values that a page prints as flips, so that they still flip."""

from typing import NamedTuple

import numpy as np

_SHARE_OF_CHANGE = 0.05  # by which rounding may lengthen a change
_FINER_DIGITS = 12  # that are tried where no rounder number fits


class Digits(NamedTuple):
    """The fewest and the most decimals to give a value."""

    fewest: int
    most: int

    def for_changes(self, changes: np.ndarray) -> np.ndarray:
        """The decimals of values that lie so far from their rows' own."""
        with np.errstate(divide="ignore"):
            needed = np.ceil(-np.log10(_SHARE_OF_CHANGE * abs(changes)))
        return np.nan_to_num(needed, nan=self.fewest).clip(self.fewest, self.most).astype(int)

    def rounded(self, values: np.ndarray, bounds: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Each float moved toward its bound, to the first round number that fits between them."""
        found = values.copy()
        is_open = np.ones(len(values), bool)
        low = np.minimum(values, bounds)
        high = np.maximum(values, bounds)
        decimals = self.for_changes(values - starts)
        for places in range(decimals.min(initial=self.most), self.most + _FINER_DIGITS):
            with np.errstate(over="ignore", invalid="ignore"):
                nearest = values.astype(float).round(places)
                beyond = (nearest + np.where(bounds < values, -1, 1) * 10.0**-places).round(places)
                for tried in (nearest.astype(values.dtype), beyond.astype(values.dtype)):
                    fits = is_open & (decimals <= places) & (low <= tried) & (tried <= high)
                    found[fits] = tried[fits] + 0  # with no sign on a zero
                    is_open &= ~fits
            if not is_open.any():
                break
        return found
