"""Compiled kernels. They know the flat layout of a network, and no library."""

from collections.abc import Callable
from functools import partial
from math import prod

import numpy as np

from sklearn_ice._engines.blocks import CELLS_IN_CACHE
from sklearn_ice._engines.networks.kernels.curves import fill, take_sigmoid
from sklearn_ice._engines.networks.kernels.layout import Memory, in_panels
from sklearn_ice._engines.networks.kernels.panels import PANEL_BYTES
from sklearn_ice._engines.networks.kernels.plan import Plan, plan_of
from sklearn_ice._engines.networks.kernels.program import program_of
from sklearn_ice._engines.networks.network import Network, NetworkSweeps


class CompiledNetwork:
    """Runs a network, given its first layers' `weights` and `bias` with any folded steps."""

    def __init__(self, network: Network, weights: np.ndarray, bias: np.ndarray) -> None:
        lanes = PANEL_BYTES // network.dtype.itemsize

        def padded(units: np.ndarray) -> np.ndarray:
            parts = [in_panels(part, lanes) for part in network.per_first_layer(units)]
            return np.concatenate(parts, axis=-2).reshape(*units.shape[:-1], -1)

        self.weights, self.bias = padded(weights), padded(bias)
        self.ends_in_sigmoid = network.ends_in_sigmoid
        self.program, self.scores_bias = program_of(network, lanes), network.scores.bias
        biases = [in_panels(layer.bias, lanes) for layer in network.layers]
        self.biases = np.concatenate(biases, dtype=network.dtype)
        # A block must fit in the cache, and be done soon enough for Ctrl-C to feel prompt.
        n_scores, n_weights = len(self.scores_bias), len(self.program.weights)
        self.cells_per_block = min(CELLS_IN_CACHE // n_scores, 2**32 // n_weights)

    def prepared(self, sweeps: NetworkSweeps) -> Callable[[np.ndarray], np.ndarray]:
        """A function from some rows' features to their scores: (scores, rows, points).

        They have passed the sigmoid if the network ends in one.
        """
        return partial(self._scores, plan_of(sweeps, self.weights), len(sweeps.values))

    def _scores(self, plan: Plan, n_sweeps: int, features: np.ndarray) -> np.ndarray:
        shape = (len(self.scores_bias), len(features), len(plan.order))
        padded = np.empty(prod(shape) + PANEL_BYTES)
        padded[-PANEL_BYTES:] = 0  # so that every score is in a whole panel
        scores = padded[: prod(shape)].reshape(shape)
        scores[...] = self.scores_bias[:, None, None]
        memory = Memory.of(self.biases, n_sweeps, len(self.bias))
        features = np.ascontiguousarray(features)
        fill(features, self.weights, self.bias, self.program, plan, memory, scores)
        if self.ends_in_sigmoid:
            take_sigmoid(padded)
        is_in_order = (plan.order[1:] > plan.order[:-1]).all()
        return scores if is_in_order else scores.take(plan.order.argsort(), axis=2)
