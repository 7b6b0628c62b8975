import numpy as np
import pytest
from sklearn import config_context
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import partial_dependence
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import numbers

X, y = numbers()
ENGINES = {
    "brute": SVR().fit(X, y),
    "kernel": SVR().fit(X, y),
    "linear": Ridge().fit(X, y),
    "trees": RandomForestRegressor(3, random_state=0).fit(X, y),
}


@pytest.mark.slow
@pytest.mark.parametrize("working_memory", [1024, 0.01])
@pytest.mark.parametrize("method", ENGINES)
def test_a_subsample_keeps_the_weighted_average_of_all_rows(method, working_memory):
    model, weights = ENGINES[method], np.arange(len(X))
    options = {"sample_weight": weights, "grid_resolution": 9}
    with config_context(working_memory=working_memory):
        result = ice(model, X, method=method, subsample=7, random_state=0, **options)
    assert len(result.row_indices) == 7
    assert (np.diff(result.row_indices) > 0).all()
    assert np.array_equal(result.rows, X[result.row_indices])
    for position, curves in enumerate(result.values()):
        theirs = partial_dependence(model, X, [position], kind="both", method="brute", **options)
        np.testing.assert_allclose(curves.average, theirs["average"], atol=1e-12)
        np.testing.assert_allclose(curves.individual, theirs["individual"][:, result.row_indices])
        assert np.array_equal(curves.observed, X[result.row_indices, position])


def test_max_samples_limits_the_rows_evaluated_but_not_the_grid():
    model = ENGINES["kernel"]
    some, every = ice(model, X, max_samples=0.1, random_state=0), ice(model, X)
    assert len(some.row_indices) == 12
    np.testing.assert_allclose(
        some["x0"].average, every["x0"].individual[:, some.row_indices].mean(1)
    )


def test_batches_respect_working_memory_and_keep_a_rows_points_together():
    batches = []
    with config_context(working_memory=0.05):
        ice(lambda X: batches.append(X) or X[:, 0], X, [0], custom_values={0: range(10)})
    largest = max((one for one in batches if np.isin(one[:, 0], range(10)).all()), key=len)
    assert largest.nbytes <= 0.05 * 2**20
    assert len(largest) < 10 * len(X)
    assert (np.ptp(largest[:, 1].reshape(-1, 10), axis=1) == 0).all()


@pytest.mark.parametrize(
    "option",
    [
        {"subsample": 0},
        {"subsample": 1.5},
        {"max_samples": "all"},
        {"sample_weight": [1, 2]},
        {"sample_weight": -np.ones(len(X))},
        {"random_state": "seed"},
        {"random_state": -1},
        {"grid_resolution": 1},
        {"grid_method": "linear"},
        {"percentiles": (5, 95)},
        {"custom_values": [1, 2]},
        {"include_missing": "yes"},
        {"reference": X[:, :2]},
        {"response_method": "proba"},
        {"method": "recursion"},
        {"n_jobs": 0},
        {"verbose": "loud"},
    ],
    ids=lambda option: next(iter(option)),
)
def test_a_bad_option_is_named_before_any_prediction(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        ice(lambda X: pytest.fail("the model was called"), X, **option)
