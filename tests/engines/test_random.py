"""Set ICE_RANDOM_MODELS to try more than the usual few."""

import os

import numpy as np
import pytest

from sklearn_ice import individual_conditional_expectation
from tests.engines.random_models import working_problem
from tests.oracle import plain_loop
from tests.samples import seeds

N_MODELS = int(os.environ.get("ICE_RANDOM_MODELS", "30"))


@pytest.mark.parametrize("seed", seeds(N_MODELS, quick=7))
def test_every_cell_equals_the_plain_loop(seed, record_property, no_job_is_small):
    model, X = working_problem(seed)
    for response in ("predict_proba", "decision_function", "predict"):
        if not hasattr(model, response):
            continue
        result = individual_conditional_expectation(
            model, X, response_method=response, grid_resolution=4
        )
        assert "brute" not in result.method, (model, result.fallback_reason)
        names = list(getattr(X, "columns", (f"x{j}" for j in range(X.shape[1]))))
        for name, curves in result.items():
            truth = plain_loop(getattr(model, response), X, names.index(name), curves.grid_values)
            found = curves.individual
            margin = 1e-7 * max(1, abs(truth).max())
            np.testing.assert_allclose(
                found, truth[-len(found) :], rtol=0, atol=margin, err_msg=f"{response} of {model}"
            )
            record_property(result.method, found.size)
