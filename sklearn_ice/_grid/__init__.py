"""The values that features are swept over."""

from sklearn_ice._grid.distribution import Distribution, likely_bins
from sklearn_ice._grid.grid import MAX_POINTS, Grid, check_size
from sklearn_ice._grid.lazy_sort import Bins, LazySorted, keys_of
from sklearn_ice._grid.splits import Splits, halfway, neighbours

__all__ = [
    "MAX_POINTS",
    "Bins",
    "Distribution",
    "Grid",
    "LazySorted",
    "Splits",
    "check_size",
    "halfway",
    "keys_of",
    "likely_bins",
    "neighbours",
]
