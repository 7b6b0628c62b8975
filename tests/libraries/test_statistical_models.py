import numpy as np
import pandas as pd
import polars as pl
import pygam
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from scipy.special import logit
from sklearn.exceptions import NotFittedError
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from statsmodels.miscmodels.ordinal_model import OrderedModel

from sklearn_ice import estimate_support
from sklearn_ice import individual_conditional_expectation as ice
from tests.model.helpers import AMOUNT, COUNT, EXPOSURE, FRAME, LEVEL, check

X = sm.add_constant(FRAME, prepend=False)
MODE = pd.Series(np.array(["bus", "car", "van"])[LEVEL])


@pytest.mark.parametrize("is_slim", [False, True])
@pytest.mark.parametrize("kind", [sm.OLS, sm.NegativeBinomial])
def test_statsmodels_columns(kind, is_slim):
    fit = kind(COUNT, X).fit(disp=0) if kind is not sm.OLS else kind(COUNT, X).fit()
    if is_slim:
        fit.summary()  # without which statsmodels forgets the names
        fit.remove_data()
    check(fit, X, fit.predict)
    with pytest.raises(ValueError, match="another order"):
        ice(fit, X.iloc[:, ::-1])
    with pytest.raises(ValueError, match="'const'"):
        ice(fit, FRAME)


def test_a_fit_that_has_lost_its_names():
    for fit in (sm.OLS(COUNT, X).fit(), sm.GLM(LEVEL > 0, X, sm.families.Binomial()).fit()):
        fit.remove_data()
        check(fit, X, fit.predict)


def test_what_statsmodels_cannot_be_asked():
    with pytest.raises(NotFittedError):
        ice(sm.OLS(AMOUNT, X), X)
    with pytest.raises(ValueError, match=r"row by row.*forecaster"):
        ice(sm.tsa.AutoReg(AMOUNT, 1, exog=FRAME).fit(), FRAME)
    with pytest.raises(ValueError, match="add_constant"):
        ice(sm.OLS(AMOUNT, X.to_numpy()).fit(), FRAME.to_numpy())


def test_a_logit_gives_probabilities():
    fit = smf.logit("y ~ u + v", FRAME.assign(y=(AMOUNT > 0) * 1)).fit(disp=0)
    check(fit, FRAME, lambda X: logit(fit.predict(X)), response_method="log_odds")
    check(fit, FRAME, lambda X: 1 - fit.predict(X), target=0)


def test_a_binomial_fit_of_text_predicts_its_first_level():
    data = FRAME.assign(y=np.where(AMOUNT > 0, "yes", "no"))
    fit = smf.glm("y ~ u", data, family=sm.families.Binomial()).fit()
    result = check(fit, FRAME, fit.predict)
    assert result.output_names == ["y[no]"]
    assert result["u"].average[0, 0] > 0.9


def test_classes_keep_their_labels():
    ordered = OrderedModel(MODE.astype(pd.CategoricalDtype(ordered=True)), FRAME).fit(disp=0)
    for fit, data in ((sm.MNLogit(MODE, X).fit(disp=0), X), (ordered, FRAME)):
        assert check(fit, data, fit.predict).output_names == ["bus", "car", "van"]
    for y in (LEVEL + 1, pd.Series(LEVEL + 1.0)):
        fit = sm.MNLogit(y, X).fit(disp=0)
        check(fit, X, lambda X, fit=fit: fit.predict(X)[0], target=1)


@pytest.mark.filterwarnings("ignore:.*not finite")
def test_a_formula_takes_gaps_repeated_labels_and_polars():
    gaps = FRAME.assign(v=FRAME["v"].where(LEVEL > 0))
    fit = smf.ols("y ~ u + v", gaps.assign(y=AMOUNT)).fit()
    for data in (gaps.set_axis(LEVEL), pl.from_pandas(gaps)):
        np.testing.assert_allclose(ice(fit, data, ["u"]).prediction[0], fit.predict(gaps))


@pytest.mark.parametrize(("name", "values"), [("exposure", EXPOSURE), ("offset", np.log(EXPOSURE))])
def test_statsmodels_exposure(name, values):
    glm = sm.GLM(COUNT, X, family=sm.families.Poisson(), **{name: values}).fit()
    for fit in (glm, sm.Poisson(COUNT, X, **{name: values}).fit(disp=0)):
        check(fit, X, lambda X, fit=fit: EXPOSURE * fit.predict(X), predict_params={name: values})
        assert ice(fit, X, ["u"]).quantity.remark == "per unit of exposure"


def test_glum_categoricals_formulas_and_offsets():
    data, offset = FRAME.assign(mode=MODE.astype("category")), np.log(EXPOSURE)
    for formula in ("u + mode + v:w", None):
        model = GeneralizedLinearRegressor(family="poisson", alpha=0.01, formula=formula)
        model.fit(data, COUNT, offset=offset)
        check(model, data, model.predict, column=3)
        check(
            model,
            data,
            lambda X, m=model: EXPOSURE * m.predict(X),
            predict_params={"offset": offset},
        )
    with pytest.raises(ValueError, match="another order"):
        ice(model, data.iloc[:, ::-1])


def test_pygam():
    model = pygam.LogisticGAM(n_splines=5).fit(FRAME, AMOUNT > 0)
    check(model, FRAME, model.predict_proba)
    check(model, FRAME, lambda X: 1 - model.predict_proba(X), target=0)


def test_survival_models():
    model = CoxPHSurvivalAnalysis().fit(FRAME, Surv.from_arrays(LEVEL > 0, EXPOSURE))
    check(model, FRAME, model.predict)
    with pytest.raises(ValueError, match="a StepFunction"):
        ice(model.predict_survival_function, FRAME)


def test_a_formula_says_which_columns_are_levels_and_which_is_the_response():
    data = FRAME[["u"]].assign(code=np.resize([1, 5, 9], len(FRAME)), y=2 * FRAME["u"])
    for fit in (
        smf.ols("y ~ u + C(code)", data).fit(),
        GeneralizedLinearRegressor(formula="y ~ u + C(code)", alpha=0.01).fit(data),
    ):
        result = ice(fit, data)
        assert result["code"].is_categorical
        assert "response" in result.skipped["y"]
        assert estimate_support(result, "u").mean() > 0.95


def test_a_variance_is_no_probability():
    result = ice(sm.Logit(LEVEL > 0, X).fit(disp=0), X, ["u"], predict_params={"which": "var"})
    assert result.quantity.scale == "prediction"


@pytest.mark.parametrize("kind", [sm.NegativeBinomialP, sm.GeneralizedPoisson])
@pytest.mark.filterwarnings("ignore:::statsmodels")
def test_count_models_that_take_one_number_as_the_exposure(kind):
    fit = kind(COUNT, X, exposure=EXPOSURE).fit(disp=0)
    result = ice(fit, X, ["u"], predict_params={"exposure": 1})
    np.testing.assert_allclose(result.prediction[0], fit.predict(X, exposure=1))


def test_glum_takes_a_column_of_which_it_made_no_term():
    rows = FRAME.assign(year=pd.Categorical(["2024"] * len(FRAME)))
    model = GeneralizedLinearRegressor(alpha=0.1, drop_first=True).fit(rows, COUNT)
    np.testing.assert_allclose(ice(model, rows, ["u"]).prediction[0], model.predict(rows))
