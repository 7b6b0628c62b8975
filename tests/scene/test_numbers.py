"""The scene's numbers, against formulas written here."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeRegressor

from sklearn_ice import compare_models, estimate_support
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._scene import (
    PanelBuilder,
    PlotOptions,
    contents_of,
    kinds_for,
    percent_ticks,
    scene_of,
)

pytestmark = pytest.mark.filterwarnings("ignore:The .*predictions .*are not finite")

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": rng.uniform(0, 4, 90),
        "b": rng.normal(size=90),
        "site": rng.choice(["north", "east", "west"], 90, p=[0.6, 0.3, 0.1]),
    }
)
GRID, WORTH = np.array([0.0, 1, 3, 4]), {"east": 5.0, "north": -2.0, "west": 1.0}
WEIGHTS = rng.integers(0, 4, 90)


def model(X):
    return X["a"] ** 2 * X["b"] + X["site"].map(WORTH)


def gappy(X):
    return model(X).mask((X["a"] > 2) & (X["b"] > 1), np.inf).mask((X["a"] == 1) & (X["b"] < -1))


def truth(model, name="a", grid=GRID):
    curves = np.column_stack([model(X.assign(**{name: value})) for value in grid])
    return np.ma.masked_invalid(curves)


def computed(model=model, features=("a", "site"), compute=ice, X=X, **options):
    return compute(model, X, list(features), custom_values={"a": GRID}, **options)


def panel(source, name="a", kind="both", drawn=None, **options):
    return PanelBuilder(source, PlotOptions(**options), drawn).curve_panel(name, 0, kind)


def layer(*arguments, **options):
    [only] = panel(*arguments, **options).layers
    return only


def scene(source, kind="both", **options):
    builder = PanelBuilder(source, PlotOptions(**options))
    contents = contents_of(builder.results)
    return scene_of(builder, contents, kinds_for(kind, contents.entries))


@pytest.fixture(scope="module")
def weighted():
    return computed(gappy, sample_weight=WEIGHTS)


def test_statistics_cover_the_kept_rows_however_few_are_drawn(weighted):
    found = layer(weighted, drawn=np.array([4, 7]), color_by="site", band=(0.2, 0.7))
    curves = truth(gappy)
    assert_allclose(found.curves, curves.data[[4, 7]])
    curves = np.ma.fix_invalid(curves.data, fill_value=0)
    assert_allclose(np.diff(found.average), np.ma.average(np.diff(curves), 0, WEIGHTS))
    for site, average in zip(sorted(WORTH), found.group_averages, strict=True):
        rows = (X["site"] == site).to_numpy()
        assert_allclose(np.diff(average), np.ma.average(np.diff(curves[rows]), 0, WEIGHTS[rows]))
    for point, ends in enumerate(zip(found.band.low, found.band.high)):
        repeated = curves[:, point].repeat(WEIGHTS).compressed()
        assert_allclose(ends, np.quantile(repeated, [0.2, 0.7], method="inverted_cdf"))


def test_a_band_without_weights_leaves_out_gaps():
    band = layer(computed(gappy), band=0.5).band
    assert_allclose(band[1:], np.nanquantile(truth(gappy).filled(np.nan), [0.25, 0.75], axis=0))


def test_the_deviation_of_slopes_is_weighted(weighted):
    slopes = np.ma.masked_invalid(weighted["a"].derivative().individual[0])
    variance = np.ma.average((slopes - np.ma.average(slopes, 0, WEIGHTS)) ** 2, 0, WEIGHTS)
    found = layer(weighted, derivative=True, centered=True)
    assert_allclose(found.curves, slopes.filled(np.nan))
    assert_allclose(found.slope_deviation, np.sqrt(variance))


@pytest.mark.parametrize(
    ("centered", "anchor", "shares"),
    [
        (True, 0, [1, 0, 0, 0]),
        (True, 0.7, [0, 0, 1, 0]),
        ("average", 1, [0, 0, 0, 1]),
        (True, {"a": 3}, [0, 0, 1, 0]),
        (False, {0: 1.5}, [0, 0.75, 0.25, 0]),
        ("average", {"site": "west"}, [1, 0, 0, 0]),
    ],
)
def test_centring(centered, anchor, shares):
    curves = truth(model).data
    shift = curves @ shares
    shift = shift - np.average(shift, weights=WEIGHTS) * (centered == "average")
    options = {"centered": centered, "anchor": anchor, "show_observed": True}
    found = layer(computed(sample_weight=WEIGHTS), **options)
    assert_allclose(found.curves, curves - shift[:, None], atol=1e-12)
    assert_allclose(found.average, np.average(curves - shift[:, None], 0, WEIGHTS), atol=1e-12)
    assert_allclose(found.observed, np.column_stack([X["a"], model(X) - shift]), atol=1e-12)


def test_centring_on_each_rows_own_prediction():
    expected = truth(model).data - model(X).to_numpy()[:, None]
    found = layer(computed(), centered="observed")
    assert_allclose(found.curves, expected)
    assert_allclose(found.average, expected.mean(axis=0))


def test_an_anchor_at_a_level_a_date_or_outside():
    assert_allclose(layer(computed(), "site", anchor={"site": "west"}).average, [4, -3, 0])
    days = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=5, freq="2D", tz="Asia/Tokyo")})
    result = ice(lambda X: X["day"].dt.day, days)
    assert_allclose(layer(result, "day", anchor={"day": "2020-01-04"}).average, [-3, -1, 1, 3, 5])
    for name, value in [("a", 4.5), ("a", "high"), ("site", "wast")]:
        with pytest.raises(ValueError, match=f"anchor of '{name}'"):
            panel(computed(), name, anchor={name: value})


def test_sorted_levels_take_everything_along():
    result = computed()
    found = panel(result, "site", sort_levels=True, show_observed=True, show_support=True)
    order = ["north", "west", "east"]
    assert found.scale.texts == order
    assert found.scale.counts.tolist() == X["site"].value_counts()[order].tolist()
    assert_allclose(found.layers[0].curves, truth(model, "site", order))
    assert found.layers[0].observed[:, 0].tolist() == [order.index(site) for site in X["site"]]
    assert_allclose(layer(result, "site", sort_levels=True, centered=True).average, [0, 3, 7])
    assert_allclose(layer(result, "site", sort_levels=True, derivative=True).average, [0, 3, 4])


def test_levels_with_an_order_keep_it():
    ranked = X.astype({"site": pd.CategoricalDtype(sorted(WORTH), ordered=True)})
    result = computed(lambda X: model(X.astype({"site": str})), X=ranked)
    assert panel(result, "site", sort_levels=True).scale.texts == sorted(WORTH)


def test_support_follows_the_order_of_the_points():
    twins = pd.DataFrame({"a": np.linspace(0, 4, 300)}).assign(b=lambda X: X["a"])
    result = ice(lambda X: X["a"], twins, ["a"], custom_values={"a": [3.0, 0.1, 3.9, 1.0]})
    expected = estimate_support(result, "a")[:, [1, 3, 0, 2]]
    assert_array_equal(panel(result, show_support=True).support, expected)
    assert 0.1 < expected.mean() < 0.9


@pytest.mark.parametrize("name", ["a", "site"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"centered": True, "sort_levels": True},
        {"centered": "average", "anchor": 1},
        {"centered": "observed"},
        {"derivative": True},
    ],
    ids=str,
)
def test_ale_lies_on_the_average_of_an_additive_model(name, options):
    result = ice(lambda X: 3 * X["a"] + X["b"] + X["site"].map(WORTH), X, [name], ale=True)
    found = panel(result, name, **options)
    x, y = found.layers[0].ale.T
    assert (x.min(), x.max()) == found.scale.span
    assert_allclose(y, np.interp(x, found.scale.x, found.layers[0].average), atol=1e-9)


def test_ale_keeps_its_shape_and_has_the_averages_mean_over_the_data():
    result = ice(
        lambda X: X["a"] ** 2 * X["b"], X.assign(b=X["a"]), ["a"], grid_resolution=20, ale=5
    )
    curves, (x, y) = result["a"], layer(result).ale.T
    assert (x.min(), x.max()) == (curves.grid_values[0], curves.grid_values[-1])
    assert np.ptp(y - np.interp(x, curves.ale.grid_values, curves.ale.values[0])) < 1e-9
    distance = np.interp(curves.grid_values, x, y) - curves.average[0]
    assert abs(curves.counts @ distance) < 1e-9 < np.ptp(distance)
    assert layer(result, centered=True).ale[0, 1] == 0


def test_ale_has_no_mark_at_a_level_that_no_row_has():
    result = ice(model, X[X["site"] != "north"], ["site"], reference=X, ale=True)
    assert np.isnan(layer(result, "site").ale[:, 1]).tolist() == [False, True, False]


def scaled(factor):
    return lambda X: factor * gappy(X) + factor


def test_rivals_have_a_layer_each():
    comparison = computed({"one": scaled(1), "two": scaled(2)}, compute=compare_models)
    layers = panel(comparison, centered=True).layers
    assert [(one.model, one.curves) for one in layers] == [("one", None), ("two", None)]
    curves = np.ma.fix_invalid(truth(gappy).data, fill_value=0)
    average = np.append(0, np.diff(curves).mean(axis=0).cumsum())
    assert_allclose([one.average for one in layers], np.outer([1, 2], average - average[0]))


@pytest.mark.parametrize("centered", [False, True])
def test_refits_have_a_spread_around_their_mean(centered):
    refits = computed([scaled(1), scaled(-2), scaled(7)], compute=compare_models)
    average = refits[0]["a"].average[0]
    each = np.outer([1, -2, 7], average - centered * average[0])
    found = panel(refits, centered=centered)
    assert_allclose(found.refits, each)
    assert_allclose(found.spread[1:], [each.min(axis=0), each.max(axis=0)])
    assert_allclose(found.layers[0].average, each.mean(axis=0))
    assert found.limits[0] < each.min() < each.max() < found.limits[1]
    assert found.spread.label == "spread of 3 refits"


@pytest.mark.parametrize("centered", [False, True, "average", "observed"])
def test_a_pair_is_centred_along_its_first_feature(centered):
    surface = (GRID**2 * X["b"].mean())[:, None] + [-2, 1, 5]
    shift = {False: 0, True: surface[2], "average": surface[2] - surface[2].mean()}
    options = PlotOptions(centered=centered, anchor={"a": 3} if centered else 0, sort_levels=True)
    [found] = PanelBuilder(computed(features=[("a", "site")]), options).pair_panels(
        ("a", "site"), 0
    )
    assert_allclose(found.values, surface - shift.get(centered, model(X).mean()), atol=1e-12)


@pytest.mark.slow
def test_a_pair_has_a_panel_per_rival_and_one_for_refits():
    models = [model, lambda X: 3 * model(X)]
    rivals, refits = (
        scene(computed(some, [("a", "b")], compare_models, grid_resolution=4)).panels
        for some in (dict(zip("pq", models)), models)
    )
    assert [one.subject for one in rivals + refits] == ["p", "q", "mean of 2 refits"]
    assert_allclose(
        [rivals[1].values, refits[0].values], [3 * rivals[0].values, 2 * rivals[0].values]
    )
    assert rivals[0].limits == rivals[1].limits


def test_a_pair_is_supported_only_near_rows():
    rows = pd.DataFrame({"a": [0.0, 1.1, 3.9, 9], "b": [4.0, 0.0, 3.0, 1]})
    result = ice(lambda X: X["a"], rows, [("a", "b")], custom_values={"a": GRID, "b": GRID})
    options = PlotOptions(show_support=True, show_observed=True)
    [found] = PanelBuilder(result, options).pair_panels(("a", "b"), 0)
    assert np.argwhere(found.support).tolist() == [[0, 3], [1, 0], [3, 2]]
    assert_array_equal(found.observed, rows)


def test_limits_are_shared_and_hold_every_curve_and_the_threshold():
    result = computed(features=["a", "b"], grid_resolution=5)
    values = np.concatenate([curves.individual.ravel() for curves in result.values()])
    first, second = (one.limits for one in scene(result).panels)
    assert first == second
    assert first[0] < values.min() < first[0] + 0.06 * np.ptp(values)
    assert scene(result, threshold=500).panels[0].limits[1] > 500
    assert len({one.limits for one in scene(result, derivative=True).panels}) == 2


def probability(factor):
    return lambda X: 1 / (1 + np.exp(-factor * model(X)))


def test_a_difference_says_so_and_is_no_probability():
    models = {"new": probability(1), "old": probability(-1)}
    comparison = computed(models, ["a"], compare_models, output_scale="probability")
    assert scene(comparison["new"]).panels[0].limits == (-0.02, 1.02)
    for kind in ("both", "average"):
        [found] = scene(comparison.difference("new", "old"), kind, threshold=-0.1).panels
        assert found.y_label.startswith("Difference in probability")
        assert "new minus old" in found.y_label
        assert found.limits[0] < -0.1
    with pytest.raises(ValueError, match="threshold must be a probability"):
        scene(comparison, threshold=50)


def test_logs_say_so_and_read_as_percentages_once_centred():
    result = computed(lambda X: np.exp(X["a"] / 4 + X["b"]), response_method="log")
    for options in ({}, {"kind": "average"}, {"centered": "average"}, {"derivative": True}):
        found = panel(result, **options)
        assert "log" in found.y_label.lower()
        assert not found.is_ratio
    found = panel(result, centered=True)
    assert found.is_ratio
    assert found.y_label.startswith("% change")
    assert_allclose(found.layers[0].average, GRID / 4)


@pytest.mark.parametrize(
    "limits", [(-0.001, 0.002), (-0.3, 0.4), (0, 1.5), (-2, 3), (-6, 6), (3, 5)]
)
def test_a_percentage_stands_at_its_log(limits):
    ticks = percent_ticks(*limits)
    assert 2 <= len(ticks) <= 9
    shown = [float(text.strip("%").replace(",", "")) for text in ticks.values()]
    assert_allclose(np.log1p(np.divide(shown, 100)), list(ticks), atol=1e-9)


def test_one_row_has_its_own_value_and_no_average():
    found = layer(computed(X=X[:1], reference=X))
    assert found.average is None
    assert_allclose(found.observed, [[X["a"][0], model(X)[0]]])
    assert layer(computed(subsample=1)).average is not None  # that of all the rows


def test_an_average_is_supported_where_most_of_the_weight_is():
    twins = pd.DataFrame({"a": np.linspace(0, 4, 300)}).assign(b=lambda X: X["a"])
    options = {"custom_values": {"a": [0.2, 3.8]}, "sample_weight": twins["a"] < 0.4}
    result = ice(lambda X: X["a"], twins, ["a"], **options)
    assert panel(result, "a", "average", show_support=True).average_support.tolist() == [
        True,
        False,
    ]


def test_the_anchor_avoids_a_point_that_no_row_has():
    found = layer(computed(lambda X: X["a"].mask(X["a"] == 0)), centered=True)
    assert_allclose(found.average, [np.nan, 0, 2, 3])


def test_an_anchor_on_steps_takes_the_step_that_holds_it():
    rows = pd.DataFrame({"a": np.arange(30.0)})
    tree = DecisionTreeRegressor().fit(rows, rows["a"] // 10)
    result = ice(tree, rows, grid_method="splits")
    assert_allclose(layer(result, anchor={"a": 19.2}).average, [-1, 0, 1])


def test_rivals_share_the_order_of_their_mean():
    models = {"one": model, "other": lambda X: -3 * model(X)}
    found = panel(computed(models, compute=compare_models), "site", sort_levels=True)
    assert found.scale.texts == ["east", "west", "north"]


def test_outputs_in_different_units_have_their_own_limits():
    result = computed(lambda X: np.column_stack([X["a"], 100 * X["a"]]), ["a"])
    assert_allclose([one.limits for one in scene(result).panels], [(-0.2, 4.2), (-20, 420)])
