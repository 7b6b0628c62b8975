"""The subset of Universal Binary JSON that XGBoost writes.

Printing and parsing the model as text would take longer than all its curves do.
"""

from struct import Struct
from typing import Any

import numpy as np

_CODES = dict(zip(b"iUIlLdD", "bBhiqfd"))  # each number's marker, and its code in `struct`
_NUMBERS = {marker: Struct(f">{code}") for marker, code in _CODES.items()}
_DTYPES = {marker: np.dtype(f">{code}") for marker, code in _CODES.items()}
_CONSTANTS = dict(zip(b"TFZ", (True, False, None)))
_OBJECT, _OBJECT_END, _ARRAY, _TYPED, _STRING = b"{}[$S"
_length = Struct(">xq").unpack_from  # always 64 bits, after their marker


def loads(data: bytes) -> Any:
    """Arrays of one type become NumPy arrays. An unknown marker raises KeyError."""
    return _value(data, 0)[0]


def _value(data: bytes, at: int) -> tuple[Any, int]:
    """The value at a position, and the position after it."""
    marker, at = data[at], at + 1
    if marker == _ARRAY and data[at] == _TYPED:
        array = np.ndarray(_length(data, at + 3), _DTYPES[data[at + 1]], data, at + 12)
        return array, at + 12 + array.nbytes
    if marker == _OBJECT:
        members = {}
        while data[at] != _OBJECT_END:
            end = at + 9 + _length(data, at)[0]
            key = data[at + 9 : end].decode()
            members[key], at = _value(data, end)
        return members, at + 1
    if marker == _STRING:
        end = at + 9 + _length(data, at)[0]
        return data[at + 9 : end].decode(), end
    if marker == _ARRAY:
        items, at = [None] * _length(data, at + 1)[0], at + 10
        for i in range(len(items)):
            items[i], at = _value(data, at)
        return items, at
    if marker in _CONSTANTS:
        return _CONSTANTS[marker], at
    return _NUMBERS[marker].unpack_from(data, at)[0], at + _NUMBERS[marker].size
