import numpy as np
import pandas as pd
import pytest
from sklearn import feature_selection, preprocessing
from sklearn.base import clone
from sklearn.compose import ColumnTransformer, make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import KNNImputer, MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor, RadiusNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from sklearn_ice import individual_conditional_expectation
from tests.oracle import assert_conforms
from tests.samples import numbers, table

pytestmark = pytest.mark.filterwarnings("ignore:Skipping features without any observed")


def closeness(distances):
    return 1 / (1 + distances)


FINALS = {
    "trees": RandomForestRegressor(3, random_state=0),
    "linear": Ridge(),
    "kernel": SVR(),
    "brute": RadiusNeighborsRegressor(1e9, weights=closeness),
}
NUMERIC_STEPS = [
    "passthrough",
    StandardScaler(copy=False),
    preprocessing.MinMaxScaler(clip=True),
    preprocessing.MaxAbsScaler(),
    preprocessing.RobustScaler(),
    preprocessing.Binarizer(),
    preprocessing.PowerTransformer(),
    preprocessing.QuantileTransformer(n_quantiles=20),
    preprocessing.KBinsDiscretizer(3, strategy="uniform"),
    preprocessing.KBinsDiscretizer(3, strategy="uniform", encode="ordinal"),
    preprocessing.SplineTransformer(include_bias=False),
    FunctionTransformer(np.tanh),
    feature_selection.SelectKBest(feature_selection.f_regression, k=2),
    feature_selection.RFE(Ridge()),
    feature_selection.VarianceThreshold(0.6),
    make_union(StandardScaler(), preprocessing.Binarizer()),
    make_pipeline(StandardScaler(), preprocessing.SplineTransformer()),
    ColumnTransformer(
        [("a", StandardScaler(), slice(2, 4)), ("b", "passthrough", [3, 0]), ("c", "drop", [1])],
        transformer_weights={"b": 2},
    ),
]
ENCODERS = [
    OneHotEncoder(),
    OneHotEncoder(drop="first", sparse_output=False),
    OneHotEncoder(drop="if_binary", min_frequency=20),
    OneHotEncoder(max_categories=3, drop="first", handle_unknown="infrequent_if_exist"),
    preprocessing.OrdinalEncoder(encoded_missing_value=-1),
    preprocessing.TargetEncoder(),
    make_pipeline(SimpleImputer(strategy="most_frequent", add_indicator=True), OneHotEncoder()),
]


def prepared(encoder, final, **settings):
    numeric = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (encoder, ["job", "home"]),
        (numeric, make_column_selector(dtype_include="number")),
        **settings,
    )
    return clone(make_pipeline(columns, final))


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["trees", "linear", "kernel"])
@pytest.mark.parametrize("step", NUMERIC_STEPS, ids=lambda step: type(step).__name__)
def test_numeric_steps(step, engine):
    X, y = numbers(n_rows=60)
    X += np.arange(4)
    model = clone(make_pipeline(step, FINALS[engine])).fit(X.copy(), y)
    assert_conforms(model, X, engine, predict=lambda X: model.predict(X.copy()))


@pytest.mark.parametrize("engine", FINALS)
@pytest.mark.parametrize("encoder", ENCODERS, ids=repr)
@pytest.mark.slow
def test_encoders_with_missing_values(encoder, engine):
    X, y = table(dtype=object)
    model = prepared(encoder, FINALS[engine]).fit(X, y)
    assert_conforms(model, X, engine, features=["income", "job", "age"], include_missing=True)


@pytest.mark.parametrize("engine", FINALS)
@pytest.mark.parametrize("output", ["sparse", "pandas", "polars"])
@pytest.mark.slow
def test_output_containers(output, engine):
    X, y = table()
    encoder = OneHotEncoder(sparse_output=output == "sparse")
    model = prepared(encoder, FINALS[engine], sparse_threshold=1)
    model.set_output(transform=None if output == "sparse" else output)
    assert_conforms(model.fit(X, y), X, engine, features=["income", "job"])


@pytest.mark.slow
@pytest.mark.parametrize("engine", FINALS)
def test_outputs_that_are_constant_along_the_grid_still_belong_to_their_feature(engine):
    X, y = table(dtype=object)
    model = prepared(OneHotEncoder(handle_unknown="ignore"), FINALS[engine]).fit(X, y)
    grids = {"job": ["nurse", "unheard of"]}
    assert_conforms(model, X, engine, features=["income", "job"], custom_values=grids)


def test_imputer_that_drops_an_empty_column():
    X, y = numbers(gaps=True)
    training = np.c_[np.full(len(X), np.nan), X[:, 1:]]
    union = make_union(SimpleImputer(), MissingIndicator())
    assert_conforms(make_pipeline(union, Ridge()).fit(training, y), X, "linear")


@pytest.mark.slow
def test_multiclass_target_encoder_in_a_search():
    X, y = table("multiclass")
    pipeline = prepared(preprocessing.TargetEncoder(), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1, 2]}, cv=2)
    assert_conforms(search.fit(X, y), X, "linear")


@pytest.mark.slow
@pytest.mark.parametrize(
    "step",
    [
        PCA(),
        KNNImputer(),
        preprocessing.Normalizer(),
        preprocessing.PolynomialFeatures(),
        FunctionTransformer(lambda X: X - X.mean(axis=1, keepdims=True)),
    ],
    ids=lambda step: type(step).__name__,
)
@pytest.mark.parametrize("engine", FINALS)
def test_steps_that_mix_columns_keep_the_engine(step, engine):
    X, y = numbers(gaps=isinstance(step, KNNImputer))
    assert_conforms(clone(make_pipeline(step, FINALS[engine])).fit(X, y), X[:30], engine)


def test_an_unknown_level_raises_the_encoders_own_error():
    X, y = table(dtype=object)
    model = prepared(OneHotEncoder(), Ridge()).fit(X, y)
    with pytest.raises(ValueError, match="unknown categor") as raised:
        individual_conditional_expectation(model, X, custom_values={"job": ["monk"]})
    assert "'job'" in raised.value.__notes__[0]


@pytest.mark.slow
def test_the_steps_run_on_rows_and_grids_not_on_their_product(monkeypatch):
    X, y = numbers()
    model = make_pipeline(StandardScaler(), RadiusNeighborsRegressor(1e9, weights=closeness)).fit(
        pd.DataFrame(X), y
    )
    seen, transform = [], StandardScaler.transform
    monkeypatch.setattr(
        StandardScaler, "transform", lambda self, X: seen.append(len(X)) or transform(self, X)
    )
    individual_conditional_expectation(model, pd.DataFrame(X))
    assert sum(seen) < 5 * len(X)  # with the probe of the model


def test_a_named_engine_that_cannot_follow_a_step_raises():
    X, y = numbers()
    model = make_pipeline(preprocessing.Normalizer(), KNeighborsRegressor()).fit(X, y)
    with pytest.raises(ValueError, match="same values for every row"):
        individual_conditional_expectation(model, X, method="neighbors")
