"""Numbers and the user's values, as text."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd


def number(value: float, *, signed: bool = False, digits: int = 2) -> str:
    """A number in a sentence, with so many significant digits, and at least three from 10 on."""
    digits = max(digits, 2 if abs(value) < 10 else 3)
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded:{'+' if signed else ''},.12g}".replace("-", "\N{MINUS SIGN}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shortest_within(low: float, high: float, value: Any, dtype: Callable = float) -> str:
    """The value with the fewest digits, from 3 on, that stays within the bounds in this dtype."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(3, 18))
    found = next((x for x in rounded if low <= dtype(x) <= high), float(value))
    return repr(found).removesuffix(".0")


def shortest_distinct(values: np.ndarray) -> list[str]:
    """The values with the fewest digits that keep different ones different."""
    if values.dtype.kind != "f":
        return list(map(level_text, values))
    for digits in range(3, 18):
        texts = [f"{x:.0f}" if 10**digits <= abs(x) < 1e15 else f"{x:.{digits}g}" for x in values]
        if len(set(texts)) == len(set(values)):
            break
    return texts


def exact_text(value: Any) -> str:
    """A row's label or value, with every digit."""
    if isinstance(value, tuple):
        return ", ".join(map(exact_text, value))
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return level_text(value)


def level_text(level: Any) -> str:
    """A value as a label, with up to six digits."""
    if pd.isna(level) is True:
        return "missing"
    if isinstance(level, np.datetime64 | pd.Timestamp):
        return str(pd.Timestamp(level)).removesuffix(" 00:00:00")
    if isinstance(level, np.timedelta64):
        return str(pd.Timedelta(level))
    if isinstance(level, float | np.floating) and abs(float(level)) < 1e6:
        return f"{level:.6g}"
    return str(level)


def level_texts(levels: Any) -> list[str]:
    """As `level_text`, but in full for levels that would look alike, such as 0 and "0"."""
    texts = [level_text(level) for level in levels]
    looks = [" ".join(text.split()) for text in texts]
    counts = Counter(looks)

    def in_full(level: Any) -> str:
        if isinstance(level, str):
            return repr(str(level))
        return "missing" if pd.isna(level) is True else str(level)

    return [
        text if look and counts[look] == 1 else in_full(level)
        for level, text, look in zip(levels, texts, looks)
    ]
