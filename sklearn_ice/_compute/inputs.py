"""Read X as the model takes it: a table, windows, several inputs, or a stream of those."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sklearn_ice._data import check_table, is_frame
from sklearn_ice._data.streams import is_stream, read_stream
from sklearn_ice._messages import listing
from sklearn_ice._model import first_adapter
from sklearn_ice._model.adapter import Expected

_MOST_INPUTS = 16  # in a list of equal shapes, beyond which it is a list of rows


class Part(NamedTuple):
    """One input, as the user gave it."""

    key: Any  # in a dict, or else its position
    values: Any  # an array of any shape, or a `Table`
    expected: Expected | None  # what a network says of it
    is_tensor: bool = False
    position: int = 0

    @property
    def name(self) -> Any:
        """Its key, or else the network's name for it."""
        if not isinstance(self.key, int):
            return self.key
        return (self.expected and self.expected.name) or f"x{self.key}"

    def entry_in(self, by_input: Mapping[Any, Any]) -> Any:
        """Its entry in an argument that is a dict by input, or None."""
        keys = (self.key, self.name, self.position)
        return next((by_input[key] for key in keys if key in by_input), None)


class Given(NamedTuple):
    parts: list[Part]
    container: type | None  # dict, list or tuple; None for a lone input
    # From a stream:
    y: Any = None
    weights: Any = None
    is_shuffled: bool = False


def read_inputs(X: Any, name: str, estimators: Sequence[Any], keywords: Any) -> Given:
    """The inputs in an argument that is called `name`, checked against what the models expect.

    An input that is among the `keywords` of the prediction is not expected here.
    """
    adapters = list(map(first_adapter, estimators))
    expected = next(filter(None, (adapter.inputs() for adapter in adapters)), [])
    expected = [x for x in expected if not (isinstance(keywords, Mapping) and x.name in keywords)]
    if is_stream(X):
        stream = read_stream(X, name, len(expected))
        return read_inputs(stream.inputs, name, estimators, keywords)._replace(
            y=stream.y, weights=stream.weights, is_shuffled=stream.is_shuffled
        )
    if not (isinstance(X, Mapping) or _are_inputs(X, expected)):
        own = expected[0] if len(expected) == 1 else None
        return Given([_lone_part(X, name, own, len(expected))], None)
    if not X or any(adapter.is_conventional and adapter.n_columns() for adapter in adapters):
        raise ValueError(
            f"{name} must be a table for this model; got a {type(X).__name__} of inputs. "
            f"Try pandas.DataFrame({name})."
        )
    items = list(X.items() if isinstance(X, Mapping) else enumerate(X))
    matched = _matched([key for key, _ in items], expected, name, isinstance(X, Mapping))
    parts = [
        _part(key, values, f"{name}[{key!r}]", own)._replace(position=position)
        for position, ((key, values), own) in enumerate(zip(items, matched))
    ]
    if len({len(part.values) for part in parts}) > 1:
        lengths = ", ".join(f"{part.name!r} has {len(part.values):,}" for part in parts)
        raise ValueError(
            f"The inputs in {name} differ in their number of rows: {lengths}. Pass an entry for "
            "each row in every input. Windows of several lengths must be padded to one array."
        )
    return Given(parts, dict if isinstance(X, Mapping) else list if isinstance(X, list) else tuple)


def _are_inputs(X: Any, expected: list[Expected]) -> bool:
    """Whether this is a list of inputs, and not a list of rows."""
    if not (isinstance(X, list | tuple) and X and getattr(X[0], "shape", ())):
        return False
    shapes = [np.shape(part) if not hasattr(part, "shape") else tuple(part.shape) for part in X]
    if len(expected) == 1 and expected[0].shape is not None:
        return len(X) == 1 and len(shapes[0]) > len(expected[0].shape)
    if len(expected) > 1:
        return True
    return len(X) <= _MOST_INPUTS and any(len(shape) > 1 for shape in shapes)


def _matched(keys: list[Any], expected: list[Expected], name: str, by_name: bool) -> list[Any]:
    """What the network expects of each input. Raises if one is missing."""
    names = [one.name for one in expected]
    if len(expected) == 1 and not (by_name and names[0] in keys):
        return [expected[0] if len(keys) == 1 else None] * len(keys)  # it may take them as one
    lacking = [x for x in names if x not in keys] if by_name else names[len(keys) :]
    if lacking:
        raise ValueError(
            f"The network takes the inputs {listing(names)}, and {name} lacks {listing(lacking)}. "
            "Pass them all, in a dict under those names or in a list in that order."
        )
    if by_name:
        return list(map(dict(zip(names, expected)).get, keys))
    return [*expected, *[None] * (len(keys) - len(expected))]


def _lone_part(X: Any, name: str, expected: Expected | None, n_expected: int) -> Part:
    is_nested = isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) > 1
    if not (is_nested or len(getattr(X, "shape", ())) > 2):
        return Part(0, check_table(X, name), expected)
    if n_expected > 1:
        raise ValueError(
            f"The network takes {n_expected} inputs, and {name} is one array. Pass them all, in a "
            "dict or a list."
        )
    return _part(0, X, name, expected)


def _part(key: Any, values: Any, name: str, expected: Expected | None) -> Part:
    """One input, with its values checked."""
    if isinstance(values, Mapping):
        raise ValueError(f"{name} is itself a dict. Pass each of the inputs at the top level.")
    if is_frame(values) or sparse.issparse(values):
        table = check_table(values, name)
        return Part(key, values.toarray() if table.is_sparse else table, expected)
    is_tensor = hasattr(values, "detach")
    try:
        array = _as_array(values)
    except ValueError:
        raise ValueError(f"The rows of {name} differ in shape. Pad them to one length.") from None
    if not array.size or not array.ndim:
        raise ValueError(f"{name} must have an entry for each row; got shape {array.shape}.")
    _check_shape(array.shape[1:], expected, name)
    return Part(key, array, expected, is_tensor)


def _as_array(values: Any) -> np.ndarray:
    if hasattr(values, "detach"):
        return values.numpy(force=True)
    if np.ma.is_masked(values):
        return values.astype(np.result_type(values, np.float16)).filled(np.nan)
    array = np.asarray(values)
    if array.size and isinstance(array.flat[0], bytes):  # which is how TensorFlow holds text
        return np.vectorize(lambda text: text.decode(errors="surrogateescape"), [object])(array)
    return array


def _check_shape(shape: tuple[int, ...], expected: Expected | None, name: str) -> None:
    """Raise unless a row has the shape that the network declares, apart from axes of length 1."""
    if expected is None or expected.shape is None or shape == expected.shape:
        return
    wanted = expected.shape
    sizes = shape
    if len(shape) != len(wanted):
        sizes = tuple(n for n in shape if n != 1)
        wanted = tuple(n for n in wanted if n != 1)
    if len(sizes) != len(wanted) or any(n not in (None, own) for own, n in zip(sizes, wanted)):
        raise ValueError(
            f"The network reads rows of shape {expected.shape}, but those of {name} have the shape "
            f"{shape}. Pass what the network was trained on."
        )
