import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier

from sklearn_ice import find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import numbers


def test_the_largest_fall_from_an_earlier_peak():
    paths = np.array([[0, 1, 2, 3, 4], [0, 5, 4, 2, 9], [3, 2, 2, 4, 4]])
    X = pd.DataFrame({"step": 0, "path": range(3)}, index=list("abc"))
    result = ice(
        lambda X: paths[X["path"], X["step"]], X, ["step"], custom_values={0: [4, 0, 3, 1, 2]}
    )
    found = find_reversals(result, "step")
    assert found.reset_index().to_numpy().tolist() == [["b", 3, 1, 3, 1], ["c", 1, 0, 1, 2]]
    assert list(find_reversals(result, "step", tolerance=1).index) == ["b"]
    assert find_reversals(result, "step", increasing=False)["reversal"].tolist() == [9, 4, 2]


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingClassifier(monotonic_cst=[1, 0, 0, 0], min_samples_leaf=3),
        XGBClassifier(monotone_constraints=(1, 0, 0, 0), n_jobs=1),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("method", ["trees", "brute"])
def test_a_constrained_model_has_none(model, method):
    X, y = numbers("binary", n_rows=300, gaps=True)
    result = ice(model.fit(X, y), X, grid_method="splits", include_missing=True, method=method)
    assert find_reversals(result, "x0").empty
    assert not find_reversals(result, "x1").empty


def test_of_all_grids_only_the_splits_answer_for_a_narrow_dip():
    X = np.arange(5000.0)[:, None]
    model = DecisionTreeRegressor().fit(X, X[:, 0] != 2510)
    with pytest.raises(ValueError, match=r"for drawing.*find_reversals\(model, X, 'x0'\)"):
        find_reversals(ice(model, X), "x0")
    found = find_reversals(ice(model, X, grid_method="splits"), "x0")
    assert (len(found), *found.iloc[0][["reversal", "end"]]) == (5000, 1, 2510)
