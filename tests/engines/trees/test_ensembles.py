import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    IsolationForest,
)
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

from tests.engines.trees.thresholds import assert_exact_at_thresholds
from tests.oracle import assert_conforms
from tests.samples import numbers

MODELS = [
    (BaggingRegressor(max_features=3), "regression"),
    (BaggingRegressor(ExtraTreeRegressor(), bootstrap_features=True), "regression"),
    (BaggingClassifier(max_features=2), "binary"),
    (BaggingClassifier(max_samples=10), "multiclass"),
    (AdaBoostClassifier(), "binary"),
    (AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), learning_rate=0.3), "multiclass"),
    (AdaBoostClassifier(DecisionTreeClassifier()), "binary"),  # which stops after one tree
    (AdaBoostRegressor(), "regression"),
    (IsolationForest(), "regression"),
    (IsolationForest(max_features=2, contamination=0.1), "regression"),
    (IsolationForest(max_samples=2), "regression"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "task"), MODELS, ids=repr)
def test_every_ensemble(model, task):
    X, y = numbers(task, gaps=not isinstance(model, AdaBoostClassifier | AdaBoostRegressor))
    model = clone(model).set_params(n_estimators=4, random_state=0).fit(X, y)
    assert_exact_at_thresholds(model, X)
    if isinstance(model, AdaBoostClassifier):
        assert_conforms(model, X, "trees", response_method="decision_function")
    if hasattr(model, "classes_"):
        assert_conforms(model, X, "trees", response_method="predict")


def test_the_weighted_median_of_leaves_of_very_different_sizes():
    X, y = numbers()
    model = AdaBoostRegressor(n_estimators=6, random_state=0).fit(X, np.exp(5 * y))
    assert_conforms(model, X, "trees")
