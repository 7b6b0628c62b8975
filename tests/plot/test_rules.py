"""Rules that hold on every panel of some awkward figures, at the usual sizes."""

from functools import cache
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

from sklearn_ice import ICEDisplay, compare_models, compare_outcomes
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._scene import PanelBuilder, PlotOptions

N_ROWS = 600
TRADES = ["Accommodation and food", "Telecommunications", "Oil", "Public administration", "IT"]


def awkward_table():
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 126)
    X = pd.DataFrame(
        {
            "amount": np.where(np.arange(N_ROWS) < 2, 250_000, 1000 * rng.integers(1, 21, N_ROWS)),
            "sex": rng.choice([1.0, 2.0], N_ROWS),
            "household income before tax, in euros": rng.lognormal(11, 1, N_ROWS),
            "town": [f"Town {i}" for i in rng.choice(125, N_ROWS, p=shares / shares.sum())],
            "trade": rng.choice(TRADES, N_ROWS),
            "ward": rng.choice([f"Ward_of_St_{i}" for i in range(28)], N_ROWS),
            "dose": rng.uniform(1e-4, 9e-4, N_ROWS),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 900, N_ROWS), unit="D"),
            "pressure": rng.uniform(88, 228, N_ROWS),
        }
    )
    for name in (X.columns[2], "trade", "pressure", "day"):
        X[name] = X[name].mask(rng.random(N_ROWS) < 0.1)
    return X, rng.normal(size=N_ROWS)


X, NOISE = awkward_table()
INCOME = X.columns[2]


def price(X):
    X = X.fillna({"amount": 0, "sex": 1, "pressure": 99, "dose": 0, "town": ""})
    parts = X["amount"].clip(upper=30_000) * X["sex"] + 40 * X["pressure"]
    return 1e5 + parts + 3e3 * (X["trade"] == "Oil") + 9e2 * X["town"].str.len() + 1e7 * X["dose"]


def rival(X):
    return 1.1 * price(X)


Y = price(X) + 1e4 * NOISE
NUMBERS = ["amount", "sex", INCOME, "dose", "day", "pressure"]
LEVELS = ["town", "trade", "ward", "amount"]
LONG = {"prediction": "price of the policy in euros, before any discount"}
FIGURES = {  # what is computed, and how it is drawn
    "numbers": ({"features": NUMBERS, "y": Y}, {}),
    "missing": ({"features": NUMBERS, "y": Y, "include_missing": True}, {"labels": LONG}),
    "own axes": ({"features": NUMBERS}, {"sharey": False, "centered": True}),
    "levels": ({"features": LEVELS, "y": Y}, {}),
    "bars": ({"features": LEVELS, "include_missing": True}, {"kind": "average"}),
    "groups": ({"features": ["ward", "pressure"]}, {"color_by": "trade", "band": 0.8}),
    "slopes": ({"features": ["dose", "trade", INCOME]}, {"derivative": True}),
    "rivals": ({"features": ["ward", ("trade", "dose")], "rivals": True}, {}),
    "lines": ({"features": [("pressure", "trade"), ("trade", INCOME), "dose"]}, {"labels": LONG}),
    "contours": ({"features": [(INCOME, "dose"), ("day", "pressure")]}, {"show_support": True}),
    "cells": ({"features": [("town", "trade"), ("pressure", "ward")], "include_missing": True}, {}),
}


@cache
def computed(name):
    options = {"grid_resolution": 25, **FIGURES[name][0]}
    if options.pop("rivals", False):
        return compare_models({"in use": price, "proposed": rival}, X, **options)
    return ice(price, X, **options)


def drawn_texts(figure, monkeypatch):
    """Each text that a draw puts on the canvas, with its outline."""
    found = {}
    draw = Text.draw

    def recording(text, renderer):
        if text.get_visible() and text.get_text().strip():
            found[text] = outline(text, renderer)
        draw(text, renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", recording)
        figure.canvas.draw()
    return found


def outline(text, renderer):
    """Less the pixel of white space that a box has around its letters."""
    box = Text.get_window_extent(text, renderer)
    angle = text.get_rotation()
    if angle % 90 == 0:
        return box.padded(-1).corners()[[0, 1, 3, 2, 0]]
    level = Text(text=text.get_text(), fontproperties=text.get_fontproperties(), figure=text.figure)
    half = level.get_window_extent(renderer).size / 2 - 1
    corners = half * [(-1, -1), (-1, 1), (1, 1), (1, -1), (-1, -1)]
    return Affine2D().rotate_deg(angle).transform(corners) + box.get_points().mean(axis=0)


def assert_all_text_can_be_read(figure, monkeypatch):
    outlines = drawn_texts(figure, monkeypatch)
    page = figure.bbox.padded(1)
    cut = [
        x.get_text() for x, points in outlines.items() if not all(page.contains(*p) for p in points)
    ]
    overlapping = [
        (a.get_text(), b.get_text())
        for a, b in combinations(outlines, 2)
        if Path(outlines[a]).intersects_path(Path(outlines[b]))
    ]
    assert (cut, overlapping) == ([], [])
    assert min(text.get_fontsize() for text in outlines) >= 5


@pytest.mark.slow
@pytest.mark.parametrize("figsize", [None, (7, 4.5), (6.4, 4.8), (12, 4)], ids=str)
@pytest.mark.parametrize("name", FIGURES)
def test_no_text_overlaps_or_is_cut(name, figsize, monkeypatch):
    display = ICEDisplay(computed(name), subsample=20).plot(figsize=figsize, **FIGURES[name][1])
    assert_all_text_can_be_read(display.figure_, monkeypatch)
    for ax in filter(None, display.axes_.flat):
        assert min(ax.bbox.size) > 0.5 * display.figure_.dpi


@pytest.mark.slow
def test_a_crowded_figure_shrinks_its_text(monkeypatch):
    options = {"y": Y, "figsize": (7, 4.5), "grid_resolution": 12, "subsample": 20}
    display = ICEDisplay.from_estimator(price, X, [*X, *NUMBERS[:3]], **options)
    assert_all_text_can_be_read(display.figure_, monkeypatch)
    assert display.axes_[0, 0].xaxis.label.get_fontsize() < plt.rcParams["font.size"] == 10


@pytest.mark.slow
@pytest.mark.parametrize("name", FIGURES)
def test_every_row_has_a_place_or_is_counted(name):
    builder = PanelBuilder(computed(name), PlotOptions())
    for entry in FIGURES[name][0]["features"]:
        if isinstance(entry, tuple):
            panel = builder.pair_panels(entry, 0)[0]
            views = panel.views
        else:
            panel = builder.curve_panel(entry, 0)
            views = [panel.view]
        for view in views:
            assert sum(slot.n_rows for slot in view.slots) == N_ROWS
            for slot in view.left_out:
                is_usual_tail = slot.kind in ("below", "above") and slot.n_rows < 0.06 * N_ROWS
                assert is_usual_tail or f"{slot.n_rows} {slot.text}" in panel.note


@pytest.mark.slow
@pytest.mark.parametrize("name", ["numbers", "missing", "levels"])
def test_every_outcome_bin_has_a_mark_in_view(name):
    result = computed(name)
    display = ICEDisplay(result, subsample=20).plot()
    display.figure_.canvas.draw()
    for feature, ax in zip(FIGURES[name][0]["features"], display.axes_.flat):
        bins = compare_outcomes(result, feature)
        if any("missing" in text.get_text() for text in ax.texts):  # counted under the axis
            bins = bins[:-1]
        for column in ("actual", "predicted"):
            marks = [x for x in ax.findobj(PathCollection) if x.get_label().endswith(column)]
            points = np.ma.vstack([x.get_offsets() for x in marks]).filled(np.nan)
            heights = [y for x, y in points if ax.viewLim.contains(x, y)]
            np.testing.assert_allclose(sorted(heights), sorted(bins[column]))
