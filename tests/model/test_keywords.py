import numpy as np
import pandas as pd
import pytest

from sklearn_ice import individual_conditional_expectation as ice
from tests.model.helpers import EXPOSURE, FRAME, check


def claims(X, exposure, power=(1,)):
    return exposure * np.exp(X["u"]) ** power[0]


@pytest.mark.slow
@pytest.mark.parametrize("hold", [np.asarray, list, pd.Series])
@pytest.mark.parametrize("options", [{}, {"max_samples": 40}, {"subsample": 9, "n_jobs": 2}])
def test_an_array_follows_its_rows(hold, options):
    params = {"exposure": hold(EXPOSURE), "power": [2]}
    check(claims, FRAME, lambda X: claims(X, EXPOSURE, [2]), predict_params=params, **options)


def test_a_tuple_is_passed_whole():
    params = {"exposure": 1, "power": (2, 3, 4)}
    check(claims, FRAME[:3], lambda X: claims(X, 1, [2]), predict_params=params)


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"exposure": EXPOSURE[1:]}, "299 entries, but X has 300 rows"),
        ({"exposure": pd.Series(EXPOSURE).rename(str)}, "another index"),
        (EXPOSURE, "must be a dict"),
        ({"years": 1}, "'years' went to the model as given"),
    ],
)
def test_keywords_that_do_not_fit(params, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        ice(claims, FRAME, predict_params=params)
