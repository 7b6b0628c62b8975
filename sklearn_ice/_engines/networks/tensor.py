"""The values inside a network, as affine functions of its encoders and of its activations.

A reader passes a Tensor through the model's layers. Whatever is affine (products, batch
normalisation, concatenation, skip connections) folds into the weights on the way, so that only
activations are left as layers.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks.activations import IDENTITY, Activation
from sklearn_ice._engines.networks.encoders import CastColumns, Coding, InputEncoder, Lookup

_WIDEST_IDENTITY = 2**11


@dataclass(frozen=True, eq=False)
class Layer:
    """`activation(bias + the sum of source @ weights)`. It reads only encoders, or only layers."""

    weights: "dict[Source, np.ndarray]"
    bias: np.ndarray
    activation: Activation

    @property
    def width(self) -> int:
        return len(self.bias)

    @property
    def is_first(self) -> bool:
        return not any(isinstance(source, Layer) for source in self.weights)


Source = InputEncoder | Layer


@dataclass(frozen=True, eq=False)
class Tensor:
    """`offset`, plus each source's units times their terms.

    A term has one row per unit, and the offset a single row, where the model has its batch. So
    a linear operation on the model's values is that same operation on each of these arrays.
    """

    terms: dict[Source, np.ndarray | None]  # None is an identity matrix, which may be huge
    offset: np.ndarray

    @classmethod
    def of(cls, source: Source) -> "Tensor":
        return cls({source: None}, np.zeros((1, source.width)))

    @classmethod
    def joined(cls, join: Callable[[list[np.ndarray]], Any], parts: Sequence["Tensor"]) -> "Tensor":
        """Apply a linear function of several arrays, such as their sum."""
        sources = dict.fromkeys(source for part in parts for source in part.terms)
        terms = {source: join([part.term(source) for part in parts]) for source in sources}
        return cls(terms, join([part.offset for part in parts]))

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row."""
        return self.offset.shape[1:]

    def term(self, source: Source) -> np.ndarray:
        if source not in self.terms:
            return np.zeros((source.width, *self.shape))
        if (term := self.terms[source]) is not None:
            return term
        if source.width > _WIDEST_IDENTITY:
            raise UnsupportedModel(
                f"a layer of {source.width:,} units is too wide to fold into the next"
            )
        return np.eye(source.width)

    def mapped(self, linear: Callable[[np.ndarray], np.ndarray]) -> "Tensor":
        return Tensor.joined(lambda parts: linear(parts[0]), [self])

    def reshaped(self, shape: Sequence[int]) -> "Tensor":
        is_same = tuple(shape) == self.shape
        return self if is_same else self.mapped(lambda x: x.reshape(len(x), *shape))

    def __matmul__(self, matrix: np.ndarray) -> "Tensor":
        terms = {key: matrix if term is None else term @ matrix for key, term in self.terms.items()}
        return Tensor(dict(terms), self.offset @ matrix)

    def __mul__(self, scale: Any) -> "Tensor":
        return self.mapped(lambda x: x * self._per_row(scale))

    def __add__(self, other: Any) -> "Tensor":
        if isinstance(other, Tensor):
            if len(other.shape) != len(self.shape):
                raise UnsupportedModel("tensors of different ranks are added")
            return Tensor.joined(sum, [self, other])
        return Tensor(self.terms, self.offset + self._per_row(other))

    def _per_row(self, constant: Any) -> np.ndarray:
        constant = np.asarray(constant, float)
        if np.broadcast_shapes(constant.shape, self.offset.shape) != self.offset.shape:
            raise UnsupportedModel("a constant changes the shape of a tensor")
        return constant

    def as_layer(self, activation: Activation) -> Layer:
        flat = self.reshaped([self.offset.size])
        weights = {source: flat.term(source) for source in flat.terms}
        fed: dict[Source, np.ndarray]
        fed = {key: term for key, term in weights.items() if not isinstance(key, Layer)}
        if 0 < len(fed) < len(weights):  # a skip from the inputs gets a first layer of its own
            skip = Layer(fed, flat.offset[0], IDENTITY)
            hidden = {key: term for key, term in flat.terms.items() if key not in fed}
            return Tensor(hidden | {skip: None}, 0 * flat.offset).as_layer(activation)
        return Layer(weights, flat.offset[0], activation)

    def activated(self, function: Callable[..., Any], setting: Any = 0.0) -> "Tensor":
        return Tensor.of(self.as_layer(Activation(function, setting))).reshaped(self.shape)

    def looked_up(self, coding: Coding, shape: Sequence[int]) -> "Tensor":
        """Apply a lookup to each entry. It must be a raw input, or rounding could pick the code."""
        flat, entries = self.reshaped([self.offset.size]), []
        width = int(np.prod(shape)) // self.offset.size
        for entry in range(self.offset.size):
            source, unit = flat._copied(entry)
            shift = flat.offset[0, entry]  # as when several columns share one table of embeddings
            codings = (partial(np.add, shift), coding) if shift else (coding,)
            if shift and not (_is_whole(source) and shift.is_integer()):
                source = None
            if isinstance(source, CastColumns):
                encoder = Lookup(source.columns[unit], source.dtype, codings, width)
            elif isinstance(source, Lookup) and source.width == 1:
                encoder = Lookup(source.column, source.dtype, (*source.codings, *codings), width)
            else:
                raise UnsupportedModel("a lookup or an embedding reads computed values")
            entries.append(Tensor.of(encoder))
        return concatenated(entries).reshaped(shape)

    def _copied(self, entry: int) -> tuple[Source | None, int]:
        """The source and the unit that an entry is a copy of, but for its offset."""
        columns = {source: self.term(source)[:, entry] for source in self.terms}
        read = [(key, int(unit)) for key in columns for unit in np.flatnonzero(columns[key])]
        is_copy = len(read) == 1 and columns[read[0][0]].sum() == 1
        return read[0] if is_copy else (None, 0)


def _is_whole(source: Source | None) -> bool:
    if isinstance(source, Lookup):
        return source.codings[-1] is np.trunc
    return isinstance(source, CastColumns) and source.dtype.kind in "iu"


def concatenated(parts: Sequence[Tensor], axis: int = -1) -> Tensor:
    if axis % parts[0].offset.ndim == 0:
        raise UnsupportedModel("a layer joins rows to each other")
    return parts[0] if len(parts) == 1 else Tensor.joined(lambda x: np.concatenate(x, axis), parts)
