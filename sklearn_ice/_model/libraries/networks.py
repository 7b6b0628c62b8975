"""What Keras and torch share: the matrix that a network reads, and how to feed any other."""

from collections.abc import Iterable, Sequence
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


def function_to_pass(*lines: str) -> str:
    body = "".join(f"        {line}\n" for line in lines)
    return f"Pass a function in place of the network:\n\n    def model(X):\n{body}"


def slices_of_table(shapes: Sequence[Sequence[int | None]]) -> list[str]:
    """Code that cuts inputs of these shapes, without their batch axes, from the columns of X."""
    pieces = []
    start = 0
    for shape in shapes:
        if None in shape:
            sizes = ", ".join(str(size or -1) for size in shape)
            return [f"X.reshape(len(X), {sizes})"] if len(shapes) == 1 else ["..."] * len(shapes)
        stop = start + int(np.prod(np.array(shape, int)))
        piece = "X" if len(shapes) == 1 else f"X[:, {start}:{stop}]"
        sizes = ", ".join(map(str, (-1, *shape)))
        pieces.append(piece if len(shape) == 1 else f"{piece}.reshape({sizes})")
        start = stop
    return pieces
