"""What matplotlib holds is what the scene says."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.colors import same_color
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from sklearn_ice import ICEDisplay, compare_models
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._scene import PanelBuilder, PlotOptions
from tests.plot.test_display import X, draw, legend_of, model, texts
from tests.samples import numbers

RIVALS = {"champion": model, "_challenger": lambda X: 2 * model(X)}


def panel_of(display, name, kind="both", **options):
    return PanelBuilder(display.result, PlotOptions(**options)).curve_panel(name, 0, kind)


def has_line(ax, *points):
    wanted = np.column_stack(points)
    lines = (line.get_xydata() for line in ax.lines)
    return any(one.shape == wanted.shape and np.allclose(one, wanted) for one in lines)


def pixels(display):
    display.figure_.canvas.draw()
    return np.array(display.figure_.canvas.buffer_rgba())


@pytest.mark.parametrize("name", ["income", "home"])
def test_every_line_of_a_panel(name):
    options = {"color_by": "job", "highlight": [3], "sort_levels": True, "anchor": {"income": 20}}
    display = draw([name], ale=True, sample_weight=X["age"], **options)
    ax, panel = display.axes_[0, 0], panel_of(display, name, **options)
    [layer], x = panel.layers, panel.scale.x
    assert_allclose([line[:, 1] for line in ax.collections[0].get_segments()], layer.curves)
    for curve in (layer.average, *layer.group_averages, layer.highlights[0].curve):
        assert has_line(ax, x, curve)
    assert has_line(ax, layer.ale)
    assert ax.get_ylim()[1] == panel.limits[1]
    assert "ALE" in legend_of(display.figure_)


def test_colours_follow_their_rows_when_only_some_are_drawn():
    display = ICEDisplay(ice(model, X, ["income"]), subsample=20, random_state=0)
    lines = display.plot(color_by="home").lines_[0, 0, :-1]
    owners = display.axes_[0, 0].lines[0].get_color()
    rises = [line.get_ydata()[-1] > line.get_ydata()[0] for line in lines]
    assert [same_color(line.get_color(), owners) for line in lines] == rises


@pytest.mark.slow
def test_a_class_keeps_its_colour():
    X, y = numbers("multiclass")
    display = ICEDisplay.from_estimator(LogisticRegression().fit(X, y), X, [0], target=[2, 0])
    plain = [display.lines_[0, column, 0].get_color() for column in (0, 1)]
    handles = display.plot(color_by=y).figure_.legends[0].legend_handles
    assert [handles[label].get_color() for label in (2, 0)] == plain
    assert handles[1].get_color() not in plain


def test_rivals_differ_in_more_than_colour_and_stand_side_by_side():
    display = ICEDisplay.from_estimator(RIVALS, X, ["income", "job"], grid_resolution=9)
    assert legend_of(display.figure_) == list(RIVALS)
    for column, name in enumerate(["income", "job"]):
        one, other = lines = display.lines_[0, column]
        averages = [result[name].average[0] for result in display.result.values()]
        assert_allclose([line.get_ydata() for line in lines], averages)
        assert one.get_color() != other.get_color()
        assert one.get_marker() != other.get_marker()
    assert len({line.get_linestyle() for line in display.lines_[0, 0]}) == 2
    assert (one.get_xdata() < other.get_xdata()).all()
    assert_allclose((one.get_xdata() + other.get_xdata()) / 2, range(5))
    assert_allclose(display.pd_results["_challenger"][1].average[0], averages[1])
    with pytest.raises(ValueError, match="difference"):
        display.plot(color_by="home")


def test_refits_are_drawn_as_a_spread():
    display = ICEDisplay.from_estimator(list(RIVALS.values()), X, ["income"], grid_resolution=9)
    [band] = display.axes_[0, 0].findobj(PolyCollection)
    averages = np.array([result["income"].average for result in display.result.values()])
    assert set(band.get_paths()[0].vertices[:, 1]) == set(averages.flat)
    assert legend_of(display.figure_) == ["mean of the refits", "spread of 2 refits"]


def test_each_rival_has_its_own_panel_of_a_pair():
    display = ICEDisplay(compare_models(RIVALS, X, [("job", "home")])).plot()
    assert [ax.get_title() for ax in display.axes_.flat] == list(RIVALS)
    for image, result in zip(display.heatmaps_.flat, display.result.values()):
        assert_allclose(image.get_array(), result.pairs["job", "home"].average[0])
    assert len({image.get_clim() for image in display.heatmaps_.flat}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("models", [model, RIVALS], ids=["result", "comparison"])
def test_a_saved_result_gives_the_same_figure(models, tmp_path):
    options = {"grid_resolution": 5, "subsample": 30, "ale": True}
    display = ICEDisplay.from_estimator(models, X, ["job", ("income", "age")], **options)
    display.result.save(tmp_path / "result")
    again = ICEDisplay(type(display.result).load(tmp_path / "result")).plot()
    assert_array_equal(pixels(again), pixels(display))


def test_a_threshold_is_a_line_in_view():
    display = draw(threshold=500)
    assert has_line(display.axes_[0, 0], [0, 1], [500, 500])
    assert "threshold 500" in legend_of(display.axes_[0, 0])
    assert display.axes_[0, 0].get_ylim()[1] > 500
    for option in ({"centered": True}, {"derivative": True}, {"anchor": {"income": 20}}):
        with pytest.raises(ValueError, match="threshold is a level"):
            display.plot(threshold=500, **option)


@pytest.mark.slow
def test_a_pair_shows_its_threshold_support_and_rows():
    options = {"threshold": 40, "show_observed": True, "show_support": True}
    display = draw([("income", "age"), ("job", "age")], heatmap_kw={}, **options)
    contours, cells = display.axes_[0]
    assert [40] in [list(getattr(one, "levels", ())) for one in contours.collections]
    assert_allclose(contours.findobj(PathCollection)[0].get_offsets(), X[["income", "age"]])
    assert_array_equal(
        cells.findobj(PathCollection)[0].get_offsets()[:, 1].round(), X["job"].cat.codes
    )
    [panel] = PanelBuilder(display.result, PlotOptions(**options)).pair_panels(("job", "age"), 0)
    assert_array_equal(cells.images[1].get_array().mask, panel.support)
    assert legend_of(display.figure_) == ["pale: no rows nearby", "threshold 40", "row's own value"]


def test_the_legend_explains_fading_and_dots():
    found = legend_of(draw(show_support=True, show_observed=True).figure_)
    assert found == ["average", "faded: few such rows", "row's own value"]


def test_a_centred_log_reads_as_a_percentage():
    options = {"response_method": "log", "centered": True, "custom_values": {"age": [20, 60]}}
    display = ICEDisplay.from_estimator(lambda X: X["age"] * X["income"], X, ["age"], **options)
    ticks = {one.get_text(): one.get_position()[1] for one in display.axes_[0, 0].get_yticklabels()}
    assert_allclose([ticks["0%"], ticks["+200%"]], display.lines_[0, 0, -1].get_ydata(), atol=1e-12)


@pytest.mark.slow
def test_one_row_is_one_curve_with_its_value_marked():
    display = ICEDisplay.from_estimator(model, X[:1], ["income"], reference=X)
    ax = display.axes_[0, 0]
    assert "average" not in texts(display)
    assert display.lines_.shape == (1, 1, 2)
    assert {*display.lines_.flat} == {*ax.lines}
    assert len(ax.lines) == 1
    own = [X["income"].iloc[0], model(X).iloc[0]]
    assert_allclose(ax.findobj(PathCollection)[0].get_offsets(), [own])
    assert "Ada" in texts(display.plot(pd_line_kw={"label": "Ada"}))


@pytest.mark.parametrize("kind", ["both", "average"])
def test_levels_show_their_number_of_rows(kind):
    ax = draw(["job"], kind=kind, sort_levels=True).axes_[0, 0]
    counts = [X["job"].value_counts()[label.get_text()] for label in ax.get_xticklabels()]
    assert [(one.get_position()[0], one.get_text()) for one in ax.texts] == [
        (place, f"n={count}") for place, count in enumerate(counts)
    ]
    heights = [bar.vertices[:, 1].max() for bar in ax.findobj(PolyCollection)[0].get_paths()]
    assert np.ptp(np.divide(heights, counts)) < 1e-12


def test_some_features_of_a_result():
    display = draw(["income", "job", ("income", "job")], kind=["both", "average", "average"])
    assert len(display.pd_results) == 3
    display.plot(features=["job", 0])
    assert [ax.get_xlabel() for ax in display.axes_.flat] == ["job", "income"]
    assert (display.features, len(display.pd_results)) == ([(1,), (0,)], 2)
    assert display.bars_[0, 0] is not None
    assert display.plot().features == [(0,), (1,), (0, 1)]
    with pytest.raises(ValueError, match="'age' was not computed"):
        display.plot(features=["age"])


def test_curves_are_solid_where_they_are_supported():
    twins = pd.DataFrame({"a": np.linspace(0, 4, 300)}).assign(b=lambda X: X["a"])
    options = {"grid_resolution": 9, "show_support": True}
    display = ICEDisplay.from_estimator(lambda X: X["a"] + X["b"], twins, ["a"], **options)
    panel = panel_of(display, "a", show_support=True)
    solid = [path.vertices[::2, 1] for path in display.axes_[0, 0].collections[1].get_paths()]
    assert_allclose(solid, np.where(panel.support, panel.layers[0].curves, np.nan))


def test_the_missing_point_has_its_own_values():
    options = {"include_missing": True, "grid_resolution": 4}
    display = ICEDisplay.from_estimator(
        lambda X: model(X.fillna({"income": 99})), X, [0], **options
    )
    dashes, dot = (
        marks.get_offsets()[:, 1] for marks in display.axes_[0, 0].findobj(PathCollection)
    )
    assert_allclose(dashes, model(X.assign(income=99)))
    assert_allclose(dot, dashes.mean())


def test_a_pairs_marks_lie_the_same_way_as_its_values():
    rows = pd.DataFrame({"a": [0.0, 1, 2, 2], "b": [0.0, 0, 0, 2], "c": list("pqrr")})
    options = {"show_support": True, "threshold": 1.5, "heatmap_kw": {}}
    display = ICEDisplay.from_estimator(lambda X: X["b"], rows, [("a", "b"), ("c", "b")], **options)
    contours, cells = display.axes_[0]
    [veil] = contours.collections[2].get_paths()
    assert veil.contains_points([(0.1, 1.9), (1.9, 0.1)]).tolist() == [True, False]
    border = np.array(cells.collections[0].get_segments())
    assert_allclose(border, [[(0.5, row - 0.5), (0.5, row + 0.5)] for row in range(3)])
