"""What tracing a forward pass needs, whichever library runs it.

The pass runs on symbols that stand for a batch of `N_ROWS` rows. An operation of arithmetic or of
indexing is not read from its arguments. The library runs it, on the terms of its operands.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.networks import activations as a
from sklearn_ice._engines.networks.readers.named import NAMED, clipped
from sklearn_ice._engines.networks.tensor import Tensor

N_ROWS = 67
_MAGNIFIED = 2.0**40  # so that a term loses no digit to a constant that is added to it
_MODEST = 16  # a bound that may be subtracted from a value and added again

Operation = Callable[[list[np.ndarray]], np.ndarray]  # on batches, in double precision


class Deferred(NamedTuple):
    """A value that is not affine row by row. A later one may be, as is the mean of a stack."""

    name: str
    operation: Operation
    parts: list[Tensor]


Value = Tensor | Deferred


def arithmetic(name: str, operation: Operation, operands: Sequence[Value]) -> Value:
    """Apply a rational function, of which one random point shows whether it is affine."""
    if deferred := [one for one in operands if isinstance(one, Deferred)]:
        name, operation = deferred[0].name, partial(_composed, operation, operands)
    parts = [x for one in operands for x in (one.parts if isinstance(one, Deferred) else [one])]
    with np.errstate(all="ignore"):
        at_zero = operation([np.zeros((N_ROWS, *part.shape)) for part in parts])

        def linear(batches: list[np.ndarray]) -> np.ndarray:
            return (operation([x * _MAGNIFIED for x in batches]) - at_zero) / _MAGNIFIED

        is_even = at_zero.shape[:1] == (N_ROWS,) and (at_zero == at_zero[0]).all()
        if not (is_even and _is_affine_by_row(operation, linear, at_zero, parts)):
            return Deferred(name, operation, parts)
    return Tensor.joined(partial(_in_batches, linear), parts) + at_zero[0]


def _composed(last: Operation, operands: Sequence[Value], batches: list[np.ndarray]) -> np.ndarray:
    left = iter(batches)
    return last(
        [
            x.operation(list(islice(left, len(x.parts)))) if isinstance(x, Deferred) else next(left)
            for x in operands
        ]
    )


def _is_affine_by_row(
    operation: Operation, linear: Operation, at_zero: np.ndarray, parts: Sequence[Tensor]
) -> bool:
    """If so, scaling each row and moving it down by one does the same to the linear part."""
    rng = np.random.default_rng(0)
    batches = [rng.normal(size=(N_ROWS, *part.shape)) for part in parts]
    factors = rng.normal(size=N_ROWS)

    def moved(batch: np.ndarray) -> np.ndarray:
        return np.roll((batch.T * factors).T, 1, axis=0)

    expected, found = moved(linear(batches)), operation(list(map(moved, batches))) - at_zero
    margin = 1e-9 * abs(expected).max(axis=0) + 1e-14 * abs(at_zero)
    return bool((abs(found - expected) <= margin).all())


def _in_batches(function: Operation, arrays: list[np.ndarray]) -> np.ndarray:
    length = len(arrays[0])
    batches = np.arange(length + -length % N_ROWS).reshape(-1, N_ROWS) % length
    return np.concatenate([function([x[rows] for x in arrays]) for rows in batches])[:length]


def by_row(value: Any) -> Tensor:
    if isinstance(value, Deferred):
        raise UnsupportedModel(f"the operation {value.name} mixes rows, or is not linear")
    if not isinstance(value, Tensor):
        raise UnsupportedModel("a value that should depend on the input does not")
    return value


def larger(x: Any, y: Any) -> Tensor:
    """Of a tensor and a tensor or a constant."""
    x, y = (x, y) if isinstance(x, Value) else (y, x)
    x = by_row(x)
    y = by_row(y) if isinstance(y, Value) else np.asarray(y, float)
    if isinstance(y, np.ndarray) and y.ndim == x.offset.ndim and (y == y[0]).all():
        y = y[:1]  # such as zeros in the shape of the batch
    if isinstance(y, np.ndarray) and (y == -np.inf).all():
        return x
    if not isinstance(y, np.ndarray):
        return x + NAMED["relu"](x * -1 + y)
    if y.min() >= -_MODEST:
        return NAMED["relu"](x + -y) + y
    if y.min() < y.max():
        raise UnsupportedModel("a clamp has several bounds, some of them far from 0")
    # Adding a far bound would round the usual values away, and adding a far value the bound.
    return NAMED["relu"](x) + clipped(x * -1, 0, -y.min()) * -1


def smaller(x: Any, y: Any) -> Tensor:
    x, y = (by_row(one) if isinstance(one, Value) else np.asarray(one, float) for one in (x, y))
    return larger(x * -1, y * -1) * -1


def bounded(x: Tensor, low: Any, high: Any) -> Tensor:
    """Either bound may be None."""
    are_numbers = np.isscalar(low) and np.isscalar(high)
    if are_numbers and -_MODEST <= low <= min(high, _MODEST) and np.isfinite(high):
        return clipped(x, low, high)
    x = x if low is None else larger(x, low)
    return x if high is None else smaller(x, high)


def absolute(x: Tensor) -> Tensor:
    return x.activated(a.leaky, -1.0)


def truncated(x: Tensor) -> Tensor:
    return x.looked_up(np.trunc, x.shape)


@contextmanager
def left_as_found(parts: Iterable[Any]) -> Iterator[None]:
    """Take back whatever a forward pass stores in the parts of a model, such as our symbols."""
    holders = _containers(map(vars, parts))
    contents = [dict(x) if isinstance(x, dict) else list(x) for x in holders]
    try:
        yield
    finally:
        for holder, content in zip(holders, contents):
            _restore(holder, content)


def _containers(roots: Iterable[Any]) -> list[Any]:
    """The dicts and lists among the roots, and all those inside them."""
    found: dict[int, Any] = {}
    waiting = list(roots)
    while waiting:
        one = waiting.pop()
        if isinstance(one, dict | list | tuple) and id(one) not in found:
            found[id(one)] = one
            waiting.extend(one.values() if isinstance(one, dict) else one)
    return [one for one in found.values() if not isinstance(one, tuple)]


def _restore(holder: Any, content: Any) -> None:
    if isinstance(holder, list):
        list.__setitem__(holder, slice(None), content)  # past the tracking that Keras adds
    elif list(map(id, holder.values())) != list(map(id, content.values())):
        for key in holder.keys() - content.keys():
            del holder[key]
        holder.update(content)
