"""Last quarter's result beside today's model, and a series of checkpoints."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

import sklearn_ice
from sklearn_ice import (
    Comparison,
    ICEDisplay,
    ICEReport,
    ICEResult,
    compare_models,
    find_subgroups,
    make_audit_scorer,
    summarize_features,
)
from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import table
from tests.workflows.test_cross_validation import X, y

OLD = HistGradientBoostingRegressor(max_iter=3).fit(X, y)
NEW = LinearRegression().fit(X, y)


def stored(result):
    file = io.BytesIO()
    result.save(file)
    return type(result).load(file)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [{}, {"response_method": "log_odds", "target": 0}, {"include_missing": True}],
)
def test_a_stored_result_compares_as_its_model_would(options):
    X, y = table("binary")
    old, new = (HistGradientBoostingClassifier(max_iter=n).fit(X, y) for n in (2, 6))
    options = options | {"sample_weight": np.arange(len(X)) % 3, "grid_resolution": 8}
    expected = compare_models({"new": new, "old": old}, X, **options)
    found = stored(compare_models({"new": new, "old": stored(ice(old, X, **options))}))
    assert list(found) == ["new", "old"]
    assert found["new"].method == "trees"
    pd.testing.assert_frame_equal(found["new"].to_frame(), expected["new"].to_frame())
    pd.testing.assert_frame_equal(found.summary(), expected.summary())


def test_of_a_sample_both_averages_are_of_the_kept_rows():
    result = stored(ice(OLD, X, ["a", ("a", "b")], subsample=20))
    for data in (None, X):
        comparison = compare_models({"Q1": result, "Q2": NEW}, data)
        for one in comparison.values():
            assert_array_equal(one.row_indices, result.row_indices)
            assert_allclose(one["a"].average, one["a"].individual.mean(axis=1))
        assert_allclose(comparison["Q2"].prediction[0], NEW.predict(result.rows))
    assert ICEDisplay(comparison).plot().axes_.size == 2


def test_pairs_are_compared_and_the_old_model_s_splits_prove_nothing_of_the_new():
    result = ice(OLD, X, [("a", "b")], grid_method="splits")
    comparison = compare_models({"Q1": result, "Q2": lambda X: np.sin(40 * X["a"]) / 1e3 + X["a"]})
    assert comparison["Q2"].pairs["a", "b"].average.shape == result.pairs["a", "b"].average.shape
    checks = ICEReport(comparison, monotone={"a": 1}).findings.query("check == 'monotone'")
    assert checks.set_index("model").loc["Q2", "status"] == "partial"


def test_a_column_that_was_not_stored_is_never_made_up():
    result = stored(ice(lambda X: X["a"] * X["c"], X))
    comparison = compare_models({"Q1": result, "Q2": lambda X: 2 * X["a"]})
    assert "lacks its values" in comparison["Q2"].skipped["b"]
    for reader in (NEW, lambda X: X["a"] * (X["b"] > 1)):
        with pytest.raises(ValueError, match=r"lacks the values of 'b'.*Pass the X"):
            compare_models({"Q1": result, "Q2": reader})
    assert_allclose(
        compare_models({"Q1": result, "Q2": NEW}, X)["Q2"].prediction[0], NEW.predict(X)
    )
    with pytest.raises(ValueError, match="X differs"):
        compare_models({"Q1": result, "Q2": NEW}, X[::-1])


def test_windows_must_be_passed_again():
    windows = np.random.default_rng(0).normal(size=(30, 4, 2))
    options = {"feature_names": ["u", "v"], "features": ["u", "v[-1]", ("v", "step")]}
    old, new = (lambda X: X.sum(axis=(1, 2))), (lambda X: (X**2).sum(axis=(1, 2)))
    result = stored(ice(old, windows, **options))
    with pytest.raises(ValueError, match="does not keep the model's inputs"):
        compare_models({"Q1": result, "Q2": new})
    found = compare_models({"Q1": result, "Q2": new}, windows)["Q2"]
    pd.testing.assert_frame_equal(found.to_frame(), ice(new, windows, **options).to_frame())


def test_what_changes_the_meaning_of_the_curves_must_be_the_same():
    in_units = ice(OLD, X, output_transform=np.exp)
    with pytest.raises(ValueError, match="computed with output_transform"):
        compare_models({"Q1": in_units, "Q2": NEW})
    both = compare_models({"a": in_units, "b": ice(OLD, X), "c": OLD}, output_transform=np.exp)
    assert both.summary()["disagreement"].max() == 0
    with pytest.raises(ValueError, match="differ in their scale"):
        compare_models({"Q1": in_units, "Q2": ice(lambda X: X["a"] ** 2, X, response_method="log")})
    with pytest.raises(ValueError, match="differ in their grids"):
        compare_models({"Q1": ice(OLD, X), "Q2": ice(NEW, X, grid_resolution=5)})
    with pytest.raises(ValueError, match="differ in their rows"):
        compare_models({"Q1": ice(OLD, X), "Q2": ice(NEW, X[::-1])})
    with pytest.raises(TypeError, match="no use for grid_resolution"):
        compare_models({"Q1": ice(OLD, X), "Q2": NEW}, grid_resolution=5)
    with pytest.raises(TypeError, match="needs X"):
        compare_models({"Q1": OLD, "Q2": NEW})


@pytest.mark.parametrize("path", sorted((Path(__file__).parents[1] / "stored").glob("result*.zip")))
def test_a_result_of_an_earlier_release_can_be_the_rival(path):
    result = ICEResult.load(path)
    comparison = compare_models({"then": result, "now": lambda X: 1 + np.asarray(X, float)[:, 0]})
    first = comparison["now"][next(iter(result))]
    assert_allclose(first.average[0], 1 + first.grid_values)


@pytest.mark.slow
def test_checkpoints_go_along_a_ramp_and_a_page_keeps_the_last():
    checkpoints = {f"epoch {n}": lambda X, n=n: n * X["a"] + X["b"] for n in range(1, 13)}
    comparison = stored(compare_models(checkpoints, X, grid_resolution=3, ordered=True))
    lines = ICEDisplay(comparison).plot(features=["a"]).lines_.ravel()
    lightness = [np.dot(to_rgb(line.get_color()), [0.3, 0.6, 0.1]) for line in lines]
    assert len(lightness) == 12
    assert (np.diff(lightness) < 0).all()
    summary = summarize_features(comparison)
    assert summary.index.names == ["model", "feature"]
    effects = summary.xs("a", level="feature")["effect"]
    assert_allclose(effects / effects.iloc[0], np.arange(1, 13))
    report = ICEReport(comparison)
    assert ">epoch 12</option>" in report.html()
    assert set(report.findings.query("check == 'effect'")["model"]) == {"epoch 12"}


def test_nothing_public_prints_as_an_address_and_a_table_keeps_names_as_text():
    named = X.rename(columns={"a": "<b>$a$"})
    result = ice(lambda X: X.iloc[:, 0] * X["b"], named, [(0, 1)], ale=True, grid_resolution=4)
    comparison = compare_models({"<i>": result, "same": result})
    objects = [result, result["b"], result["b"].ale, *result.pairs.values(), comparison]
    objects += [ICEDisplay(result), ICEReport(result), find_subgroups(result, "b")]
    classes = {one for one in vars(sklearn_ice).values() if isinstance(one, type)}
    assert set(map(type, objects)) == classes >= {Comparison}
    for one in [*objects, make_audit_scorer(protected=["b"])]:
        assert " at 0x" not in repr(one)
    for html in (result._repr_html_(), comparison._repr_html_()):
        assert "&lt;b&gt;$a$" in html
        assert "<b>" not in html
        assert "<i>" not in html
