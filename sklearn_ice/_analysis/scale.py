"""Tell an interaction from the mere bend of the probability scale."""

import numpy as np
from scipy.special import expit, logit

from sklearn_ice._analysis.view import CurveView
from sklearn_ice._model.outputs import PROBABILITY_FLOOR

# The share of the feature's effect on the log-odds that may differ between rows.
_PARALLEL_ENOUGH = 0.01


def is_additive_in_log_odds(view: CurveView) -> bool:
    """Whether the curves differ, and yet are parallel before the logistic or softmax function."""
    scale, mean_log = view.result._scale, view.curves._mean_log_probability
    if scale not in ("probability", "log-odds") or view.heterogeneity == 0:
        return False
    shares = view.values if scale == "probability" else expit(view.values)
    floor = 1e3 * max(PROBABILITY_FLOOR, view.result._epsilon)  # nearer 0 or 1, rounding rules
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.where((floor < shares) & (shares < 1 - floor), shares, np.nan)
        if _are_parallel(logit(scores)):
            return True
        return mean_log is not None and _are_parallel(np.log(scores) - mean_log)


def _are_parallel(scores: np.ndarray) -> bool:
    """Compare steps between grid points, which needs no point that all rows have."""
    steps = np.diff(np.where(np.isfinite(scores), scores, np.nan), axis=1)
    steps = steps[:, np.isfinite(steps).sum(axis=0) > 1]
    if not steps.size:
        return False
    spread = np.nansum((steps - np.nanmean(steps, axis=0)) ** 2)
    return bool(spread < _PARALLEL_ENOUGH**2 * np.nansum(steps**2))
