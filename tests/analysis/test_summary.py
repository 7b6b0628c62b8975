import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from sklearn_ice import h_statistic, summarize_features
from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import numbers


def test_an_additive_model_has_no_heterogeneity(additive):
    summary = summarize_features(additive)
    assert list(summary.index) == ["x2", "x1"]
    assert (summary["heterogeneity"] == 0).all()
    assert summary["interacts_with"].isna().all()
    np.testing.assert_allclose(summary["effect"], summary["average_effect"])
    np.testing.assert_allclose(summary["effect"], [(1 / 3) ** 0.5, (4 / 45) ** 0.5], rtol=0.1)


def test_a_flat_average_hides_an_interaction(criss_cross):
    x2 = summarize_features(criss_cross).loc["x2"]
    assert x2["average_effect"] < 0.1 * x2["effect"]
    assert x2["effect"] ** 2 == pytest.approx(x2["average_effect"] ** 2 + x2["heterogeneity"] ** 2)
    assert (x2["interacts_with"], x2["additive_in_log_odds"]) == ("x3", False)


def test_a_thin_tail_does_not_dominate():
    X = np.random.default_rng(0).lognormal(0, 1.5, (2000, 1))
    result = ice(lambda X: X[:, 0] > 20, X, percentiles=(0, 1))
    assert summarize_features(result)["effect"].item() == pytest.approx((X > 20).std(), rel=0.1)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_the_bend_of_the_probability_scale_is_flagged(task):
    X, y = numbers(task)
    summary = summarize_features(ice(LogisticRegression().fit(X, y), X))
    assert summary.index.names == (["feature"] if task == "binary" else ["feature", "output"])
    assert (summary["heterogeneity"] > 0).all()
    assert summary["additive_in_log_odds"].all()
    assert summary["interacts_with"].isna().all()


def test_h_statistic_is_friedmans_formula():
    X = np.random.default_rng(0).normal(size=(30, 3))

    def model(X):
        return X[..., 0] + np.sin(X[..., 1]) * X[..., 2]

    def centred(values):
        return np.array(values) - np.mean(values)

    h2, whole = h_statistic(model, X)["h2"], centred(model(X))
    for j in range(3):
        is_j = np.arange(3) == j
        on_feature = centred([model(np.where(is_j, row, X)).mean() for row in X])
        on_others = centred([model(np.where(is_j, X, row)).mean() for row in X])
        rest = whole - on_feature - on_others
        assert h2[f"x{j}"] == pytest.approx(rest @ rest / (whole @ whole), abs=1e-12)


def test_h_statistic_per_class_and_on_the_log_odds():
    X, y = numbers("binary")
    model = LogisticRegression().fit(X, y)
    assert h_statistic(model, X, response_method="log_odds")["h2"].max() < 1e-20
    assert h_statistic(model, X, target=[0, 1]).index.names == ["feature", "output"]
