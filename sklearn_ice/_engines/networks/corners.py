"""Along a line through its inputs, a piecewise linear network is a polyline. Find its corners.

Start from the line's two ends. At each layer, a unit whose sum passes a kink between two
neighbouring corners adds a corner there, and whatever later layers have received so far is linear
in between (Sotoudeh and Thakur, "Computing Linear Restrictions of Neural Networks", 2019).
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sklearn_ice._engines.networks import activations
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.tensor import Layer

_UNITS_IN_CACHE = 2**14  # rows times units, each of which makes a few dozen numbers


def is_piecewise_linear(network: Network) -> bool:
    """Up to its scores. The outputs' activations come after those."""
    kinds = {layer.activation.function for layer in network.layers}
    return kinds <= {activations.leaky, activations.capped}


def find_corners(
    network: Network,
    features: np.ndarray,
    direction: np.ndarray,
    ends: np.ndarray,
    turns_only: bool,
    n_threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The row and the `t` of each corner of `features + t * direction`, between `ends` (rows, 2).

    With `turns_only`, just those at which a lone score stops rising or falling.
    """
    size = max(1, _UNITS_IN_CACHE // max(layer.width for layer in network.layers))

    def find(first: int) -> tuple[np.ndarray, np.ndarray]:
        block = slice(first, first + size)
        rows, t, scores = _polylines(network, features[block], direction, ends[block])
        is_wanted = (rows[:-2] == rows[2:])  # the ends are no corners
        if turns_only and scores.shape[1] == 1:
            ways = np.sign(np.diff(scores[:, 0]))
            is_wanted &= (ways[:-1] != ways[1:])
        return first + rows[1:-1][is_wanted], t[1:-1][is_wanted]

    with ThreadPoolExecutor(n_threads) as pool:
        rows, t = zip(*pool.map(find, range(0, len(features), size)))
    return np.concatenate(rows), np.concatenate(t)


def _polylines(
    network: Network, features: np.ndarray, direction: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, `t` and scores of all corners and ends, sorted by row and then by `t`."""
    rows, t = np.arange(len(features)).repeat(2), ends.ravel()
    weights = network.first_weights
    first_sums = (features @ weights)[rows] + np.outer(t, direction @ weights)
    # What each layer that is still to come has received, at every corner.
    sums = dict(zip(network.first_layers, network.per_first_layer(first_sums)))
    for layer in network.layers:
        own = sums.pop(layer) + layer.bias
        left, share = _crossings(layer, own, rows)
        is_new = np.zeros(len(rows) + len(left), bool)
        is_new[left + np.arange(1, len(left) + 1)] = True
        order = np.where(is_new, len(rows) + is_new.cumsum(), (~is_new).cumsum()) - 1

        def refined(values: np.ndarray) -> np.ndarray:
            return np.concatenate([values, _between(values, left, share)]).take(order, axis=0)  # noqa: B023

        sums = {later: refined(received) for later, received in sums.items()}
        units = [layer.activation(own), layer.activation(_between(own, left, share))]
        for later in (*network.layers, network.scores):
            if layer in later.weights:
                given = np.concatenate([x @ later.weights[layer] for x in units]).take(order, axis=0)
                sums[later] = sums[later] + given if later in sums else given
        rows, t = np.append(rows, rows[left]).take(order), refined(t[:, None])[:, 0]
    return rows, t, sums[network.scores]


def _crossings(layer: Layer, sums: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each new corner, in order: the old corner to its left, and how far on it lies, from 0 to 1."""
    function, setting = layer.activation
    if function is activations.capped:
        sums = np.hstack([sums, sums - setting])
    elif np.all(setting == 1):  # the identity
        sums = sums[:, :0]
    is_on = sums > 0
    switches = is_on[:-1] != is_on[1:]
    switches[rows[:-1] != rows[1:]] = False
    cells, width = np.flatnonzero(switches), sums.shape[1]
    before, after = sums.ravel().take(cells), sums.ravel().take(cells + width)
    left, share = cells // max(1, width), before / (before - after)
    order = np.argsort(2 * left + share)
    return left.take(order), share.take(order)


def _between(values: np.ndarray, left: np.ndarray, share: np.ndarray) -> np.ndarray:
    between = (values[1:] - values[:-1]).take(left, axis=0)
    between *= share[:, None]
    between += values.take(left, axis=0)
    return between
