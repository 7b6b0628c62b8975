"""Values that a reader can type in again."""

import numpy as np

_FINER_DIGITS = 12


def rounded_toward(values: np.ndarray, bounds: np.ndarray, decimals: int) -> np.ndarray:
    """Move each float toward its bound, to the first round number. More decimals if none fits."""
    found, is_open = values.copy(), np.ones(len(values), bool)
    low, high = np.minimum(values, bounds), np.maximum(values, bounds)
    for places in range(decimals, decimals + _FINER_DIGITS):
        with np.errstate(over="ignore", invalid="ignore"):
            nearest = values.astype(float).round(places)
            beyond = (nearest + np.where(bounds < values, -1, 1) * 10.0**-places).round(places)
            for tried in (nearest.astype(values.dtype), beyond.astype(values.dtype)):
                fits = is_open & (low <= tried) & (tried <= high)
                found[fits], is_open = tried[fits] + 0, is_open & ~fits  # with no sign on a zero
        if not is_open.any():
            break
    return found
