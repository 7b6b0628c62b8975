import json
import os
import secrets
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from .driving import pixel

CELL = """
import numpy as np
from sklearn_ice import ICEReport
X = np.c_[np.linspace(0, 10, 11), np.linspace(-1, 1, 11)]
report = ICEReport.from_estimator(lambda X: X[:, 0] * X[:, 1], X, ["x0"], title="$a$ and $b$")
display(report, report)
"""


@pytest.fixture
def notebook_url(tmp_path):
    cell = {
        "cell_type": "code",
        "source": CELL,
        "metadata": {},
        "outputs": [],
        "execution_count": None,
    }
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    notebook = {"cells": [cell], "metadata": metadata, "nbformat": 4, "nbformat_minor": 4}
    (tmp_path / "review.ipynb").write_text(json.dumps(notebook))
    token, home = secrets.token_hex(), tmp_path / "jupyter"
    folders = {f"JUPYTER_{name}_DIR": str(home) for name in ("CONFIG", "DATA", "RUNTIME")}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        f"--IdentityProvider.token={token}",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | folders) as server:
        try:
            while not (found := [x for x in home.glob("jpserver-*.json") if x.stat().st_size]):
                assert server.poll() is None
                time.sleep(0.2)
            yield f"{json.loads(found[0].read_text())['url']}lab/tree/review.ipynb?token={token}"
        finally:
            server.terminate()


def test_two_reports_work_in_jupyterlab(browser, notebook_url):
    page, errors = browser.new_page(viewport={"width": 1500, "height": 1000}), []
    page.set_default_timeout(90_000)
    page.goto(notebook_url)
    page.get_by_text("| Idle").wait_for()
    page.on("pageerror", errors.append)
    page.locator(".jp-Notebook .cm-content").click()
    page.keyboard.press("Control+Enter")
    reports = page.locator(".ice-report:has(.card)")
    expect(reports).to_have_count(2, timeout=90_000)
    expect(reports.first.locator("h1")).to_have_text("$a$ and $b$")

    large = reports.first.locator(".large")
    large.scroll_into_view_if_needed()
    large.locator(".y-tick").first.wait_for()
    page.mouse.click(*pixel(large, 8, 8))
    expect(reports.first.locator(".pinned h3")).to_have_text("Row 10")
    expect(reports.last.locator(".pinned")).to_be_hidden()

    # Keys are the report's while it has the focus, and not the notebook's commands.
    page.keyboard.press("ArrowDown")
    expect(reports.first.locator(".tooltip p").first).to_have_text("Row 9")
    reports.first.locator("[name=query]").press_sequentially("abx")
    expect(reports.first.locator("[name=query]")).to_have_value("abx")
    expect(page.locator(".jp-Notebook .jp-Cell")).to_have_count(1)
    assert errors == []
    page.close()
