"""Statistics against their formulas, with weights and gaps, and what they say that they cover."""

import numpy as np
import pandas as pd
import pytest

from sklearn_ice import (
    ICEDisplay,
    cluster_curves,
    estimate_support,
    find_subgroups,
    h_statistic,
    summarize_features,
)
from sklearn_ice import individual_conditional_expectation as ice

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.integers(0, 5, 300) ** 2.0, "b": RNG.normal(size=300)})
X["g"] = RNG.choice(list("uvw"), 300)
WEIGHTS = RNG.integers(0, 4, 300)
SIZES = ["effect", "average_effect", "heterogeneity"]


def model(X):
    return (X["a"] - 3) * (np.sign(X["b"]) + 0.5) + (X["g"] == "u")


def shapes_and_weights(curves, weights, points=slice(None)):
    grid = (curves.counts + 1 / len(curves.counts))[points]
    values = curves.individual[0][weights > 0][:, points]
    return values - np.average(values, 1, grid)[:, None], weights[weights > 0], grid


def sizes(shapes, rows, grid):
    mean = np.average(shapes, 0, rows)
    squares = [np.average(shapes**2, 0, rows), mean**2, np.average((shapes - mean) ** 2, 0, rows)]
    return np.sqrt(np.average(squares, 1, grid))


def test_the_summary_follows_its_formulas():
    result = ice(model, X, sample_weight=WEIGHTS, percentiles=(0.1, 0.9))
    summary = summarize_features(result, support=True)
    for name, curves in result.items():
        expected = sizes(*shapes_and_weights(curves, WEIGHTS))
        np.testing.assert_allclose(summary.loc[name, SIZES].astype(float), expected, atol=1e-12)
        share = np.average(estimate_support(result, name).mean(axis=1), weights=WEIGHTS)
        assert summary.loc[name, "supported"] == pytest.approx(share)
    assert summary["effect"].is_monotonic_decreasing


def test_the_average_effect_is_that_of_every_evaluated_row():
    whole, few = (summarize_features(ice(model, X, "a", subsample=n)) for n in (None, 9))
    assert few["average_effect"].item() == pytest.approx(whole["average_effect"].item())
    assert few.attrs["coverage"] == {"rows": 9, "of_rows": 300, "omitted": []}


def test_subgroups_follow_their_formulas():
    result = ice(lambda X: model(X) + X["a"] * X["b"] / 9, X, "a", sample_weight=WEIGHTS)
    groups = find_subgroups(result, "a")
    shapes, rows, grid = shapes_and_weights(result["a"], WEIGHTS)
    labels = groups.labels.to_numpy()[WEIGHTS > 0]
    means = np.array([np.average(shapes[labels == k], 0, rows[labels == k]) for k in (0, 1)])
    expected = {
        "rows": np.bincount(groups.labels),
        "share": np.bincount(labels, rows) / rows.sum(),
        "effect": np.sqrt(np.average(means**2, 1, grid)),
        "change": means[:, -1] - means[:, 0],
    }
    np.testing.assert_allclose(groups.table[list(expected)], pd.DataFrame(expected))
    between, whole = sizes(means[labels], rows, grid)[2], sizes(shapes, rows, grid)[2]
    assert groups.explained == pytest.approx((between / whole) ** 2)


@pytest.mark.parametrize("seed", range(5))
def test_a_row_without_weight_satisfies_the_rule_of_its_label(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(0, 2, 300)
    data = X.assign(b=X["b"].mask((weights == 0) & (rng.random(300) < 0.1)))
    data["g"] = data["g"].mask((weights == 0) & (rng.random(300) < 0.1), "z")
    result = ice(
        lambda X: X["a"] * (1 * (X["b"] > 0) + (X["g"] == "u")), data, "a", sample_weight=weights
    )
    groups = find_subgroups(result, "a")
    assert len(groups.rules) == 4
    for label, rule in enumerate(groups.rules):
        query = rule.replace("or missing", "or b != b").replace("{", "['").replace("}", "']")
        assert data.eval(query.replace(", ", "', '")).equals(groups.labels == label), rule


def test_clusters_are_fitted_to_the_rows_that_have_weight():
    data = pd.DataFrame({"a": np.arange(30.0), "slope": np.repeat([1, 2, 100], 10)})
    result = ice(lambda X: X["a"] * X["slope"], data, "a", sample_weight=data["slope"] < 9)
    assert cluster_curves(result, "a", 2).tolist() == [1] * 10 + [0] * 20


def test_rows_that_predict_nan_are_left_out_of_every_average():
    def gapped(X):
        return model(X).where(X["b"].notna())

    data, options = X.assign(b=X["b"].mask(X.index < 5)), {"sample_weight": WEIGHTS + 1}
    with pytest.warns(UserWarning, match="average follows the rows that have none"):
        result = ice(gapped, data, [("a", "g")], ale=True, **options)
    clean = ice(
        gapped, data[5:], [("a", "g")], ale=True, reference=data, sample_weight=WEIGHTS[5:] + 1
    )
    np.testing.assert_allclose(result["a"].average, clean["a"].average)
    np.testing.assert_allclose(result.pairs["a", "g"].average, clean.pairs["a", "g"].average)
    np.testing.assert_allclose(np.diff(result["a"].ale.values), np.diff(clean["a"].ale.values))
    with pytest.warns(UserWarning, match="have gaps"):
        pd.testing.assert_frame_equal(summarize_features(result), summarize_features(clean))
    with pytest.warns(UserWarning, match="not finite"):
        assert h_statistic(gapped, data, ["g"])["h2"].item() == pytest.approx(0, abs=1e-4)


def test_a_gap_in_a_row_without_weight_changes_nothing(recwarn):
    result = ice(lambda X: X[:, 0] + X[:, 1], [[0, np.nan], [1, 2.0]], [0], sample_weight=[0, 1])
    assert (result["x0"].average.tolist(), len(recwarn)) == ([[2, 3]], 0)


def test_a_point_at_which_no_row_is_finite_is_left_out():
    with pytest.warns(UserWarning, match="not finite"):
        result = ice(lambda X: model(X).where(X["a"] > 0, -np.inf), X, "a")
    curves = result["a"]
    with pytest.warns(UserWarning, match="have gaps"):
        summary, groups = summarize_features(result), find_subgroups(result, "a")
    expected = sizes(*shapes_and_weights(curves, np.ones(300), slice(1, None)))
    np.testing.assert_allclose(summary.loc["a", SIZES].astype(float), expected)
    np.testing.assert_allclose(groups.table["change"], [-7.5, 22.5])
    assert np.isnan(curves.average[0, 0])
    assert (curves.centered().individual[..., 1] == 0).all()
    slopes = curves.derivative().individual[0]
    assert np.isnan(slopes[:, 0]).all()
    np.testing.assert_allclose(slopes[:, 1:].T, [np.sign(X["b"]) + 0.5] * 4)


def test_curves_that_are_all_gaps_have_no_statistics():
    with pytest.warns(UserWarning, match="not finite"):
        result = ice(lambda X: X["b"].where(X["a"] == 0), X, "a")
    with pytest.warns(UserWarning, match="have gaps"):
        summary, groups = summarize_features(result), find_subgroups(result, "a")
    assert summary[SIZES].isna().all(axis=None)
    assert "gaps" in groups.reason


def test_the_summary_of_a_figure_names_what_had_no_room():
    wide = RNG.random((40, 14))
    result = ICEDisplay.from_estimator(lambda X: X @ np.arange(14), wide, grid_resolution=3).result
    with pytest.warns(UserWarning, match="12 of 14 features.*'x0', 'x1'"):
        summarize_features(result)


@pytest.mark.slow
def test_among_many_columns_the_summary_still_finds_the_partner():
    rng = np.random.default_rng(1)
    wide = pd.DataFrame(rng.normal(size=(400, 120))).add_prefix("c")
    wide["g"], wide["m"] = rng.choice(list("uvwxyz"), 400), wide["c9"].mask(rng.random(400) < 0.2)

    def paired(X):
        return X["c0"] * (X["c70"] > 1.4) + X["c1"] * (X["g"] == "w") + X["c2"] * X["m"].isna()

    summary = summarize_features(ice(paired, wide, ["c0", "c1", "c2", "c3"], grid_resolution=30))
    assert summary["interacts_with"].sort_index().tolist() == ["c70", "g", "m", None]


def test_a_point_at_which_few_rows_are_finite_does_not_cost_the_other_rows():
    with pytest.warns(UserWarning, match="not finite"):
        result = ice(lambda X: model(X).where((X["a"] > 0) | (X["b"] > 1)), X, "a")
    with pytest.warns(UserWarning, match="have gaps"):
        summary = summarize_features(result)
    expected = sizes(*shapes_and_weights(result["a"], np.ones(300), slice(1, None)))
    np.testing.assert_allclose(summary.loc["a", SIZES].astype(float), expected)


def test_a_subgroups_change_runs_from_low_to_high_on_any_grid():
    result = ice(model, X, "a", custom_values={"a": [16, 0, 4]})
    np.testing.assert_allclose(find_subgroups(result, "a").table["change"], [-8, 24])


def test_splits_are_chosen_by_weight():
    def light_and_heavy(X):
        return X["a"] * np.where(X["g"] == "u", 1.0 * (X["b"] > 1), 1.0 * (X["b"] > -1))

    for heavy, bound in (("u", 1), ("v", -1)):
        weights = np.where(X["g"] == heavy, 1, 1e-4)
        groups = find_subgroups(ice(light_and_heavy, X, "a", sample_weight=weights), "a")
        is_above = np.average(X["b"] > bound, weights=weights)
        np.testing.assert_allclose(groups.table["share"], [1 - is_above, is_above], atol=0.02)
        assert groups.explained > 0.9
