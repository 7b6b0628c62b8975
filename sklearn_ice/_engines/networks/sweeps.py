"""Sweeps as a network meets them: features that vary, and what they add to its first layers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np


class Sweeps(NamedTuple):
    owners: np.ndarray  # each feature's sweep; one past the last sweep if it has none
    starts: np.ndarray  # each sweep's first point, then the end
    # For each sweep, its own features: (points, features), or (rows x points, features) for a
    # lone sweep whose values differ from row to row.
    values: list[np.ndarray]

    @property
    def is_per_row(self) -> bool:
        return len(self.values[0]) > self.starts[1]

    def added(self, weights: np.ndarray) -> np.ndarray:
        """What each point adds to the sums that have these weights: (points, units)."""
        parts = [values @ weights[self.owners == i] for i, values in enumerate(self.values)]
        return parts[0] if len(parts) == 1 else np.vstack(parts)


class Runner(Protocol):
    """Runs a network. It is built from that, and from its first layers' weights and bias."""

    cells_per_block: int

    def prepared(self, sweeps: Sweeps) -> Callable[[np.ndarray], np.ndarray]:
        """A function from some rows' features to their scores: (scores, rows, points)."""
