"""The values in a result as JSON and arrays, and back.

JSON's own values stand for themselves. Any other is an object with one key, which names its type,
and holds the list of what it is made of. Only the types listed here are ever built.
"""

import datetime as dt
import re
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from importlib import import_module
from math import isfinite, prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype
from scipy import sparse

from sklearn_ice._data import is_frame, to_pandas
from sklearn_ice._data.column import boxed, unboxed
from sklearn_ice._result.part import FORMAT, FrozenDict, Part, restore

_MAX_SIZE = 2**24  # that a file may declare without holding as much
_LARGE = 2**12  # values in an array that is stored by itself
_SPACED = (pd.DatetimeIndex, pd.TimedeltaIndex)  # may have a frequency


class _Type(NamedTuple):
    matches: Callable[[Any], bool]
    split: Callable[[Any], Any]
    join: Callable[..., Any]


def _exactly(*types: type) -> Callable[[Any], bool]:
    return lambda value: type(value) in types


def _any(kind: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind)


def _as_text(kind: type, parse: Callable[[str], Any]) -> _Type:
    return _Type(_exactly(kind), lambda value: [str(value)], parse)


def _zone_name(zone: dt.tzinfo | None) -> Any:
    """Its name in the time zone database, or else its fixed offset in seconds."""
    if zone is None or (name := getattr(zone, "key", None) or getattr(zone, "zone", None)):
        return zone and name
    if (offset := zone.utcoffset(None)) is None:
        raise CannotKeep(f"the time zone {zone!r}")
    return offset.total_seconds()


def _zone(name: Any) -> Any:
    return dt.timezone(dt.timedelta(seconds=name)) if isinstance(name, float) else name


def _timestamp(text: str, unit: str, zone: Any) -> pd.Timestamp:
    time = pd.Timestamp(np.datetime64(text, unit))  # type: ignore[call-overload]
    return time if zone is None else time.tz_localize("UTC").tz_convert(_zone(zone))


def _split_timestamp(time: Any) -> list[Any]:
    stamp = pd.Timestamp(time)
    return [str(stamp.to_datetime64()), stamp.unit, _zone_name(time.tzinfo)]


def _split_dtype(dtype: Any) -> list[Any]:
    if isinstance(dtype, pd.StringDtype):
        return ["string" if dtype.na_value is pd.NA else "str"]
    if isinstance(dtype, pd.SparseDtype):
        return [str(dtype.subtype), dtype.fill_value]
    # By its usual name, pandas would take Arrow's text for its own.
    name = str(dtype).replace("string[", "utf8[")
    with suppress(TypeError, NotImplementedError):
        if _dtype(name) == dtype:
            return [name]
    raise CannotKeep(f"the dtype {dtype}")


def _dtype(name: str, *fill_value: Any) -> Any:
    if fill_value:
        return pd.SparseDtype(name, *fill_value)
    if found := re.fullmatch(r"(decimal\d+)\((\d+), (-?\d+)\)\[pyarrow\]", name):
        return pd.ArrowDtype(
            getattr(import_module("pyarrow"), found[1])(*map(int, found.group(2, 3)))
        )
    return pd.Series([], dtype=name).dtype  # before pandas 3, "str" gives objects


def _index(values: Any, name: Any, frequency: str | None) -> pd.Index:
    index = pd.Index(values, dtype=values.dtype, name=name, tupleize_cols=False)
    with suppress(ValueError):  # a frequency with a calendar cannot be told from its name
        return index if frequency is None else type(index)(index, freq=frequency)
    return index


def _frame(columns: pd.Index, index: pd.Index, *values: Any) -> pd.DataFrame:
    series = dict(enumerate(map(boxed, values)))
    return pd.DataFrame(series).set_axis(columns, axis=1).set_axis(index)


def _split_frame(frame: Any) -> list[Any]:
    frame = to_pandas(frame)
    return [frame.columns, frame.index, *(unboxed(series) for _, series in frame.items())]


def _split_sparse(matrix: Any) -> list[Any]:
    rows = matrix.tocsr()
    is_array = isinstance(matrix, sparse.sparray)
    return [matrix.format, is_array, rows.shape, rows.data, rows.indices, rows.indptr]


def _sparse(format: str, is_array: bool, shape: tuple[int, int], *arrays: np.ndarray) -> Any:
    if max(shape) > _MAX_SIZE:  # another format makes room for every column
        raise ValueError(f"a sparse matrix of shape {shape} is too large")
    rows = (sparse.csr_array if is_array else sparse.csr_matrix)(arrays, shape)
    rows.check_format(full_check=True)
    return rows.asformat(format)


def _scalar(dtype: str, value: Any) -> Any:
    if np.dtype(dtype).itemsize > _MAX_SIZE:
        raise ValueError(f"a value of the dtype {dtype} is too large")
    return np.array(value).astype(dtype)[()]


_TYPES = {
    "float": _as_text(float, float),  # not finite
    "tuple": _Type(_exactly(tuple), list, lambda *items: items),
    "dict": _Type(
        _exactly(dict, FrozenDict),
        lambda mapping: [[*item] for item in mapping.items()],
        lambda *items: dict(items),
    ),
    "bytes": _Type(_exactly(bytes), lambda value: [value.hex()], bytes.fromhex),
    "decimal": _as_text(Decimal, Decimal),
    "uuid": _as_text(uuid.UUID, uuid.UUID),
    "date": _as_text(dt.date, dt.date.fromisoformat),
    "time": _as_text(dt.time, dt.time.fromisoformat),
    "timestamp": _Type(_exactly(pd.Timestamp), _split_timestamp, _timestamp),
    "datetime": _Type(
        _exactly(dt.datetime), _split_timestamp, lambda *parts: _timestamp(*parts).to_pydatetime()
    ),
    "timedelta": _Type(
        _exactly(dt.timedelta), lambda x: [x.days, x.seconds, x.microseconds], dt.timedelta
    ),
    "duration": _Type(_exactly(pd.Timedelta), lambda x: [x.to_timedelta64()], pd.Timedelta),
    "period": _Type(
        _exactly(pd.Period),
        lambda x: [x.ordinal, x.freqstr],
        lambda ordinal, frequency: pd.Period(ordinal=ordinal, freq=frequency),
    ),
    "interval": _Type(_exactly(pd.Interval), lambda x: [x.left, x.right, x.closed], pd.Interval),
    "NA": _Type(lambda value: value is pd.NA, lambda _: [], lambda: pd.NA),
    "NaT": _Type(lambda value: value is pd.NaT, lambda _: [], lambda: pd.NaT),
    "scalar": _Type(
        _any(np.generic),
        lambda x: [x.dtype.str, (x.astype(np.int64) if x.dtype.kind in "mM" else x).item()],
        _scalar,
    ),
    "objects": _Type(
        _any(np.ndarray),
        lambda array: [array.shape, list(array.flat)],
        lambda shape, items: np.fromiter(items, object).reshape(shape),
    ),
    "categorical": _Type(
        _exactly(pd.Categorical),
        lambda x: [x.codes, x.categories, bool(x.ordered)],
        pd.Categorical.from_codes,
    ),
    "zoned": _Type(
        lambda value: (
            isinstance(getattr(value, "dtype", None), pd.DatetimeTZDtype)
            and isinstance(value, ExtensionArray)
        ),
        lambda x: [x.tz_convert(None).to_numpy(), _zone_name(x.tz)],
        lambda utc, zone: pd.array(utc).tz_localize("UTC").tz_convert(_zone(zone)),
    ),
    "extension": _Type(
        _any(ExtensionArray),
        lambda x: [x.dtype, x.astype(object).tolist()],
        lambda dtype, items: unboxed(pd.Series(items, dtype=dtype)),
    ),
    "dtype": _Type(_any(ExtensionDtype), _split_dtype, _dtype),
    "range": _Type(
        _exactly(pd.RangeIndex),
        lambda x: [x.start, x.stop, x.step, x.name],
        lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    ),
    "multi-index": _Type(
        _exactly(pd.MultiIndex),
        lambda x: [list(x.levels), list(x.codes), list(x.names)],
        lambda levels, codes, names: pd.MultiIndex(levels, codes, names=names),
    ),
    "index": _Type(
        _any(pd.Index),
        lambda x: [unboxed(x), x.name, x.freqstr if isinstance(x, _SPACED) else None],
        _index,
    ),
    "frame": _Type(is_frame, _split_frame, _frame),
    "sparse": _Type(sparse.issparse, _split_sparse, _sparse),
}


class CannotKeep(ValueError):
    def __init__(self, what: str) -> None:
        super().__init__(
            f"This result cannot be saved, since the file could not give back {what} unchanged. "
            "Convert that column or index to text, numbers, dates or categories and compute again."
        )


@dataclass
class _Pool:
    name: str
    parts: list[np.ndarray] = field(default_factory=list)
    size: int = 0


class Encoder:
    """Small arrays of one dtype are joined in one, since each takes long to read by itself."""

    def __init__(self) -> None:
        self._large: dict[str, np.ndarray] = {}
        self._pools: dict[np.dtype, _Pool] = {}

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        """Those that the encoded values name."""
        pools = self._pools.items()
        return self._large | {x.name: np.concatenate(x.parts, dtype=dtype) for dtype, x in pools}

    def encode(self, value: Any) -> Any:
        kind = type(value)
        if value is None or kind in (bool, int, str) or (kind is float and isfinite(value)):
            return value
        if kind is list:
            return [self.encode(item) for item in value]
        if isinstance(value, Part):
            fields = {name: self.encode(one) for name, one in value._fields().items()}
            return {"part": [kind.__name__, fields]}
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return {"array": self._place_of(value)}
        for name, known in _TYPES.items():
            if known.matches(value):
                return {name: self.encode(list(known.split(value)))}
        raise CannotKeep(f"a value of type {kind.__name__}")

    def _place_of(self, array: np.ndarray) -> list[Any]:
        """The name of an array; and if this is only a part of that, its start and its shape."""
        name = f"arrays/{len(self._large) + len(self._pools)}.npy"
        if array.size >= _LARGE:
            self._large[name] = array
            return [name]
        pool = self._pools.setdefault(array.dtype, _Pool(name))
        start = pool.size
        pool.parts.append(array.ravel())
        pool.size += array.size
        return [pool.name, start, list(array.shape)]


class Decoder:
    def __init__(self, arrays: Mapping[str, np.ndarray], version: int = FORMAT) -> None:
        self.arrays = arrays
        self.version = version

    def decode(self, item: Any) -> Any:
        if isinstance(item, list):
            return [self.decode(one) for one in item]
        if not isinstance(item, dict):
            return item
        [(tag, content)] = item.items()
        if tag == "part":
            name, fields = content
            return restore(self.version, name, {k: self.decode(v) for k, v in fields.items()})
        if tag == "array":
            return self._array(*content)
        return _TYPES[tag].join(*self.decode(content))

    def _array(self, name: str, start: int = 0, shape: list[int] | None = None) -> np.ndarray:
        array = self.arrays[name]
        return array if shape is None else array[start : start + prod(shape)].reshape(shape)
