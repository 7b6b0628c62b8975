import re

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from sklearn_ice import cluster_curves, find_subgroups
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._analysis.view import ResultView, principal_scores
from tests.samples import numbers, table

X, _ = table(n_rows=600)


def test_parallel_curves_have_no_rules(additive):
    groups = find_subgroups(additive, "x1")
    assert (groups.rules, groups.explained) == ([], 0)
    assert "parallel" in repr(groups)


@pytest.mark.slow
def test_two_rules_explain_the_criss_cross(criss_cross):
    groups = find_subgroups(criss_cross, "x2")
    threshold = re.fullmatch("x3 <= (.*)", groups.rules[0])[1]
    assert groups.rules == [f"x3 <= {threshold}", f"x3 > {threshold}"]
    assert abs(float(threshold)) < 0.05
    assert groups.explained > 0.85
    assert np.array_equal(groups.labels, criss_cross.rows[:, 2] > float(threshold))
    assert all(rule in repr(groups) for rule in groups.rules)


def test_rules_use_names_levels_and_units():
    def model(X):
        return X["income"].fillna(0) * (X["job"].isin(["nurse", "smith"]) & (X["age"] <= 31))

    groups = find_subgroups(ice(model, X, ["income"]), "income")
    conditions = [set(rule.split(" and ")) for rule in groups.rules]
    label = conditions.index({"job in {nurse, smith}", "age <= 31"})
    assert groups.labels.index.equals(X.index)
    assert np.array_equal(groups.labels == label, model(X.assign(income=1)))
    assert groups.explained == pytest.approx(1)


def test_a_rule_on_missing_values():
    result = ice(lambda X: X["age"] * X["income"].isna(), X)
    assert set(find_subgroups(result, "age").rules) == {
        "income is missing",
        "income is not missing",
    }


def test_or_missing_is_bracketed_only_beside_another_condition():
    def model(X):
        return X["age"] * ~(X["income"] < 20)

    alone = find_subgroups(ice(model, X), "age").rules
    beside = find_subgroups(ice(lambda X: model(X) * (X["home"] == "own"), X), "age").rules
    assert "income > 20 or missing" in alone
    assert "home in {own} and (income > 20 or missing)" in beside


@pytest.mark.parametrize("n_rows", [30, 200, 2000])
@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_rules(n_rows, seed):
    X = np.random.default_rng(seed).normal(size=(n_rows, 6))
    result = ice(lambda X: X[:, 0] * np.sin(1e6 * X[:, 1]), X, [0])
    assert find_subgroups(result, "x0").rules == []


@pytest.mark.parametrize(("task", "target"), [("binary", None), ("multiclass", 1)])
def test_no_subgroups_are_invented_for_a_logistic_model(task, target):
    X, y = numbers(task, n_rows=500)
    result = ice(LogisticRegression().fit(X, y), X, target=target)
    groups = find_subgroups(result, "x1")
    assert groups.rules == []
    assert "log-odds" in groups.reason


def test_clusters_follow_shape_and_not_level():
    result = ice(lambda X: X["age"] * (X["home"] == "own") + 1e3 * X["income"].fillna(0), X)
    labels = cluster_curves(result, "age", 5)
    assert labels.index.equals(X.index)
    assert pd.crosstab(labels, X["home"]).astype(bool).sum().tolist() == [1, 1]


def test_mistakes_are_named():
    X, _ = numbers()
    result = ice(lambda X: X[:, :2], X, [0, 1])
    with pytest.raises(ValueError, match="target="):
        find_subgroups(result, "x0")
    with pytest.raises(ValueError, match="No curves"):
        find_subgroups(result, "x3", target=0)
    with pytest.raises(ValueError, match="n_clusters"):
        cluster_curves(result, "x0", 0, target=0)
    with pytest.raises(TypeError, match=r"display\.result"):
        find_subgroups(X, "x0")


@pytest.mark.parametrize("seed", range(3))
def test_clusters_are_as_tight_as_those_of_the_whole_curves(seed):
    X = np.random.default_rng(seed).random((400, 3))
    result = ice(lambda X: np.sin(40 * X[:, 0] * X[:, 1]) + 4 * X[:, 0] * X[:, 2], X, [0])
    shapes = ResultView(result).select("x0", None).shapes
    means = pd.DataFrame(shapes).groupby(cluster_curves(result, "x0", 4)).transform("mean")
    best = KMeans(4, n_init=4, random_state=0).fit(shapes).inertia_
    assert ((shapes - means.to_numpy()) ** 2).sum() < 1.03 * best


@pytest.mark.parametrize("n_points", [3, 14, 200])
def test_principal_scores_keep_as_much_variance_as_a_full_decomposition(n_points):
    random = np.random.default_rng(n_points)
    deviations = random.normal(size=(300, n_points)).cumsum(axis=1)
    weights = random.random(300)
    scores = principal_scores(deviations, weights, 6)
    expected = np.linalg.svd(deviations * np.sqrt(weights)[:, None], compute_uv=False)[:6] ** 2
    np.testing.assert_allclose(weights @ scores**2, expected, rtol=1e-3)
