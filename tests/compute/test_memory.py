import tracemalloc

import numpy as np
import pytest
from sklearn import config_context

from sklearn_ice import individual_conditional_expectation as ice


@pytest.fixture
def peak_mb():
    tracemalloc.start()
    yield lambda: tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()


@pytest.mark.slow
def test_a_long_grid_on_a_wide_table_is_built_in_pieces(peak_mb):
    X = np.random.default_rng(0).normal(size=(3, 2000))
    options = {"grid_resolution": 10_000, "grid_method": "uniform"}
    with config_context(working_memory=16):
        result = ice(lambda X: X[:, 0] * X[:, 1], X, [0, 1], **options)
    assert peak_mb() < 64  # the grids as one table take 150
    for (name, curves), other in zip(result.items(), X.T[[1, 0]]):
        assert np.array_equal(curves.individual[0], np.outer(other, curves.grid_values)), name


def test_a_result_that_is_too_large_is_refused_before_every_grid_is_built(peak_mb):
    X = np.random.default_rng(0).normal(size=(1000, 500))
    with pytest.raises(ValueError, match="8 GiB"):
        ice(lambda X: X[:, 0], X, grid_resolution=100_000, grid_method="uniform")
    assert peak_mb() < 128
