from math import ceil

import numpy as np
import pandas as pd
import pytest

from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import with_value
from tests.samples import numbers


def model(X):
    return np.column_stack([X[:, 0] ** 2 * X[:, 1] + X[:, 2] * X[:, 0], np.sin(X[:, 2])])


@pytest.mark.parametrize(
    ("n_rows", "n_bins", "column"), [(120, 40, 0), (97, 7, 0), (120, 40, 2), (9, 40, 3)]
)
def test_the_formula(n_rows, n_bins, column):
    X = numbers(n_rows=n_rows)[0]
    x = X[:, column]
    edges = np.unique(
        [x.min(), *(np.sort(x)[ceil(n_rows * k / n_bins) - 1] for k in range(1, n_bins + 1))]
    )
    sums, counts = [np.zeros(2)], [0]
    for k in range(1, len(edges)):
        rows = X[((x > edges[k - 1]) | (k == 1)) & (x <= edges[k])]
        low, high = (model(with_value(rows, column, edge)) for edge in edges[k - 1 : k + 1])
        sums.append(sums[-1] + (high - low).mean(axis=0))
        counts.append(len(rows))
    sums = np.array(sums)
    expected = sums - np.average((sums[1:] + sums[:-1]) / 2, 0, counts[1:])

    ale = ice(model, X, [column], ale=n_bins if n_bins != 40 else True, subsample=3)[
        f"x{column}"
    ].ale
    np.testing.assert_array_equal(ale.grid_values, edges)
    np.testing.assert_array_equal(ale.counts, counts)
    np.testing.assert_allclose(ale.values, expected.T, atol=1e-12)


def test_weights_act_like_repeated_rows():
    X, weights = numbers()[0], np.arange(120) % 3
    options = {"features": [0, 2], "ale": 9, "categorical_features": [2]}
    weighted = ice(model, X, sample_weight=weights, **options)
    for name, curves in ice(model, X.repeat(weights, axis=0), **options).items():
        np.testing.assert_array_equal(weighted[name].ale.grid_values, curves.ale.grid_values)
        np.testing.assert_allclose(weighted[name].ale.values, curves.ale.values, atol=1e-12)


def test_it_recovers_the_truth_where_the_average_does_not():
    """The model is x0 + x1 wherever there is data, and far off where there is none."""
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 1, (2000, 1)) + rng.normal(0, 0.02, (2000, 2))

    def extrapolating(X):
        return X.sum(axis=1) + 20 * (abs(X[:, 0] - X[:, 1]) - 0.2).clip(0) ** 2

    curves = ice(extrapolating, X, [0], ale=True)["x0"]
    assert np.ptp(curves.ale.values[0] - curves.ale.grid_values) < 0.01
    assert np.ptp(curves.average[0] - curves.grid_values) > 1


def test_levels_are_stepped_through_by_likeness_unless_they_have_an_order():
    rng = np.random.default_rng(0)
    size = rng.integers(0, 4, 400)
    X = pd.DataFrame({"g": np.array(list("bdac"))[size], "z": size + rng.normal(size=400)})

    def scaled(X):
        return X["g"].astype(str).map({"b": 0, "d": 1, "a": 3, "c": 4}) * X["z"]

    ale = ice(scaled, X, "g", ale=True)["g"].ale
    order = slice(None, None, 1 if ale.grid_values[0] == "b" else -1)
    assert "".join(ale.grid_values[order]) == "bdac"
    steps = [gap * X["z"][(size == k) | (size == k + 1)].mean() for k, gap in enumerate([1, 2, 1])]
    np.testing.assert_allclose(np.diff(ale.values[0, order]), steps)
    assert (list(ale.counts[order]), ale.values[0] @ ale.counts) == (
        list(np.bincount(size)),
        pytest.approx(0),
    )
    ranked = X.assign(g=pd.Categorical(X["g"], list("dcba"), ordered=True))
    assert "".join(ice(scaled, ranked, "g", ale=True)["g"].ale.grid_values) == "dcba"


def test_dates_groups_and_missing_values():
    days = pd.to_datetime(["2020-01-01", "2020-01-03", "2020-01-07", None])
    X = pd.DataFrame({"day": days, "s": [1, 0, 0, 0], "m": [0, 1, 1, 0], "one": 1.0})

    def by_day(X):
        return X["day"].dt.day.fillna(0) + 4 * X["s"]

    result = ice(by_day, X, ["day", "g", "one"], feature_groups={"g": ["s", "m"]}, ale=True)
    assert list(result["day"].ale.grid_values) == list(days[:3])
    assert np.diff(result["day"].ale.values).tolist() == [[2, 4]]
    ale = result["g"].ale
    assert dict(zip(ale.grid_values, ale.values[0])) == {"(none)": -1, "s": 3, "m": -1}
    assert result["one"].ale.values.tolist() == [[0]]


@pytest.mark.parametrize("ale", [0, -1, 2.5, "yes"])
def test_mistakes_are_named(ale):
    with pytest.raises(ValueError, match="number of bins"):
        ice(model, numbers()[0], ale=ale)
