import numpy as np
import pytest
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import RadiusNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PowerTransformer, StandardScaler
from sklearn.svm import SVC, SVR
from xgboost import XGBClassifier

from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers

FOREST = ensemble.RandomForestClassifier(4, max_depth=4, random_state=0)
BOOSTED = ensemble.HistGradientBoostingRegressor(max_iter=5)
SCALED = make_pipeline(StandardScaler(), LogisticRegression())


def vote(*models, **settings):
    members = [(f"m{i}", model) for i, model in enumerate(models)]
    return ensemble.VotingClassifier(members, **{"voting": "soft", **settings})


def stack(*models, **settings):
    members = [(f"m{i}", model) for i, model in enumerate(models)]
    return ensemble.StackingClassifier(members, cv=2, **settings)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "task", "engine"),
    [
        (
            TransformedTargetRegressor(BOOSTED, func=np.log, inverse_func=np.exp),
            "positive",
            "trees",
        ),
        (TransformedTargetRegressor(SVR(), transformer=PowerTransformer()), "positive", "kernel"),
        (TransformedTargetRegressor(transformer=StandardScaler()), "multioutput", "linear"),
        (MultiOutputRegressor(BOOSTED), "multioutput", "trees"),
        (CalibratedClassifierCV(FOREST, cv=2), "binary", "trees"),
        (CalibratedClassifierCV(FOREST, cv=2, method="isotonic"), "multiclass", "trees"),
        (
            CalibratedClassifierCV(ensemble.RandomForestClassifier(9, random_state=0), cv=2),
            "multiclass",
            "trees",
        ),
        (CalibratedClassifierCV(SVC(), cv=2, ensemble=False), "multiclass", "kernel"),
        (CalibratedClassifierCV(SCALED, cv=2, method="isotonic"), "binary", "linear"),
        (vote(FOREST, "drop", SCALED, weights=[1, 9, 3]), "multiclass", "linear+trees"),
        (vote(FOREST, QuadraticDiscriminantAnalysis()), "binary", "brute+trees"),
        (ensemble.VotingRegressor([("a", Ridge()), ("b", SVR())]), "regression", "kernel+linear"),
        (GridSearchCV(Ridge(), {"alpha": [1, 2]}), "regression", "linear"),
        (vote(FOREST, SCALED, voting="hard"), "multiclass", "linear+trees"),
        (ensemble.BaggingRegressor(SVR(), 3, max_features=2), "regression", "kernel"),
        (ensemble.BaggingClassifier(SCALED, 3, bootstrap_features=True), "multiclass", "linear"),
        (ensemble.BaggingClassifier(SVC(), 3), "multiclass", "kernel"),
        (ensemble.AdaBoostRegressor(Ridge(), n_estimators=4), "regression", "linear"),
        (ensemble.AdaBoostClassifier(LogisticRegression(), n_estimators=4), "binary", "linear"),
        (ensemble.AdaBoostClassifier(SVC(C=300), n_estimators=3), "multiclass", "kernel"),
        (stack(FOREST, "drop", SVC()), "binary", "kernel+trees"),
        (stack(FOREST, SCALED, passthrough=True), "multiclass", "linear+trees"),
        (stack(SCALED, SVC(), final_estimator=FOREST), "binary", "kernel+linear"),
        (OneVsRestClassifier(FOREST), "multiclass", "trees"),
        (OneVsRestClassifier(SVC()), "binary", "kernel"),
        (FixedThresholdClassifier(FOREST, threshold=0.25, pos_label=0), "binary", "trees"),
        (TunedThresholdClassifierCV(SVC(), cv=2), "binary", "kernel"),
    ],
    ids=lambda x: type(x).__name__ if hasattr(x, "fit") else x,
)
def test_wrappers_keep_the_inner_engine(model, task, engine):
    X, y = numbers(task)
    assert_conforms(model.fit(X, y), X, engine)
    if hasattr(model, "classes_"):
        assert_conforms(model, X, engine, response_method="predict")


def test_one_versus_rest_with_several_labels():
    X, y = numbers("multilabel")
    assert_conforms(OneVsRestClassifier(FOREST).fit(X, y), X, "trees")


@pytest.mark.slow
def test_bagged_members_that_missed_a_class():
    X, y = numbers("multiclass")
    y[:2] = -1
    model = ensemble.BaggingClassifier(SCALED, 6, max_samples=40, random_state=0).fit(X, y)
    assert {len(member.classes_) for member in model.estimators_} == {3, 4}
    assert_conforms(model, X, "linear")


def test_frozen_model_in_a_calibration():
    X, y = numbers("binary")
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    assert_conforms(frozen, X, "linear")
    assert_conforms(CalibratedClassifierCV(frozen).fit(X, y), X, "linear")


@pytest.mark.slow
def test_isotonic_cliffs_do_not_magnify_single_precision():
    X, y = numbers("binary", n_rows=300)
    model = CalibratedClassifierCV(XGBClassifier(n_estimators=20, n_jobs=1), method="isotonic")
    assert_conforms(model.fit(X, y), X, "trees", tolerance=1e-4)


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_what_is_not_composed():
    X, y = numbers("binary")
    model = TransformedTargetRegressor(RadiusNeighborsRegressor(9)).fit(X, y)
    assert_steps_aside(model, X, "RadiusNeighborsRegressor")
