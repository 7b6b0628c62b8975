"""How a table's columns become the numbers that a network's first layers multiply."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._data import Table

# From a column of values, shape (n, 1), to n rows of codes or numbers.
Coding = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class CastColumns:
    """Columns, cast as the network casts them."""

    columns: tuple[int, ...]
    dtype: np.dtype  # object for text

    @property
    def width(self) -> int:
        return len(self.columns)

    def narrowed(self, columns: np.ndarray) -> list["InputEncoder"]:
        kept = np.compress(np.isin(self.columns, columns), self.columns)
        return [CastColumns(tuple(kept.tolist()), self.dtype)]

    def encode(self, table: Table, positions: np.ndarray) -> np.ndarray:
        """`positions` says where `table` has each column. What cannot be cast becomes NaN."""
        floats = table.to_floats(positions[list(self.columns)])
        with np.errstate(over="ignore", invalid="ignore"):
            cast = floats.astype(self.dtype, copy=False)
        if self.dtype.kind in "iu":
            return np.where(cast == np.trunc(floats), cast, np.nan)
        return cast


@dataclass(frozen=True, eq=False)
class Lookup:
    """One column, through codings that see one value at a time: vocabularies, bins, embeddings."""

    column: int
    dtype: np.dtype
    codings: tuple[Coding, ...]
    width: int
    _seen: dict[object, np.ndarray] = field(default_factory=dict)  # a coding takes a while to start

    @property
    def columns(self) -> tuple[int, ...]:
        return (self.column,) * self.width

    @property
    def is_embedding(self) -> bool:
        """Whether the column's own numbers, perhaps shifted, choose rows of a table of vectors."""
        functions = [getattr(coding, "func", coding) for coding in self.codings]
        return functions[-1] is embedded and set(functions[:-1]) <= {np.trunc, np.add}

    def narrowed(self, columns: np.ndarray) -> list["InputEncoder"]:
        return [self] if self.column in columns else []

    def encode(self, table: Table, positions: np.ndarray) -> np.ndarray:
        places, distinct = pd.factorize(table.column(positions[self.column]).to_numpy())
        keys = distinct.tolist()
        if new := [i for i, key in enumerate(keys) if key not in self._seen]:
            values = distinct[new].astype(self.dtype)
            for coding in self.codings:
                values = coding(values.reshape(-1, 1))
            self._seen.update(zip([keys[i] for i in new], values.reshape(-1, self.width)))
        missing = np.full(self.width, np.nan)  # whose place is -1
        return np.array([*map(self._seen.__getitem__, keys), missing])[places]


@dataclass(frozen=True, eq=False)
class Branch:
    """The output of layers that are not read, such as those behind an image. It is never varied."""

    per_row: Any  # see `PerRow`
    width: int

    @property
    def columns(self) -> tuple[int, ...]:
        return (-1,) * self.width

    def encode(self, table: Table, positions: np.ndarray) -> np.ndarray:
        [values] = self.per_row(table)
        return np.reshape(values, (len(table), self.width))

    def narrowed(self, columns: np.ndarray) -> list["InputEncoder"]:
        return []


def embedded(vectors: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """NaN for a code without a vector, which one backend refuses and another wraps around."""
    is_known = (codes >= 0) & (codes < len(vectors))
    return np.where(is_known, vectors[np.where(is_known, codes, 0)[:, 0].astype(int)], np.nan)


InputEncoder = CastColumns | Lookup | Branch
