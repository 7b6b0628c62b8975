"""The report on 5,000 rows and 30 features, with 1,000 curves, beside Bokeh on the same curves."""

import tempfile
from pathlib import Path
from statistics import median

import numpy as np
from bokeh.embed import file_html
from bokeh.layouts import column, gridplot
from bokeh.plotting import figure
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks.timing import duration, timed, times, warm
from benchmarks.workloads import friedman
from sklearn_ice import ICEReport, individual_conditional_expectation, summarize_features
from tests.browser.chromium import chromium

VIEWPORT = {"width": 1320, "height": 1000}
IN_VIEW = 8  # small panels, beneath the large one

# Each script gives the milliseconds until the frame that shows its result has been painted.
PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)));"
FIRST_PANELS = f"""async () => {{
    const find = selector => document.body.firstElementChild.shadowRoot?.querySelector(selector);
    while (!find(".large")) {{ {PAINTED} }}
    find(".explorer > .controls").scrollIntoView();
    while (!find(".card:nth-child({IN_VIEW}) .line")) {{ {PAINTED} }}
    {PAINTED}
    return performance.now();
}}"""
NEXT_EVENT = f"""type => {{
    window.latency = new Promise(resolve => addEventListener(type, async ({{ timeStamp }}) => {{
        {PAINTED}
        resolve(performance.now() - timeStamp);
    }}, {{ once: true, capture: true }}));
}}"""
BOKEH_FIRST_PANELS = f"""async () => {{
    while (!Bokeh.documents[0]?.is_idle) {{ {PAINTED} }}
    {PAINTED}
    return performance.now();
}}"""
BOKEH_SELECT = f"""async rows => {{
    const start = performance.now();
    for (const model of Bokeh.documents[0].all_models) {{
        if (model.type === "ColumnDataSource") model.selected.indices = rows;
    }}
    {PAINTED} {PAINTED}
    return performance.now() - start;
}}"""


def run():
    X, y = friedman(5_000, 30)
    model = HistGradientBoostingRegressor(max_iter=200, early_stopping=False, random_state=0)
    model.fit(X, y)
    floor = warm(lambda: summarize_features(individual_conditional_expectation(model, X)))[0]
    checks = {"monotone": {"x3": "increasing"}, "protected": ["x9"], "threshold": 14}
    built, page = timed(lambda: ICEReport.from_estimator(model, X, **checks).html(), budget=5)
    yield {"figure": "build", "ours": duration(built)}
    yield {"figure": "build, in curves and summary", "ours": times(built / floor)}

    curves = individual_conditional_expectation(model, X, subsample=1_000, random_state=0)
    rival = bokeh_page(list(curves.values())[:IN_VIEW])
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        ours = our_times(opened(browser, folder, page))
        theirs = bokeh_times(opened(browser, folder, rival))
    peer = f"Bokeh, with {IN_VIEW} of the 30 features"
    yield {"figure": "size", "ours": megabytes(page), peer: megabytes(rival)}
    for name, milliseconds in ours.items():
        row = {"figure": name, "ours": duration(milliseconds / 1000)}
        yield row | ({peer: duration(theirs[name] / 1000)} if name in theirs else {})


def megabytes(page):
    return f"{len(page.encode()) / 1e6:.2g} MB"


def opened(browser, folder, markup):
    path, page = Path(folder, "page.html"), browser.new_page(viewport=VIEWPORT)
    path.write_text(markup, encoding="utf-8")
    page.goto(path.as_uri(), timeout=0)
    return page


def our_times(page):
    first = page.evaluate(FIRST_PANELS)
    box = page.locator(".large .area").bounding_box()

    def at(across, down):
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def latency(event, act, *arguments):
        page.evaluate(NEXT_EVENT, event)
        act(*arguments)
        return page.evaluate("window.latency")

    def brush(across):
        """From top to bottom, which selects every curve."""
        page.mouse.move(*at(across, 0.01))
        page.mouse.down()
        page.mouse.move(*at(across + 0.05, 0.9))
        milliseconds = latency("pointerup", page.mouse.up)
        assert page.locator(".selected h3").text_content() == "1,000 rows selected"
        return milliseconds

    hovers = [
        latency("pointermove", page.mouse.move, *at(x, 0.4)) for x in np.linspace(0.5, 0.9, 15)
    ]
    assert page.locator(".hovered-row").count() > IN_VIEW
    brushes = [brush(x) for x in np.linspace(0.2, 0.8, 7)]
    page.close()
    return {"first panels": first, "hover": median(hovers), "brush": median(brushes)}


def bokeh_page(features):
    def panel(curves, width, height):
        plot = figure(width=width, height=height, tools="")
        lines = (curves.individual[0] - curves.individual[0, :, :1]).astype(np.float32)
        plot.multi_line(
            [curves.grid_values.astype(np.float32)] * len(lines), list(lines), alpha=0.1
        )
        return plot

    small = gridplot([panel(curves, 200, 150) for curves in features], ncols=4)
    return file_html(column(panel(features[0], 870, 370), small), "inline")


def bokeh_times(page):
    first = page.evaluate(BOKEH_FIRST_PANELS)
    return {"first panels": first, "brush": page.evaluate(BOKEH_SELECT, list(range(500)))}
