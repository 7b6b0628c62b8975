"""Read a stream of batches once: `tf.data.Dataset`, Keras's `PyDataset` or torch's `DataLoader`."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_MOST_BATCHES = 5_000  # of a stream that does not know its length
_MOST_BYTES = 2**31


class Stream(NamedTuple):
    inputs: Any
    y: Any
    weights: Any
    is_shuffled: bool


def is_stream(data: Any) -> bool:
    return bool(_kinds(data) & {"DatasetV2", "PyDataset", "Sequence", "DataLoader"})


def read_stream(data: Any, name: str, n_inputs: int) -> Stream:
    """All of it. A batch has the inputs, and perhaps labels and weights, as `fit` takes them."""
    batches = []
    n_bytes = 0
    for batch in _batches(data, name):
        batches.append(_mapped(_as_array, batch))
        n_bytes += sum(getattr(part, "nbytes", 0) for part in _leaves(batches[-1]))
        if n_bytes > _MOST_BYTES:
            raise ValueError(f"{name} holds over 2 GiB, or is endless. Pass a part of it: {_TAKE}")
    if not batches:
        raise ValueError(f"{name} has no batches. Pass a stream that has not been used up.")
    whole = _joined(batches, name)
    parts = list(whole) if isinstance(whole, list | tuple) else [whole]
    if n_inputs > 1 and not isinstance(parts[0], Mapping | list | tuple | pd.DataFrame):
        parts[:n_inputs] = [parts[:n_inputs]]  # side by side, as a TensorDataset has them
    if len(parts) > 3:
        raise ValueError(
            f"A batch of {name} has {len(parts)} parts. It must be the inputs, and then perhaps "
            "labels and weights: put several inputs in a dict or a tuple of their own."
        )
    inputs, y, weights, *_ = *parts, None, None
    return Stream(inputs, y, weights, _shuffles(data))


_TAKE = "dataset.take(100) for tf.data, or a DataLoader of a Subset."


def _kinds(data: Any) -> set[str]:
    """The names of its classes that belong to a library of networks."""
    libraries = ("tensorflow", "keras", "tf_keras", "torch")
    return {x.__name__ for x in type(data).__mro__ if x.__module__.split(".")[0] in libraries}


def _batches(data: Any, name: str) -> Iterator[Any]:
    endless = ValueError(f"{name} is an endless stream. Pass a part of it: {_TAKE}")
    if "DatasetV2" in _kinds(data) and data.cardinality() == -1:
        raise endless
    try:
        length = len(data)
    except TypeError:
        length = None
    if "DatasetV2" not in _kinds(data) and "DataLoader" not in _kinds(data):
        length = getattr(data, "num_batches", length)
        if length is None:
            raise endless
        yield from (data[i] for i in range(length))
        return
    stream = iter(data)
    yield from islice(stream, _MOST_BATCHES if length is None else None)
    if next(stream, None) is not None:
        raise ValueError(
            f"{name} does not know its length, and after {_MOST_BATCHES:,} batches it may be "
            f"endless. Use larger batches, or pass a part of it: {_TAKE}"
        )


def _shuffles(data: Any) -> bool:
    """Whether it is known to give its rows in an order of its own."""
    if "DataLoader" in _kinds(data):
        return "Random" in type(data.sampler).__name__
    earlier = data._inputs() if "DatasetV2" in _kinds(data) else ()
    return "Shuffle" in type(data).__name__ or any(map(_shuffles, earlier))


def _as_array(part: Any) -> Any:
    """A copy, since a stream may fill the same memory again. Tensors of torch stay so."""
    if hasattr(part, "detach"):
        return part.detach().cpu().clone()
    return part.copy() if isinstance(part, pd.DataFrame) else np.array(part)


def _is_nested(batch: Any) -> bool:
    """Whether it has parts. A loader gives a batch of texts as a list."""
    return isinstance(batch, list | tuple) and not all(map(np.isscalar, batch))


def _mapped(function: Any, batch: Any) -> Any:
    if isinstance(batch, Mapping):
        return {key: _mapped(function, part) for key, part in batch.items()}
    return [_mapped(function, part) for part in batch] if _is_nested(batch) else function(batch)


def _leaves(batch: Any) -> list[Any]:
    parts = list(batch.values()) if isinstance(batch, dict) else batch
    return [x for part in parts for x in _leaves(part)] if isinstance(parts, list) else [batch]


def _joined(batches: Sequence[Any], name: str) -> Any:
    first = batches[0]
    if isinstance(first, dict):
        return {key: _joined([one[key] for one in batches], name) for key in first}
    if isinstance(first, list):
        return [_joined(parts, name) for parts in zip(*batches)]
    if not first.ndim:
        raise ValueError(f"{name} gives single rows, not batches. Pass {name}.batch(256).")
    if len({one.shape[1:] for one in batches}) > 1:
        raise ValueError(f"The batches of {name} differ in shape. Pad them all to one length.")
    if isinstance(first, pd.DataFrame):
        return pd.concat(batches)
    return (
        sys.modules["torch"].cat(batches) if hasattr(first, "detach") else np.concatenate(batches)
    )
