"""The range of the response that a panel shows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

Limits = tuple[float, float]

# Ratios to mark, from the finest set to the coarsest, once even steps would crowd at the top.
_ROUND_RATIOS = [
    [0.2, 0.35, 0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4, 6],
    [0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 11],
    [0.01, 0.05, 0.2, 0.5, 1, 2, 5, 21, 101],
    [0.0001, 0.001, 0.01, 0.1, 1, 11, 101, 1001, 10001],
]


def finite_values(parts: Iterable[Any]) -> np.ndarray:
    values = np.concatenate([np.ravel(part) for part in parts if part is not None])
    return values[np.isfinite(values)]


def padded(values: np.ndarray) -> Limits:
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    return low - 0.05 * (high - low), high + 0.05 * (high - low)


def opened(low: float, high: float) -> Limits:
    """Give flat curves an axis, without magnifying their rounding."""
    if high - low > 1e-9 * abs(high):
        return low, high
    margin = 0.05 * abs(high) or 0.05
    return low - margin, high + margin


def union(limits: Iterable[Limits]) -> Limits:
    lows, highs = zip(*limits)
    return min(lows), max(highs)


def percent_ticks(low: float, high: float) -> dict[float, str]:
    """Round percentage changes between two logs of ratios, each with its log."""
    logs = np.log(_ROUND_RATIOS[int(np.searchsorted([1.8, 3.5, 8], high - low))])
    if high - low < 1.1 or np.count_nonzero((low <= logs) & (logs <= high)) < 3:
        first, last = np.expm1([low, high])
        steps = 10 ** np.floor(np.log10((last - first) / 6)) * np.array([1, 2, 5, 10])
        step = steps[steps >= (last - first) / 6][0]
        logs = np.log1p(
            step * np.arange(np.ceil(max(first, -0.999999) / step), np.floor(last / step) + 1)
        )
    return {float(x): percent_text(x) for x in logs if low <= x <= high}


def percent_text(log: float, digits: int = 8) -> str:
    return f"{float(f'{100 * np.expm1(log):.{digits}g}'):+,.12g}%" if log else "0%"
