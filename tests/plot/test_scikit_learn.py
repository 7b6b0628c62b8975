"""Swapping the class name is enough: scikit-learn's display is the oracle."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color
from sklearn.inspection import PartialDependenceDisplay
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVR

from sklearn_ice import ICEDisplay
from tests.samples import numbers

X, y = numbers(n_rows=40)
X = pd.DataFrame(X, columns=list("abcd")).assign(d=lambda X: 1.0 * (X["d"] > 0))
MODEL = SVR().fit(X, y)
ARTISTS = ["axes_", "contours_", "bars_", "heatmaps_", "deciles_vlines_", "deciles_hlines_"]


def both(*arguments, **options):
    options = {"grid_resolution": 8, "random_state": 0, **options}
    kinds = (ICEDisplay, PartialDependenceDisplay)
    return [kind.from_estimator(*arguments, **options) for kind in kinds]


def points(lines):
    return sorted(line.get_xydata().round(9).tolist() for line in lines if line is not None)


def assert_same_numbers(ours, theirs):
    for name in ARTISTS:
        mine, other = (np.equal(getattr(one, name), None) for one in (ours, theirs))
        assert np.array_equal(mine, other), name
    assert ours.lines_.shape == theirs.lines_.shape
    for place, ax in np.ndenumerate(theirs.axes_):
        # Its own `lines_` files an average under the wrong panel when kinds are mixed.
        assert points(np.ravel(ours.lines_[place])) == points(ax.lines if ax else [])
    assert (ours.features, ours.target_idx) == (theirs.features, theirs.target_idx)
    assert ours.feature_names == list(theirs.feature_names)
    assert ours.deciles.keys() == theirs.deciles.keys()
    for key in ours.deciles:
        np.testing.assert_allclose(ours.deciles[key], theirs.deciles[key])
    for mine, other in zip(ours.pd_results, theirs.pd_results, strict=True):
        assert mine.keys() == other.keys()
        for key in mine:
            for a, b in zip(mine[key], other[key], strict=True):
                np.testing.assert_allclose(a, b, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {"features": ["a", 1, ("c",), "d"], "kind": "both"},
        {"features": ["a", "b"], "kind": "individual", "n_cols": 1, "subsample": 0.26},
        {"features": ["a", "b"], "kind": "both", "centered": True, "subsample": 7},
        {"features": ["a", "b"], "kind": ["individual", "average"]},
        {"features": ["a", "b", ("a", "b")], "kind": ["both", "average", "average"]},
        {"features": ["a", ("b", "c")], "kind": "average", "sample_weight": np.arange(40.0)},
        {"features": ["a"], "kind": "average", "centered": True, "percentiles": (0.2, 0.7)},
        {"features": ["a"], "kind": "both", "custom_values": {0: [-1.0, 0.0, 3.0]}},
        {"features": ["c", ("c", "d")], "kind": "average", "categorical_features": ["c", "d"]},
    ],
    ids=lambda options: ",".join(map(str, options.values()))[:50],
)
def test_the_same_numbers_in_the_same_shapes(options):
    assert_same_numbers(*both(MODEL, X, **options))


@pytest.mark.parametrize(("task", "target"), [("binary", None), ("multiclass", 2)])
@pytest.mark.parametrize("response_method", ["auto", "decision_function"])
@pytest.mark.slow
def test_classifiers(task, target, response_method):
    model = LogisticRegression().fit(X, numbers(task, n_rows=40)[1])
    options = {"target": target, "response_method": response_method, "kind": "both"}
    assert_same_numbers(*both(model, X, [0, 1], **options))


@pytest.mark.slow
def test_the_average_alone_looks_the_same():
    ours, theirs = both(MODEL, X, ["a", "b", "c", ("a", "b")], kind="average", n_cols=2)
    for mine, other in zip(ours.axes_.flat, theirs.axes_.flat):
        assert (mine.get_xlabel(), mine.get_ylabel()) == (other.get_xlabel(), other.get_ylabel())
        np.testing.assert_allclose(mine.get_ylim(), other.get_ylim())
    assert ours.lines_[0, 0].get_color() == theirs.lines_[0, 0].get_color()
    np.testing.assert_allclose(ours.contours_[1, 1].levels, theirs.contours_[1, 1].levels)


def test_bars_and_heat_maps():
    ours, theirs = both(MODEL, X, ["c", ("c", "d")], kind="average", categorical_features=[2, 3])
    np.testing.assert_allclose(ours.bars_[0, 0].get_bbox(), theirs.bars_[0, 0].get_bbox())
    np.testing.assert_allclose(ours.heatmaps_[0, 1].get_array(), theirs.heatmaps_[0, 1].get_array())


@pytest.mark.parametrize(
    "style",
    [
        {"line_kw": {"c": "red", "ls": ":", "lw": 3, "alpha": 0.4}},
        {
            "line_kw": {"color": "red", "linestyle": ":", "linewidth": 1, "alpha": 1},
            "ice_lines_kw": {"color": "green", "marker": "x"},
            "pd_line_kw": {"color": "gold", "linewidth": 4, "label": "mean"},
        },
    ],
)
@pytest.mark.slow
def test_style_keywords(style):
    ours, theirs = both(MODEL, X, ["a", "b"], kind="both", **style)
    for i in (0, -1):
        mine, other = ours.lines_[0, 1, i], theirs.lines_[0, 1, i]
        assert same_color(mine.get_color(), other.get_color())
        for getter in ("get_linestyle", "get_linewidth", "get_alpha", "get_marker"):
            assert getattr(mine, getter)() == getattr(other, getter)()
    mine, other = (one.axes_[0, 0].get_legend().get_texts() for one in (ours, theirs))
    assert [text.get_text() for text in mine] == [text.get_text() for text in other]


@pytest.mark.slow
def test_limits_given_to_plot():
    for display in both(MODEL, X, ["a", ("a", "b")], kind="average"):
        display.plot(pdp_lim={1: (-7, 7), 2: (-7, 7)})
        assert display.axes_[0, 0].get_ylim() == (-7, 7)
        assert display.contours_[0, 1].levels[[0, -1]].tolist() == [-7, 7]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [ICEDisplay, PartialDependenceDisplay])
def test_the_rules_for_axes(kind):
    def draw(ax, label):
        options = {"kind": "average", "grid_resolution": 3, "line_kw": {"label": label}}
        return kind.from_estimator(MODEL, X, ["a", "b", "c"], ax=ax, n_cols=2, **options)

    figure, ax = plt.subplots()
    first = draw(ax, "one")
    assert (first.figure_, first.bounding_ax_, first.axes_[1, 1]) == (figure, ax, None)
    with pytest.raises(ValueError, match="already used"):
        draw(ax, "two")
    with pytest.raises(ValueError, match="Expected ax to have 3 axes, got 2"):
        draw(first.axes_[0], "two")

    axes = plt.subplots(1, 3)[1]
    axes[0].set(xlabel="my x", ylabel="my y")
    second = draw(draw(list(axes), "one").axes_, "two")
    assert (second.axes_.shape, second.bounding_ax_) == ((3,), None)
    assert (axes[0].get_xlabel(), axes[0].get_ylabel()) == ("my x", "my y")
    assert [text.get_text() for text in axes[0].get_legend().get_texts()] == ["one", "two"]


def test_a_subclass_gets_its_own_type():
    class Titled(ICEDisplay):
        def plot(self, *, ax=None, n_cols=3):
            super().plot(ax=ax, n_cols=n_cols).figure_.suptitle("mine")
            return self

    display = Titled.from_estimator(MODEL, X, ["a"])
    assert (type(display), display.figure_.get_suptitle()) == (Titled, "mine")


@pytest.mark.parametrize("method", ["brute", "kernel"])
@pytest.mark.slow
def test_a_pair_comes_from_any_engine(method):
    ours = ICEDisplay.from_estimator(MODEL, X, [(0, 2)], grid_resolution=8, method=method)
    theirs = PartialDependenceDisplay.from_estimator(MODEL, X, [(0, 2)], grid_resolution=8)
    np.testing.assert_allclose(ours.pd_results[0].average, theirs.pd_results[0].average)
