import numpy as np
import pytest
from scipy import sparse
from sklearn.naive_bayes import ComplementNB, GaussianNB, MultinomialNB

from tests.oracle import assert_conforms
from tests.samples import numbers


@pytest.mark.parametrize("response", ["predict_proba", "predict"])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("kind", [ComplementNB, GaussianNB, MultinomialNB])
def test_every_model(kind, task, response):
    X, y = numbers(task)
    X = abs(X) if kind is GaussianNB else sparse.csr_array(abs(X))
    assert_conforms(kind().fit(X, y), X, "bayes", response_method=response)


def test_a_column_that_was_constant_in_training_does_not_swamp_the_rest():
    X, y = numbers("binary")
    model = GaussianNB().fit(X * [1, 1, 1, 0], y)
    assert_conforms(model, np.c_[X[:, :3], 100 * X[:, 3]], "bayes", tolerance=1e-7)
