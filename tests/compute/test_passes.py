"""A small call's time goes to its passes through the model, so they are counted."""

from collections import Counter

import numpy as np
import pytest
from sklearn import config_context, get_config
from sklearn.decomposition import PCA
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._engines.pipeline import lineage
from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers

X, y = numbers("binary")


def watch(monkeypatch, kind, method, note):
    original = getattr(kind, method)
    monkeypatch.setattr(kind, method, lambda self, X: note(method) or original(self, X))


def test_a_pipelines_steps_run_once(monkeypatch):
    model, calls = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, y), []
    watch(monkeypatch, StandardScaler, "transform", calls.append)
    watch(monkeypatch, LogisticRegression, "predict_proba", calls.append)
    watch(monkeypatch, LogisticRegression, "predict", calls.append)
    assert ice(model, X).method == "linear"
    assert Counter(calls) == {"transform": 1, "predict_proba": 1, "predict": 1}


def test_the_spot_check_covers_the_pipelines_own_method(monkeypatch):
    model = make_pipeline(StandardScaler(), Ridge()).fit(X, y)
    predict = Pipeline.predict
    monkeypatch.setattr(Pipeline, "predict", lambda self, X: predict(self, X) + 1)
    with pytest.warns(UserWarning, match="spot"):
        assert_steps_aside(model, X, "disagreed")


def test_a_model_that_fails_the_spot_check_must_still_answer_row_by_row(monkeypatch):
    model = make_pipeline(FunctionTransformer(lambda X: X - X.mean(axis=0)), Ridge()).fit(X, y)
    by_column = lineage.Lineage(np.arange(4), np.ones(4, bool))
    monkeypatch.setitem(lineage._TRACERS, "sklearn.FunctionTransformer", lambda *_: by_column)
    with pytest.warns(UserWarning, match="spot"), pytest.raises(ValueError, match="row by row"):
        ice(model, X)


@pytest.mark.parametrize(
    "steps",
    [
        ["passthrough", StandardScaler(copy=False), PCA(3, copy=False)],
        [make_pipeline(StandardScaler(), PCA(3))],
        [StandardScaler().set_output(transform="pandas"), FunctionTransformer(lambda X: X**2)],
    ],
    ids=["in place", "nested", "frames"],
)
def test_a_pipeline_that_is_tapped_stays_as_it_was(steps):
    model = make_pipeline(*steps, Ridge()).fit(3 * X + 5, y)
    before = list(model.steps)
    assert_conforms(model, 3 * X + 5, "linear", predict=lambda X: model.predict(X.copy()))
    assert model.steps == before


@pytest.mark.parametrize("working_memory", [1024, 0.01], ids=["one chunk", "many"])
def test_the_spot_check_covers_the_steps(working_memory, monkeypatch):
    model = make_pipeline(StandardScaler(), Ridge()).fit(X, y)
    backwards = lineage.Lineage(np.arange(4)[::-1], np.ones(4, bool))
    monkeypatch.setitem(lineage._TRACERS, "sklearn.StandardScaler", lambda *_: backwards)
    with config_context(working_memory=working_memory), pytest.warns(UserWarning, match="spot"):
        assert_steps_aside(model, X, "disagreed")


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"max_samples": 70}, {"subsample": 70}])
@pytest.mark.parametrize("later", [[], [PCA(3)], [FunctionTransformer(lambda X: X.cumsum(axis=1))]])
def test_the_decision_behind_steps_is_still_that_of_predict(later, options, monkeypatch):
    last = FixedThresholdClassifier(LogisticRegression(), threshold=0.7)
    model = make_pipeline(StandardScaler(), *later, last).fit(3 * X + 5, y)
    assert ice(model, 3 * X + 5, **options).decision.thresholds == (0.7,)
    monkeypatch.setattr(type(last), "predict", lambda self, X: self.estimator_.predict(X))
    assert ice(model, 3 * X + 5, **options).decision.kind == "predict"


def test_a_cell_that_the_model_refuses_is_not_blamed_on_the_rows():
    model = make_pipeline(StandardScaler(), Ridge()).fit(X, y)
    with pytest.raises(ValueError, match=r"(?s)NaN.*varying feature 'x1'"):
        ice(model, X, custom_values={1: [0.0, np.nan]})
    with pytest.raises(ValueError, match=r"(?s)NaN.*asked for 8 of the rows"):
        ice(model, np.where([0, 0, 0, 1], np.nan, X))


@pytest.mark.parametrize(("allowed", "used"), [(1024, 8), (2, 2)])
def test_distances_to_stored_rows_are_measured_in_small_chunks(allowed, used, monkeypatch):
    gappy, seen = numbers(gaps=True, n_rows=40)[0], set()
    model = make_pipeline(KNNImputer(), Ridge()).fit(gappy, y[:40])
    watch(monkeypatch, KNNImputer, "transform", lambda _: seen.add(get_config()["working_memory"]))
    with config_context(working_memory=allowed):
        assert_conforms(model, gappy, "linear")
        assert get_config()["working_memory"] == allowed
    assert seen == {allowed, used}
