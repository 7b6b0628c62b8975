"""Find where a monotone function crosses thresholds, exactly, among the values of one dtype."""

import warnings
from collections.abc import Callable

import numpy as np

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._grid import Splits

Function = Callable[[np.ndarray], np.ndarray]

_PROBES_PER_CALL = 4096  # a call of a pipeline costs about as much as this many rows


def last_before_crossing(
    function: Function, thresholds: np.ndarray, samples: np.ndarray
) -> np.ndarray:
    """For each threshold that is crossed, the last value before `function(value) > it` changes.

    The function raises UnsupportedModel outside its domain, an interval that holds the samples.
    """
    dtype = samples.dtype

    def at(ranks: np.ndarray) -> np.ndarray:
        return function(_from_ranks(ranks.ravel(), dtype)).reshape(ranks.shape)

    with warnings.catch_warnings(), np.errstate(over="ignore"):
        warnings.simplefilter("ignore")  # about values that no user asked for
        finite = samples[np.isfinite(samples)]
        inside = int(_to_ranks(finite[:1] if len(finite) else np.ones(1, dtype))[0])
        at(np.array([inside]))
        ends = np.array([_domain_end(at, inside, end) for end in _extreme_ranks(dtype)])
        ranks = np.union1d(ends, _likely_ranks(thresholds, dtype).clip(*ends))
        seen = at(ranks)
        first, last = seen[[0, -1]]
        thresholds = thresholds[(first > thresholds) != (last > thresholds)]
        if first < last:
            n_before = seen.searchsorted(thresholds, "right")
        else:
            n_before = (-seen).searchsorted(-thresholds)
        low, high = ranks[n_before - 1], ranks[n_before]
        n_parts = max(2, _PROBES_PER_CALL // max(1, len(thresholds)))
        while (low + 1 < high).any():
            # Unsigned, since the whole range of a 64-bit dtype does not fit a signed one.
            span = (high - low).view(np.uint64)[:, None]
            offsets = np.maximum(span // n_parts, 1) * np.arange(n_parts + 1, dtype=np.uint64)
            probes = low[:, None] + np.minimum(offsets, span).view(np.int64)
            probes[:, -1] = high
            is_past = (at(probes[:, 1:-1]) > thresholds[:, None]) != (first > thresholds)[:, None]
            n_before = np.c_[is_past, np.ones(len(low), bool)].argmax(axis=1)
            low, high = (probes[np.arange(len(low)), n_before + side] for side in (0, 1))
    return _from_ranks(low, dtype).astype(float)


def _likely_ranks(thresholds: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Around each crossing if the function only casts, as most do. That spares the search."""
    lasts = [Splits(thresholds, kind).last_below(dtype) for kind in (np.float32, np.float64)]
    return np.add.outer(_to_ranks(np.concatenate(lasts)), [0, 1]).ravel()


def _domain_end(at: Function, inside: int, end: int) -> int:
    probe, outside = end, end
    while probe != inside:
        try:
            is_inside = not np.isnan(at(np.array([probe]))[0])
        except UnsupportedModel:
            is_inside = False
        inside, outside = (probe, outside) if is_inside else (inside, probe)
        probe = inside if abs(outside - inside) <= 1 else (inside + outside) // 2
    return inside


def _extreme_ranks(dtype: np.dtype) -> list[int]:
    if dtype.kind == "f":
        # Short of overflow in a scaler, and beyond any threshold that single precision can hold.
        largest = min(1e60, float(np.finfo(dtype).max) ** 0.8)
        return _to_ranks(np.array([-largest, largest], dtype)).tolist()
    limits = np.iinfo(dtype)
    return [limits.min, min(limits.max, np.iinfo(np.int64).max)]


def _to_ranks(values: np.ndarray) -> np.ndarray:
    """Integers that count a dtype's values in order."""
    if values.dtype.kind != "f":
        return values.astype(np.int64)
    return np.where(values < 0, -1, 1) * abs(values).view(f"i{values.itemsize}").astype(np.int64)


def _from_ranks(ranks: np.ndarray, dtype: np.dtype) -> np.ndarray:
    if dtype.kind != "f":
        return ranks.astype(dtype)
    sizes = abs(ranks).astype(f"i{dtype.itemsize}").view(dtype)
    return np.where(ranks < 0, -sizes, sizes)
