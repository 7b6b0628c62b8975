import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline

from sklearn_ice import individual_conditional_expectation
from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers


def process(kernel, **settings):
    return GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None, **settings)


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (svm.SVR(), "regression"),
        (svm.SVR(gamma=300), "regression"),
        (svm.NuSVR(gamma="auto"), "regression"),
        (svm.SVC(), "binary"),
        (svm.SVC(), "multiclass"),
        (svm.SVC(decision_function_shape="ovo"), "multiclass"),
        (svm.NuSVC(), "binary"),
        (svm.OneClassSVM(), "regression"),
        (svm.SVC(kernel="linear"), "multiclass"),
        (svm.SVR(kernel="poly", coef0=1), "regression"),
        (KernelRidge(kernel="polynomial", degree=2), "multioutput"),
        (KernelRidge(kernel="rbf"), "multioutput"),
        (process(None), "regression"),
        (process(2 * RBF([1, 2, 3, 4]) + WhiteKernel() + 0.5, normalize_y=True), "multioutput"),
    ],
    ids=repr,
)
def test_every_model(model, task):
    X, y = numbers(task, n_rows=200)
    assert_conforms(model.fit(X, y), X[:40], "kernel")


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("response", ["predict_proba", "predict"])
@pytest.mark.parametrize("settings", [{}, {"break_ties": True, "kernel": "linear"}], ids=str)
@pytest.mark.filterwarnings("ignore:The `probability` parameter")
def test_probabilities_and_classes(task, response, settings):
    X, y = numbers(task)
    model = svm.SVC(probability=True, random_state=0, **settings).fit(X, 2 * y + 1)
    assert_conforms(model, X[:40], "kernel", response_method=response)


def test_single_precision_weights_that_cancel_are_left_to_the_model():
    X, y = (array.astype(np.float32) for array in numbers(n_rows=300))
    assert_conforms(KernelRidge(kernel="rbf").fit(X, y), X[:40], "kernel", tolerance=1e-4)
    model = KernelRidge(kernel="rbf", gamma=0.05, alpha=1e-4).fit(X, y)
    assert_steps_aside(model, X[:40], "cancel", tolerance=1e-2)


def test_unscaled_columns_and_outliers():
    X, y = numbers()
    X[:, 0] += 1e7
    X[:3, 1] = [1e4, -1e9, 1e150]
    assert_conforms(svm.SVR(gamma=0.5).fit(X[3:], y[3:]), X, "kernel")


@pytest.mark.parametrize("gamma", [0.01, 1, 100])
@pytest.mark.parametrize("outlier", [0, 30, 1e4])
@pytest.mark.parametrize("steps", [[], [PCA(3)]], ids=["axes", "oblique"])
def test_values_that_repeat_near_and_far_from_the_centres(steps, outlier, gamma):
    X, y = numbers()
    X[:, :3] = X[:, :3].round()
    model = make_pipeline(*steps, svm.SVR(gamma=gamma)).fit(X, y)
    X[0, 1] += outlier
    assert_conforms(model, X[:40], "kernel")


def test_sparse():
    X, y = numbers()
    X = sparse.csr_matrix(X)
    assert_conforms(svm.SVR().fit(X, y), X, "kernel")


def test_a_group_of_dummies():
    X, y = numbers()
    X = np.c_[X[:, :2], X[:, [2]] == [1, 2, 3]]
    model, groups = svm.SVR().fit(X, y), {"count": [2, 3, 4]}
    fast, slow = (
        individual_conditional_expectation(model, X, feature_groups=groups, method=method)["count"]
        for method in ("kernel", "brute")
    )
    np.testing.assert_allclose(fast.individual, slow.individual, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (svm.SVR(kernel="sigmoid"), "RBF"),
        (process(Matern()), "RBF"),
        (process(RBF() + RBF(2)), "RBF"),
    ],
)
def test_other_kernels_are_not_read(model, reason):
    X, y = numbers(n_rows=40)
    assert_steps_aside(model.fit(X, y), X, reason)


@pytest.mark.parametrize("steps", [[], [PCA(3)]])
def test_threads_share_out_the_sweeps_and_give_the_same_bits(steps, monkeypatch):
    X, y = numbers()
    model = make_pipeline(*steps, svm.SVR()).fit(X, y)
    alone = assert_conforms(model, X, "kernel", n_jobs=1)
    monkeypatch.setattr("sklearn_ice._engines.base.SMALL_JOB", 0)
    for name, curves in assert_conforms(model, X, "kernel", n_jobs=3).items():
        np.testing.assert_array_equal(curves.individual, alone[name].individual)
