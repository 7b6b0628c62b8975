"""These tests import nothing from outside this folder, so a copy of it tests an installed wheel."""

import numpy as np
import pandas as pd
import pytest

from .chromium import chromium


@pytest.fixture(scope="session")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser, tmp_path):
    """Open a report, or any markup. The test fails if that logs an error or makes a request."""
    faults, pages = [], []

    def show(report, *, wait=True, **options):
        path = tmp_path / f"{len(pages)}.html"
        path.write_text(report if isinstance(report, str) else report.html(), encoding="utf-8")
        pages.append(
            page := browser.new_page(**{"viewport": {"width": 1300, "height": 1000}} | options)
        )
        page.set_default_timeout(15_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda one: one.is_navigation_request() or faults.append(one.url))
        page.goto(path.as_uri())
        if wait:
            page.locator(".explorer").first.evaluate("element => element.scrollIntoView()")
            page.locator(".large .y-tick").first.wait_for()
        return page

    yield show
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="session")
def fan():
    """A model whose curves along x fan out, one slope for each row, and its rows."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "x": rng.permutation(np.linspace(0, 10, 20)),
            "slope": rng.permutation(np.linspace(-1, 1, 20)),
        },
        index=range(100, 120),
    )
    X["side"] = np.where(X["slope"] > 0.5, "top", "rest")
    return (lambda X: X["x"] * X["slope"] + 20 * (X["side"] == "top")), X
