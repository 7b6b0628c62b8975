"""One column's values, whichever container they came from."""

import datetime as dt
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from sklearn_ice._messages import listing

Values: TypeAlias = np.ndarray | ExtensionArray
Kind = Literal["float", "integer", "datetime", "duration", "level"]

_KIND_OF_DTYPE: dict[str, Kind] = {
    "f": "float",
    "i": "integer",
    "u": "integer",
    "M": "datetime",
    "m": "duration",
}
_KIND_OF_OBJECTS: dict[str, Kind] = {
    "floating": "float",
    "mixed-integer-float": "float",
    "decimal": "float",
    "integer": "integer",
    "date": "datetime",
    "datetime": "datetime",
    "datetime64": "datetime",
    "period": "datetime",
    "timedelta": "duration",
    "timedelta64": "duration",
}


_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")


def are_numbers(levels: Iterable[Any]) -> bool:
    """Also if they are written as text."""
    return all(
        _NUMBER.fullmatch(x) if isinstance(x, str) else isinstance(x, Real | Decimal | np.bool_)
        for x in levels
    )


def is_among(values: np.ndarray, codes: Iterable[float]) -> np.ndarray:
    """In single precision, as boosters compare. LightGBM reads the tiniest numbers as 0."""
    found = np.zeros(values.shape, bool)
    with np.errstate(over="ignore"):
        for code in codes:
            if values.dtype.kind in "iu" or np.isinf(code):
                found |= values == code
            else:
                found |= abs(values.astype(np.float32) - np.float32(code)) <= np.float32(1e-35)
    return found


def joined(parts: Sequence[Values]) -> Values:
    first: Any = parts[0]
    if all(type(part) is type(first) and part.dtype == first.dtype for part in parts):
        is_plain = isinstance(first, np.ndarray)
        return np.concatenate(parts) if is_plain else first._concat_same_type(parts)
    return unboxed(pd.concat(map(boxed, parts)))


def boxed(values: Values, index: pd.Index | None = None) -> pd.Series:
    """A series that shares these values, in their dtype, which pandas would infer anew."""
    return pd.Series(values, index, values.dtype, copy=False)


def unboxed(series: pd.Series | pd.Index) -> Values:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


class Column:
    """A NumPy or pandas array, and what can be said about its values.

    `markers` are numbers that stand for a missing value.
    """

    def __init__(self, values: Values, markers: Sequence[float] = ()) -> None:
        self.values = values
        self.markers = markers
        # Most columns and grids are NumPy's own numbers, which need no look at their values.
        self._is_bare = type(values) is np.ndarray and values.dtype.kind in "iuf" and not markers

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def missing(self) -> np.ndarray:
        if self._is_bare:
            return np.isnan(self.values)
        missing = np.array(pd.isna(self.values))  # a copy, or it may be the array's own mask
        if self.markers:
            missing[~missing] = is_among(Column(self.values).plain, self.markers)
        return missing

    @cached_property
    def n_missing(self) -> int:
        return int(np.count_nonzero(self.missing))

    def equals_any(self, codes: Sequence[float]) -> np.ndarray:
        """For each value, whether it is one of these numbers, in the column's own precision."""
        found = np.zeros(len(self), bool)
        if len(codes):
            is_float = self.plain.dtype.kind == "f"
            found[~self.missing] = np.isin(
                self.plain, np.array(codes, self.plain.dtype if is_float else None)
            )
        return found

    @cached_property
    def present(self) -> Values:
        return self.values[~self.missing] if self.n_missing else self.values

    @cached_property
    def kind(self) -> Kind:
        dtype = self.values.dtype
        if isinstance(dtype, pd.CategoricalDtype | pd.StringDtype):
            return "level"
        if dtype.kind != "O":
            return _KIND_OF_DTYPE.get(dtype.kind, "level")
        if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
            return "level"
        objects = np.asarray(self.present, dtype=object)
        inferred = pd.api.types.infer_dtype(objects)
        if inferred.startswith("mixed") and all(type(x) in (Decimal, int, float) for x in objects):
            return "float"  # such as decimals whose gaps were filled with 0
        kind = _KIND_OF_OBJECTS.get(inferred, "level")
        is_too_long = kind == "integer" and np.array(list(objects)).dtype.kind not in "iu"
        return "level" if is_too_long else kind  # beyond 64 bits, numbers are names

    @property
    def is_ordered(self) -> bool:
        """Whether the dtype declares an order of its levels."""
        return self.values.dtype.kind == "b" or bool(getattr(self.values.dtype, "ordered", False))

    @cached_property
    def is_boxed(self) -> bool:
        """Whether values are objects on a scale (decimals, dates, periods), best not made anew."""
        if self._is_bare or self.kind in ("level", "integer") or not len(self.present):
            return False
        if self.kind == "float":
            return self.values.dtype.kind == "O" and Decimal in map(type, self.present)
        return self.values.dtype.kind == "O" or type(self.present[0]) is dt.date

    @property
    def is_number(self) -> bool:
        """Whether any number of `plain`'s dtype can be made a value of the column."""
        return self.kind in ("float", "integer") and not self.is_boxed

    @property
    def timezone(self) -> dt.tzinfo | None:
        return getattr(self.present[0], "tzinfo", None) if len(self.present) else None

    @cached_property
    def plain(self) -> np.ndarray:
        """The values that are present, as NumPy numbers, durations or UTC times."""
        present = self.present
        dtype = self.values.dtype
        if isinstance(present, np.ndarray) and dtype.kind != "O":
            return present
        if self.kind == "datetime":
            if len(present) and isinstance(present[0], pd.Period):
                return pd.PeriodIndex(present).to_timestamp().to_numpy()
            times = pd.to_datetime(present, utc=True) if self.is_boxed else present
            times = pd.DatetimeIndex(times)
            return (times.tz_convert(None) if times.tz else times).to_numpy()
        if self.kind == "duration":
            return pd.TimedeltaIndex(present).to_numpy()
        if dtype.kind == "O":
            return np.array(list(present), dtype=float if self.kind == "float" else None)
        return np.asarray(present, dtype=getattr(dtype, "numpy_dtype", None))

    def numbers(self) -> np.ndarray:
        """Each value's place on its scale: days for time (since 1970), NaN where missing."""
        if self._is_bare:
            return np.array(self.values, float)
        plain = self.plain
        if self.kind == "datetime":
            plain = plain - np.datetime64(0, "s")
        return self._with_gaps(plain / np.timedelta64(1, "D") if plain.dtype.kind == "m" else plain)

    def _with_gaps(self, present: np.ndarray) -> np.ndarray:
        """A new array of floats, with NaN where a value is missing."""
        if len(present) == len(self):
            return present.astype(float)
        floats = np.full(len(self), np.nan)
        floats[~self.missing] = present.astype(float)
        return floats

    def to_floats(self) -> np.ndarray:
        """The values as a numeric model reads them. Raises for text and time."""
        if self.kind in ("datetime", "duration"):
            raise TypeError(f"A {self.kind} is not a number.")
        return self.numbers() if self._is_bare else self._with_gaps(np.asarray(self.present))

    def to_numpy(self) -> np.ndarray:
        """A new array of the values, in a plain dtype where one holds them exactly."""
        if self._is_bare:
            return np.array(self.values)
        if self.kind == "level" and self.n_missing:
            return np.array(self.values.astype(object))
        if self.kind == "level" or self.is_boxed or self.timezone:
            return np.array(self.values)
        if not self.n_missing:
            return self.plain.copy()
        dtype = np.dtype(float) if self.kind == "integer" else self.plain.dtype
        filled = np.full(len(self), "NaT" if dtype.kind in "mM" else np.nan, dtype)
        filled[~self.missing] = self.plain
        return filled

    def factorize(self) -> tuple[np.ndarray, Values]:
        """A code per row (-1 where missing), and the levels in use, in their natural order."""
        return self._factors

    @cached_property
    def _factors(self) -> tuple[np.ndarray, Values]:
        codes, levels = self._factors_of_present()
        if len(codes) == len(self):
            return codes, levels
        with_gaps = np.full(len(self), -1)
        with_gaps[~self.missing] = codes
        return with_gaps, levels

    def _factors_of_present(self) -> tuple[np.ndarray, Values]:
        present = self.present
        if isinstance(present, np.ndarray) and present.dtype.kind == "f":
            # Most floats are distinct, so it does not pay to hash them before they are sorted.
            distinct, codes = np.unique(present, return_inverse=True)
            return codes, distinct
        try:
            codes, found = pd.factorize(present, sort=True)
        except (TypeError, NotImplementedError):  # values that have no order among themselves
            appearance, found = pd.factorize(np.asarray(present, dtype=object))
            codes = np.argsort(np.argsort([str(x) for x in found]))[appearance]
        examples = np.empty(len(found), int)
        examples[codes] = np.arange(len(codes))
        levels = present.take(examples)
        is_text = levels.dtype.kind in "OU" and not isinstance(levels, pd.Categorical)
        if is_text and self.kind == "level" and are_numbers(levels):  # "6" comes before "12"
            order = np.argsort([float(level) for level in levels], kind="stable")
            return np.argsort(order)[codes], levels.take(order)
        return codes, levels

    def from_plain(self, plain: np.ndarray) -> Values:
        """The inverse of `plain`."""
        if self.kind == "datetime" and self.timezone:
            return self.hold(pd.DatetimeIndex(plain).tz_localize("UTC"))
        if isinstance(self.values, np.ndarray):
            return plain.astype(self.values.dtype)
        return pd.array(plain, dtype=self.values.dtype)

    def equals(self, other: "Column") -> bool:
        """Whether both hold the same values, whatever their dtypes."""
        return np.array_equal(self.missing, other.missing) and np.array_equal(
            *(one.to_numpy()[~self.missing] for one in (self, other))
        )

    def hold(self, values: Any) -> Values:
        """`values` in this column's dtype. Floats are rounded; no other value may change."""
        dtype = self.values.dtype
        given = list(values)
        try:
            wanted = self._parse(given)
            if isinstance(dtype, pd.CategoricalDtype) and not set(wanted) <= set(dtype.categories):
                raise ValueError("unknown level")
            with np.errstate(all="ignore"):
                is_fixed_text = isinstance(dtype, np.dtype) and dtype.kind in "US"
                held = unboxed(pd.Series(wanted, dtype=object if is_fixed_text else dtype))
                held = held.astype(dtype) if is_fixed_text else held
            is_rounded = self.kind == "float" and not self.is_boxed
            if is_rounded and (np.isinf(np.asarray(held, float)) == np.isinf(wanted)).all():
                return held
            if not is_rounded and list(held) == wanted:
                return held
        except (TypeError, ValueError, ArithmeticError):
            pass
        raise ValueError(f"its dtype, {dtype}, cannot hold {listing(given, 4)}")

    def _parse(self, given: list[Any]) -> list[Any]:
        """Read values as users write them, such as dates as text."""
        example = self.present[0] if len(self.present) else None
        if self.kind == "float":
            return [Decimal(str(x)) if self.is_boxed else float(x) for x in given]
        if self.kind == "integer":
            return [int(x) if x == int(x) else x for x in given]
        if self.kind == "duration":
            return [pd.Timedelta(x) for x in given]
        if isinstance(example, pd.Period):
            return [pd.Period(x, example.freq) for x in given]
        if self.kind == "datetime":
            times = [pd.Timestamp(x) for x in given]
            zone = self.timezone
            if type(example) is dt.date:
                return [time.date() for time in times]
            return [time.tz_convert(zone) if time.tz else time.tz_localize(zone) for time in times]
        return given

    @property
    def can_be_missing(self) -> bool:
        dtype = self.values.dtype
        has_own = not isinstance(dtype, np.dtype | pd.SparseDtype) or dtype.kind in "fmMO"
        return has_own or bool(self.markers)

    def spread(self, values: Values, is_gap: np.ndarray) -> Values:
        """`values` in order, with this column's own kind of missing value wherever `is_gap`."""
        if not is_gap.any():
            return values
        # Encoders treat None and NaN as different levels.
        gap = self.values[self.missing.argmax()] if self.n_missing and not self._is_bare else np.nan
        places = np.where(is_gap, -1, np.cumsum(~is_gap) - 1)
        if self.markers:
            return joined([values, self.hold(self.markers[:1])]).take(places)
        if isinstance(values, np.ndarray):
            return np.append(values, np.array([gap]).astype(values.dtype))[places]
        return values.take(places, allow_fill=True)

    def hold_with_gaps(self, other: "Column") -> Values:
        return self.spread(self.hold(other.present), other.missing)

    def hold_levels_of(self, other: "Column") -> Values:
        """As `hold_with_gaps`, but each distinct value is converted only once."""
        codes, levels = other.factorize()
        return self.spread(self.hold(levels).take(codes[codes >= 0]), other.missing)

    def is_narrower_than(self, other: "Column") -> bool:
        """Whether `other`'s dtype holds these values, while this one may not hold `other`'s."""
        if self.values.dtype == other.values.dtype or (self.kind == other.kind == "float"):
            return False
        if self.missing.any() and not other.can_be_missing:
            return False
        if self.kind == "float" and other.kind == "integer":
            return False
        try:
            other.hold(self.factorize()[1])
        except (TypeError, ValueError):
            return False
        return True
