"""Is the model monotone for everyone?"""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.coverage import coverage, warn_of_partial_audit
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._messages import check_switch
from sklearn_ice._result import ICEResult


def find_reversals(
    result: ICEResult,
    feature: Any,
    increasing: bool = True,
    *,
    target: Any = None,
    tolerance: float | None = None,
) -> pd.DataFrame:
    """List the rows whose prediction moves the wrong way as a feature grows.

    With ``grid_method="splits"`` the answer holds for every value of the feature. With any other
    grid it holds for the grid alone: a reversal may hide between two points, or beyond the ends.
    Levels are taken in the order of the grid, and the missing point is left out.

    Parameters
    ----------
    result : ICEResult
        The curves. Only the kept rows are audited, with a warning if X had more.
    feature : name or position
        The feature to audit.
    increasing : bool, default=True
        Whether the prediction should never fall (``True``) or never rise (``False``).
    target : class label or output, default=None
        Needed if the result has several outputs.
    tolerance : float, default=None
        The largest wrong move to overlook, in the output's units. By default, rounding.

    Returns
    -------
    DataFrame
        One line per offending row, on the index of `X`, worst first. ``reversal`` is the largest
        fall from an earlier peak (or rise from a trough), which runs from the feature value
        ``start`` to ``end``. ``position`` is the row's position in `X`, as ``highlight`` takes it.
        ``attrs["coverage"]`` says which rows and which grid were searched.

    See Also
    --------
    find_flips : The rows whose decision one feature changes.

    Examples
    --------
    >>> from sklearn_ice import find_reversals, individual_conditional_expectation
    >>> X = [[0.0, 1.0], [1.0, -2.0], [2.0, 3.0]]
    >>> result = individual_conditional_expectation(lambda X: X[:, 0] * X[:, 1], X)
    >>> find_reversals(result, "x0")
       reversal  start  end  position
    1       4.0    0.0  2.0         1
    """
    view = ResultView(result).select(feature, target)
    check_switch("increasing", increasing)
    if not (tolerance is None or (isinstance(tolerance, Real) and tolerance >= 0)):
        raise ValueError(f"tolerance must be a number of at least 0, or None; got {tolerance!r}.")
    warn_of_partial_audit(view)
    return reversals_of(view, increasing, tolerance)


def reversals_of(view: CurveView, increasing: bool, tolerance: float | None = None) -> pd.DataFrame:
    order = view.curves.axis.ascending
    values = view.values[:, order] * (1 if increasing else -1)
    values[~np.isfinite(values)] = np.nan
    peaks = np.fmax.accumulate(values, axis=1)
    falls = np.nan_to_num(peaks - values)
    reversal = falls.max(axis=1)
    rows = np.argsort(-reversal, kind="stable")
    rows = rows[reversal[rows] > (view.rounding if tolerance is None else tolerance)]

    # On a plateau, report the shortest stretch: from the last peak to the first trough.
    slack = np.minimum(view.rounding, reversal[rows, None] / 4)
    end = (falls[rows] >= reversal[rows, None] - slack).argmax(axis=1)
    points = np.arange(len(order))
    is_peak = (values[rows] >= peaks[rows, end][:, None] - slack) & (points < end[:, None])
    start = (is_peak * points).max(axis=1)
    grid = view.curves.grid_values[order]
    columns = {
        "reversal": reversal[rows],
        "start": grid[start],
        "end": grid[end],
        "position": view.result.row_indices[rows],
    }
    table = pd.DataFrame(columns, index=view.result.sample.index[rows])
    table.attrs["coverage"] = coverage(view)
    return table
