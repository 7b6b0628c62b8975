"""Checks as a score in scikit-learn's searches."""

import pickle

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.tree import DecisionTreeRegressor

from sklearn_ice import find_flips, find_reversals, make_audit_scorer
from tests.workflows.test_cross_validation import X, y


def test_the_score_is_the_share_of_rows_that_offend_no_check():
    model = DecisionTreeRegressor(max_depth=4, random_state=1).fit(X, y)
    offends = np.zeros(len(X), bool)
    offends[find_reversals(model, X, "b", increasing=False)["position"]] = True
    offends[find_flips(model, X, "c", threshold=0)["position"]] = True
    scorer = make_audit_scorer(monotone={"b": -1}, protected=["c"], threshold=0)
    scorer = pickle.loads(pickle.dumps(scorer))
    assert 0 < scorer(model, X) == 1 - offends.mean() < 1
    weights = np.arange(len(X))
    assert scorer(model, X, y, sample_weight=weights) == np.average(~offends, weights=weights)
    assert repr(scorer) == "make_audit_scorer(monotone={'b': -1}, protected=['c'], threshold=0)"


@pytest.mark.parametrize("n_jobs", [None, pytest.param(2, marks=pytest.mark.slow)])
def test_a_search_finds_the_monotone_model_beside_another_score(n_jobs):
    search = GridSearchCV(
        HistGradientBoostingRegressor(max_iter=10, min_samples_leaf=3),
        {"monotonic_cst": [None, {"a": 1}]},
        scoring={"r2": "r2", "rises": make_audit_scorer(monotone={"a": "increasing"})},
        refit="rises",
        cv=2,
        n_jobs=n_jobs,
    ).fit(X, y, sample_weight=np.ones(len(X)))
    free, constrained = search.cv_results_["mean_test_rises"]
    assert free < constrained == 1


def test_limits_for_each_row_follow_the_rows_of_a_split():
    scorer = make_audit_scorer(protected=["a"], threshold=0, limits={"a": (X["a"], X["a"] + 0.5)})
    cv = cross_validate(LinearRegression(), X, y, scoring=scorer, return_estimator=True, cv=2)
    rows = X[:60]
    model = cv["estimator"][0]
    stays = (model.predict(rows) > 0) == (model.predict(rows.assign(a=rows["a"] + 0.5)) > 0)
    assert cv["test_score"][0] == stays.mean()


def test_what_was_not_judged_earns_no_score():
    scorer = make_audit_scorer(monotone={"a": 1})
    assert scorer(lambda X: X["a"].where(X["b"] > 0), X) == (X["b"] > 0).mean()
    with pytest.warns(UserWarning, match="NaN, since 'a' could not be checked"):
        assert np.isnan(scorer(lambda X: X["a"], X.assign(a=1.0)))


def test_bad_arguments_are_refused_before_any_fit():
    with pytest.raises(ValueError, match="nothing to check"):
        make_audit_scorer()
    with pytest.raises(TypeError, match="no use for max_share"):
        make_audit_scorer(protected=["a"], max_share=0.1)
    with pytest.raises(TypeError, match=r"unknown|Unknown"):
        make_audit_scorer(protected=["a"], taget=1)
