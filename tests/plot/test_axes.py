"""Overlays, and what users do to the axes afterwards."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor

from sklearn_ice import ICEDisplay
from tests.plot.test_display import X, assert_nothing_overlaps, draw, texts

WORTH = {"actor": 4, "clerk": 0, "nurse": 3, "pilot": 1, "smith": 2}


def by_job(rows, **options):
    return ICEDisplay.from_estimator(lambda X: X["job"].map(WORTH), rows, ["job"], **options)


def by_age(**options):
    fitted = DummyRegressor().fit(X, X["age"])
    return ICEDisplay.from_estimator(fitted, X, ["age"], grid_resolution=3, **options)


def labelled(ax):
    ax.figure.canvas.draw()
    return {one.get_position()[0]: one.get_text() for one in ax.get_xticklabels() if one.get_text()}


def test_an_overlay_puts_each_level_at_its_label():
    axes = by_job(X, sort_levels=True).axes_
    line = by_job(X[X["job"] != "clerk"], ax=axes).lines_[0, 0, -1]
    labels = labelled(axes[0, 0])
    assert list(labels.values()) == sorted(WORTH, key=WORTH.get)
    assert [WORTH[labels[x]] for x in line.get_xdata()] == line.get_ydata().tolist()
    assert not axes[0, 0].texts  # the counts of one would be read as those of both


def test_an_overlay_keeps_the_unit_of_time():
    axes = None
    for hours in (10, 240):
        waits = pd.DataFrame({"wait": pd.to_timedelta([0, hours], unit="h")})
        display = ICEDisplay.from_estimator(lambda X: X["wait"].dt.days, waits, ax=axes)
        axes = display.axes_
    assert axes[0, 0].get_xlabel() == "wait (hours)"
    assert_allclose(display.lines_[0, 0, -1].get_xdata(), [0, 240])


def test_overlaid_bars_stand_side_by_side():
    ax = by_job(X, kind="average", ax=by_job(X, kind="average").axes_).axes_[0, 0]
    first, second = (bars[2] for bars in ax.containers)
    assert_allclose([first.get_bbox().intervalx, second.get_bbox().intervalx], [[1.6, 2], [2, 2.4]])
    assert first.get_facecolor() != second.get_facecolor()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("earlier", "later", "cause"),
    [
        (draw, lambda ax: draw(["age"], ax=ax), "feature 'income', not 'age'"),
        (draw, lambda ax: draw(centered=True, ax=ax), "not centred"),
        (by_age, lambda ax: by_age(response_method="log", ax=ax), "not the log"),
        (draw, lambda ax: draw(derivative=True, ax=ax), "not slopes"),
        (draw, lambda ax: draw([("income", "age")], ax=ax), "pair"),
        (lambda: draw(["age"]), lambda ax: draw([2], categorical_features=[2], ax=ax), "as levels"),
        (lambda: by_job(X[X["job"] != "actor"]), lambda ax: by_job(X, ax=ax), "the levels"),
    ],
)
def test_an_overlay_that_would_mislead_is_refused_and_leaves_no_trace(earlier, later, cause):
    ax = earlier().axes_[0, 0]
    before = ax.get_children()
    with pytest.raises(ValueError, match=f"{cause}.*compare_models"):
        later([ax])
    assert ax.get_children() == before
    ax.clear()
    assert later([ax]).axes_[0] is ax


def test_an_arrays_column_may_overlay_a_frames():
    axes = draw().axes_
    ICEDisplay.from_estimator(lambda X: X[:, 0] + 900, X[["income"]].to_numpy(), ax=axes)
    low, high = axes[0, 0].get_ylim()
    assert low < 0 < 900 < high


def with_missing(factor=1.0, **options):
    rows = pd.DataFrame({"size": factor * np.append(np.geomspace(10, 1e5, 30), np.nan)})
    options |= {"include_missing": True}
    return ICEDisplay.from_estimator(lambda X: X["size"].fillna(5), rows, **options)


def assert_missing_stands_apart(ax, largest):
    [place] = [x for x, text in labelled(ax).items() if text == "missing"]
    assert {x for marks in ax.findobj(PathCollection) for x, _ in marks.get_offsets()} == {place}
    end, mark = (ax.transScale + ax.transLimits).transform([(largest, 1), (place, 1)])[:, 0]
    assert end + 0.1 < mark < 1


def test_overlays_share_one_missing_point():
    assert_missing_stands_apart(with_missing(3, ax=with_missing().axes_).axes_[0, 0], 3e5)


@pytest.mark.parametrize("is_before", [True, False])
@pytest.mark.slow
def test_log_scales(is_before):
    ax = plt.subplots()[1]
    ax.set(xscale="log", yscale="log") if is_before else with_missing(ax=[ax])
    with_missing(ax=[ax]) if is_before else ax.set(xscale="log", yscale="log")
    assert {10, 100, 1000} <= set(labelled(ax))
    assert_missing_stands_apart(ax, 1e5)
    assert 1 < ax.get_ylim()[0] < 5


@pytest.mark.parametrize("is_drawn", [False, True])
@pytest.mark.parametrize("color_by", ["age", "job"])
@pytest.mark.slow
def test_tight_layout(color_by, is_drawn):
    display = draw(["income", "job", "age"], color_by=color_by, n_cols=2)
    if is_drawn:
        display.figure_.canvas.draw()
    display.figure_.tight_layout()
    assert_nothing_overlaps(display)
    assert display.axes_[0, 0].get_window_extent().width > 2 * display.figure_.dpi


@pytest.mark.slow
def test_the_layout_makes_room_until_the_user_adjusts_it():
    display = draw(["income", "job"])
    figure, ax = display.figure_, display.axes_[0, 0]
    title = figure.suptitle("a\ntall\ntitle")
    figure.canvas.draw()
    assert ax.get_window_extent().y1 < title.get_window_extent().y0
    figure.subplots_adjust(top=0.6)
    figure.canvas.draw()
    assert ax.get_position().y1 == pytest.approx(0.6)


@pytest.mark.slow
def test_our_labels_are_literal_and_the_users_are_mathtext():
    rows = pd.DataFrame({"$a_^$": [1.0, 2], "price_in ($)": [1.0, 2]})
    display = ICEDisplay.from_estimator(lambda X: X.sum(axis=1), rows)
    assert "$a_^$" in texts(display)
    label = display.axes_[0, 1].set_xlabel(r"$\alpha$")
    assert label.get_window_extent().width < 15


@pytest.mark.parametrize("ax", ["new", "one", "array"])
def test_a_failed_plot_leaves_nothing_behind(ax):
    given = None if ax == "new" else plt.subplots()[1]
    ax, figures = [given] if ax == "array" else given, plt.get_fignums()
    with pytest.raises(AttributeError):
        draw(pd_line_kw={"nope": 1}, ax=ax)
    assert plt.get_fignums() == figures
    display = draw(["age"], ax=ax)
    assert sum(len(one.collections) for one in display.figure_.axes) == 2  # curves and deciles


@pytest.mark.parametrize("far", ["9999-12-31", "0001-01-01"])
@pytest.mark.slow
def test_far_dates(far):
    days = np.append(np.datetime64("2020-01-01") + np.arange(9), np.datetime64(far))
    rows = pd.DataFrame({"end": days.astype("M8[s]"), "x": np.arange(10.0)})
    features = ["end", ("x", "end")]
    display = ICEDisplay.from_estimator(lambda X: X["x"], rows, features, color_by="end")
    assert texts(display).count(far) >= 2


@pytest.mark.parametrize("n_levels", [2, 5, 8, 25])
@pytest.mark.slow
def test_long_levels_stay_distinct_and_open_no_gap(n_levels):
    names = [f"A_very_long_name_of_a_level_{i}_that_goes_on_and_on_and_on" for i in range(n_levels)]
    rows = pd.DataFrame({"x": np.arange(2.0 * n_levels), "kind": names * 2})
    display = ICEDisplay.from_estimator(lambda X: X["x"], rows, ["x", "kind", "x"])
    assert len(set(labelled(display.axes_[0, 1]).values())) == n_levels
    left, middle, right = (ax.get_window_extent() for ax in display.axes_.flat)
    assert max(middle.x0 - left.x1, right.x0 - middle.x1) < 0.12 * middle.width
    assert middle.height > 2 * display.figure_.dpi > middle.y0


@pytest.mark.parametrize("n_levels", [2, 3, 4, 7])
@pytest.mark.slow
def test_no_word_of_a_level_is_cut(n_levels):
    names = ["Telecommunications", "Accommodation and food", "Pharmaceuticals", "Semiconductors"]
    names = [*names, "Agriculture", "Oil", "IT"][:n_levels]
    rows = pd.DataFrame({"x": np.arange(2.0 * n_levels), "kind": names * 2})
    display = ICEDisplay.from_estimator(lambda X: X["x"], rows, ["x", "kind", "x"])
    shown = labelled(display.axes_[0, 1]).values()
    assert {" ".join(text.split()) for text in shown} == set(names)
    assert_nothing_overlaps(display)


@pytest.mark.slow
def test_rules_leave_room_for_the_curves():
    levels = [f"a rather long name of level {i}" for i in range(12)]
    rows = pd.DataFrame({"x": np.arange(240.0) % 7, "y": np.arange(240.0) % 11, "z": levels * 20})
    slopes = dict(zip(levels, np.arange(12) % 4))
    display = ICEDisplay.from_estimator(
        lambda X: (X["x"] + X["y"]) * X["z"].map(slopes), rows, ["x", "y"], color_by="auto"
    )
    assert_nothing_overlaps(display)
    assert min(display.axes_[0, 0].get_window_extent().size) > 2.2 * display.figure_.dpi


def test_the_missing_point_may_have_no_value():
    display = with_missing(derivative=True, band=0.5)
    assert "missing" in texts(display)


@pytest.mark.slow
def test_panels_on_different_scales_all_have_labels():
    display = ICEDisplay.from_estimator(lambda X: X["age"] * X["income"], X, ["age", "income"])
    left, right = display.axes_[0]
    assert not right.get_yticklabels()
    left.set_yscale("log")
    assert_nothing_overlaps(display)
    assert right.get_yticklabels()
