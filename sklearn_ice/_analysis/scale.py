"""Tell an interaction from the mere bend of a scale, such as that of a probability or a rate.

Everything here is read from the curves, so it holds for a model of any library.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sklearn_ice._analysis.view import CurveView

# The share of the feature's effect on the straightened scale that may differ between rows.
_PARALLEL_ENOUGH = 0.01
_SMALLEST_SHARE = 1e-9  # nearer to 0 or 1, a probability is mostly rounding
_N_SCREENED = 500  # rows, which mostly show that the curves are not parallel
_CLIP = 1e-4  # gives the votes of 0 and 1 in a forest a finite log-odds


class Link(NamedTuple):
    """A scale on which the curves of a model without interactions are parallel."""

    name: str
    response_method: str | None  # that draws it
    straighten: Callable[[np.ndarray], np.ndarray]
    bend: Callable[[np.ndarray], np.ndarray]


LOG_ODDS = Link("log-odds", "log_odds", logit, expit)
LOGS = Link("logs", "log", np.log, np.exp)
HAZARDS = Link("log(-log S)", None, lambda s: np.log(-np.log(s)), lambda x: np.exp(-np.exp(x)))
# The same for the probability of the event, as a complementary log-log model gives it.
RISKS = Link(
    "log(-log(1 - p))", None, lambda p: np.log(-np.log1p(-p)), lambda x: -np.expm1(-np.exp(x))
)


def additive_on(view: CurveView) -> Link | None:
    """The scale on which the curves are parallel, if they are not so as they stand."""
    if not view.heterogeneity > 0:
        return None
    rows = np.flatnonzero(view.row_weights > 0)
    if len(rows) > 2 * _N_SCREENED and not _link_of(view, rows[:: len(rows) // _N_SCREENED]):
        return None
    return _link_of(view, rows)


def _link_of(view: CurveView, rows: np.ndarray) -> Link | None:
    """As `additive_on`, for some rows."""
    scale = view.result.quantity.scale
    values = view.values[rows]
    if scale in ("probability", "log-odds") and view.result.quantity.difference_of is None:
        shares = values if scale == "probability" else expit(values)
        if view.result.quantity.is_survival and (link := _of_hazards(view, shares)):
            return link
        return (
            LOG_ODDS if _is_additive_in_log_odds(view, shares, rows) else _of_hazards(view, shares)
        )
    if (
        scale == "log"
        and view.result.quantity.is_survival
        and not view.result.quantity.difference_of
    ):
        return _of_hazards(view, np.exp(values))
    links = _plausible_links(view)
    if not links:
        return None
    # No one said that these values have a link, so it must also do far better than none.
    least = min(_PARALLEL_ENOUGH, _unevenness(values) / 3)
    with np.errstate(divide="ignore", invalid="ignore"):
        unevenness = [_unevenness(link.straighten(values)) for link in links]
    if min(unevenness) < least:
        return links[np.argmin(unevenness)]
    return _of_hazards(view, values) if LOG_ODDS in links else None


def _of_hazards(view: CurveView, shares: np.ndarray) -> Link | None:
    least = min(_PARALLEL_ENOUGH, _unevenness(shares) / 3)
    shares = _unsaturated(view, shares)
    return next((x for x in (HAZARDS, RISKS) if _unevenness(x.straighten(shares)) < least), None)


def _unsaturated(view: CurveView, shares: np.ndarray) -> np.ndarray:
    floor = max(_SMALLEST_SHARE, 1e3 * view.result.quantity.epsilon)
    return np.where((floor < shares) & (shares < 1 - floor), shares, np.nan)


def share_of_bend(view: CurveView, averaging: np.ndarray) -> tuple[float, Link | None]:
    """How much of the difference between groups' shapes a model with no interaction would give.

    That model has each row's level and the mean shape of this one, on the straightened scale.
    `averaging` (groups, rows) holds each group's weights, which sum to 1.
    """
    sizes = (averaging > 0) @ view.row_weights
    contrasts = (averaging - view.row_weights) * np.sqrt(sizes)[:, None]
    found = contrasts @ view.shapes
    weights = view.row_weights[view.usable_rows]
    grid_weights = view.grid_weights[view.usable_points]
    shares = [(0.0, None)]
    for link in _plausible_links(view):
        values = _usable_values(view)
        straight = link.straighten(values if link is LOGS else values.clip(_CLIP, 1 - _CLIP))
        levels = straight @ grid_weights
        additive = link.bend(levels[:, None] + (weights @ straight - weights @ levels))
        # A shape is linear in its curve, so only the few contrasts need to be made shapes.
        expected = np.zeros(found.shape)
        expected[:, view.usable_points] = contrasts[:, view.usable_rows] @ additive
        share = np.vdot(found, view.shapes_of(expected)) / np.vdot(found, found)
        shares.append((float(min(share, 1)), link))  # type: ignore[arg-type]
    return max(shares, key=lambda one: one[0])


def _usable_values(view: CurveView) -> np.ndarray:
    return (
        view.values[np.ix_(view.usable_rows, view.usable_points)] if view.has_gaps else view.values
    )


def _plausible_links(view: CurveView) -> list[Link]:
    quantity = view.result.quantity
    if quantity.difference_of or quantity.scale not in ("probability", "prediction", "output"):
        return []
    if quantity.scale == "probability":
        return [HAZARDS if quantity.is_survival else LOG_ODDS]
    values = _usable_values(view)
    if (lowest := values.min()) <= 0:
        return [LOG_ODDS] if lowest == 0 and values.max() <= 1 else []
    return [LOGS, LOG_ODDS] if values.max() <= 1 else [LOGS]


def _is_additive_in_log_odds(view: CurveView, shares: np.ndarray, rows: np.ndarray) -> bool:
    """Before the logistic function, or before a softmax."""
    shares = _unsaturated(view, shares)
    if _unevenness(logit(shares)) < _PARALLEL_ENOUGH:
        return True
    if (mean_log := view.mean_log_probability) is None:
        return False
    with np.errstate(invalid="ignore"):
        return _unevenness(np.log(shares) - mean_log[rows]) < _PARALLEL_ENOUGH


def _unevenness(curves: np.ndarray) -> float:
    """How steps between grid points differ across rows, which needs no point that all rows have."""
    with np.errstate(invalid="ignore"):
        steps = np.diff(curves, axis=1)
    is_known = np.isfinite(steps)
    counts = is_known.sum(axis=0)
    steps[~(is_known & (counts > 1))] = 0
    total = np.vdot(steps, steps)
    spread = total - (steps.sum(axis=0) ** 2 / counts.clip(1)).sum()
    return float(np.sqrt(max(spread, 0) / total)) if total else np.inf
