"""Run a network with NumPy, for jobs too small to wait for the compiler."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from sklearn_ice._engines.additive import sums_of_others
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.sweeps import Sweeps
from sklearn_ice._engines.networks.tensor import Layer, Source


class Plain:
    """Shares the first layers' product among a row's points, and multiplies out the rest."""

    def __init__(self, network: Network, weights: np.ndarray, bias: np.ndarray) -> None:
        self.network, self.weights, self.bias = network, weights, bias
        self.cells_per_block = 2**18 // max(layer.width for layer in network.layers)

    def prepared(self, sweeps: Sweeps) -> Callable[[np.ndarray], np.ndarray]:
        added = sweeps.added(self.weights).reshape(-1, sweeps.starts[-1], len(self.bias))
        return partial(self._scores, sweeps, added)

    def _scores(self, sweeps: Sweeps, added: np.ndarray, features: np.ndarray) -> np.ndarray:
        network, units = self.network, dict[Source, np.ndarray]()
        sums = self._others(sweeps, features).repeat(np.diff(sweeps.starts), axis=1)
        sums += added  # in double precision, where a large mean may cancel
        sums = sums.reshape(-1, len(self.bias)).astype(network.dtype, copy=False)
        firsts = dict(zip(network.first_layers, network.per_first_layer(sums)))
        for layer in network.layers:
            units[layer] = layer.activation(
                firsts[layer] if layer.is_first else _sums(layer, units)
            )
        scores = np.ascontiguousarray(_sums(network.scores, units).T, float)
        return scores.reshape(len(scores), len(features), -1)

    def _others(self, sweeps: Sweeps, features: np.ndarray) -> np.ndarray:
        """The first layers' sums without each sweep's own features: (rows, sweeps, units)."""
        n_terms, (row, feature) = len(sweeps.starts), np.nonzero(features)
        apart = sparse.coo_array(
            (features[row, feature], (row * n_terms + sweeps.owners[feature], feature)),
            (len(features) * n_terms, features.shape[1]),
        )
        terms = (apart.tocsr() @ self.weights).reshape(len(features), n_terms, -1)
        return self.bias + sums_of_others(terms.swapaxes(1, 2)).swapaxes(1, 2)


def _sums(layer: Layer, units: dict[Source, np.ndarray]) -> np.ndarray:
    sums, *more = (
        units[source] @ weights.astype(units[source].dtype, copy=False)
        for source, weights in layer.weights.items()
    )
    for term in (*more, layer.bias.astype(sums.dtype)):
        sums += term
    return sums
