"""The page in the places, and with the data, that it meets."""

import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from sklearn_ice import ICEReport

from .driving import downloaded, enlarge, ink, tooltip


def test_text_stays_text_on_the_page_and_in_a_spreadsheet(show):
    name = "</script><img src=x onerror=alert(1)>"
    levels = ["=1+1", "@SUM(A1)", "-2+3", "\t=1", "007", 'a,"b"\nc', "<!--<script>", "{{ 7 * 7 }}"]
    X = pd.DataFrame({name: levels, "+n": -np.arange(1.0, 9)}, index=levels)
    report = ICEReport.from_estimator(
        lambda X: X["+n"] * X[name].str.len(),
        X,
        title=name,
        protected=name,
        include_identifiers=True,
    )
    page = show(report)
    assert page.title() == page.locator("h1").text_content() == name
    page.get_by_role("button", name="Show rows").first.click()
    page.select_option("[name=colour]", label=name)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".large h3")).to_have_text(name)
    expect(page.locator(".values th").first).to_have_text(name)
    expect(page.locator("img")).to_have_count(0)

    header, *lines = downloaded(page)
    guarded = [f"'{level}" for level in levels[:5]] + levels[5:]
    assert header[1:3] == [name, "'+n"]
    assert [line[:3] for line in lines] == [[x, x, str(-i)] for i, x in enumerate(guarded, 1)]


def test_findings_read_without_javascript(show, fan):
    report = ICEReport.from_estimator(*fan, monotone={"x": 1})
    page = show(report, wait=False, java_script_enabled=False)
    expect(page.get_by_text("It falls for 10 of 20 rows")).to_be_visible()
    expect(page.get_by_text("The curves need JavaScript")).to_be_visible()
    expect(page.locator("button:visible")).to_have_count(0)


def test_two_reports_share_a_dark_page_and_touch_nothing(show, fan):
    fragment = ICEReport.from_estimator(*fan, include_identifiers=True)._repr_html_()
    host = (
        "<meta charset=utf-8><style>body {color: white} h1 {display: none} h2 {margin: 3px}</style>"
    )
    page = show(f"<!doctype html>{host}<h2 id=own>Notes</h2>{fragment}{fragment}")
    first, second = page.locator(".ice-report").all()
    expect(page.locator("#own")).to_have_css("font-size", "24px")
    expect(first.locator("h1")).to_be_visible()
    second.get_by_label("Find a row by its label").fill("103")
    page.keyboard.press("Enter")
    expect(second.locator(".pinned h3")).to_have_text("Row 103")
    expect(first.locator(".pinned")).to_be_hidden()

    expect(first).to_have_attribute("data-theme", "dark")
    page.evaluate("document.body.style.color = 'black'")
    expect(first).to_have_css("background-color", "rgb(255, 255, 255)")


def test_a_narrow_dark_page_fits_and_prints_every_panel_in_light(show):
    X = np.random.default_rng(0).random((30, 20))
    report = ICEReport.from_estimator(lambda X: X.sum(axis=1), X)
    page = show(report, viewport={"width": 360, "height": 640}, color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator(".ice-report")).to_have_attribute("data-theme", "dark")
    is_redrawn_at_once = """canvas => {
        const before = canvas.toDataURL();
        dispatchEvent(new Event("beforeprint"));
        return canvas.toDataURL() !== before;
    }"""
    assert page.locator(".card canvas").nth(-2).evaluate(is_redrawn_at_once)
    expect(page.locator(".ice-report")).to_have_attribute("data-theme", "light")


def test_a_page_without_rows_has_bands(show):
    X = np.random.default_rng(0).random((80, 2))
    page = show(ICEReport.from_estimator(lambda X: X.prod(axis=1), X, include_rows=False))
    for centring in ("none", "start"):
        page.select_option("[name=centring]", centring)
        assert page.locator(".large .band").first.bounding_box()["height"] > 100
    page.get_by_role("button", name="Show curves").first.click()
    expect(page.locator(".inspector")).to_have_count(0)


def odd_table(n_rows=60):
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(0, 900, n_rows), "D")
    return pd.DataFrame(
        {
            "x": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "huge": 1e18 * rng.random(n_rows),
            "tiny": 1e-12 * rng.random(n_rows),
            "count": pd.array([None, *rng.integers(0, 3, n_rows - 1)], "Int64"),
            "flag": rng.random(n_rows) < 0.5,
            "date": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + days,
            "wait": days / 1000,
            "constant": 3.0,
            "lists": [[1]] * n_rows,
        },
        index=pd.MultiIndex.from_product([range(n_rows // 2), ["a", "b"]]),
    )


def filled(X):
    return X["x"].fillna(3) * X["flag"] + X["date"].dt.month


ODD = {
    "dtypes": (filled, odd_table(), {"include_missing": True, "ale": True, "threshold": 6}),
    "dtypes without rows": (filled, odd_table(), {"include_missing": True, "include_rows": False}),
    "gaps": (lambda X: np.log(X["x"]), odd_table(), {"threshold": 0, "protected": "flag"}),
    "only gaps": (lambda X: X["x"] * np.nan, odd_table(), {"features": ["x", ("x", "flag")]}),
    "flat": (lambda X: np.ones(len(X)), odd_table(), {"features": ["x", "constant"]}),
    "one row": (filled, odd_table()[1:2], {"reference": odd_table(), "threshold": 6}),
    "many levels": (
        lambda X: X["level"].str[1:].astype(int),
        pd.DataFrame({"level": [f"L{i}" for i in range(1000)] * 2}),
        {"subsample": 100, "features": ["level"]},
    ),
}


@pytest.mark.parametrize("case", ODD)
def test_odd_data_gives_a_working_page(show, case):
    model, X, options = ODD[case]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "The model's predictions are not finite")
        page = show(ICEReport.from_estimator(model, X, **options))
    for title in page.locator(".card button").all():
        title.click()
        for key in ("ArrowUp", "Enter", "Shift+ArrowUp"):
            page.keyboard.press(key)
        assert page.locator(".large :is(.x-tick, .level)").count() > 0
    for select in page.locator("[name=centring], [name=colour]").all():
        for option in range(select.locator("option").count()):
            select.select_option(index=option)
    text = page.locator(".ice-report").evaluate("report => report.innerText")
    assert not {"NaN", "nan", "undefined", "null", "Infinity"} & set(
        text.replace("(NaN", "").split()
    )
    if "without rows" not in case and case != "only gaps":
        assert ink(page.locator(".large canvas").first) > 0


def test_paper_has_every_panel_and_each_failed_check_large(show, fan):
    page = show(ICEReport.from_estimator(*fan, monotone={"x": 1, "slope": -1}))
    page.fill("[name=query]", "side")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(page.locator(".card:visible")).to_have_count(3)
    expect(page.locator(".failed-checks h3")).to_have_text(["x", "slope"])
    assert ink(page.locator(".failed-checks canvas").last) > 0
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    expect(page.locator(".large")).to_have_count(1)


@pytest.mark.parametrize("which", range(3))
def test_a_report_that_0_3_pickled_is_drawn_and_read(show, which):
    reports = pickle.loads(Path(__file__).with_name("reports-0.3.pickle").read_bytes())
    page = show(reports[which])
    page.get_by_role("button", name="Show").first.click()
    page.select_option("[name=centring]", "none")
    for name in ("x", "k"):
        large = enlarge(page, name)
        page.keyboard.press("End")
        assert f"With {name} = " in " ".join(tooltip(page))
    expect(large.locator(".level .count")).to_have_text(["20"] * 3 + ["0"] * (which == 0))
    expect(large.locator(".plot .mark.circle")).to_have_count(3 * (which < 2))
