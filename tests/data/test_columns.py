"""Every dtype in every container: the model gets what the user gave, and nothing is changed."""

import copy
import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from sklearn_ice import (
    ICEDisplay,
    estimate_support,
    find_reversals,
    find_subgroups,
    individual_conditional_expectation,
    summarize_features,
)

DAY = pd.Timestamp("2024-03-01")
LEVELS = np.array(["low", "mid", "high", "top"], object)


def arrow(kind):
    return pd.ArrowDtype(kind)


# From whole numbers below 40 to a column.
PANDAS = {
    **{name: lambda n, name=name: pd.Series(n / 8).astype(name) for name in ["f2", "f4", "f8"]},
    **{name: lambda n, name=name: pd.Series(n, dtype=name) for name in ["i1", "u1", "i8", "u8"]},
    "huge integers": lambda n: pd.Series(n + 2**62),
    "Int32": lambda n: pd.Series(n, dtype="Int32"),
    "Float32": lambda n: pd.Series(n / 8, dtype="Float32"),
    "arrow int": lambda n: pd.Series(n, dtype=arrow(pa.int16())),
    "arrow float": lambda n: pd.Series(n / 8, dtype=arrow(pa.float64())),
    "object floats": lambda n: pd.Series(n / 8, dtype=object),
    "object integers": lambda n: pd.Series(n.tolist(), dtype=object),
    "decimal": lambda n: pd.Series([Decimal(int(x)) / 4 for x in n]),
    "sparse": lambda n: pd.Series(n / 8, dtype=pd.SparseDtype(float, 0)),
    "bool": lambda n: pd.Series(n > 20),
    "boolean": lambda n: pd.Series(n > 20, dtype="boolean"),
    "arrow bool": lambda n: pd.Series(n > 20, dtype=arrow(pa.bool_())),
    "object text": lambda n: pd.Series(LEVELS[n % 3], dtype=object),
    "inferred text": lambda n: pd.Series(LEVELS[n % 3]),
    "string": lambda n: pd.Series(LEVELS[n % 3], dtype="string"),
    "arrow text": lambda n: pd.Series(LEVELS[n % 3], dtype=arrow(pa.string())),
    "mixed objects": lambda n: pd.Series(np.array([1, "a", 2.5], object)[n % 3]),
    "category": lambda n: pd.Series(pd.Categorical(LEVELS[n % 3], LEVELS, ordered=True)),
    "integer category": lambda n: pd.Series(n % 3, dtype="category"),
    "intervals": lambda n: pd.Series(pd.cut(n, 3)),
    "arrow dictionary": lambda n: pd.Series(
        LEVELS[n % 3], dtype=arrow(pa.dictionary(pa.int8(), pa.string()))
    ),
    "datetime": lambda n: pd.Series(DAY + pd.to_timedelta(n, "D")),
    "zoned": lambda n: pd.Series(DAY + pd.to_timedelta(n, "D")).dt.tz_localize("Europe/Oslo"),
    "arrow time": lambda n: pd.Series(DAY + pd.to_timedelta(n, "h")).astype(
        arrow(pa.timestamp("ms", "UTC"))
    ),
    "date": lambda n: pd.Series([DAY.date() + dt.timedelta(int(x)) for x in n]),
    "period": lambda n: pd.Series(pd.Period("2020-01", "M") + n),
    "duration": lambda n: pd.Series(pd.to_timedelta(n, "h")),
}
NEVER_MISSING = {"i1", "u1", "i8", "u8", "huge integers", "bool"}
FOR_ARROW = [
    "f4", "i1", "Int32", "decimal", "boolean", "string", "category", "datetime", "zoned", "date",
    "duration",
]  # fmt: skip
CASES = [
    (container, kind, gaps)
    for container, kinds in {"pandas": PANDAS, "polars": FOR_ARROW, "pyarrow": FOR_ARROW}.items()
    for kind in kinds
    for gaps in ([False] if kind in NEVER_MISSING else [False, True])
]


def make_frame(container, kind, gaps, seed):
    rng = np.random.default_rng(seed)
    column = PANDAS[kind](rng.integers(0, 40, 60))
    if gaps:
        column = column.mask(rng.random(60) < 0.2)
    frame = pd.DataFrame({"a": rng.normal(size=60), "b": column})
    if container == "pandas":
        return frame.set_axis(rng.integers(0, 30, 60))  # with repeated labels
    table = pa.Table.from_pandas(frame, preserve_index=False)
    return table if container == "pyarrow" else pl.from_arrow(table)


def values_of(X, name):
    return X[name].to_pylist() if isinstance(X, pa.Table) else X[name].to_list()


def dtypes_of(X):
    return X.schema.types if isinstance(X, pa.Table) else list(X.dtypes)


def as_number(value):
    if pd.isna(value):
        return -1.0
    if isinstance(value, str | pd.Interval):
        return float(sum(str(value).encode()))
    if isinstance(value, pd.Period):
        return float(value.ordinal)
    if isinstance(value, dt.date | np.datetime64):
        return (pd.Timestamp(value).timestamp() - DAY.timestamp()) / 1e5
    if isinstance(value, dt.timedelta | np.timedelta64):
        return pd.Timedelta(value).total_seconds() / 1e4
    return float(int(value) % 1000 if float(value) > 2**61 else value)


def strict_model(training):
    def predict(X):
        assert type(X) is type(training)
        assert dtypes_of(X) == dtypes_of(training)
        return np.prod([[as_number(x) for x in values_of(X, name)] for name in "ab"], axis=0)

    return predict


@pytest.mark.slow
@pytest.mark.parametrize("resolution", [6, 100])
@pytest.mark.parametrize(("container", "kind", "gaps"), CASES)
def test_curves_are_the_model_at_the_reported_grid(container, kind, gaps, resolution):
    X = make_frame(container, kind, gaps, seed=resolution)
    before, model = copy.deepcopy(X), strict_model(X)
    result = individual_conditional_expectation(
        model, X, grid_resolution=resolution, include_missing=gaps
    )
    assert X.equals(before)
    assert dtypes_of(result.rows) == dtypes_of(X)
    curves = result["b"]
    numbers = [as_number(value) for value in curves.grid_values]
    assert len(set(numbers)) == len(numbers) >= 2
    assert list(pd.isna(curves.grid_values)) == [False] * (len(numbers) - 1) + [gaps]
    np.testing.assert_allclose(curves.individual[0], np.outer(values_of(X, "a"), numbers))
    np.testing.assert_allclose(curves.average, curves.individual.mean(axis=1), atol=1e-9)
    np.testing.assert_allclose(result.prediction[0], model(X))
    if resolution == 100:  # every value is on the grid, so each curve meets its own prediction
        own = [numbers.index(as_number(value)) for value in curves.observed]
        np.testing.assert_allclose(curves.individual[0, range(60), own], result.prediction[0])


@pytest.mark.parametrize(("container", "kind", "gaps"), CASES)
@pytest.mark.slow
def test_one_row_against_a_reference(container, kind, gaps):
    X = make_frame(container, kind, gaps, seed=1)
    options = {"grid_resolution": 5, "include_missing": gaps}
    whole = individual_conditional_expectation(strict_model(X), X, **options)
    one = individual_conditional_expectation(strict_model(X), X[:1], reference=X, **options)
    np.testing.assert_allclose(one["b"].individual, whole["b"].individual[:, :1])


@pytest.mark.parametrize(("container", "kind", "gaps"), CASES)
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*lack a place in the order")
def test_every_dtype_can_be_analysed_and_drawn(container, kind, gaps):
    X = make_frame(container, kind, gaps, seed=2)
    result = individual_conditional_expectation(strict_model(X), X, include_missing=gaps)
    assert summarize_features(result).loc["a", "interacts_with"] == "b"
    assert all("b" in rule for rule in find_subgroups(result, "a").rules)
    assert estimate_support(result, "b").mean() > 0.8
    order = {"custom_values": {"b": result["b"].grid_values}} if result["b"].is_categorical else {}
    wrong_way = [find_reversals(strict_model(X), X, "b", way, **order) for way in (True, False)]
    assert sum(map(len, wrong_way)) >= 60
    assert len(result.to_frame()) == sum(curves.individual.size for curves in result.values())
    display = ICEDisplay(result).plot(color_by="b", highlight=[0], show_observed=True)
    display.figure_.canvas.draw()
    assert display.axes_[0, 1].get_xlabel().startswith("b")


def test_columns_that_cannot_be_varied_say_why():
    X = pd.DataFrame({"x": np.arange(40.0), "price": [f"{i / 4}" for i in range(40)]})
    X["account"] = np.array([10**20 + i for i in range(40)], object)
    skipped = individual_conditional_expectation(lambda X: X["x"], X).skipped
    assert "numbers stored as text" in skipped["price"]
    assert "identifiers" in skipped["account"]
