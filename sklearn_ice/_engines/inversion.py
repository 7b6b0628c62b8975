"""Find where a monotone function crosses thresholds, exactly, among the values of one dtype."""

import warnings
from collections.abc import Callable

import numpy as np

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._grid.splits import Splits, from_ranks, to_ranks

Function = Callable[[np.ndarray], np.ndarray]

_PROBES_PER_CALL = 4096  # a call of a pipeline costs about as much as this many rows


def last_before_crossing(
    function: Function, thresholds: np.ndarray, samples: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each threshold that is crossed, the last value before `function(value) > it` changes.

    The function raises UnsupportedModel outside its domain, an interval that holds some of the
    samples. Returns the domain's breaks too: see `Splits`.
    """
    dtype = samples.dtype

    def at(ranks: np.ndarray) -> np.ndarray:
        return function(from_ranks(ranks.ravel(), dtype)).reshape(ranks.shape)

    with warnings.catch_warnings(), np.errstate(over="ignore"):
        warnings.simplefilter("ignore")  # about values that no user asked for
        extremes, inside = _extreme_ranks(dtype), _inside_domain(at, samples)
        ends = np.array([_domain_end(at, inside, end) for end in extremes])
        # Beyond a log's domain lie a single -inf and then NaN, each of which has its own leaves.
        breaks = ends[0] - [2, 1] if ends[0] > extremes[0] + 1 else ends[:0]
        breaks = np.append(breaks, ends[1] + [0, 1] if ends[1] < extremes[1] - 1 else ends[:0])
        ranks = np.union1d(ends, _likely_ranks(thresholds, dtype).clip(*ends))
        seen = at(ranks)
        first, last = seen[[0, -1]]
        if (seen[1:] > seen[:-1]).any() and (seen[1:] < seen[:-1]).any() and dtype.kind != "f":
            raise UnsupportedModel("a step wraps the column's integers around")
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
    return from_ranks(low, dtype).astype(float), from_ranks(breaks, dtype).astype(float)


def _likely_ranks(thresholds: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Around each crossing if the function only casts, as most do. That spares the search."""
    lasts = [Splits(thresholds, kind).last_below(dtype) for kind in (np.float32, np.float64)]
    return np.add.outer(to_ranks(np.concatenate(lasts)), [0, 1]).ravel()


def _is_inside(at: Function, rank: int) -> bool:
    try:
        return not np.isnan(at(np.array([rank]))[0])
    except UnsupportedModel:
        return False


def _inside_domain(at: Function, samples: np.ndarray) -> int:
    tried = np.append(samples[np.isfinite(samples)], np.ones(1, samples.dtype))
    for rank in to_ranks(tried).tolist():
        if _is_inside(at, rank):
            return rank
    raise UnsupportedModel("the steps before the trees refuse the column's values")


def _domain_end(at: Function, inside: int, end: int) -> int:
    probe, outside = end, end
    while probe != inside:
        inside, outside = (probe, outside) if _is_inside(at, probe) else (inside, probe)
        probe = inside if abs(outside - inside) <= 1 else (inside + outside) // 2
    return inside


def _extreme_ranks(dtype: np.dtype) -> list[int]:
    if dtype.kind == "f":
        # Short of overflow in a scaler, and beyond any threshold that single precision can hold.
        largest = min(1e60, float(np.finfo(dtype).max) ** 0.8)
        return to_ranks(np.array([-largest, largest], dtype)).tolist()
    limits = np.iinfo(dtype)
    # The lowest signed integer is its own negative.
    return [max(limits.min, -limits.max), min(limits.max, np.iinfo(np.int64).max)]
