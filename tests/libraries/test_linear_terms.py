"""The linear engine on statsmodels and glum, against their own `predict`."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from numpy.testing import assert_allclose
from scipy.special import expit

from sklearn_ice import audit_model, average_effects, find_flips, find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import assert_conforms

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": rng.normal(size=200),
        "b": rng.uniform(1, 3, 200),
        "count of k": rng.integers(0, 30, 200),
        "code": rng.integers(1, 4, 200),
        "g": rng.choice(["n", "s", "w"], 200),
        "flag": rng.random(200) < 0.4,
    }
)
SCORE = X["a"] * (X["b"] - 1.5) + (X["g"] == "s") / 2
DATA = X.assign(
    y=SCORE + rng.normal(size=200),
    event=1 * (rng.random(200) < expit(SCORE)),
    n=rng.poisson(np.exp(SCORE / 2)),
    grade=np.digitize(SCORE + rng.logistic(size=200), [-0.5, 1]),
)
TERMS = "a * b + a:g + C(code) * flag + g"
QUIET = {"disp": 0}


def loop(fit, **params):
    return lambda X: np.asarray(fit.predict(X, **params))


@pytest.mark.parametrize(
    "terms",
    [
        "a + b + code",
        TERMS,
        "0 + g + a:b:code",
        "C(g, Sum) * a + C(code, Treatment(2)) + Q('count of k'):b",
        "np.log(b) + bs(a, df=4, lower_bound=-9, upper_bound=9) + np.sqrt(b) + center(code)",
    ],
)
def test_terms(terms):
    fit = smf.ols(f"y ~ {terms}", DATA).fit()
    assert_conforms(fit, X, "linear", predict=loop(fit))
    few, every = (ice(fit, X, subsample=n, sample_weight=X["b"]) for n in (3, None))
    for name in every:
        assert_allclose(few[name].average, every[name].average, atol=1e-12)


@pytest.mark.parametrize(
    "make",
    [
        lambda: smf.logit(f"event ~ {TERMS}", DATA).fit(**QUIET),
        lambda: smf.probit(f"event ~ {TERMS}", DATA).fit(**QUIET),
        lambda: smf.mnlogit("grade ~ a * g + b", DATA).fit(**QUIET),
        lambda: smf.poisson(f"n ~ {TERMS}", DATA).fit(**QUIET),
        lambda: smf.negativebinomial("n ~ a + g", DATA).fit(**QUIET),
        lambda: smf.glm("event ~ a * g", DATA, family=sm.families.Binomial(CLOGLOG)).fit(),
        lambda: smf.gee("n ~ a + b", "code", DATA, family=sm.families.Poisson()).fit(),
        lambda: smf.mixedlm("y ~ a * b", DATA, groups="g").fit(),
        lambda: smf.rlm("y ~ a + g", DATA).fit(),
        lambda: smf.ols("y ~ a + g", DATA).fit_regularized(alpha=0.01),
    ],
)
@pytest.mark.filterwarnings("ignore:::statsmodels", "ignore:The MLE")
def test_every_link_gives_the_model_s_curves_and_an_exact_audit(make):
    fit = make()
    result = assert_conforms(fit, X, "linear", predict=loop(fit))
    if len(result.outputs) == 1:
        ends = [fit.predict(X.assign(a=end)) for end in (X["a"].min(), X["a"].max())]
        found = find_reversals(fit, X, "a", increasing=False)
        assert found.attrs["coverage"]["exact"]
        rises = (ends[1] - ends[0]).loc[lambda rise: rise > 0]
        assert_allclose(found["reversal"].sort_index(), rises)
    else:
        assert find_flips(fit, X, "a").attrs["coverage"]["exact"]


CLOGLOG = sm.families.links.CLogLog()


def test_a_fit_on_arrays_with_an_exposure_and_an_offset():
    numbers = sm.add_constant(X[["a", "b"]].to_numpy())
    params = {"exposure": X["b"].to_numpy(), "offset": X["code"].to_numpy() / 9}
    fit = sm.GLM(DATA["n"], numbers, sm.families.Poisson(), **params).fit()
    assert_conforms(fit, numbers, "linear", predict=loop(fit, **params), predict_params=params)
    checks = audit_model(fit, numbers, monotone={1: 1}, predict_params=params)
    assert checks["status"].item() == "passed"


def test_a_term_that_is_not_read_leaves_only_its_own_features_to_the_model():
    fit = smf.ols("y ~ I(a * b**2) + code + g", DATA).fit()
    result = assert_conforms(fit, X, "brute+linear", predict=loop(fit))
    assert "I(a * b ** 2)" in result.fallback_reason
    assert ice(fit, X, ["code", "g"]).method == "linear"
    checks = audit_model(fit, X, monotone={"b": 1, "code": 1})
    assert checks["exact"].tolist() == [False, True]


@pytest.mark.parametrize("term", ["I(a**2)", "a:np.sin(a)"])
def test_a_bent_term_is_never_taken_for_a_straight_one(term):
    fit = smf.ols(f"y ~ a + {term}", DATA).fit()
    assert not find_reversals(fit, X, "a").attrs["coverage"]["exact"]


@pytest.mark.filterwarnings("ignore:The InversePower")
def test_a_link_with_a_pole_is_searched():
    fit = smf.glm("b ~ a", DATA, family=sm.families.Gamma()).fit()
    assert_conforms(fit, X, "linear", predict=loop(fit))
    assert not find_reversals(fit, X, "a").attrs["coverage"]["exact"]


def test_a_formula_that_looks_at_other_rows_is_still_refused():
    with pytest.raises(ValueError, match="row by row"):
        ice(smf.ols("y ~ I(a / a.max()) + b", DATA).fit(), X)


def test_missing_values_are_the_model_s_to_answer():
    gaps = X.assign(a=X["a"].mask(X.index % 7 == 0), g=X["g"].mask(X.index % 9 == 0))
    fit = smf.ols("y ~ a * g + b", DATA).fit()
    with pytest.warns(UserWarning, match="not finite"):
        fast, slow = (ice(fit, gaps, method=x, include_missing=True) for x in ("linear", "brute"))
    for name in slow:
        assert_allclose(fast[name].individual, slow[name].individual, atol=1e-12)


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("formula", [None, "n ~ a * b + a:g + C(code) + `count of k`"])
def test_glum(formula, drop_first):
    frame = X.astype({"g": "category", "flag": int})
    model = GeneralizedLinearRegressor(
        family="poisson", alpha=0.01, drop_first=drop_first, formula=formula
    )
    model.fit(frame.assign(n=DATA["n"])) if formula else model.fit(frame, DATA["n"])
    params = {"offset": np.log(X["b"].to_numpy()), "sample_weight": X["code"].to_numpy()}
    assert_conforms(model, frame, "linear", predict=loop(model, **params), predict_params=params)
    assert find_reversals(model, frame, "a").attrs["coverage"]["exact"]


def test_glum_on_an_array():
    numbers = X[["a", "b"]].to_numpy()
    model = GeneralizedLinearRegressor(family="binomial").fit(numbers, DATA["event"])
    assert_conforms(model, numbers, "linear", predict=model.predict)


@pytest.mark.parametrize("method", ["auto", "brute"])
def test_more_contrasts_cost_no_more_calls_of_the_model(method, monkeypatch):
    fit = smf.ols(f"y ~ {TERMS}", DATA).fit()
    calls = []
    predict = type(fit.model).predict
    monkeypatch.setattr(
        type(fit.model), "predict", lambda *x, **k: calls.append(1) or predict(*x, **k)
    )
    average_effects(fit, X, ["a"], method=method)
    n_calls = len(calls)
    average_effects(fit, X, ["a", "b", "g", "code", "flag"], method=method)
    assert len(calls) == 2 * n_calls
