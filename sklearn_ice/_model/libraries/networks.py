"""What Keras and torch share: the numbers that a network reads."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from sklearn_ice._data import NotNumeric, as_table

_HALVES = {"float16": 2.0**-10, "bfloat16": 2.0**-7}


def as_numbers(X: Any) -> np.ndarray:
    """A dense matrix. Integers stay integers, since a float cannot hold a large identifier."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "iuf":
        return X
    table = as_table(X)
    positions = range(table.shape[1])
    if table.labels and all(table.column(j).values.dtype.kind in "iu" for j in positions):
        matrix = np.column_stack([table.column(j).to_numpy() for j in positions])
        if matrix.dtype.kind in "iu":
            return matrix
    try:
        return table.to_floats()
    except NotNumeric as error:
        raise ValueError(
            f"The network reads numbers, but {error}. Pass a function that encodes X and "
            "calls the network."
        ) from None


def half_precision_epsilon(dtypes: Iterable[str]) -> float:
    """The epsilon of the coarsest of these dtypes, or 0 unless one has 16 bits."""
    return max((_HALVES.get(name.removeprefix("torch."), 0.0) for name in dtypes), default=0.0)


def mapped(function: Callable[[Any], Any], inputs: Any) -> Any:
    """A function of each of several inputs, or of a lone one."""
    if isinstance(inputs, Mapping):
        return {name: function(one) for name, one in inputs.items()}
    is_several = isinstance(inputs, list | tuple)
    return type(inputs)(map(function, inputs)) if is_several else function(inputs)
