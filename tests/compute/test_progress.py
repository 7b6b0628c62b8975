import io

import pytest

from sklearn_ice import ICEDisplay, ICEReport
from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import numbers


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "delay", "verbose", "is_shown"),
    [
        (Terminal, 0, None, True),
        (Terminal, 3600, None, False),
        (Terminal, 0, False, False),
        (io.StringIO, 0, None, False),
        (io.StringIO, 3600, True, True),
    ],
)
def test_who_sees_the_bar(stream, delay, verbose, is_shown, monkeypatch):
    monkeypatch.setattr("sklearn_ice._compute.progress._DELAY_SECONDS", delay)
    monkeypatch.setattr("sys.stderr", stderr := stream())
    ice(lambda X: X[:, 0], numbers()[0], verbose=verbose)
    assert ("100%" in stderr.getvalue()) == is_shown == bool(stderr.getvalue())


def test_a_figure_has_one_bar(monkeypatch):
    monkeypatch.setattr("sys.stderr", stderr := Terminal())
    ICEDisplay.from_estimator(lambda X: X[:, 0], numbers()[0], [0, (1, 2)], verbose=True)
    assert stderr.getvalue().count("\n") == 1


def test_a_report_has_one_bar(monkeypatch):
    monkeypatch.setattr("sys.stderr", stderr := Terminal())
    options = {"monotone": {0: 1}, "protected": [3], "grid_resolution": 5, "verbose": True}
    ICEReport.from_estimator(lambda X: X[:, 0], numbers()[0], [0, (1, 2)], **options)
    assert stderr.getvalue().count("\n") == 1


def test_a_notebook_sees_the_bar_though_it_is_no_terminal(monkeypatch):
    monkeypatch.setattr("sklearn_ice._compute.progress._DELAY_SECONDS", 0)
    monkeypatch.setattr("sys.ps1", "In : ", raising=False)
    monkeypatch.setattr("sys.stderr", stderr := io.StringIO())
    ice(lambda X: X[:, 0], numbers()[0])
    assert "100%" in stderr.getvalue()
