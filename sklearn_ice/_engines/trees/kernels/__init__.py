"""Compiled kernels. They know the flat forest, and no library.

Both record how each curve changes from one grid point to the next, and sum those changes last.
"""

import numpy as np

from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.kernels.bit_vectors import MAX_NODES, BitVectors
from sklearn_ice._engines.trees.kernels.walk import Walk


def prepare(
    nodes: Nodes, grid: np.ndarray, owners: np.ndarray, starts: np.ndarray
) -> BitVectors | Walk:
    """The kernel that suits the trees.

    `grid` has shape (columns, points), `owners` gives each column's sweep (one past the last if
    it has none), and `starts` each sweep's place in the output.
    """
    kernel = BitVectors if np.diff(nodes.starts).max(initial=0) <= MAX_NODES else Walk
    # Columns that no sweep varies belong to a last sweep, of no points.
    return kernel(
        nodes, grid, owners.astype(np.int64), np.append(starts, starts[-1]).astype(np.int64)
    )
