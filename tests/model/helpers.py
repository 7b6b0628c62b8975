"""What the tests of every library share."""

import numpy as np
import pandas as pd

from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import plain_loop

_RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(_RANDOM.normal(size=(300, 3)), columns=["u", "v", "w"])
AMOUNT = 2 * FRAME["u"] - FRAME["v"] + _RANDOM.normal(size=300)
LEVEL = np.digitize(AMOUNT, [-1, 1])
EXPOSURE = _RANDOM.uniform(2, 9, 300)
COUNT = _RANDOM.poisson(EXPOSURE * np.exp(0.4 * FRAME["u"] - 1))


def check(model, X, truth, *, column=0, tolerance=1e-5, **options):
    """The curves of one column are exactly the columns of `truth`, with none added or dropped."""
    result = ice(model, X, [column], grid_resolution=4, **options)
    [curves] = result.values()
    expected = plain_loop(truth, X, column, curves.grid_values)[:, result.row_indices]
    assert curves.individual.shape == expected.shape
    np.testing.assert_allclose(curves.individual, expected, rtol=tolerance, atol=tolerance)
    return result
