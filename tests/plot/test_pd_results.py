"""`pd_results` has every row and class, as in scikit-learn, computed when it is read."""

import pickle

import numpy as np
import pytest

from sklearn_ice import ICEDisplay

X = np.random.default_rng(0).random((4000, 2))


def drawn(weights):
    def model(X):
        return np.outer(X[:, 0] * X[:, 1], weights)

    return ICEDisplay.from_estimator(model, X, [0], target=1, subsample=5)


def test_the_undrawn_curves_are_computed_when_they_are_read():
    display = drawn([1, 2])
    assert len(pickle.dumps(display)) < 1e6
    [found] = display.pd_results
    truth = np.multiply.outer([1, 2], np.outer(X[:, 1], found.grid_values[0]))
    np.testing.assert_allclose(found.individual, truth)
    assert display.target_idx == 1


def test_an_unpickled_display_has_the_drawn_curves():
    display = pickle.loads(pickle.dumps(first := drawn([1, 2])))
    found = display.pd_results[0].individual[display.target_idx]
    np.testing.assert_array_equal(found, first.result["x0"].individual[0])


def test_a_model_that_has_changed_since_is_noticed():
    display = drawn(weights := [1, 2])
    weights[1] = 3
    with pytest.raises(RuntimeError, match="has changed since"):
        _ = display.pd_results
