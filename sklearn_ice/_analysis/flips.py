"""Whose decision flips, and how small a change does it?"""

from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.coverage import coverage, warn_of_partial_audit
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._data import Column
from sklearn_ice._grid import neighbours
from sklearn_ice._messages import check_choice, check_threshold, unknown, warn
from sklearn_ice._result import Axis, ICEResult

_SIGNS = {None: 0, "up": 1, "down": -1}


def find_flips(
    result: ICEResult,
    feature: Any,
    threshold: float = 0.5,
    *,
    target: Any = None,
    direction: str | None = None,
    limits: Any = None,
) -> pd.DataFrame:
    """List the rows whose decision changes with one feature, and the nearest value that does it.

    A row's decision is ``prediction > threshold``. With ``grid_method="splits"`` the value is
    exact: the model flips at it, and at no nearer value that the column's dtype can hold. With any
    other grid it is the nearest grid point that flips, and a flip between two points is missed.

    Levels without an order have no nearest one, so the commonest that flips is given. A row whose
    own value is missing is measured from the median. The missing point of ``include_missing`` is
    given only if nothing else flips, and neither `direction` nor `limits` is set.

    Parameters
    ----------
    result : ICEResult
        The curves. Only the kept rows are audited, with a warning if X had more.
    feature : name or position
        The feature to change.
    threshold : float, default=0.5
        Where the decision changes, on the scale of the curves.
    target : class label or output, default=None
        Needed if the result has several outputs.
    direction : "up" or "down", default=None
        Only let the feature rise, or only fall. Levels need an order for this.
    limits : tuple of two values, or list of levels, default=None
        The lowest and the highest value that the feature may take, either of which may be None.
        For levels, those that it may take.

    Returns
    -------
    DataFrame
        One line for each row that can flip, in the order and on the index of `X`: its
        ``position`` in `X`, its ``observed`` value and ``prediction``, the ``value`` that flips it,
        the ``change`` to that value (NaN for levels), and the ``new_prediction``.
        ``attrs["coverage"]`` says which rows and which grid were searched.

    See Also
    --------
    find_reversals : The rows whose prediction moves the wrong way.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> from sklearn_ice import find_flips, individual_conditional_expectation
    >>> ages, is_adult = [[5], [15], [20], [60]], [0, 0, 1, 1]
    >>> model = DecisionTreeClassifier().fit(ages, is_adult)
    >>> result = individual_conditional_expectation(model, ages, grid_method="splits")
    >>> find_flips(result, "x0", direction="up")
       position  observed  value  change  prediction  new_prediction
    0         0         5     18      13         0.0             1.0
    1         1        15     18       3         0.0             1.0
    """
    view = ResultView(result).select(feature, target)
    check_threshold(threshold, result.quantity.is_probability)
    if direction is not None:
        check_choice("direction", direction, ("up", "down"))
    table = flips_of(view, threshold, direction, limits)
    warn_of_partial_audit(view)
    finite = view.values[np.isfinite(view.values)]
    is_beyond = len(finite) and not finite.min() <= threshold <= finite.max()
    if is_beyond and not len(table) and result.quantity.scale != "probability":
        warn(
            f"No row can flip, since threshold={threshold!r} lies outside the curves, which run "
            f"from {finite.min():.4g} to {finite.max():.4g}. Give it on their scale."
        )
    return table


def flips_of(
    view: CurveView, threshold: float, direction: str | None = None, limits: Any = None
) -> pd.DataFrame:
    curves, axis = view.curves, view.curves.axis
    own, observed = curves.own[view.output], Column(curves.observed)
    # A forest's vote often equals the threshold, and an engine's sum misses it by rounding.
    bar = threshold + view.result.quantity.engine_rounding * max(1, abs(threshold))
    flips = (view.values > bar) != (own > bar)[:, None]
    flips &= ~np.isnan(view.values) & ~np.isnan(own)[:, None]

    find = _to_levels if axis.is_categorical else _to_numbers
    distances, candidates = find(view, observed, _SIGNS[direction], limits)
    if axis.has_missing:
        is_free = direction is None and limits is None
        distances = np.c_[distances, np.full(len(own), np.finfo(float).max if is_free else np.inf)]
    distances = np.where(flips, distances, np.inf)
    rows = np.flatnonzero(np.isfinite(distances).any(axis=1))
    points = distances[rows].argmin(axis=1)

    is_present = points < len(axis.positions)
    values = axis.values[points]
    values[is_present] = candidates[rows[is_present], points[is_present]]
    columns = {
        "position": view.result.row_indices[rows],
        "observed": curves.observed[rows],
        "value": values,
        "change": np.nan if axis.is_categorical else _change(Column(values), observed, rows),
        "prediction": own[rows],
        "new_prediction": view.values[rows, points],
    }
    table = pd.DataFrame(columns, index=view.result.sample.index[rows])
    table.attrs["coverage"] = coverage(view)
    return table


# For each row and point: how far it is (infinite if the row may not go there), and the value.
_Moves = tuple[np.ndarray, np.ndarray]


def _to_numbers(view: CurveView, observed: Column, sign: int, limits: Any) -> _Moves:
    axis = view.curves.axis
    least, most = _read_limits(axis, limits)
    shares = np.cumsum(view.parent.grid_weights(view.feature.name)[axis.ascending])
    median = axis.positions[axis.ascending[np.searchsorted(shares, shares[-1] / 2)]]
    start = np.where(observed.missing, median, observed.numbers())[:, None]
    if axis.cuts is None:
        values, places = axis.values[: len(axis.positions)], axis.positions
        is_allowed = (least <= places) & (places <= most)
    else:  # each point stands for an interval, which is entered at its nearer end
        dtype = axis.cuts.dtype
        first, last = _held(least, dtype, 1), _held(most, dtype, -1)
        lows = np.maximum(np.append(first, neighbours(axis.cuts, 1)), first)
        highs = np.minimum(np.append(axis.cuts, last), last)
        values = start.astype(dtype).clip(lows, highs)
        places, is_allowed = values.astype(float), lows <= highs
    with np.errstate(invalid="ignore", over="ignore"):
        moves = np.nan_to_num(places - start, posinf=1e308, neginf=-1e308)
    is_move = sign * moves > 0 if sign else moves != 0
    is_allowed = is_allowed & np.where(observed.missing[:, None], not sign, is_move)
    return np.where(is_allowed, abs(moves), np.inf), np.broadcast_to(values, moves.shape)


def _to_levels(view: CurveView, observed: Column, sign: int, limits: Any) -> _Moves:
    axis = view.curves.axis
    levels, own = axis.values[: len(axis.positions)], axis.nearest(observed)[:, None]
    is_placed = (own >= 0) & ~observed.missing[:, None]
    is_allowed = axis.positions != own
    if limits is not None:
        wanted = [limits] if isinstance(limits, str) or not np.iterable(limits) else list(limits)
        for level in wanted:
            if level not in list(levels):
                raise ValueError(
                    f"limits lists the levels to allow. {unknown('level', level, levels)}"
                )
        is_allowed &= [level in wanted for level in levels]
    if sign and not axis.is_ordered:
        raise ValueError(
            f"The levels of {view.feature.name!r} have no order, so no direction. List those to "
            "allow as limits, or make the column an ordered categorical."
        )
    if sign:
        is_allowed &= is_placed & (sign * (axis.positions - own) > 0)
    rarity = 1 - view.parent.grid_weights(view.feature.name)[: len(levels)]
    distances = np.where(is_placed & axis.is_ordered, abs(axis.positions - own), rarity)
    return np.where(is_allowed, distances, np.inf), np.broadcast_to(levels, distances.shape)


def _read_limits(axis: Axis, limits: Any) -> tuple[float, float]:
    """As positions on the axis."""

    def place(limit: Any, default: float) -> float:
        if limit is None:
            return default
        if axis.kind in ("datetime", "duration"):
            return float(Column(Column(axis.values).hold([limit])).numbers()[0])
        return float(limit)

    try:
        low, high = (None, None) if limits is None else limits
        if (ends := (place(low, -np.inf), place(high, np.inf)))[0] <= ends[1]:
            return ends
    except (TypeError, ValueError):
        pass
    raise ValueError(
        "limits must be the lowest and the highest value to allow, in that order, or None for "
        f"either; got {limits!r}."
    )


def _held(limit: float, dtype: np.dtype, side: int) -> np.ndarray:
    """The limit if the dtype can hold it, or else the next value on this side that it can."""
    info: Any = np.finfo(dtype) if dtype.kind == "f" else np.iinfo(dtype)
    if not float(info.min) < limit < float(info.max):
        return np.array([info.min if limit <= 0 else info.max], dtype)
    held = np.array([limit]).astype(dtype)
    return neighbours(held, side) if side * (float(held[0]) - limit) < 0 else held


def _change(values: Column, observed: Column, rows: np.ndarray) -> np.ndarray:
    before = Column(observed.values[rows])
    if values.kind == before.kind == "integer" and not values.missing.any():
        return values.plain.astype(np.int64) - before.plain.astype(np.int64)
    if observed.kind not in ("datetime", "duration"):
        return values.numbers() - before.numbers()
    is_known = ~(values.missing | before.missing)
    change = np.full(len(rows), "NaT", "timedelta64[us]")
    if is_known.any():
        change[is_known] = (
            Column(values.values[is_known]).plain - Column(before.values[is_known]).plain
        )
    return change
