"""A network as the engine sees it, whichever library it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks.activations import (
    HIDDEN,
    IDENTITY,
    Activation,
    capped,
    exp,
    leaky,
    normalised,
    sigmoid,
)
from sklearn_ice._engines.networks.encoders import Branch, CastColumns, InputEncoder
from sklearn_ice._engines.networks.tensor import Layer, Source, Tensor, concatenated


class OutputActivation(NamedTuple):
    """Some scores become `activation(scores) * scale + offset`."""

    scores: slice
    activation: Activation
    scale: np.ndarray
    offset: np.ndarray

    @property
    def is_plain(self) -> bool:
        return bool((self.scale == 1).all() and not self.offset.any())


@dataclass(frozen=True, eq=False)
class Network:
    encoders: tuple[InputEncoder, ...]
    layers: tuple[Layer, ...]  # each after those that it reads
    scores: Layer  # linear, and reads only layers
    heads: tuple[OutputActivation, ...]
    dtype: np.dtype

    @classmethod
    def of(cls, outputs: Sequence[Tensor], dtype: np.dtype) -> "Network":
        parts, heads, start = [], [], 0
        for output in outputs:
            part, head = _without_head(output.reshaped([output.offset.size]), start)
            parts.append(part)
            heads += [head] if head else []
            start += output.offset.size
        scores = concatenated(parts).as_layer(IDENTITY)
        # The kernels follow a leaky first layer only into another layer, so give it one.
        while scores.is_first or any(map(is_followed, scores.weights)):
            scores = Tensor.of(scores).as_layer(IDENTITY)

        sources = _in_order(scores)
        layers = tuple(source for source in sources if isinstance(source, Layer))
        for layer in layers:
            if not all(np.isfinite(one).all() for one in (layer.bias, *layer.weights.values())):
                raise UnsupportedModel("the network's weights are not finite")
            if layer.activation.function not in HIDDEN:
                raise UnsupportedModel(
                    f"{layer.activation.function.__name__} is read only as an output"
                )
        encoders = tuple(source for source in sources if not isinstance(source, Layer))
        return cls(encoders, layers[:-1], scores, tuple(heads), np.dtype(dtype))

    def without_head(self) -> "Network":
        if len(self.heads) != 1 or not self.heads[0].is_plain:
            raise UnsupportedModel("the network does not end in one plain activation")
        return replace(self, heads=())

    @cached_property
    def first_layers(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.is_first]

    @cached_property
    def first_weights(self) -> np.ndarray:
        """From the features, which are the encoders side by side, to the first layers' units."""
        layers = self.first_layers
        return np.block(
            [
                [
                    layer.weights.get(encoder, np.zeros((encoder.width, layer.width)))
                    for layer in layers
                ]
                for encoder in self.encoders
            ]
        )

    def per_first_layer(self, units: np.ndarray) -> list[np.ndarray]:
        """Split the first layers' units, which lie side by side on the last axis."""
        ends = np.cumsum([layer.width for layer in self.first_layers])
        return np.split(units, ends[:-1], axis=-1)

    @cached_property
    def columns(self) -> np.ndarray:
        """The table's column behind each feature, or -1."""
        return np.concatenate([encoder.columns for encoder in self.encoders])

    @property
    def beyond(self) -> set[int]:
        """The columns that reach a branch, along which the network is not known."""
        return {j for one in self.encoders if isinstance(one, Branch) for j in one.per_row.reads}

    @property
    def is_piecewise_linear(self) -> bool:
        """Up to its scores. The outputs' activations come after those."""
        return {layer.activation.function for layer in self.layers} <= {leaky, capped}

    @property
    def ends_in_sigmoid(self) -> bool:
        """Whether all the scores pass one sigmoid, and nothing after it."""
        whole = slice(0, self.scores.width)
        return any(
            head.scores == whole and head.activation.function is sigmoid and head.is_plain
            for head in self.heads
        )

    @property
    def reads_plain_numbers(self) -> bool:
        return all(
            isinstance(encoder, CastColumns) and encoder.dtype.kind == "f"
            for encoder in self.encoders
        )

    def features(self, table: Table, columns: np.ndarray | None = None) -> np.ndarray:
        """Every feature; or, from a table of only these `columns`, the features behind them."""
        positions, encoders = np.arange(table.shape[1]), self.encoders
        if columns is not None:
            positions = columns.searchsorted(np.arange(self.columns.max() + 1))
            encoders = tuple(one for encoder in encoders for one in encoder.narrowed(columns))
        parts = [encoder.encode(table, positions) for encoder in encoders]
        with np.errstate(over="ignore"):
            return np.hstack([np.empty((len(table), 0)), *parts], dtype=self.dtype).astype(float)

    def responses(self, scores: np.ndarray) -> np.ndarray:
        """Apply the heads to (scores, rows, points), in place."""
        for head in self.heads:
            part = scores[head.scores].transpose(1, 2, 0)
            part[...] = head.activation(part)
            if head.activation.function is exp:  # overflow where the model does
                part[part > np.finfo(self.dtype).max] = np.inf
            if not head.is_plain:
                part[...] = part * head.scale + head.offset
        return scores


class NetworkSweeps(NamedTuple):
    """Sweeps in terms of the features that a network's first layers multiply."""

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


def is_followed(source: Source) -> bool:
    """Whether it is a first layer with a leaky ReLU, which the kernels follow along a line."""
    return isinstance(source, Layer) and source.is_first and source.activation.function is leaky


def diagonal_of(weights: np.ndarray) -> np.ndarray | None:
    diagonal, (n_rows, n_columns) = weights.diagonal(), weights.shape
    is_diagonal = n_rows == n_columns and np.count_nonzero(weights) == np.count_nonzero(diagonal)
    return diagonal if is_diagonal else None


def _without_head(output: Tensor, start: int) -> tuple[Tensor, OutputActivation | None]:
    """Split off a last activation. It has few units, so it is best applied to whole curves."""
    last, *others = output.terms
    if others or not isinstance(last, Layer) or last.activation.function in (leaky, normalised):
        return output, None
    if (scale := diagonal_of(output.term(last))) is None:
        return output, None
    head = OutputActivation(
        slice(start, start + last.width), last.activation, scale, output.offset[0]
    )
    return Tensor(dict(last.weights), last.bias[None]), head


def _in_order(last: Layer) -> list[Source]:
    graph: dict[Source, list[Source]] = {}
    waiting: list[Source] = [last]
    while waiting:
        source = waiting.pop()
        if source not in graph:
            graph[source] = list(source.weights) if isinstance(source, Layer) else []
            waiting += graph[source]
    return list(TopologicalSorter(graph).static_order())
