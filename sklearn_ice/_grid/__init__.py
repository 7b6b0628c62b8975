"""The values that features are swept over."""

from sklearn_ice._grid.distribution import Distribution
from sklearn_ice._grid.grid import MAX_POINTS, Grid, check_size
from sklearn_ice._grid.splits import Splits, halfway, neighbours

__all__ = [
    "MAX_POINTS",
    "Distribution",
    "Grid",
    "Splits",
    "check_size",
    "halfway",
    "neighbours",
]
