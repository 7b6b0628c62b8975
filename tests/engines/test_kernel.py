import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge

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
        (KernelRidge(kernel="rbf"), "multioutput"),
        (process(None), "regression"),
        (process(2 * RBF([1, 2, 3, 4]) + WhiteKernel() + 0.5, normalize_y=True), "multioutput"),
    ],
    ids=repr,
)
def test_every_model(model, task):
    X, y = numbers(task, n_rows=200)
    assert_conforms(model.fit(X, y), X[:40], "kernel")


def test_unscaled_columns_and_outliers():
    X, y = numbers()
    X[:, 0] += 1e7
    X[:3, 1] = [1e4, -1e9, 1e150]
    assert_conforms(svm.SVR(gamma=0.5).fit(X[3:], y[3:]), X, "kernel")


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
