"""A figure as it goes into a paper."""

import warnings
from io import BytesIO
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.legend import Legend
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from sklearn_ice import ICEDisplay

X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 8)), columns=list("abcdefgh"))


def model(rows):
    return np.sin(rows.sum(axis=1))


@pytest.mark.slow
def test_the_same_call_draws_the_same_sample_and_says_that_it_is_one():
    first, second = (ICEDisplay.from_estimator(model, X, ["a"]) for _ in range(2))
    np.testing.assert_array_equal(first.result.row_indices, second.result.row_indices)
    assert "1,000 of 1,500 rows" in first.figure_.get_supxlabel()
    assert not first.plot(kind="average").figure_.get_supxlabel()
    assert not ICEDisplay.from_estimator(model, X[:50], ["a"]).figure_.get_supxlabel()


def test_labels_and_figsize():
    rows = X[:40].assign(b=np.sign(X["b"]))
    options = {"labels": {"a": "Age (days)", 1: "Arm"}, "figsize": (5, 3), "color_by": "b"}
    display = ICEDisplay.from_estimator(model, rows, ["a", "c"], **options)
    assert [ax.get_xlabel() for ax in display.axes_.flat] == ["Age (days)", "c"]
    assert display.figure_.legends[0].get_title().get_text() == "Arm"
    assert display.figure_.get_size_inches().tolist() == [5, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": {"aa": "A"}}, "'aa'"),
        ({"labels": ["A"]}, "dict"),
        ({"figsize": 5}, "width and a height"),
        ({"figsize": (5, 3), "ax": "given"}, "either figsize or ax"),
    ],
)
def test_bad_labels_and_sizes(options, message):
    with pytest.raises(ValueError, match=message):
        ICEDisplay.from_estimator(model, X[:9], ["a"], **options)


@pytest.mark.slow
@pytest.mark.parametrize("subsample", [1000, 65])
def test_a_vector_file_is_small_and_has_its_text(subsample):
    figure = ICEDisplay.from_estimator(model, X, list(X), subsample=subsample).figure_
    for kind in ("pdf", "svg"):
        figure.savefig(file := BytesIO(), format=kind)
        assert file.tell() < 2e6
    assert b"<!-- Prediction -->" in file.getvalue()
    assert (b"<image" in file.getvalue()) == (subsample == 1000)
    assert len(figure.findobj(Legend)) == 1


def test_a_centred_average_is_labelled_as_a_change():
    display = ICEDisplay.from_estimator(model, X[:9], ["a"], kind="average", centered=True)
    assert display.axes_[0, 0].get_ylabel().startswith("Change in")


def test_shared_axes_keep_an_earlier_panel_in_view():
    _, (left, right) = plt.subplots(1, 2, sharey=True)
    for ax, size in ((left, 10), (right, 1)):
        ICEDisplay.from_estimator(lambda X, k=size: k * X["a"], X, ["a"], kind="average", ax=[ax])
    assert left.get_ylim()[1] > left.lines[0].get_ydata().max()


@pytest.mark.slow
def test_wide_characters_do_not_overlap_and_get_one_message():
    rows = X.iloc[:9, :3].set_axis(["额度比例" * 6 + end for end in "甲乙丙"], axis=1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        display = ICEDisplay.from_estimator(model, rows)
        display.figure_.canvas.draw()
    assert ["font.family" in str(one.message) for one in caught] == [True]
    boxes = [ax.xaxis.label.get_window_extent() for ax in display.axes_.flat]
    assert not any(a.overlaps(b) for a, b in pairwise(boxes))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [int, float])
@pytest.mark.parametrize("last", [DecisionTreeRegressor(), XGBRegressor()], ids=["tree", "xgb"])
@pytest.mark.parametrize("steps", [[], [StandardScaler()]], ids=["bare", "scaled"])
def test_a_threshold_on_the_lowest_or_highest_value_hides_no_step(steps, last, dtype):
    flag = (X[["a"]] > 0).astype(dtype)
    fitted = make_pipeline(*steps, last).fit(flag, flag["a"])
    x, y = ICEDisplay.from_estimator(fitted, flag, grid_method="splits").lines_[0, 0, -1].get_data()
    assert (np.diff(x) > 0.02).all()
    for start, end, height in zip(x, x[1:], y):
        inside = pd.DataFrame({"a": [(start + end) / 2]}).round(9 * (dtype is float)).astype(dtype)
        assert fitted.predict(inside)[0] == pytest.approx(height, abs=1e-6)


def test_an_axis_with_outcomes_says_what_is_predicted():
    display = ICEDisplay.from_estimator(model, X, ["a"], y=model(X), kind="average")
    assert display.axes_[0, 0].get_ylabel() == "Prediction"
