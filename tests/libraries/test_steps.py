"""Steps and pipelines from imbalanced-learn, category_encoders, feature-engine and skrub."""

import importlib

import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from numpy.testing import assert_allclose
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from skrub import TableVectorizer

from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._engines.pipeline.libraries import STEPS
from sklearn_ice._engines.pipeline.lineage import known_source
from tests.oracle import assert_conforms
from tests.samples import numbers, table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:feature_engine")

PARTS = "discretisation encoding imputation outliers selection transformation"
SETTINGS = {
    "ArbitraryDiscretiser": {"binning_dict": {"age": [0, 30, 50, 99]}},
    "ArbitraryOutlierCapper": {"max_capping_dict": {"age": 50}},
    "AddMissingIndicator": {"missing_only": False},
    "DecisionTreeDiscretiser": {"regression": False, "scoring": "roc_auc"},
    "DecisionTreeEncoder": {"regression": False, "scoring": "roc_auc"},
    "DropFeatures": {"features_to_drop": ["income"]},
    "RareLabelEncoder": {"n_categories": 2, "tol": 0.1},
    "WoEEncoder": {"fill_value": 0.01},
}


def make_step(kind):
    library, name = kind.split(".")
    parts = [f".{part}" for part in PARTS.split()] if library == "feature_engine" else [""]
    modules = [importlib.import_module(library + part) for part in parts]
    [module] = [module for module in modules if hasattr(module, name)]
    return getattr(module, name)(**SETTINGS.get(name, {}))


@pytest.mark.parametrize("kind", STEPS)
def test_every_known_step(kind):
    X, y = table("binary", dtype=object, gaps=False)
    rest = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder=SimpleImputer()
    )
    model = make_pipeline(make_step(kind), rest, LogisticRegression()).fit(X, y)
    assert known_source([model[0]], X.shape[1]) is not None
    assert_conforms(model, X[:20], "linear", grid_resolution=2, tolerance=1e-6)


def test_a_users_function_inside_skrub_cannot_scale_by_the_batch_unseen():
    X, y = table("binary", dtype=object, gaps=False)
    centre = FunctionTransformer(lambda age: age - age.mean())
    vectorizer = TableVectorizer(specific_transformers=[(centre, ["age"])])
    model = make_pipeline(vectorizer, LogisticRegression(max_iter=1000)).fit(X, y)
    with pytest.warns(UserWarning, match="spot"), pytest.raises(ValueError, match="row by row"):
        ice(model, X)


def test_a_sampler_does_nothing_at_prediction_time():
    X, y = numbers("multiclass")
    model = make_sampling_pipeline(StandardScaler(), RandomOverSampler(), LogisticRegression())
    assert_conforms(model.fit(X, y), X, "linear")


def test_splits_are_exact_through_the_numbers_that_skrub_passes_on():
    X, y = table("regression", dtype=object, gaps=False)
    X = X.assign(income=X["income"] * np.pi)  # which single precision rounds
    vectorizer = TableVectorizer(specific_transformers=[(FunctionTransformer(np.cos), ["age"])])
    model = make_pipeline(vectorizer, DecisionTreeRegressor(random_state=0)).fit(X, y)
    result = ice(model, X[:10], ["income"], grid_method="splits", reference=X)
    curves, cuts = result["income"].individual[0], result["income"].edges[1:-1]
    assert len(cuts) > 5
    for point, cut in enumerate(cuts):
        for value, expected in [(cut, point), (np.nextafter(cut, np.inf), point + 1)]:
            assert_allclose(model.predict(X[:10].assign(income=value)), curves[:, expected])
    with pytest.raises(ValueError, match="may not keep order"):
        ice(model, X, ["age"], grid_method="splits")
