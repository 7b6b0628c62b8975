import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from scipy.special import expit, softmax
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ice import individual_conditional_expectation as ice
from tests.model.helpers import AMOUNT, COUNT, EXPOSURE, FRAME, LEVEL, check

OFFSET = np.log(EXPOSURE)
CAT = {"iterations": 5, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
FEW = {"n_estimators": 5, "n_jobs": 1}


@pytest.mark.slow
@pytest.mark.parametrize("objective", ["count:poisson", "reg:tweedie"])
def test_xgboost_base_margin(objective):
    model = xgboost.XGBRegressor(objective=objective, **FEW).fit(FRAME, COUNT, base_margin=OFFSET)
    for form in (model, model.get_booster()):
        for given in (OFFSET, 0):
            margin = given + np.zeros(len(FRAME))
            params = {"base_margin": given}
            check(
                form,
                FRAME,
                lambda X, m=margin: model.predict(X, base_margin=m),
                predict_params=params,
            )
        with pytest.raises(ValueError, match=r"offset.*base_margin"):
            ice(form, FRAME, ["u"])
    check(model, FRAME, model.predict, predict_params={"base_margin": None})
    with pytest.raises(ValueError, match="zero exposure"):
        ice(model, FRAME, predict_params={"base_margin": np.full(len(FRAME), -np.inf)})


@pytest.mark.parametrize(
    "settings",
    [{}, {"subsample": 0.5}, {"base_score": 9}, {"booster": "dart"}, {"booster": "gblinear"}],
)
def test_xgboost_without_an_offset_gets_no_warning(settings):
    model = xgboost.XGBRegressor(objective="count:poisson", **FEW, **settings).fit(FRAME, COUNT)
    check(model, FRAME, model.predict)


@pytest.mark.parametrize("strategy", ["one_output_per_tree", "multi_output_tree"])
def test_xgboost_with_several_counts_gets_no_warning(strategy):
    model = xgboost.XGBRegressor(objective="count:poisson", multi_strategy=strategy, **FEW)
    check(model.fit(FRAME, np.c_[COUNT, LEVEL]), FRAME, model.predict)


def test_lightgbm_init_score():
    model = lightgbm.LGBMRegressor(objective="poisson", verbose=-1, **FEW)
    check(model.fit(FRAME, COUNT), FRAME, model.predict)
    model.fit(FRAME, COUNT, init_score=OFFSET)
    for form in (model, model.booster_):
        params = {"init_score": OFFSET}
        check(form, FRAME, lambda X: EXPOSURE * model.predict(X), predict_params=params)
        quantity = ice(form, FRAME, ["u"]).quantity
        assert quantity.noun(None) == "prediction per unit of exposure"
    with pytest.raises(ValueError, match=r"does not read 'base_margin'.*'init_score'"):
        ice(model, FRAME, predict_params={"base_margin": 0})


def test_the_init_score_of_a_lightgbm_classifier():
    model = lightgbm.LGBMClassifier(verbose=-1, sigmoid=0.5, **FEW).fit(FRAME, AMOUNT > 0)

    def score(X):
        return model.predict(X, raw_score=True)

    check(
        model,
        FRAME,
        lambda X: expit((score(X) + OFFSET) / 2),
        predict_params={"init_score": OFFSET},
    )
    model.fit(FRAME, LEVEL)
    starts = FRAME.to_numpy()
    check(
        model, FRAME, lambda X: softmax(score(X) + starts, 1), predict_params={"init_score": starts}
    )


def test_offsets_reach_through_pipelines_and_searches():
    steps = make_pipeline(
        StandardScaler(), lightgbm.LGBMRegressor(objective="poisson", verbose=-1, **FEW)
    )
    search = GridSearchCV(steps, {}, cv=2).fit(FRAME, COUNT)
    for form in (search, search.best_estimator_):
        params = {"init_score": OFFSET}
        check(form, FRAME, lambda X: EXPOSURE * search.predict(X), predict_params=params)


def test_catboost_baseline():
    model = catboost.CatBoostRegressor(loss_function="Poisson", **CAT)
    X = FRAME.assign(level=LEVEL.astype(str))
    model.fit(X, COUNT, baseline=OFFSET, cat_features=["level"])
    check(model, X, lambda X: EXPOSURE * model.predict(X), predict_params={"baseline": OFFSET})


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_classifiers_that_return_raw_scores(library, capfd):
    def loss(y, score):
        return expit(score) - y, expit(score) * expit(-score)

    if library == "lightgbm":
        model, raw = lightgbm.LGBMClassifier(objective=loss, verbose=-1, **FEW), "raw_score"
    else:
        model, raw = xgboost.XGBClassifier(objective="binary:logitraw", **FEW), "output_margin"
    model.fit(FRAME, AMOUNT > 0)

    def score(X):
        return model.predict(X, **{raw: True})

    check(model, FRAME, score)
    check(model, FRAME, lambda X: expit(score(X)), output_scale="logit")
    assert capfd.readouterr().out == ""


QUANTILES = ["quantile 0.1", "quantile 0.9"]


@pytest.mark.parametrize(
    ("model", "names"),
    [
        (
            xgboost.XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9], **FEW),
            QUANTILES,
        ),
        (catboost.CatBoostRegressor(loss_function="MultiQuantile:alpha=0.1,0.9", **CAT), QUANTILES),
        (
            catboost.CatBoostRegressor(loss_function="RMSEWithUncertainty", **CAT),
            ["mean", "variance"],
        ),
    ],
)
def test_named_outputs(model, names):
    assert check(model.fit(FRAME, AMOUNT), FRAME, model.predict).output_names == names
    for target in (names[1], 1):
        check(model, FRAME, lambda X: model.predict(X)[:, 1], target=target)


@pytest.mark.parametrize("names", [["2019", "2020", "2021"], ["0", "1", "2"], [7, 8, 9]])
def test_catboost_reads_digits_as_names(names):
    X = FRAME.set_axis(names, axis=1)
    with pytest.raises(ValueError, match="another order"):
        ice(catboost.CatBoostRegressor(**CAT).fit(X, AMOUNT), X.iloc[:, ::-1])
