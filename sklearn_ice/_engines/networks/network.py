"""A network as the engine sees it, whichever library it came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import StepAside
from sklearn_ice._engines.networks.activations import (
    HIDDEN,
    IDENTITY,
    Activation,
    exp,
    kinked,
    normalised,
)
from sklearn_ice._engines.networks.feeds import Columns, Feed
from sklearn_ice._engines.networks.tensor import Layer, Source, Tensor, concatenated


class Head(NamedTuple):
    """Some scores become `activation(scores) * scale + offset`."""

    scores: slice
    activation: Activation
    scale: np.ndarray
    offset: np.ndarray


@dataclass(frozen=True, eq=False)
class Network:
    feeds: tuple[Feed, ...]
    layers: tuple[Layer, ...]  # each after those that it reads
    scores: Layer  # linear, and reads only layers
    heads: tuple[Head, ...]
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
        # The kernels follow a kinked first layer only into another layer, so give it one.
        while scores.is_first or any(map(is_followed, scores.weights)):
            scores = Tensor.of(scores).as_layer(IDENTITY)

        sources = _in_order(scores)
        layers = tuple(source for source in sources if isinstance(source, Layer))
        for layer in layers:
            if not all(np.isfinite(one).all() for one in (layer.bias, *layer.weights.values())):
                raise StepAside("the network's weights are not finite")
            if layer.activation.function not in HIDDEN:
                raise StepAside(f"{layer.activation.function.__name__} is read only as an output")
        feeds = tuple(source for source in sources if not isinstance(source, Layer))
        return cls(feeds, layers[:-1], scores, tuple(heads), np.dtype(dtype))

    @cached_property
    def first_layers(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.is_first]

    @cached_property
    def first_weights(self) -> np.ndarray:
        """From the features, which are the feeds side by side, to the first layers' units."""
        layers = self.first_layers
        return np.block(
            [
                [layer.weights.get(feed, np.zeros((feed.width, layer.width))) for layer in layers]
                for feed in self.feeds
            ]
        )

    def per_first_layer(self, units: np.ndarray) -> list[np.ndarray]:
        """Split the first layers' units, which lie side by side on the last axis."""
        ends = np.cumsum([layer.width for layer in self.first_layers])
        return np.split(units, ends[:-1], axis=-1)

    @cached_property
    def columns(self) -> np.ndarray:
        """The table's column behind each feature."""
        return np.concatenate([feed.columns for feed in self.feeds])

    @property
    def reads_plain_numbers(self) -> bool:
        return all(isinstance(feed, Columns) and feed.dtype.kind == "f" for feed in self.feeds)

    def features(self, table: Table, columns: np.ndarray | None = None) -> np.ndarray:
        """Every feature; or, from a table of only these `columns`, the features behind them."""
        positions, feeds = np.arange(table.shape[1]), self.feeds
        if columns is not None:
            positions = columns.searchsorted(np.arange(self.columns.max() + 1))
            feeds = tuple(one for feed in feeds for one in feed.narrowed(columns))
        parts = [feed.encode(table, positions) for feed in feeds]
        with np.errstate(over="ignore"):
            return np.hstack([np.empty((len(table), 0)), *parts], dtype=self.dtype).astype(float)

    def responses(self, scores: np.ndarray) -> np.ndarray:
        """Apply the heads to (scores, rows, points), in place."""
        for head in self.heads:
            part = scores[head.scores].transpose(1, 2, 0)
            part[...] = head.activation(part)
            if head.activation.function is exp:  # overflow where the model does
                part[part > np.finfo(self.dtype).max] = np.inf
            if (head.scale != 1).any() or head.offset.any():
                part[...] = part * head.scale + head.offset
        return scores


def is_followed(source: Source) -> bool:
    """Whether its output is piecewise linear in each feature, with kinks in known places."""
    return isinstance(source, Layer) and source.is_first and source.activation.function is kinked


def diagonal_of(weights: np.ndarray) -> np.ndarray | None:
    diagonal, (n_rows, n_columns) = weights.diagonal(), weights.shape
    is_diagonal = n_rows == n_columns and np.count_nonzero(weights) == np.count_nonzero(diagonal)
    return diagonal if is_diagonal else None


def _without_head(output: Tensor, start: int) -> tuple[Tensor, Head | None]:
    """Split off a last activation. It has few units, so it is best applied to whole curves."""
    last, *others = output.terms
    if others or not isinstance(last, Layer) or last.activation.function in (kinked, normalised):
        return output, None
    if (scale := diagonal_of(output.term(last))) is None:
        return output, None
    head = Head(slice(start, start + last.width), last.activation, scale, output.offset[0])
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
