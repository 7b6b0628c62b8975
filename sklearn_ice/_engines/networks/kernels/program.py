"""A network as the flat arrays that the kernels read. Places in them are counted in panels."""

from typing import NamedTuple

import numpy as np

from sklearn_ice._engines.blocks import aligned
from sklearn_ice._engines.networks.activations import HIDDEN, leaky, normalised
from sklearn_ice._engines.networks.kernels.layout import in_panels, record
from sklearn_ice._engines.networks.network import Network, diagonal_of, is_followed
from sklearn_ice._engines.networks.tensor import Layer

LEAKY, NORMALISED = HIDDEN.index(leaky), HIDDEN.index(normalised)

# A first layer's place among the first layers is `entry`, and the weights of a layer's scores
# start at `scored`. Either is -1 if there is none.
_LAYER = record("panel n_panels width activation entry scored first_product end_product")
# From a layer into one `panel` of a later one. The first starts from the bias, and the last applies
# a leaky ReLU. If the weights are a diagonal, `twin` is the one panel that they read, or else -1.
# If it can go straight to a score, `scored` is the panel's weights in that, or else -1.
_PRODUCT = record("panel weights twin is_first is_last scored")


class Program(NamedTuple):
    layers: np.ndarray
    products: np.ndarray
    weights: np.ndarray  # of products and of scores
    settings: np.ndarray  # of each unit's activation
    slopes: np.ndarray  # of each unit below zero: 1 unless it is leaky, and 0 for padding


def program_of(network: Network, lanes: int) -> Program:
    sizes = [-(-layer.width // lanes) for layer in network.layers]
    panels = dict(zip(network.layers, np.cumsum([0, *sizes])))
    weights: list[np.ndarray] = []

    def placed(values: np.ndarray) -> int:
        weights.append(values)
        return sum(part.size for part in weights[:-1]) // lanes

    scored = dict.fromkeys(network.layers, -1)
    for layer in network.layers:
        if layer in network.scores.weights:
            scored[layer] = placed(in_panels(network.scores.weights[layer].T, lanes))

    def products_between(source: Layer, target: Layer) -> list[tuple[int, ...]]:
        matrix, read = target.weights[source], [one for one in panels if one in target.weights]
        diagonal = None if is_followed(source) else diagonal_of(matrix)
        by_panel = in_panels(matrix if diagonal is None else diagonal[None], lanes).swapaxes(0, 1)
        start, (n_panels, n_rows, _) = placed(by_panel), by_panel.shape
        twins = [-1 if diagonal is None else panels[source] + i for i in range(n_panels)]
        flags = (source is read[0], source is read[-1])
        is_straight = _only_scores(network, source, target)
        scoring = [scored[target] + i if is_straight else -1 for i in range(n_panels)]
        return [
            (panels[target] + i, start + i * n_rows, twins[i], *flags, scoring[i])
            for i in range(n_panels)
        ]

    layers, products, n_first = [], list[tuple[int, ...]](), 0
    for layer, size in zip(network.layers, sizes):
        start = len(products)
        for target in network.layers:
            products += products_between(layer, target) if layer in target.weights else []
        kind, entry = HIDDEN.index(layer.activation.function), n_first if layer.is_first else -1
        own_products = start, len(products)
        layers.append((panels[layer], size, layer.width, kind, entry, scored[layer], *own_products))
        n_first += size * layer.is_first

    settings, slopes = [], []
    for layer in network.layers:
        (function, setting), ones = layer.activation, np.ones(layer.width)
        settings.append(in_panels(ones * setting, lanes))
        slopes.append(settings[-1] if function is leaky else in_panels(ones, lanes))
    flat = (_joined(parts, network.dtype) for parts in (weights, settings, slopes))
    return Program(np.array(layers, _LAYER), np.array(products, _PRODUCT), *flat)


def _only_scores(network: Network, source: Layer, target: Layer) -> bool:
    """Whether the target is the next layer, is leaky, and only links the source to a lone score."""
    layers = network.layers
    return (
        layers.index(target) == layers.index(source) + 1
        and target.activation.function is leaky
        and list(target.weights) == [source]
        and not any(target in layer.weights for layer in layers)
        and network.scores.width == 1
    )


def _joined(parts: list[np.ndarray], dtype: np.dtype) -> np.ndarray:
    joined = aligned(sum(part.size for part in parts), dtype)
    return np.concatenate([part.ravel() for part in parts], out=joined)
