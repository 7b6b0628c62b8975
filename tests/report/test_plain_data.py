"""A report asks its model while it is made, and never afterwards."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest

from sklearn_ice import ICEReport, audit_model
from tests.report.reading import finding

X = pd.DataFrame(
    {"pay": np.linspace(0, 1, 200), "email": [f"secret{i}@example.org" for i in range(200)]}
)


class Counting:
    n_calls = 0

    def __call__(self, X):
        Counting.n_calls += 1
        return np.sin(4 * X["pay"])


def fussy(X):
    """Takes the rows' own values and those of a grid for drawing, but nothing near 1."""
    is_new = (X["pay"] > 0.96) & ~X["pay"].isin(np.linspace(0, 1, 200))
    if is_new.any():
        raise RuntimeError(f"no tariff for {X['email'][is_new].iloc[0]}")
    return 10 * X["pay"]


def test_a_report_holds_no_model_and_writes_without_one():
    model = Counting()
    alive = weakref.ref(model)
    report = ICEReport.from_estimator(model, X, monotone={"pay": 1}, threshold=0.2)
    n_calls = Counting.n_calls
    del model
    gc.collect()
    assert alive() is None
    assert "falls by up to" in report.html()
    assert Counting.n_calls == n_calls


def test_the_report_of_a_lambda_pickles():
    report = ICEReport.from_estimator(lambda X: -X["pay"], X, monotone={"pay": 1}, threshold=-0.5)
    again = pickle.loads(pickle.dumps(report))
    assert again.html() == report.html()
    pd.testing.assert_frame_equal(again.findings, report.findings)


def test_a_check_that_the_model_breaks_off_says_so_with_the_reason():
    with pytest.warns(UserWarning, match="monotone check of 'pay' was not made"):
        report = ICEReport.from_estimator(fussy, X, monotone={"pay": 1})
    found = finding(report, "monotone")
    assert found["status"] == "unchecked"
    assert "raised RuntimeError. It said: “no tariff for …" in found["message"]
    assert "secret" not in report.html()
    with pytest.raises(RuntimeError, match="no tariff"):
        audit_model(fussy, X, monotone={"pay": 1})


def test_a_search_for_flips_that_the_model_breaks_off_says_so_with_the_reason():
    page = ICEReport.from_estimator(fussy, X, threshold=5).html()
    assert "flips beyond the drawn values of pay could not run" in page
    assert "no tariff for" in page
    assert "secret" not in page
