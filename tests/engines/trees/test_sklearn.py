import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from sklearn_ice import individual_conditional_expectation
from tests.engines.trees.thresholds import assert_exact_at_thresholds
from tests.oracle import assert_conforms, assert_steps_aside, plain_loop
from tests.samples import numbers, table

Boosted, BoostedClassifier = ensemble.GradientBoostingRegressor, ensemble.GradientBoostingClassifier
Histogram = ensemble.HistGradientBoostingRegressor
HistogramClassifier = ensemble.HistGradientBoostingClassifier

MODELS = [
    (tree.DecisionTreeRegressor(), "regression"),
    (tree.DecisionTreeRegressor(max_leaf_nodes=64), "multioutput"),
    (tree.DecisionTreeRegressor(max_leaf_nodes=65), "regression"),
    (tree.DecisionTreeClassifier(class_weight={0: 3, 1: 1}, max_depth=3), "binary"),
    (tree.ExtraTreeRegressor(), "regression"),
    (tree.ExtraTreeClassifier(), "multiclass"),
    (ensemble.RandomForestRegressor(4), "multioutput"),
    (ensemble.RandomForestClassifier(4), "binary"),
    (ensemble.ExtraTreesRegressor(4), "regression"),
    (ensemble.ExtraTreesClassifier(4), "multiclass"),
    (Boosted(n_estimators=8), "regression"),
    (Boosted(n_estimators=8, loss="huber", init="zero"), "regression"),
    (Boosted(n_estimators=40, loss="quantile", n_iter_no_change=1, tol=0.1), "regression"),
    (BoostedClassifier(n_estimators=8), "binary"),
    (BoostedClassifier(n_estimators=8, loss="exponential"), "binary"),
    (BoostedClassifier(n_estimators=8), "multiclass"),
    (Histogram(max_iter=8, min_samples_leaf=3), "regression"),
    (Histogram(max_iter=8, loss="poisson"), "positive"),
    (Histogram(max_iter=8, loss="gamma"), "positive"),
    (Histogram(early_stopping=True, n_iter_no_change=1, tol=0.1), "regression"),
    (HistogramClassifier(max_iter=8), "binary"),
    (HistogramClassifier(max_iter=8), "multiclass"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("model", "task"), MODELS, ids=repr)
def test_every_model(model, task):
    X, y = numbers(task, gaps=not isinstance(model, Boosted | BoostedClassifier))
    model = clone(model).set_params(random_state=0).fit(X, y)
    assert_exact_at_thresholds(model, X)
    if hasattr(model, "decision_function"):
        assert_conforms(model, X, "trees", response_method="decision_function")
    if hasattr(model, "classes_"):
        assert_conforms(model, X, "trees", response_method="predict")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_models_on_unsorted_grids(seed):
    rng = np.random.default_rng(seed)
    X, y = numbers(n_rows=rng.integers(30, 400), gaps=seed % 2, seed=seed)
    model = ensemble.RandomForestRegressor(
        rng.integers(1, 5), max_depth=rng.integers(1, 14), max_features=2, random_state=seed
    )
    grids = {j: rng.normal(1, 2, rng.integers(1, 12)).round(1) for j in rng.permutation(4)[:3]}
    rows = X[: rng.integers(1, 70)]
    assert_conforms(model.fit(X, y), rows, "trees", features=list(grids), custom_values=grids)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_native_categories_with_missing_and_unseen_levels(task):
    X, y = table(task)
    model = (Histogram if task == "regression" else HistogramClassifier)(max_iter=8)
    model.set_params(min_samples_leaf=3).fit(X, y)
    X["job"] = X["job"].cat.set_categories(["monk", *X["job"].cat.categories[::-1]])
    X.iloc[0, 1] = "monk"
    assert_conforms(model, X, "trees", include_missing=True)


def test_categories_given_as_numbers():
    X, y = numbers(gaps=True)
    X[:, 2] = 3 * X[:, 2] + 1
    model = Histogram(max_iter=8, categorical_features=[2], min_samples_leaf=3).fit(X, y)
    assert_conforms(model, X, "trees", custom_values={2: [16, 1, 2, 4, -1, 7, np.nan]})


def test_several_classification_tasks():
    X, y = numbers("multiclass")
    model = ensemble.RandomForestClassifier(3, random_state=0).fit(X, np.c_[y == 0, y])
    result = individual_conditional_expectation(model, X, [0], method="trees", grid_resolution=5)
    truth = plain_loop(model.predict_proba, X, 0, result["x0"].grid_values)
    np.testing.assert_allclose(result["x0"].individual, truth[1:], atol=1e-12)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, np.float32, np.int64])
def test_containers(container):
    X, y = numbers()
    X = container(5 * X)
    assert_conforms(ensemble.RandomForestRegressor(3, random_state=0).fit(X, y), X, "trees")


def test_trees_that_are_one_leaf():
    X, y = numbers()
    assert_conforms(Histogram(max_iter=2).fit(X, 0 * y + 3), X, "trees")


def test_an_initial_estimator_is_not_read():
    X, y = numbers()
    assert_steps_aside(Boosted(n_estimators=3, init=LinearRegression()).fit(X, y), X, "init=")


def test_a_subclass_is_not_read():
    class Doubled(tree.DecisionTreeRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    X, y = numbers()
    assert_steps_aside(Doubled().fit(X, y), X, "Doubled")


def test_a_missing_value_that_the_model_refuses_is_still_refused():
    X, y = numbers()
    with pytest.raises(ValueError, match="NaN"):
        individual_conditional_expectation(Boosted().fit(X, y), X, include_missing=True)


def test_a_threshold_of_nan_sends_every_number_right():
    X, y = numbers()
    X[:9, 0] = -np.inf
    model = Histogram(max_iter=2).fit(X[9:], y[9:])
    model._predictors[0][0].nodes["num_threshold"][0] = np.nan  # as binning -inf can give
    assert_conforms(model, X, "trees")


def test_a_monotonic_forest_takes_missing_values_if_the_model_does():
    X, y = numbers()
    model = ensemble.RandomForestRegressor(3, monotonic_cst=[1, 0, 0, 0], random_state=0).fit(X, y)
    X[::7, 1] = np.nan
    if model.estimators_[0]._support_missing_values(X):
        assert_conforms(model, X, "trees")
    else:
        with pytest.raises(ValueError, match="NaN"):
            individual_conditional_expectation(model, X)
