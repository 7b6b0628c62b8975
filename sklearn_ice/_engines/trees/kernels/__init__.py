"""Compiled kernels. They know the flat forest with whole numbers for leaves, and no library."""

import numpy as np

from sklearn_ice._engines.base import rows_within_budget
from sklearn_ice._engines.compiler import CAN_COMPILE
from sklearn_ice._engines.trees.forest import Nodes
from sklearn_ice._engines.trees.kernels.abreast import Abreast
from sklearn_ice._engines.trees.kernels.cells import Cells, SweepBySweep
from sklearn_ice._engines.trees.kernels.lanes import N_LANES
from sklearn_ice._engines.trees.kernels.walk import Walk

__all__ = ["CAN_COMPILE", "Abreast", "Cells", "Walk", "kernel_for"]

MAX_NODES = 4000  # in the average tree, up to which it pays to visit them all


def kernel_for(nodes: Nodes, is_run_start: np.ndarray) -> type:
    has_room = rows_within_budget(len(is_run_start)) >= N_LANES
    if has_room and len(nodes.column) <= MAX_NODES * len(nodes.first_output):
        return Abreast
    is_scattered = is_run_start.sum() > 16 + len(is_run_start) / 4
    return SweepBySweep if is_scattered else Walk
