"""Compiled kernels. They know the flat layout of a network, and no library."""

from collections.abc import Callable
from functools import partial

import numpy as np

from sklearn_ice._engines.blocks import CELLS_IN_CACHE
from sklearn_ice._engines.networks.kernels.curves import fill
from sklearn_ice._engines.networks.kernels.layout import Layout, Plan
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.sweeps import Sweeps


class Compiled:
    """Does what `Plain` does, and follows kinked first layers along each feature."""

    def __init__(self, network: Network, weights: np.ndarray, bias: np.ndarray) -> None:
        self.layout, self.scores_bias = Layout(network), network.scores.bias
        self.weights, self.bias = self.layout.first_units(weights), self.layout.first_units(bias)
        self.cells_per_block = CELLS_IN_CACHE // len(self.scores_bias)

    def prepared(self, sweeps: Sweeps) -> Callable[[np.ndarray], np.ndarray]:
        return partial(self._scores, self.layout.plan(sweeps, self.weights), len(sweeps.values))

    def _scores(self, plan: Plan, n_sweeps: int, features: np.ndarray) -> np.ndarray:
        scores = np.empty((len(self.scores_bias), len(features), len(plan.order)))
        scores[...] = self.scores_bias[:, None, None]
        memory = self.layout.memory(n_sweeps, len(self.bias))
        features = np.ascontiguousarray(features)
        fill(features, self.weights, self.bias, self.layout.program, plan, memory, scores)
        return scores
