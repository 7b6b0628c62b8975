import io

import numpy as np
import pytest
from sklearn import config_context

from sklearn_ice import ICEDisplay, ICEReport, audit_model, summarize_features
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._progress import Progress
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
    monkeypatch.setattr("sklearn_ice._progress._DELAY_SECONDS", delay)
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
    monkeypatch.setattr("sklearn_ice._progress._DELAY_SECONDS", 0)
    monkeypatch.setattr("sys.ps1", "In : ", raising=False)
    monkeypatch.setattr("sys.stderr", stderr := io.StringIO())
    ice(lambda X: X[:, 0], numbers()[0])
    assert "100%" in stderr.getvalue()


def test_the_bar_of_an_audit_is_not_full_before_the_end(monkeypatch):
    shares, advance = [], Progress.advance

    def watched(progress, amount):
        advance(progress, amount)
        shares.append((amount, progress._bar.n / progress._bar.total))

    monkeypatch.setattr(Progress, "advance", watched)
    rows = np.random.default_rng(0).random((600, 2))
    with config_context(working_memory=8):
        audit_model(lambda X: X.prod(axis=1), rows, monotone=[1, 1], verbose=True)
    amounts, shown = np.transpose(shares)
    assert abs(shown - amounts.cumsum() / amounts.sum()).max() < 0.25


def test_a_summary_has_a_bar(capsys):
    summarize_features(ice(lambda X: X.prod(axis=1), np.eye(3) + 1, feature_groups=None), verbose=1)
    assert "3/3" in capsys.readouterr().err


def test_a_slow_model_gets_small_batches(monkeypatch):
    sizes = []
    monkeypatch.setattr("sklearn_ice._compute.probe.perf_counter", lambda: 1e-3 * sum(sizes))
    ice(lambda X: sizes.append(len(X)) or X[:, 0], np.random.default_rng(0).random((500, 1)))
    assert 1_000 < max(sizes) < 5_000
