"""Compiled kernels. They know the flat forest with whole numbers for leaves, and no library."""

import numpy as np

from sklearn_ice._engines.base import rows_within_budget
from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.kernels.bit_parallel import BitParallel
from sklearn_ice._engines.trees.kernels.cells import Cells, SweepBySweep
from sklearn_ice._engines.trees.kernels.counts import LeafCounter
from sklearn_ice._engines.trees.kernels.lanes import N_LANES
from sklearn_ice._engines.trees.kernels.walk import Walk
from sklearn_ice._engines.trees.sweeps import TreeSweeps

__all__ = ["BitParallel", "Cells", "LeafCounter", "Walk", "kernel_for"]

MAX_NODES = 5000  # in the average tree, up to which it pays to visit them all if all are swept


def kernel_for(nodes: Nodes, sweeps: TreeSweeps, is_run_start: np.ndarray) -> type:
    is_scattered = is_run_start.sum() > 16 + len(is_run_start) / 4
    # Walkers have less to do the fewer splits are swept, which a sample of the nodes tells.
    columns = nodes.column[:: 1 + len(nodes.column) // 1000]
    is_swept = sweeps.owners[columns[columns >= 0]] < len(sweeps.starts) - 2
    share = 1 if is_scattered else 0.2 + 0.8 * is_swept.sum() / max(1, len(is_swept))
    has_room = rows_within_budget(len(is_run_start)) >= N_LANES
    if has_room and len(nodes.column) <= share * MAX_NODES * len(nodes.first_output):
        return BitParallel
    return SweepBySweep if is_scattered else Walk
