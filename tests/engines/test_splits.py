import numpy as np
import pytest
from sklearn import ensemble, preprocessing
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeRegressor

from sklearn_ice._data import as_table
from sklearn_ice._engines import UnsupportedModel, find_splits
from sklearn_ice._engines.inversion import last_before_crossing
from sklearn_ice._model import Predictor
from tests.samples import numbers

TREE = DecisionTreeRegressor(max_depth=4, random_state=0)
BOOSTED = ensemble.HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=3)


def edges_of(model, X, column):
    return find_splits(Predictor.of(model, "auto"), as_table(X[:8]), {})(column).thresholds


def with_column(X, column, values):
    cells = X.repeat(len(values), axis=0)
    cells[:, column] = np.tile(values, len(X))
    return cells


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64])
@pytest.mark.parametrize("final", [TREE, BOOSTED], ids=["single", "double"])
@pytest.mark.parametrize(
    "steps",
    [
        [SimpleImputer(add_indicator=True), StandardScaler()],
        [FunctionTransformer(np.log), SimpleImputer(), FunctionTransformer(np.negative)],
        [preprocessing.PowerTransformer("box-cox")],
        [preprocessing.QuantileTransformer(n_quantiles=20)],
        [make_column_transformer((StandardScaler(), [0]), ("passthrough", [0]))],
    ],
    ids=["scaled", "falling log", "box-cox", "quantiles", "twice"],
)
def test_the_model_changes_just_after_each_edge_and_nowhere_else(steps, final, dtype):
    X = np.random.default_rng(0).lognormal(5, size=(80, 1)).astype(dtype)
    model = clone(make_pipeline(*steps, final)).fit(X, np.sqrt(X[:, 0]))
    edges = edges_of(model, X, 0).astype(dtype)
    after = edges + 1 if dtype == np.int64 else np.nextafter(edges, dtype(np.inf))
    at, beyond = (model.predict(values[:, None]) for values in (edges, after))
    assert (at != beyond).all()
    np.testing.assert_array_equal(beyond[:-1], at[1:])
    assert (at[0], beyond[-1]) == tuple(model.predict(np.array([[X.min()], [X.max()]])))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int64, np.uint8])
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_step_that_only_casts_takes_no_search(precision, dtype):
    thresholds, calls = np.sort(np.random.default_rng(0).uniform(1, 250, 50)), []

    def cast(values):
        calls.append(len(values))
        return values.astype(precision).astype(float)

    edges = last_before_crossing(cast, thresholds, np.ones(1, dtype))[0].astype(dtype)
    assert len(calls) <= 4
    after = np.nextafter(edges, dtype(np.inf)) if edges.dtype.kind == "f" else edges + 1
    assert ((cast(edges) <= thresholds) & (thresholds < cast(after))).all()


@pytest.mark.parametrize(
    ("model", "task"),
    [
        (GridSearchCV(make_pipeline(StandardScaler(), TREE), {}, cv=2), "regression"),
        (TransformedTargetRegressor(TREE, func=np.log, inverse_func=np.exp), "positive"),
        (ensemble.VotingRegressor([("a", TREE), ("b", BOOSTED)]), "regression"),
        (ensemble.StackingRegressor([("a", TREE), ("b", BOOSTED)], cv=2), "regression"),
        (ensemble.BaggingRegressor(BOOSTED, 3, max_features=3, random_state=0), "regression"),
        (CalibratedClassifierCV(ensemble.RandomForestClassifier(2), cv=2), "binary"),
    ],
    ids=lambda x: type(x).__name__,
)
def test_a_wrapper_is_flat_between_its_members_edges(model, task):
    X, y = numbers(task)
    predict = getattr(model.fit(X, y), "predict_proba", model.predict)
    edges = edges_of(model, X, 0)
    starts = with_column(X[:20], 0, np.append(np.nextafter(edges, np.inf), -9))
    ends = with_column(X[:20], 0, np.append(edges[1:], [9, edges[0]]))
    np.testing.assert_allclose(predict(starts), predict(ends), rtol=1e-12)


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (make_pipeline(FunctionTransformer(np.sin), TREE), "order"),
        (make_pipeline(SimpleImputer(missing_values=0), TREE), "order"),
        (make_pipeline(preprocessing.Normalizer(), TREE), "column by column"),
        (ensemble.VotingRegressor([("a", TREE), ("b", Ridge())]), "Ridge is not a tree"),
        (ensemble.StackingRegressor([("a", TREE)], passthrough=True), "final estimator"),
    ],
)
def test_splits_that_cannot_be_known_are_refused(model, reason):
    X, y = numbers()
    with pytest.raises(UnsupportedModel, match=reason):
        edges_of(clone(model).fit(X, y), X, 0)
