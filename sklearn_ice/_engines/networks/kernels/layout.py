"""A network, its sweeps and its working memory, as the flat arrays that the kernels read.

Every layer is padded to whole panels of units. `work` holds one stretch of one curve: for each
panel of units, `DEPTH` panels in a row, one for each point and the last for the units' biases.
"""

from typing import NamedTuple

import numpy as np

from sklearn_ice._engines.networks.activations import HIDDEN, kinked, normalised
from sklearn_ice._engines.networks.kernels.panels import PANEL_BYTES
from sklearn_ice._engines.networks.network import Network, diagonal_of, is_followed
from sklearn_ice._engines.networks.sweeps import Sweeps
from sklearn_ice._engines.networks.tensor import Layer

MAX_POINTS = 128  # in a stretch; each starts afresh, so rounding cannot pile up along a long grid
TILE = 6  # points that a product works on at once
DEPTH = -(-MAX_POINTS // TILE) * TILE + 1
KINKED, NORMALISED = HIDDEN.index(kinked), HIDDEN.index(normalised)
_SHORTEST_LINE = 4
_BEYOND = np.full(MAX_POINTS, np.inf)


def _record(fields: str) -> np.dtype:
    return np.dtype([(name, np.intp) for name in fields.split()])


# A first layer's sums start at panel `entry`, and its scores' weights at panel `scored`; else -1.
_LAYER = _record("panel n_panels width activation entry scored first_product end_product")
# From a layer into one `panel` of a later one. The first starts from the bias, the last may kink.
# If the weights are a diagonal, `twin` is the one panel that it reads; else -1.
_PRODUCT = _record("panel weights twin is_first is_last")
# Points from `first` on in `Plan.order`. Along a `line` only one feature varies; -1 for none.
_STRETCH = _record("sweep first n_points line")


class Program(NamedTuple):
    layers: np.ndarray
    products: np.ndarray
    weights: np.ndarray  # of products and of scores
    settings: np.ndarray  # of each unit's activation
    slopes: np.ndarray  # of each unit below zero: 1 unless it is kinked, and 0 for padding


class Plan(NamedTuple):
    owners: np.ndarray
    stretches: np.ndarray
    order: np.ndarray  # of the points, so that each line ascends
    added: np.ndarray  # (points, first units), or (rows x points, first units)
    along: np.ndarray  # (lines, MAX_POINTS): the feature's values, padded with infinity
    lines: np.ndarray  # (lines, 2, first units): what a line adds at 0, and for each unit along it
    row_step: int  # in `added`


class Memory(NamedTuple):
    work: np.ndarray
    terms: np.ndarray  # (sweeps + 1, first units): what each sweep's features add in this row
    others: np.ndarray  # the same shape: what all the other features add
    live: np.ndarray  # units that are not zero throughout
    # The rest is for following a line.
    steps: np.ndarray  # each point's distance from the line's centre
    sums: np.ndarray  # each unit's sum at the centre, and each unit's rate of change
    rates: np.ndarray
    switching: np.ndarray  # (units, 2): a unit that switches, and the point where it has
    changes: np.ndarray  # (entries of `live`, 2): by how much a unit's sum and rate count more
    reached: np.ndarray  # for each point, how many switches it has passed
    states: np.ndarray  # after each switch, the two panels that describe the next layer's sums


def aligned(shape: int | tuple[int, ...], dtype: np.dtype | type) -> np.ndarray:
    """Zeros that start on a cache line, since a vector that straddles two is slow to load."""
    n_bytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:n_bytes].view(dtype).reshape(shape)


class Layout:
    def __init__(self, network: Network) -> None:
        self.network, self.dtype = network, network.dtype
        self.lanes = PANEL_BYTES // self.dtype.itemsize
        self.biases = np.concatenate([self._padded(layer.bias) for layer in network.layers])
        self.program = self._program()

    def _padded(self, values: np.ndarray) -> np.ndarray:
        """Split the last axis into panels."""
        *shape, width = values.shape
        padded = np.zeros((*shape, -(-width // self.lanes) * self.lanes))
        padded[..., :width] = values
        return padded.reshape(*shape, -1, self.lanes)

    def _joined(self, parts: list[np.ndarray]) -> np.ndarray:
        joined = aligned(sum(part.size for part in parts), self.dtype)
        return np.concatenate([part.ravel() for part in parts], out=joined)

    def first_units(self, values: np.ndarray) -> np.ndarray:
        """Pad each first layer's part of the last axis."""
        ends = np.cumsum([layer.width for layer in self.network.first_layers])
        parts = [self._padded(part) for part in np.split(values, ends[:-1], axis=-1)]
        return np.concatenate(parts, axis=-2).reshape(*values.shape[:-1], -1)

    def _program(self) -> Program:
        network = self.network
        sizes = [-(-layer.width // self.lanes) for layer in network.layers]
        panels = dict(zip(network.layers, np.cumsum([0, *sizes])))
        layers, products, weights, n_first = [], [], [], 0
        n_read = dict.fromkeys(network.layers, 0)

        def place(values: np.ndarray) -> int:
            weights.append(values)
            return sum(one.size for one in weights[:-1]) // self.lanes

        for layer, size in zip(network.layers, sizes):
            first_product = len(products)
            for target in (one for one in network.layers if layer in one.weights):
                n_read[target] += 1
                matrix = target.weights[layer]
                diagonal = None if is_followed(layer) else diagonal_of(matrix)
                padded = self._padded(matrix if diagonal is None else diagonal[None])
                start = place(padded.swapaxes(0, 1))
                flags = (n_read[target] == 1, n_read[target] == len(target.weights))
                products += [
                    (
                        panels[target] + i,
                        start + i * len(padded),
                        -1 if diagonal is None else panels[layer] + i,
                        *flags,
                    )
                    for i in range(padded.shape[1])
                ]
            scoring = network.scores.weights.get(layer)
            scored = -1 if scoring is None else place(self._padded(scoring.T))
            kind, entry = HIDDEN.index(layer.activation.function), n_first if layer.is_first else -1
            layers.append(
                (
                    panels[layer],
                    size,
                    layer.width,
                    kind,
                    entry,
                    scored,
                    first_product,
                    len(products),
                )
            )
            n_first += size * layer.is_first

        def per_unit(layer: Layer, value: float | np.ndarray) -> np.ndarray:
            return self._padded(np.broadcast_to(value, layer.width))

        settings = [per_unit(one, one.activation.setting) for one in network.layers]
        slopes = [
            setting if one.activation.function is kinked else per_unit(one, 1.0)
            for one, setting in zip(network.layers, settings)
        ]
        return Program(
            np.array(layers, _LAYER),
            np.array(products, _PRODUCT),
            *map(self._joined, (weights, settings, slopes)),
        )

    def plan(self, sweeps: Sweeps, weights: np.ndarray) -> Plan:
        """`weights` lead from the features to the padded first units."""
        n_points = sweeps.starts[-1]
        order, stretches, along, lines = np.arange(n_points), [], [], []
        for sweep, (values, start) in enumerate(zip(sweeps.values, sweeps.starts)):
            end, n_on_line = sweeps.starts[sweep + 1], 0
            if not sweeps.is_per_row and (found := _line(values)) is not None:
                feature, points, n_on_line = found
                order[start:end] = start + points
                own, fixed = weights[sweeps.owners == sweep], values[points[0]].copy()
                fixed[feature] = 0
                for first in range(0, n_on_line, MAX_POINTS):
                    some = points[:n_on_line][first : first + MAX_POINTS]
                    stretches.append((sweep, start + first, len(some), len(lines)))
                    along.append(np.append(values[some, feature], _BEYOND)[:MAX_POINTS])
                    lines.append((fixed @ own, own[feature]))
            for first in range(start + n_on_line, end, MAX_POINTS):
                stretches.append((sweep, first, min(MAX_POINTS, end - first), -1))
        return Plan(
            sweeps.owners,
            np.array(stretches, _STRETCH),
            order,
            sweeps.added(weights),
            np.reshape(along, (len(lines), MAX_POINTS)),
            np.reshape(lines, (len(lines), 2, weights.shape[1])),
            int(n_points) * sweeps.is_per_row,
        )

    def memory(self, n_sweeps: int, n_first_units: int) -> Memory:
        work = aligned((len(self.biases), DEPTH, self.lanes), self.dtype)
        work[:, -1] = self.biases
        width = int(self.program.layers["n_panels"].max()) * self.lanes
        terms, others = aligned((2, n_sweeps + 1, n_first_units), float)
        sums, rates = aligned((2, width), self.dtype)
        return Memory(
            work.ravel(),
            terms,
            others,
            live=np.empty(2 * width + 1, np.intp),
            steps=aligned(MAX_POINTS, self.dtype),
            sums=sums,
            rates=rates,
            switching=np.empty(2 * width + 2, np.intp),
            changes=np.empty(4 * width + 2, self.dtype),
            reached=np.empty(MAX_POINTS + 2, np.intp),
            states=aligned(2 * (width + 1) * self.lanes, self.dtype),
        )


def _line(values: np.ndarray) -> tuple[int, np.ndarray, int] | None:
    """Find points that differ in a single feature: all but the missing point, as a rule.

    Returns the feature, an order of all points that starts with those, and how many they are.
    """
    if not values.size:
        return None
    differs = values != values[len(values) // 2]
    feature = int(differs.sum(axis=0).argmax())
    differs[:, feature] = False
    is_off = differs.any(axis=1)
    n_on_line = len(values) - int(is_off.sum())
    if n_on_line < _SHORTEST_LINE:
        return None
    return feature, np.lexsort((values[:, feature], is_off)), n_on_line
