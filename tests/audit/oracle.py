"""Feed an audit's answers back to the model, and look for more with a dense loop."""

import numpy as np
import pandas as pd

from sklearn_ice import audit_model, find_flips, find_reversals


def column_of(X, column):
    return X.iloc[:, column].to_numpy() if isinstance(X, pd.DataFrame) else X[:, column]


def ask(predict, X, column, rows, values):
    """The model's answers for these rows, each with its own value in the column."""
    if isinstance(X, pd.DataFrame):
        cells = X.iloc[rows].reset_index(drop=True)
        cells.isetitem(column, pd.Series(np.asarray(values)).astype(X.dtypes.iloc[column]))
    else:
        cells = X[rows]
        cells[:, column] = values
    return np.asarray(predict(cells))


def dense(predict, X, column, n_points):
    """A grid from the lowest to the highest value, and every row's answers on it."""
    own = column_of(X, column)
    own = own[~np.isnan(own)]
    grid = np.union1d(np.linspace(own.min(), own.max(), n_points).astype(own.dtype), own)
    answers = ask(predict, X, column, np.arange(len(X)).repeat(len(grid)), np.tile(grid, len(X)))
    return grid, answers.reshape(len(X), len(grid), *answers.shape[1:])


def assert_reversals(model, predict, X, column, *, n_points=700, margin=1e-7, **options):
    """`predict` gives the one output that is audited. Returns whether the audit was exact."""
    curves = dense(predict, X, column, n_points)[1]
    margin *= max(1, abs(curves).max())
    for sign in (1, -1):
        found = find_reversals(model, X, column, sign > 0, **options)
        rows, is_exact = found["position"].to_numpy(), found.attrs["coverage"]["exact"]
        if len(rows):
            start, end = (ask(predict, X, column, rows, found[x]) for x in ("start", "end"))
            assert (found["start"] < found["end"]).all()
            np.testing.assert_allclose(sign * (start - end), found["reversal"], 0, margin)
        falls = (np.maximum.accumulate(sign * curves, axis=1) - sign * curves).max(axis=1)
        reported = np.zeros(len(X))
        reported[rows] = found["reversal"]
        # A search is sure only of the rows, and not of how deep each one's fall is.
        missed = falls > (reported if is_exact else np.where(reported, np.inf, 0)) + margin
        assert not missed.any(), (model, falls[missed], reported[missed])
        [status] = audit_model(model, X, monotone={column: sign}, **options)["status"]
        assert (status == "failed") == bool(len(rows))
    return is_exact


def assert_flips(model, decide, X, column, *, n_points=700, **options):
    """`decide` gives one label for each row. Returns whether the audit was exact."""
    grid, labels = dense(decide, X, column, n_points)
    before, own = np.asarray(decide(X)), column_of(X, column)
    found = find_flips(model, X, column, **options)
    rows, is_exact = found["position"].to_numpy(), found.attrs["coverage"]["exact"]
    if len(rows):
        assert (ask(decide, X, column, rows, found["value"]) != before[rows]).all(), model
    reach = np.full(len(X), np.inf)
    reach[rows] = np.nan_to_num(abs(found["change"])) if is_exact else 0
    distances = np.nan_to_num(abs(grid - own[:, None].astype(float)), nan=1e300)
    missed = (labels != before[:, None]) & (distances < reach[:, None] - 1e-4 * np.ptp(grid))
    assert not missed.any(), (model, np.flatnonzero(missed.any(axis=1)))
    [status] = audit_model(model, X, protected=[column], **options)["status"]
    assert (status == "failed") == bool(len(rows))
    return is_exact
