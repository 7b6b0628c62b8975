import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from sklearn_ice import find_subgroups, summarize_features
from sklearn_ice import individual_conditional_expectation as ice

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2000, 3))
SCORE = 0.6 * X[:, 0] + 1.2 * X[:, 1]


@pytest.mark.parametrize(
    ("model", "in_log_odds", "in_logs"),
    [
        (lambda X: expit(X[:, 0] + 2 * X[:, 1]), True, False),
        (lambda X: np.exp(X[:, 0] + X[:, 1]), False, True),
        (lambda X: np.exp((X[:, 0] + X[:, 1]) / 2 - 7), False, True),  # nearly a logistic, too
        (lambda X: np.exp(X[:, 0] * X[:, 1]), False, False),
        (lambda X: 1e3 + X[:, 0] * (1 + X[:, 1] / 300), False, False),
        (lambda X: 100 + X[:, 0] + X[:, 1], False, False),
    ],
)
def test_the_link_is_found_from_the_curves(model, in_log_odds, in_logs):
    result = ice(model, X[:300], [0], grid_resolution=10)
    line, reason = summarize_features(result).iloc[0], find_subgroups(result, 0).reason or ""
    assert (line["additive_in_log_odds"], line["additive_in_logs"]) == (in_log_odds, in_logs)
    assert ("in log-odds" in reason, "in logs" in reason) == (in_log_odds, in_logs)


@pytest.mark.parametrize(
    ("model", "y", "cure"),
    [
        (HistGradientBoostingClassifier(), RNG.random(2000) < expit(2 * SCORE), "'log_odds'"),
        (HistGradientBoostingRegressor(loss="poisson"), RNG.poisson(np.exp(SCORE)), "'log'"),
    ],
)
def test_subgroups_of_a_nearly_additive_model_name_the_bend(model, y, cure):
    model.set_params(max_depth=2, max_iter=60).fit(X, y)
    groups = find_subgroups(ice(model, X, [0], grid_resolution=20), 0)
    assert groups.rules
    assert cure in groups.caveat
    assert groups.caveat in repr(groups)


@pytest.mark.parametrize("link", [expit, np.exp, lambda score: 50 + score])
def test_a_real_interaction_has_no_caveat(link):
    result = ice(lambda X: link(X[:, 0] * np.sign(X[:, 1])), X[:300], [0], grid_resolution=10)
    groups = find_subgroups(result, 0)
    assert (len(groups.rules), groups.caveat) == (2, None)
