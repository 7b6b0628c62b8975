"""Match an argument that has an entry for each row of X to those rows."""

from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from sklearn_ice._data.column import Column, unboxed
from sklearn_ice._data.table import Table
from sklearn_ice._messages import listing

# When labels win over positions: always; unless either index merely counts; or never.
Trust = Literal["any index", "labels", "agreement"]


def is_mask(given: Any) -> bool:
    return np.ndim(given) == 1 and pd.api.types.infer_dtype(pd.Series(given)) == "boolean"


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of X.

    Cross-validation may hold a row out several times. It then counts as so many rows, also in
    `positions` and `n_given`, and only what users give or get is translated, through `origins`.
    """

    positions: np.ndarray
    index: pd.Index
    n_given: int
    has_labels: bool  # whether X has an index of its own
    is_shuffled: bool = False  # whether X is a stream that gave them in an order of its own
    origins: np.ndarray | None = None  # for each of the `n_given`, its position in the user's X

    @classmethod
    def of(cls, table: Table) -> Self:
        every = np.arange(len(table))
        return cls(every, table.index_at(every), len(table), table.has_index)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, positions=self.positions[rows], index=self.index[rows])

    @property
    def n_in_x(self) -> int:
        return self.n_given if self.origins is None else int(self.origins[-1]) + 1

    def in_x(self, positions: np.ndarray) -> np.ndarray:
        """Some positions as the user counts them."""
        return positions if self.origins is None else self.origins[positions]

    def places_in(self, name: str, values: Any, trust: Trust = "labels") -> np.ndarray:
        """Where `values` has the entries of these rows: by label in pandas, else by position."""
        positions = self.in_x(self.positions)
        if self.is_shuffled:
            raise ValueError(
                f"X is a stream that shuffles its rows, so {name} cannot be matched to them. Pass "
                "a stream that does not, or put labels and weights into its batches."
            )
        length = values.shape[0] if hasattr(values, "shape") else len(values)
        in_order = {len(self): np.arange(len(self)), self.n_in_x: positions}.get(length)
        if self.has_labels and isinstance(values, pd.Series | pd.DataFrame):
            index = values.index
            if in_order is not None and index[in_order].equals(self.index):
                return in_order
            only_counts = index.equals(pd.RangeIndex(length))
            if index.is_unique and (places := index.get_indexer(self.index)).min() >= 0:
                # An index that counts from 0 may have been reset, and then it labels nothing.
                is_in_doubt = self.index.equals(pd.Index(positions))
                if in_order is not None:
                    is_in_doubt |= only_counts or trust == "agreement"
                if trust == "any index" or not is_in_doubt:
                    return places
                if in_order is not None:
                    raise ValueError(
                        f"{name} has the labels of X in another order, so matching by label and "
                        "by position disagree. Add .loc[X.index] to match by label, or "
                        ".to_numpy() to match by position."
                    )
            elif not only_counts:
                raise ValueError(
                    f"{name} has another index than X, so it is unclear which entry belongs to "
                    "which row. Give it the labels of X, or add .to_numpy() to match by position."
                )
        if in_order is None:
            raise ValueError(
                f"{name} has {length:,} entries, but X has {self.n_in_x:,} rows. "
                "Pass one entry for each row."
            )
        return in_order

    def pick(self, name: str, values: Any, trust: Trust = "labels") -> Column:
        """These rows' entries, from one value for each row."""
        if np.ndim(values) != 1:
            raise ValueError(
                f"{name} must hold one value for each of the {self.n_in_x:,} rows of X; got "
                f"shape {np.shape(values)}."
            )
        is_kept = isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray | list)
        series = pd.Series(values if is_kept else np.asarray(values))
        return Column(unboxed(series.take(self.places_in(name, values, trust))))

    def chosen(self, name: str, given: Any) -> np.ndarray:
        """Ascending positions in X, from a list of positions or from a mask."""
        if given is None:
            return np.empty(0, int)
        if is_mask(given):
            is_set = pd.array(self.pick(name, given, "any index").values, "boolean")
            return self.positions[is_set.to_numpy(bool, na_value=False)]
        positions = np.ravel(given)
        if len(positions) and (
            positions.dtype.kind not in "iu"
            or not np.all((positions >= 0) & (positions < self.n_in_x))
        ):
            raise ValueError(
                f"{name} must hold positions of rows in X, from 0 to {self.n_in_x - 1}; got "
                f"{listing(positions)}. For index labels, use X.index.get_indexer(labels)."
            )
        if self.origins is not None:
            return np.flatnonzero(np.isin(self.origins, positions))
        return np.unique(positions).astype(int)
