"""Hover, pin and brush give the rows that Python says they should."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from sklearn.tree import DecisionTreeRegressor

from sklearn_ice import ICEReport, find_flips, find_reversals

from .driving import card, downloaded, drag, enlarge, find, ink, lines_of, number, pixel, selected

labelled = partial(ICEReport.from_estimator, include_identifiers=True)


@pytest.mark.parametrize("centring", ["none", "start", "own"])
def test_hover_names_the_row_and_lights_it_everywhere(show, fan, centring):
    model, X = fan
    page = show(labelled(model, X))
    page.select_option("[name=centring]", centring)
    large = enlarge(page, "x")
    origins = {"none": 0, "start": model(X.assign(x=0)), "own": model(X)}
    heights = model(X.assign(x=8.3)) - origins[centring]
    for label in (heights.idxmin(), heights.idxmax(), heights.sort_values().index[2]):
        page.mouse.move(*pixel(large, 8.3, heights[label]))
        expect(page.locator(".tooltip p").first).to_have_text(f"Row {label}")
    expect(page.locator(".hovered-row")).to_have_count(4)
    page.mouse.move(0, 0)
    expect(page.locator(".hovered-row")).to_have_count(0)


def test_a_curve_is_painted_where_the_axes_say(show, fan):
    model, X = fan
    page = show(ICEReport.from_estimator(model, X[:1], ["x"], reference=X))
    large, slope = page.locator(".large"), X["slope"].iloc[0]
    darkest = """(canvas, x) => {
        const { left, top } = canvas.getBoundingClientRect();
        const column = canvas.getContext("2d").getImageData(x - left, 0, 1, canvas.height).data;
        const alphas = column.filter((_, i) => i % 4 === 3);
        return top + alphas.indexOf(Math.max(...alphas)) + 0.5;
    }"""
    for x in (1, 5, 9):
        across, up = pixel(large, x, x * slope)
        assert large.locator("canvas").first.evaluate(darkest, across) == pytest.approx(up, abs=1.5)


def test_a_click_pins_the_row_with_its_values_and_flips(show, fan):
    model, X = fan
    page = show(labelled(model, X, threshold=-4))
    label = X["slope"].idxmin()
    page.mouse.click(*pixel(enlarge(page, "x"), 9, -9))
    expect(page.locator(".pinned h3")).to_have_text(f"Row {label}")
    dot = page.locator(".large .pinned-row .dot").bounding_box()
    own = pixel(page.locator(".large"), X["x"][label], model(X)[label])
    assert (dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2) == pytest.approx(own, abs=1)
    values = dict(lines_of(page.locator(".values")))
    assert (values["slope"], values["side"]) == ("\N{MINUS SIGN}1", "rest")
    [[_, prediction]] = lines_of(page.locator(".predictions"))
    assert float(prediction.replace("\N{MINUS SIGN}", "-")) == pytest.approx(model(X)[label], 1e-3)

    flips = {name: find_flips(model, X, name, -4)["value"].get(label) for name in ("x", "slope")}
    shown = {name: move.split(" → ")[1] for name, move, _ in lines_of(page.locator(".flips"))}
    assert {name: number(shown[name]) for name in flips} == pytest.approx(flips, abs=0.02)


def test_a_brush_selects_curves_even_between_grid_points(show, fan):
    model, X = fan
    page = show(labelled(model, X, custom_values={"x": [0, 10]}))
    drag(enlarge(page, "x"), (7.95, 4.2), (8.05, 8.4))
    expected = X[X["slope"] > 0.5]
    header, *lines = downloaded(page)
    assert header == ["row", "x", "slope", "side", "prediction"]
    assert [(int(row), float(x), float(y)) for row, x, _, _, y in lines] == list(
        zip(expected.index, expected["x"], model(expected))
    )
    expect(page.locator(".traits li").first).to_contain_text("side is topSelected100%Others0%")
    expect(page.locator(".selected")).to_contain_text("may be chance")
    assert ink(card(page, "slope").locator("canvas").nth(1)) > 0
    page.select_option("[name=sort]", "selection")
    expect(page.locator(".card .name")).to_have_text(["side", "slope", "x"])

    drag(card(page, "x"), (7.9, -4.2), (8.1, -9))
    assert selected(page) == list(X.index[X["slope"] < -0.5])
    page.keyboard.press("Escape")
    expect(page.locator(".selected")).to_be_hidden()


def test_a_brush_follows_steps(show, fan):
    X = fan[1][["x", "slope"]]
    tree = DecisionTreeRegressor(random_state=0).fit(X, 10 * (X["x"] > 5) * (X["slope"] > 0))
    page = show(labelled(tree, X))
    large = enlarge(page, "x")
    drag(large, (0.5, 3), (9.5, 7))  # only risers pass through
    rises = tree.predict(X.assign(x=10)) > tree.predict(X.assign(x=0))
    assert selected(page) == list(X.index[rises])
    drag(large, (8, 3), (9.5, 7))
    expect(page.locator(".selected")).to_be_hidden()


def test_a_finding_leads_to_its_rows(show, fan):
    page = show(labelled(*fan, monotone={"x": "increasing"}))
    page.get_by_role("button", name="Show rows").first.click()
    expect(page.locator(".large h3")).to_have_text("x")
    expect(page.locator(".large")).to_be_in_viewport()
    expect(page.locator(".pinned h3")).to_have_text(f"Row {fan[1]['slope'].idxmin()}")
    assert set(selected(page)) == set(find_reversals(*fan, "x").index)


def test_the_keyboard_finds_pins_and_selects(show, fan):
    ranked = fan[1]["slope"].sort_values().index
    page = show(labelled(*fan))
    card(page, "x").get_by_role("button").press("Enter")
    for key in ["ArrowUp", "ArrowUp", "Enter", "Shift+ArrowUp", "Shift+ArrowUp"]:
        page.keyboard.press(key)
    expect(page.locator(".pinned h3")).to_have_text(f"Row {ranked[1]}")
    assert set(selected(page)) == set(ranked[1:4])
    page.locator(".large .area").focus()
    page.keyboard.press("Escape")
    for key in ["ArrowUp", "Shift+ArrowUp", "Shift+ArrowUp", "Shift+ArrowDown"]:
        page.keyboard.press(key)
    expect(page.locator(".selected h3")).to_have_text("2 rows selected")

    page.locator("[name=query]").press("Escape")
    page.get_by_role("button", name="Clear").press("Enter")
    expect(page.locator(".large .area")).to_be_focused()


def test_find_tells_a_typo_from_a_row_that_is_not_drawn(show, fan):
    page = show(labelled(*fan, subsample=19))
    answers = []
    for label in [*fan[1].index, 120]:
        find(page, label)
        said = page.locator(".finder p").text_content()
        assert page.locator(".pinned h3").all_text_contents() == ([] if said else [f"Row {label}"])
        answers += [said] if said else []
    assert ["was not drawn" in answer for answer in answers] == [True, False]


def test_the_way_back_leads_to_the_finding(show, fan):
    page = show(labelled(*fan, monotone={"x": 1}))
    (link := page.get_by_role("button", name="Show rows").first).click()
    page.get_by_role("button", name="Back to the findings").click()
    expect(link).to_be_focused()
    expect(link).to_be_in_viewport()


def test_a_pair_has_cells_as_wide_as_its_grid_and_is_read_by_touch_and_keys(show, fan):
    model, X = fan
    grids = {"x": [0, 1, 2, 10], "slope": [-1, 1]}
    report = labelled(model, X, [("x", "slope")], custom_values=grids)
    page = show(report, has_touch=True)
    plot, tooltip = page.locator(".pair .area"), page.locator(".tooltip p")
    plot.tap(position={"x": 0.6 * plot.bounding_box()["width"], "y": 20})
    expect(tooltip).to_have_text(["Average 15", "x = 10", "slope = 1"])
    for key in ("ArrowLeft", "ArrowDown"):
        plot.press(key)
    expect(tooltip).to_have_text(["Average 3", "x = 2", "slope = \N{MINUS SIGN}1"])


def test_a_dummy_that_is_checked_can_be_pinned(show):
    X = pd.get_dummies(pd.DataFrame({"x": np.arange(30.0), "k": list("abc") * 10}), dtype=float)
    groups = {"k": ["k_a", "k_b", "k_c"]}
    options = {"feature_groups": groups, "threshold": 20, "protected": "k_b"}
    page = show(ICEReport.from_estimator(lambda X: X["x"] + 30 * X["k_b"], X, ["k_b"], **options))
    find(page, 0)
    expect(page.locator(".flips")).to_contain_text("→")


def test_controls(show, fan):
    model, X = fan
    models = {"a": lambda X: np.c_[model(X), X["x"]], "b": lambda X: np.c_[model(X), X["slope"]]}
    features = ["x", "slope", "side", ("x", "side")]
    page = show(labelled(models, X, features, ale=True))
    expect(page.locator(".large .legend")).to_contain_text(
        "Accumulated local effectsAverage of aAverage of b"
    )
    assert ink(page.locator(".pair canvas")) > 0

    page.select_option("[name=output]", label="y1")
    expect(page.locator(".card .name").first).to_have_text("x")
    page.select_option("[name=model]", label="b")
    expect(page.locator(".card .name").first).to_have_text("slope")

    def top_ticks():
        return {card(page, name).locator(".y-tick").last.text_content() for name in X}

    assert len(top_ticks()) > 1
    page.check("[name=sharedY]")
    assert len(top_ticks()) == 1

    page.select_option("[name=colour]", label="side")
    page.get_by_role("button", name="side: top").click()
    assert selected(page) == list(X.index[X["side"] == "top"])
    page.fill("[name=query]", "SL")
    expect(page.locator(".card:visible .name")).to_have_text(["slope"])


def test_a_selection_cannot_be_taken_for_a_group(show):
    X = pd.DataFrame({"x": np.arange(40.0), "kind": list("abcdefgh") * 5})
    page = show(ICEReport.from_estimator(lambda X: X["x"] * X["kind"].map(ord), X))
    page.select_option("[name=colour]", label="kind")
    page.get_by_role("button", name="kind: a").click()
    expect(page.locator(".large .plot .line")).to_have_count(10)  # the groups keep their lines
    dashes = page.locator(".large .legend .line").evaluate_all(
        "lines => lines.map(line => getComputedStyle(line).strokeDasharray)"
    )
    assert dashes.count(dashes[-1]) == 1
    assert len(dashes) == 10


def test_refits_share_one_entry_of_the_legend(show, fan):
    model, X = fan
    page = show(ICEReport.from_estimator([lambda X, k=k: k * model(X) for k in (1, 2, 3)], X))
    page.select_option("[name=model]", label="refit 1")
    legend = page.locator(".large .legend")
    expect(legend).to_have_text("20 rowsAverage of refit 1Averages of other refits")
    expect(page.locator(".large .plot .line")).to_have_count(3)


def test_fading_takes_ink_from_what_the_data_do_not_support(show):
    X = np.random.default_rng(0).random((500, 1)) + np.random.default_rng(1).normal(
        0, 0.01, (500, 2)
    )
    page = show(ICEReport.from_estimator(lambda X: X[:, 0] * X[:, 1], X))
    before = ink(canvas := page.locator(".large canvas").first)
    page.check("[name=fade]")
    assert 0 < ink(canvas) < 0.7 * before
