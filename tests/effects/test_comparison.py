import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import LinearSVC

from sklearn_ice import (
    ICEDisplay,
    compare_models,
    find_reversals,
    find_subgroups,
    summarize_features,
)
from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import numbers

X, y = numbers()
WEIGHTS = np.arange(len(X)) % 3


def test_each_model_runs_on_its_own_engine_on_the_same_rows():
    models = {
        "ridge": Ridge().fit(X, y),
        "forest": RandomForestRegressor(3).fit(X, y),
        "f": lambda X: X[:, 0],
    }
    comparison = compare_models(
        models, X, [0, (1, 2)], max_samples=50, subsample=20, grid_resolution=5
    )
    assert [result.method for result in comparison.values()] == ["linear", "trees", "brute"]
    rows = comparison["ridge"].row_indices
    for name, model in models.items():
        alone = ice(model, X[rows], [0], reference=X, grid_resolution=5)["x0"]
        np.testing.assert_allclose(comparison[name]["x0"].individual, alone.individual)
        assert list(comparison[name].pairs) == [("x1", "x2")]


def shapes_of(comparison, name):
    curves = np.array([result[name].individual[0] for result in comparison.values()])
    counts = next(iter(comparison.values()))[name].counts
    grid = counts + 1 / len(counts)
    return curves - np.average(curves, 2, grid)[..., None], np.outer(WEIGHTS, grid)


def test_the_summary_of_refits_follows_its_formulas():
    refits = [RandomForestRegressor(3, random_state=seed).fit(X, y) for seed in range(3)]
    comparison = compare_models(
        refits, X, sample_weight=WEIGHTS, grid_resolution=8, percentiles=(0, 1)
    )
    summary = comparison.summary()
    assert (list(comparison), summary["disagreement"].is_monotonic_decreasing) == ([0, 1, 2], True)
    for name, line in summary.iterrows():
        shapes, weights = shapes_of(comparison, name)

        def root(squares, weights=weights):
            return np.sqrt(np.average(np.broadcast_to(squares, weights.shape), weights=weights))

        means = np.average(shapes, 1, WEIGHTS)
        deviations = shapes - means[:, None]
        gaps = {(a, b): root((shapes[a] - shapes[b]) ** 2) for a, b in [(0, 1), (0, 2), (1, 2)]}
        a, b = max(gaps, key=gaps.get)
        effect, spread = root((shapes**2).mean(axis=0)), root(shapes.var(axis=0, ddof=1))
        heterogeneity = root((deviations**2).mean(axis=0))
        expected = {
            "disagreement": gaps[a, b],
            "average_disagreement": root((means[a] - means[b]) ** 2),
            "effect": effect,
            "spread": spread,
            "spread_over_effect": spread / effect,
            "heterogeneity": heterogeneity,
            "spread_over_heterogeneity": root(deviations.var(axis=0, ddof=1)) / heterogeneity,
        }
        assert line[list(expected)].to_dict() == pytest.approx(expected)
        assert line["between"] == (a, b)


def test_the_summary_says_where_directions_differ_and_ignores_level():
    data = pd.DataFrame({"x": np.arange(-4.0, 5), "g": list("aabbbcccc"), "same": np.arange(9)})
    models = {
        "a": lambda X: X["x"] + X["g"].map({"a": 9, "b": 0, "c": -4}) + X["same"],
        "b": lambda X: abs(X["x"]) + X["g"].map({"a": -9, "b": 0, "c": 4}) + X["same"] + 100,
    }
    summary = compare_models(models, data).summary()
    assert summary["opposite_where"].to_dict() == {"g": "a, c", "x": "-4 to -1", "same": None}
    assert summary.loc["x", "opposite_share"] == pytest.approx(4 / 9)
    assert summary.loc["same", "disagreement"] == 0


def test_a_difference_is_an_ordinary_result():
    models = {"a": lambda X: X[:, 0] * (X[:, 1] > 0) + 1e3 * X[:, 3], "b": lambda X: 1e3 * X[:, 3]}
    options = {"features": [3, (0, 1)], "ale": 4, "grid_resolution": 6}
    difference = compare_models(models, X, **options).difference("a", "b")
    direct = ice(lambda X: X[:, 0] * (X[:, 1] > 0), X, **options)
    for part in (
        lambda one: one["x0"].individual,
        lambda one: one["x0"].average,
        lambda one: one["x0"].ale.values,
        lambda one: one.prediction,
        lambda one: one.pairs["x0", "x1"].average,
    ):
        np.testing.assert_allclose(part(difference), part(direct), atol=1e-9)
    assert find_subgroups(difference, 0).rules == find_subgroups(direct, 0).rules
    assert summarize_features(difference).loc["x3", "heterogeneity"] == 0  # not the rounding


def test_outputs_are_matched_by_name():
    def named(*names):
        return lambda X: pd.DataFrame({"u": X[:, 0], "v": -X[:, 0]})[list(names)]

    difference = compare_models({1: named(*"uv"), 2: named(*"vu")}, X, [0]).difference(1, 2)
    assert not difference["x0"].individual.any()
    with pytest.raises(ValueError, match="do not match"):
        compare_models([named("u"), named(*"uv")], X)


def test_labels_that_are_equal_match():
    models = [LogisticRegression().fit(X, labels) for labels in (y > 0, 1 * (y > 0))]
    assert compare_models(models, X, [0]).summary()["disagreement"].item() == 0


@pytest.mark.parametrize(
    ("other", "labels"),
    [(Ridge(), y), (LinearSVC(), y > 0), (RandomForestClassifier(2), np.where(y > 0, "a", "b"))],
)
def test_outputs_that_do_not_match_are_refused(other, labels):
    with pytest.raises(ValueError, match="outputs do not match"):
        compare_models([LogisticRegression().fit(X, y > 0), other.fit(X, labels)], X)


def test_mistakes_are_named():
    model = Ridge().fit(X, y)
    for models in (model, [model], {}):
        with pytest.raises(ValueError, match="two or more"):
            compare_models(models, X)
    with pytest.raises(TypeError, match="Did you mean 'subsample'"):
        compare_models([model, model], X, subsamples=3)
    with pytest.raises(ValueError, match="not fitted") as raised:
        compare_models({"a": model, "b": Ridge()}, X)
    assert "'b'" in raised.value.__notes__[0]
    with pytest.raises(ValueError, match="Unknown model"):
        compare_models({0: model, 1: model}, X, [0]).difference(0, 2)


def test_the_rounding_of_large_predictions_is_no_difference():
    models = {
        "a": lambda X: 1e6 + X[:, 0] / 3 + X[:, 1],
        "b": lambda X: X[:, 0] / 3 + X[:, 1] + 1e6,
    }
    difference = compare_models(models, X, [0], custom_values={0: X[:, 0]}).difference("a", "b")
    assert difference["x0"].individual.any()
    assert find_reversals(difference, 0).empty


@pytest.mark.slow
def test_a_figure_keeps_the_features_that_matter_to_any_model_or_output():
    wide = np.random.default_rng(0).random((30, 14))
    models = {
        "a": lambda X: np.c_[X[:, :12].sum(axis=1), 9 * X[:, 12]],
        "b": lambda X: np.c_[8 * X[:, 13], X[:, 0]],
    }
    result = ICEDisplay.from_estimator(models, wide, grid_resolution=3).result["a"]
    assert set(list(result)[:2]) == {"x12", "x13"}
