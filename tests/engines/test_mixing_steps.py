"""Steps that mix columns: those that fold into the model, and those that run on every cell."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context, decomposition
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from sklearn.svm import SVC, SVR
from xgboost import XGBRegressor

from sklearn_ice import individual_conditional_expectation
from sklearn_ice._engines.pipeline import incremental
from tests.engines.random_models import with_ratio
from tests.oracle import assert_conforms
from tests.samples import numbers, table

FINALS = {"trees": RandomForestRegressor(3, random_state=0), "linear": Ridge(), "kernel": SVR()}


def count_rows(monkeypatch, kind):
    seen, transform = [], kind.transform
    monkeypatch.setattr(
        kind, "transform", lambda self, X: seen.append(len(X)) or transform(self, X)
    )
    return seen


@pytest.mark.slow
@pytest.mark.parametrize("response", ["decision_function", "predict"])
@pytest.mark.parametrize(
    ("final", "engine"),
    [(LogisticRegression(), "linear"), (SVC(), "kernel"), (SVC(kernel="poly"), "kernel")],
)
@pytest.mark.parametrize(
    "steps",
    [
        [decomposition.PCA(3, whiten=True)],
        [decomposition.TruncatedSVD(3), StandardScaler(), decomposition.FactorAnalysis(2)],
        [LinearDiscriminantAnalysis()],
    ],
    ids=lambda steps: type(steps[0]).__name__,
)
def test_affine_steps_fold(steps, final, engine, response, monkeypatch):
    X, y = numbers("multiclass")
    X = pd.DataFrame(X + 5, columns=list("abcd"))
    model = clone(make_pipeline(*steps, final)).fit(X, y)
    assert_conforms(model, X, engine, response_method=response)
    seen = count_rows(monkeypatch, type(steps[0]))
    individual_conditional_expectation(model, X, response_method=response)
    assert sum(seen) < len(X)


def test_folding_into_a_wrapper_from_sparse_or_single_precision_data():
    X, y = numbers("binary")
    model = make_pipeline(decomposition.TruncatedSVD(3), CalibratedClassifierCV(SVC(), cv=2))
    assert_conforms(model.fit(sparse.csr_matrix(X), y), sparse.csr_matrix(X), "kernel")
    X = X.astype(np.float32)
    assert_conforms(model.fit(X, y), X, "kernel", tolerance=1e-4)


@pytest.mark.parametrize("gamma", [0.3, 30])
def test_a_kernel_behind_pca_far_from_its_centres(gamma):
    X, y = numbers()
    model = make_pipeline(decomposition.PCA(3), SVR(gamma=gamma)).fit(X, y)
    X[:2, 1] = [300, -1e6]
    assert_conforms(model, X, "kernel")


@pytest.mark.parametrize("after", ["passthrough", StandardScaler()])
@pytest.mark.parametrize("settings", [{"degree": (2, 3)}, {"interaction_only": True}], ids=str)
def test_polynomial_terms_fold(settings, after, monkeypatch):
    X, y = numbers("multioutput")
    model = make_pipeline(PolynomialFeatures(**settings), after, Ridge()).fit(X, y)
    assert_conforms(model, X, "linear")
    seen = count_rows(monkeypatch, PolynomialFeatures)
    individual_conditional_expectation(model, X)
    assert sum(seen) < len(X)


@pytest.mark.parametrize("output", ["default", "sparse", "pandas", "polars"])
@pytest.mark.parametrize("engine", FINALS)
@pytest.mark.slow
def test_ratios_before_a_column_transformer(engine, output):
    X, y = table()
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=output == "sparse"), ["job", "home"]),
        (make_pipeline(SimpleImputer(), Normalizer()), ["age", "ratio"]),
        remainder=SimpleImputer(),
        sparse_threshold=1,
    ).set_output(transform=None if output == "sparse" else output)
    model = make_pipeline(FunctionTransformer(with_ratio), columns, clone(FINALS[engine]))
    assert_conforms(model.fit(X, y), X[:40], engine)


def test_known_steps_after_an_unknown_one_do_not_run_on_every_cell(monkeypatch):
    X, y = table()
    columns = make_column_transformer((OneHotEncoder(), ["job", "home"]), remainder=SimpleImputer())
    model = make_pipeline(FunctionTransformer(with_ratio), columns, Ridge()).fit(X, y)
    seen = count_rows(monkeypatch, OneHotEncoder)
    individual_conditional_expectation(model, X)
    assert max(seen) <= 2 * len(X)


@pytest.mark.parametrize("engine", FINALS)
def test_a_change_to_one_rare_cell_is_seen(engine):
    X, y = numbers()

    def spike(Z):
        return np.c_[Z[:, :3], Z[:, 3] + 5 * ((Z[:, 0] == X[77, 0]) & (Z[:, 2] == 4))]

    model = make_pipeline(FunctionTransformer(spike), clone(FINALS[engine])).fit(X, y)
    assert_conforms(model, X, engine)


@pytest.mark.slow
def test_a_step_that_makes_categories_from_the_rows_it_is_given():
    X, y = table(dtype=object)
    categorise = FunctionTransformer(lambda X: X.astype({"job": "category", "home": "category"}))
    model = make_pipeline(categorise, HistGradientBoostingRegressor(max_iter=5)).fit(X, y)
    assert_conforms(model, X, "trees")


def test_a_text_branch_runs_only_for_its_own_column():
    X, y = table(dtype=object, gaps=False)
    columns = make_column_transformer((CountVectorizer(), "job"), (StandardScaler(), ["age"]))
    assert_conforms(make_pipeline(columns, Ridge()).fit(X, y), X, "linear")


def test_a_step_that_writes_into_its_input():
    X, y = numbers()
    model = make_pipeline(Normalizer(copy=False), Ridge()).fit(X.copy(), y)
    assert_conforms(model, X, "linear", predict=lambda X: model.predict(X.copy()))
    np.testing.assert_array_equal(X, numbers()[0])


def test_an_error_in_an_unknown_step_is_the_steps_own():
    def refuse(X):
        if (X == 99).any():
            raise ZeroDivisionError
        return X

    X, y = numbers()
    model = make_pipeline(FunctionTransformer(refuse), Ridge()).fit(X, y)
    with pytest.raises(ZeroDivisionError) as raised:
        individual_conditional_expectation(model, X, custom_values={1: [99]})
    assert "'x1'" in raised.value.__notes__[0]


@pytest.mark.parametrize("engine", FINALS)
def test_a_change_that_a_later_step_drops(engine):
    X, y = numbers()
    mix = FunctionTransformer(lambda X: np.c_[X[:, 1:], X[:, 0] * X[:, 1]])
    keep = make_column_transformer(("passthrough", [0, 1]))
    assert_conforms(make_pipeline(mix, keep, clone(FINALS[engine])).fit(X, y), X, engine)


@pytest.mark.slow
@pytest.mark.parametrize("engine", FINALS)
def test_derived_columns_are_an_unknown_step_before_the_model(engine):
    X, y = table(gaps=False)
    derived = {"ratio": lambda X: X["income"] / X["age"]}
    X = X.assign(**derived)
    columns = make_column_transformer((OneHotEncoder(), ["job", "home"]), remainder=SimpleImputer())
    model = make_pipeline(columns, clone(FINALS[engine])).fit(X, y)
    assert_conforms(
        model, X, engine, derived=derived, predict=lambda X: model.predict(X.assign(**derived))
    )


def test_a_keyword_for_each_row_passes_every_kind_of_step():
    X, y = numbers()
    margin = X[:, 1] ** 2
    model = make_pipeline(StandardScaler(), Normalizer(), XGBRegressor(n_estimators=5, n_jobs=1))
    assert_conforms(
        model.fit(X, y, xgbregressor__base_margin=margin),
        X,
        "trees",
        predict=lambda X: model.predict(X, base_margin=margin),
        predict_params={"base_margin": margin},
        tolerance=1e-5,
    )


@pytest.mark.parametrize("engine", FINALS)
@pytest.mark.parametrize(
    "step", [Normalizer(), decomposition.PCA(3), PolynomialFeatures()], ids=str
)
@pytest.mark.slow
def test_groups_and_pairs_in_small_chunks(step, engine):
    X, y = numbers()
    X = np.c_[X[:, :2], X[:, [2]] == [1, 2, 3]]
    model = clone(make_pipeline(step, FINALS[engine])).fit(X, y)
    options = {"feature_groups": {"count": [2, 3, 4]}, "grid_resolution": 4}
    with config_context(working_memory=0.02):
        fast, slow = (
            individual_conditional_expectation(model, X, ["count", (0, 1)], method=x, **options)
            for x in (engine, "brute")
        )
    np.testing.assert_allclose(fast["count"].individual, slow["count"].individual, atol=1e-10)
    [found], [truth] = fast.pairs.values(), slow.pairs.values()
    np.testing.assert_allclose(found.average, truth.average, atol=1e-10)


@pytest.mark.parametrize("as_frame", [False, True])
@pytest.mark.parametrize("step", [KNNImputer(), FunctionTransformer(np.nan_to_num)])
def test_blocks_of_rows_may_differ_in_the_columns_that_a_step_changes(step, as_frame, monkeypatch):
    X, y = numbers(n_rows=60)
    X[:3, 0] = X[-2:, 1] = np.nan
    X = pd.DataFrame(X, columns=list("abcd")) if as_frame else X
    model = make_pipeline(clone(step), clone(FINALS["trees"])).fit(X, y)
    whole = individual_conditional_expectation(model, X, grid_resolution=7, n_jobs=1)
    monkeypatch.setattr(incremental, "_NUMBERS_AT_ONCE", 200)
    for name, curves in assert_conforms(model, X, "trees").items():
        np.testing.assert_array_equal(curves.individual, whole[name].individual)


@pytest.mark.parametrize(
    ("function", "is_by_column"),
    [
        (lambda X: X.clip(-1, np.arange(12) / 6), True),
        (lambda X: X - X.sum(axis=1, keepdims=True), False),  # which rounds by the layout
        (lambda X: X.view("c16").imag, False),  # which needs each row in one piece
    ],
)
def test_a_step_gets_its_cells_by_column_only_if_no_bit_changes(function, is_by_column):
    X = np.random.default_rng(0).normal(size=(300, 12))
    are_by_column = []

    def step(cells):
        if len(cells) > len(X):
            are_by_column.append(cells.flags.f_contiguous)
        return function(cells)

    model = make_pipeline(FunctionTransformer(step), HistGradientBoostingRegressor(max_iter=5))
    individual_conditional_expectation(model.fit(X, X[:, 1]), X, [1])
    assert any(are_by_column) == is_by_column
    assert_conforms(model, X, "trees", features=[1, 2])
