import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model
from sklearn.base import is_classifier
from sklearn.utils import all_estimators

from sklearn_ice import individual_conditional_expectation
from sklearn_ice._engines.linear import MODELS
from tests.oracle import assert_conforms, plain_loop
from tests.samples import numbers


@pytest.mark.slow
@pytest.mark.parametrize("name", sorted(MODELS))
@pytest.mark.filterwarnings("ignore::FutureWarning:sklearn.linear_model")
def test_every_model_and_response(name):
    model = dict(all_estimators())[name.removeprefix("sklearn.")]()
    task = "multioutput" if "MultiTask" in name else "positive"
    for one in ["binary", "multiclass"] if is_classifier(model) else [task]:
        X, y = numbers(one, n_rows=40)
        model.fit(X, y)
        for response in ("predict", "predict_proba", "decision_function"):
            if hasattr(model, response):
                assert_conforms(model, X, "linear", response_method=response)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (linear_model.SGDClassifier("log_loss", alpha=0.1, random_state=0), "multiclass"),
        (linear_model.SGDClassifier("modified_huber", random_state=0), "multiclass"),
        (linear_model.SGDClassifier("modified_huber", random_state=0), "binary"),
        (linear_model.LogisticRegression(solver="liblinear", fit_intercept=False), "binary"),
        (linear_model.TweedieRegressor(power=1.5), "positive"),
        (linear_model.TweedieRegressor(power=0, link="log"), "positive"),
        (linear_model.Ridge(fit_intercept=False), "multioutput"),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:The solver 'liblinear' was deprecated:FutureWarning")
def test_other_links(model, task):
    X, y = numbers(task)
    assert_conforms(model.fit(X, y), X, "linear")


def test_sparse_data_and_coefficients():
    X, y = numbers("multiclass")
    X = sparse.csr_array(X)
    assert_conforms(linear_model.LogisticRegression().fit(X, y).sparsify(), X, "linear")


def test_an_outlier_does_not_blur_its_own_curve():
    X, y = numbers()
    model = linear_model.Ridge().fit(X, y)
    X[0, 0] = 1e15
    curves = individual_conditional_expectation(model, X, method="linear")["x0"]
    truth = plain_loop(model.predict, X, 0, curves.grid_values)
    np.testing.assert_allclose(curves.individual, truth, atol=1e-12)


@pytest.mark.parametrize("scale", [1, 30, 3000], ids=["mild", "saturated", "beyond exp"])
def test_logistic_curves_keep_their_digits_near_zero(scale):
    X, y = numbers("binary")
    model = linear_model.LogisticRegression().fit(X, y)
    model.coef_ *= scale
    for j, curves in enumerate(individual_conditional_expectation(model, X).values()):
        truth = plain_loop(model.predict_proba, X, j, curves.grid_values)[1]
        np.testing.assert_allclose(curves.individual[0], truth, rtol=1e-10, atol=1e-300)
