"""Exact ranks in a long column of floats, without sorting all of it.

A grid needs a few hundred ranks. The values are counted into narrow bins, which tells what ranks
each bin holds, and only the bins that are asked for are sorted.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np

_N_SAMPLED = 1_000
_N_BINS = 2**15
_FEWEST_FILLED = 200  # bins, by the sample
_FULLEST = 100  # bin, in values of the sample


class Bins(NamedTuple):
    """Even bins over the range of a sample. The outer ones reach on without end."""

    sample: np.ndarray  # of the finite values, ascending
    start: np.float32
    scale: np.float32  # bins per unit

    @classmethod
    def of(cls, values: np.ndarray) -> Self | None:
        """None if the values crowd into a few bins, which would each be as much work as a sort."""
        sample = np.sort(values[:: 1 + len(values) // _N_SAMPLED])
        sample = sample[np.isfinite(sample)]
        if not len(sample):
            return None
        with np.errstate(all="ignore"):
            low, high = sample[[0, -1]].astype(np.float32)
            bins = cls(sample, low, _N_BINS / (high - low))
        if not 0 < bins.scale < np.inf:
            return None
        [keys] = keys_of([sample], [bins])
        is_crowded = (keys[_FULLEST:] == keys[:-_FULLEST]).any()
        return None if is_crowded or np.count_nonzero(np.diff(keys)) < _FEWEST_FILLED else bins


def keys_of(columns: Sequence[np.ndarray], bins: Sequence[Bins]) -> np.ndarray:
    """Shape (columns, rows): the bin of each value, from 1 up, or 0 for NaN.

    Single precision will do: rounding may move a value to another bin, but never past a larger one.
    """
    with np.errstate(all="ignore"):
        places = np.array(columns, np.float32)
        places -= np.array([one.start for one in bins])[:, None]
        places *= np.array([one.scale for one in bins])[:, None]
    places.clip(1, _N_BINS, out=places)
    places[np.isnan(places)] = 0
    return places.astype(np.uint16)


class LazySorted:
    """Answers as the sorted array of the `values` would, without those that are NaN."""

    def __init__(self, values: np.ndarray, bins: Bins, keys: np.ndarray) -> None:
        self.values = values
        self.dtype = values.dtype
        self.bins = bins
        self._keys = keys
        self._counts = np.bincount(keys, minlength=_N_BINS + 1)
        self._counts[0] = 0
        self._ends = self._counts.cumsum()  # the rank after each bin
        self._is_sorted = self._counts == 0  # for each bin
        self._sorted = values[:0]  # the values in those bins
        self._n_skipped = self._ends  # for each bin, the values of the unsorted ones up to it

    def __len__(self) -> int:
        return int(self._ends[-1])

    def __getitem__(self, ranks: Any) -> Any:
        ranks = np.asarray(ranks) % len(self)
        keys = self.keys_at(ranks)
        self.sort_bins(keys)
        return self._sorted[ranks - self._n_skipped[keys]]

    def searchsorted(self, limits: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        [keys] = keys_of([limits], [self.bins])
        self.sort_bins(keys)
        return self._sorted.searchsorted(limits, side) + self._n_skipped[keys]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.sort(self.values)[: len(self)]

    @property
    def n_filled_bins(self) -> int:
        return int(np.count_nonzero(self._counts))

    def keys_at(self, ranks: np.ndarray) -> np.ndarray:
        """The bin that holds each rank."""
        return self._ends.searchsorted(ranks, "right")

    def sort_bins(self, keys: np.ndarray) -> None:
        """Sort those of these bins that are not yet. That takes one pass, however many they are."""
        if self._is_sorted.take(keys, mode="clip").all():
            return
        is_new = np.zeros_like(self._is_sorted)
        is_new.put(keys, True, mode="clip")
        is_new &= ~self._is_sorted
        rows = np.flatnonzero(is_new.take(self._keys))
        self._sorted = np.sort(np.append(self._sorted, self.values[rows]))
        self._is_sorted |= is_new
        self._n_skipped = np.cumsum(self._counts * ~self._is_sorted)
