import os
import subprocess
import sys

import numpy as np
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import assert_conforms, plain_loop
from tests.samples import numbers, table


def perceptron(task="regression", widths=(20, 9), **settings):
    kind = MLPClassifier if task in ("binary", "multiclass") else MLPRegressor
    return kind(hidden_layer_sizes=widths, max_iter=3, random_state=0, **settings)


@pytest.mark.parametrize("task", ["regression", "multioutput", "binary", "multiclass"])
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "identity"])
def test_every_activation_and_head(activation, task):
    X, y = numbers(task)
    assert_conforms(perceptron(task, activation=activation).fit(X, y), X, "network")


def test_a_poisson_loss_and_several_labels():
    X, y = numbers("multioutput")
    assert_conforms(perceptron(loss="poisson").fit(X, abs(y)), X, "network")
    assert_conforms(perceptron("binary").fit(X, y > 0), X, "network")


def test_predicted_classes():
    X, y = numbers("multiclass")
    assert_conforms(perceptron("multiclass").fit(X, y), X, "network", response_method="predict")


def test_sparse_rows():
    X, y = numbers()
    assert_conforms(perceptron().fit(X, y), sparse.csr_array(X), "network")


def test_levels_and_the_missing_point_through_a_pipeline():
    X, y = table(dtype=object)
    scaled = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["job", "home"]), remainder=scaled
    )
    model = make_pipeline(encoder, perceptron()).fit(X, y)
    result = assert_conforms(model, X, "network", include_missing=True)
    assert np.isnan(result["income"].grid_values[-1])


def test_a_group_of_columns():
    X, y = numbers()
    X = np.column_stack([X[:, :2], np.eye(6)[X[:, 2].astype(int)]])
    model, options = perceptron().fit(X, y), {"feature_groups": {"count": list(range(2, 8))}}
    found, truth = (ice(model, X, method=one, **options)["count"] for one in ("network", "brute"))
    np.testing.assert_allclose(found.individual, truth.individual, atol=1e-12)


def with_products(X):
    return np.column_stack([X, X[:, :2] * X[:, 2:3]])


@pytest.mark.parametrize("step", [PCA(3, whiten=True), FunctionTransformer(with_products)])
def test_steps_that_mix_columns(step):
    X, y = numbers()
    result = assert_conforms(make_pipeline(step, perceptron()).fit(X, y), X, "network")
    assert result.fallback_reason is None


def test_missing_values_are_refused_as_the_model_refuses_them():
    X, y = numbers()
    model = perceptron().fit(X, y)
    X[1, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        ice(model, X)


def test_units_that_have_switched_off_leave_no_rounding_behind():
    X, y = (part.astype(np.float32) for part in numbers())
    model = perceptron().fit(X, y)
    model.coefs_[0][0] = -abs(model.coefs_[0][0])
    grid = {0: np.r_[np.linspace(-3, 3, 20), 1e9]}
    assert_conforms(model, X, "network", features=[0], custom_values=grid, tolerance=1e-5)


def test_the_number_of_threads_does_not_matter():
    X, y = numbers(n_rows=1500)
    model = perceptron().fit(X, y)
    one, two = (ice(model, X, n_jobs=n_jobs)["x0"].individual for n_jobs in (1, 2))
    np.testing.assert_array_equal(one, two)


@pytest.mark.slow
def test_the_engine_travels_to_other_processes():
    X, y = numbers()
    with parallel_config("loky"):
        assert_conforms(perceptron().fit(X, y), X, "network", n_jobs=2)


@pytest.mark.slow
def test_a_small_job_loads_no_compiler_and_a_large_one_can_do_without():
    code = """if True:
        import sys
        import numpy as np
        from sklearn.neural_network import MLPRegressor
        from sklearn_ice import individual_conditional_expectation as ice

        X = np.random.default_rng(0).random((1000, 4))
        model = MLPRegressor(max_iter=1).fit(X, X[:, 0])
        print(ice(model, X[:300]).method, "numba" in sys.modules)
        result = ice(model, X)
        is_right = np.allclose(result.prediction, model.predict(X))
        print(result.method, "numba" in sys.modules, is_right)
    """
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.split() == ["brute", "False", "brute", "True", "True"]


@pytest.mark.parametrize("scale", [100, 1e5], ids=["saturated", "beyond exp"])
def test_a_last_sigmoid_keeps_its_digits_near_zero(scale):
    X, y = numbers("binary")
    model = MLPClassifier(5, max_iter=5, random_state=0).fit(X, y)
    model.coefs_[-1] *= scale
    curves = ice(model, X[:37], [0], method="network")["x0"]
    truth = plain_loop(model.predict_proba, X[:37], 0, curves.grid_values)[1]
    np.testing.assert_allclose(curves.individual[0], truth, rtol=1e-9, atol=1e-300)
