"""What a reader must be able to tell from a figure."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from sklearn_ice import ICEDisplay
from tests.plot.test_axes import labelled
from tests.plot.test_display import legend_of

rng = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": np.linspace(0, 100, 501),
        "b": rng.uniform(0, 1, 501),
        "sex": rng.permutation(np.repeat([1.0, 2.0], [250, 251])),
        "site": rng.choice(["east", "north", "west"], 501),
    }
)
SLOPES = {"east": 1.0, "north": -2.0, "west": 0.5}


def model(X):
    return X["a"] * X["site"].map(SLOPES) + X["b"] + 10 * X["sex"]


def draw(features, rows=X, model=model, **options):
    options = {"subsample": 5, "grid_resolution": 25, **options}
    return ICEDisplay.from_estimator(model, rows, features, **options)


def notes(ax):
    return " ".join(" ".join(text.get_text().split()) for text in ax.texts if text.get_alpha())


def marks(ax, name):
    return [one for one in ax.findobj(PathCollection) if one.get_label().endswith(name)]


def test_a_few_values_have_the_ticks_and_the_deciles():
    display = draw(["sex"], X[1:])
    assert labelled(display.axes_[0, 0]) == {1: "1", 2: "2"}
    assert {x for (x, _), _ in display.deciles_vlines_[0, 0].get_segments()} == {1, 2}


@pytest.mark.parametrize("far", [250_000, 45_000])
def test_a_far_value_leaves_the_axis_to_the_curves_and_is_named(far):
    rows = pd.DataFrame({"amount": [far, far, *(1000 * (1 + np.arange(498) % 20))]})
    ax = draw(["amount"], rows, lambda X: X["amount"]).axes_[0, 0]
    assert_allclose([ax.get_xlim(), ax.get_ylim()], [(50, 20_950)] * 2)
    assert notes(ax) == f"Not shown: 2 above 20,000 (to {far:,})."


def test_narrow_percentiles_take_the_axis_and_count_the_rest():
    display = draw(["a"], percentiles=(0.3, 0.5))
    ax = display.axes_[0, 0]
    low = display.result["a"].grid_values[0]  # 30 or just below, by scikit-learn's version
    assert_allclose(ax.get_xlim(), (29, 51), atol=0.2)
    assert notes(ax) == f"Not shown: 150 below {low:.4g}, 250 above 50."


def test_the_usual_tails_need_no_note_but_missing_rows_do():
    assert not notes(draw(["a"]).axes_[0, 0])
    rows = X.assign(b=X["b"].mask(X.index < 7))
    ax = draw([("a", "b")], rows, lambda X: X["a"]).axes_[0, 0]
    assert notes(ax).startswith("Not shown of b:")
    assert notes(ax).endswith(" 7 missing.")


TOWNS = pd.DataFrame({"town": [f"t{i:03}" for i in [*range(125), *[7, 60, 124] * 30]], "a": 0.0})
TOWNS["a"] = np.arange(len(TOWNS))


def by_town(X):
    return np.sin(X["town"].str[1:].astype(int))


@pytest.mark.slow
def test_of_many_levels_the_common_ones_are_named_and_the_rest_counted():
    display = draw(["town"], TOWNS, by_town)
    named = labelled(display.axes_[0, 0])
    assert len(named) == 21
    assert {"t007", "t060", "t124", "105 others"} <= set(named.values())
    x, y = display.lines_[0, 0, -1].get_data()
    assert_allclose(y[:20], [np.sin(int(named[place][1:])) for place in x[:20]])
    assert (np.diff(y[20:]) > 0).all()
    assert_allclose(np.sort(y), np.sort(np.sin(np.arange(125))))


@pytest.mark.slow
@pytest.mark.parametrize("feature", ["town", ("a", "town")])
def test_levels_that_keep_their_places_say_how_many_have_no_label(feature):
    rows = TOWNS.astype({"town": pd.CategoricalDtype(np.unique(TOWNS["town"]), ordered=True)})
    ax = draw([feature], rows, by_town).axes_[0, 0]
    named = labelled(ax)
    assert 8 <= len(named) <= 30
    assert {7: "t007", 60: "t060", 124: "t124"}.items() <= named.items()
    assert f"No room to name {125 - len(named)} levels of town." in notes(ax)


def test_a_pair_has_a_named_colour_bar_and_lines_at_the_chosen_levels():
    levels = [-20, 0, 20, 40]
    options = {"contour_kw": {"levels": levels}, "labels": {"prediction": "yield"}}
    display = draw([("a", "b")], **options)
    filled, lines = display.axes_[0, 0].collections[:2]
    assert list(filled.levels) == list(lines.levels) == levels
    assert filled.colorbar.ax.get_ylabel() == "Yield"


def test_a_heat_map_has_round_numbers_at_their_cells():
    display = draw([("site", "a")], heatmap_kw={}, custom_values={"a": np.arange(0, 101, 4)})
    assert labelled(display.axes_[0, 0]) == {x / 4: str(x) for x in range(0, 101, 20)}
    assert display.heatmaps_[0, 0].colorbar.ax.get_ylabel() == "Prediction"


@pytest.mark.parametrize("pair", [("a", "site"), ("site", "a")])
def test_a_number_by_a_few_levels_has_a_line_for_each(pair):
    display = draw([pair], show_observed=True, subsample=None)
    ax = display.axes_[0, 0]
    assert legend_of(ax) == list(SLOPES)
    assert (ax.get_xlabel(), ax.get_legend().get_title().get_text()) == ("a", "site")
    rest = (X["b"] + 10 * X["sex"]).mean()
    for line, slope in zip(ax.lines, SLOPES.values(), strict=True):
        assert_allclose(line.get_ydata(), slope * line.get_xdata() + rest)
    on_grid = X["a"].between(6, 94)
    expected = np.column_stack([X["a"], X["a"] * X["site"].map(SLOPES) + rest])
    assert_allclose(ax.findobj(PathCollection)[0].get_offsets()[on_grid], expected[on_grid])


@pytest.mark.slow
def test_the_legend_of_a_pairs_lines_hides_neither_them_nor_the_title():
    display = ICEDisplay.from_estimator({"old": model, "new": model}, X[::9], [("a", "site")])
    display.figure_.canvas.draw()
    for ax in display.axes_.flat:
        box = ax.get_legend().get_window_extent()
        assert ax.bbox.y1 - 1 < box.y0 < box.y1 < ax.title.get_window_extent().y0


def test_outcomes_and_a_flat_average_can_both_be_read():
    y = rng.normal(0, 50, len(X))
    display = draw(["site"], model=lambda X: 0 * X["a"], y=y, kind="average")
    ax = display.axes_[0, 0]
    by_site = pd.Series(y).groupby(X["site"])
    ends = np.column_stack([by_site.mean() + way * 2 * by_site.sem() for way in (-1, 1)])
    [bars] = ax.findobj(LineCollection)
    assert_allclose(np.array(bars.get_segments())[..., 1], ends, rtol=0.01, atol=0.05)
    assert ax.get_ylim()[0] < ends.min() < ends.max() < ax.get_ylim()[1]
    average = display.lines_[0, 0]
    [actual], [predicted] = marks(ax, "actual"), marks(ax, "predicted")
    assert average.get_zorder() > actual.get_zorder()
    assert not average.get_path_effects()
    assert average.get_linewidth() ** 2 < actual.get_sizes() < predicted.get_sizes() / 2


def test_a_bin_of_few_rows_does_not_look_sure():
    rows = X.assign(site=X["site"].mask(X.index < 2, "south"))
    display = draw(["site"], rows, lambda X: X["b"], y=X["a"])
    dots, crosses = marks(display.axes_[0, 0], "actual")
    assert len(dots.get_offsets()) == 3
    assert_allclose(crosses.get_offsets(), [[2, 0.1]])
    assert "actual, of under 5 rows" in legend_of(display.figure_)


def test_a_bin_that_is_out_of_view_does_not_stretch_the_axis():
    rows = pd.DataFrame({"n": [900, *(np.arange(299) % 4)]})
    ax = draw(["n"], rows, lambda X: X["n"], y=rows["n"]).axes_[0, 0]
    assert ax.get_ylim()[1] < 4
    assert_allclose(marks(ax, "actual")[0].get_offsets(), [[n, n] for n in range(4)])


def test_bins_beyond_narrow_percentiles_do_not_pile_up_at_the_ends():
    ax = draw(["a"], y=X["a"], percentiles=(0.3, 0.5)).axes_[0, 0]
    expected = [[30, 25], [35, 35], [45, 45], [50, 55]]
    assert_allclose(marks(ax, "actual")[0].get_offsets(), expected, atol=0.2)


def test_sharey_false_gives_each_panel_its_own_range_and_labels():
    display = draw(["a", "b"], centered=True, custom_values={"b": [0, 1]})
    assert display.axes_[0, 0].get_ylim() == display.axes_[0, 1].get_ylim()
    weak = display.plot(centered=True, sharey=False).axes_[0, 1]
    assert_allclose(weak.get_ylim(), (-0.05, 1.05))
    assert weak.get_yticklabels()


@pytest.mark.parametrize(
    "labels", [{"sex": {1: "male", 2: "female"}}, {("sex", 1.0): "male", ("sex", 2): "female"}]
)
@pytest.mark.slow
def test_labels_name_coded_levels(labels):
    display = draw(["sex", ("sex", "a")], color_by="sex", labels=labels, show_observed=True)
    curves, pair = display.axes_.flat
    assert labelled(curves) == {1: "male", 2: "female"}
    assert legend_of(display.figure_)[:2] == legend_of(pair) == ["male", "female"]
    male, female = (line.get_ydata() for line in pair.lines)
    assert_allclose(female - male, 10)


def test_labels_name_the_prediction():
    display = draw(["a"], labels={"prediction": "price ($)"})
    assert display.axes_[0, 0].get_ylabel() == "Price ($)"
    assert (
        display.plot(labels={"prediction": "price"}, derivative=True).axes_[0, 0].get_ylabel()
        == "Slope of price"
    )


@pytest.mark.slow
def test_labels_name_classes():
    rows = X[["a", "b"]]
    fitted = LogisticRegression().fit(rows, X["a"] > 50)
    ax = draw(["a"], rows, fitted, labels={True: "default"}).axes_[0, 0]
    assert ax.get_ylabel() == "Probability of default"
    fitted = LogisticRegression().fit(rows, X["site"])
    axes = draw(["a"], rows, fitted, labels={"east": "Leeds"}).axes_
    assert [ax.get_title() for ax in axes.flat] == ["Leeds", "north", "west"]


@pytest.mark.slow
def test_labels_name_a_class_that_is_a_number():
    rows = X[["a", "b"]]
    fitted = LogisticRegression().fit(rows, 1 * (X["a"] > 50))
    ax = draw(["a"], rows, fitted, labels={"class 1": "death"}).axes_[0, 0]
    assert ax.get_ylabel() == "Probability of death"
