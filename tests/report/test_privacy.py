"""Marked values are planted wherever a table can hold one, and looked for in the output."""

import io
import pickle
import re
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest

from sklearn_ice import ICEReport, ICEResult
from sklearn_ice import individual_conditional_expectation as ice
from tests.report.reading import inflated, payload

N = 300
rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "a": rng.normal(size=N),
        "email": [f"MARKED{i}@example.org" for i in range(N)],
        "name": pd.Categorical([f"MARKED name {i}" for i in range(N)]),
        "client_id": 77_700_000 + np.arange(N),
    }
)
INDEXES = [
    pd.Index([f"MARKED {i}" for i in range(N)]),
    pd.Index(77_700_000 + np.arange(N), name="client"),
    pd.MultiIndex.from_arrays([[f"MARKED {i}" for i in range(N)], np.arange(N)]),
]


def marks(report):
    page = report.html()
    return set(re.findall(r"MARKED|7770\d{4}", page + inflated(page).decode(errors="replace")))


def wave(X):
    return np.sin(X["a"])


@pytest.mark.parametrize("index", INDEXES)
def test_identifiers_stay_off_the_page_unless_asked_for(index, tmp_path):
    X = PEOPLE.set_axis(index)
    report = ICEReport.from_estimator(wave, X, ["a"], monotone={"a": 1})
    assert not marks(report)
    assert re.search(r"clearest case is row \d{1,3},", report.html())
    assert payload(report)["rows"]["labels"] == list(map(str, range(N)))
    assert "MARKED" in marks(ICEReport.from_estimator(wave, X, include_identifiers=True))

    ice(wave, X).select(rows=[0, 1]).save(tmp_path / "a")
    assert not marks(ICEReport(ICEResult.load(tmp_path / "a")))


@pytest.mark.parametrize("groups", ["auto", None])
def test_a_page_without_rows_holds_no_rare_value(groups):
    employer = ["MARKED"] + ["Big", "Large"] * (N // 2 - 1) + ["Big"]
    X = PEOPLE.assign(employer=employer, town=employer, pay=np.r_[77_700_001, rng.random(N - 1)])
    X = pd.get_dummies(X, columns=["employer"], dtype=int).set_axis(INDEXES[0])
    formula = partial(lambda X, lookup: 2 * X["a"], lookup=X["email"])
    report = ICEReport.from_estimator(
        lambda X: wave(X) * (1 + 900 * X["employer_MARKED"]) + (X["town"] == "MARKED"),
        X.assign(twice=formula(X)),
        monotone={"pay": 1},
        protected=["town"],
        derived={"twice": formula},
        special_values={"pay": [77_700_001]},
        categorical_features=["employer_MARKED"],
        feature_groups=groups,
        include_rows=False,
    )
    assert not marks(report)
    scales = [scale for one in payload(report)["features"] for scale in one["scales"]]
    assert min(bar[2] for one in scales for bar in one["windows"][0]["bars"]) >= 10


@pytest.mark.parametrize("index", INDEXES)
def test_the_file_of_one_row_names_nobody_else(index):
    result, file = ice(wave, PEOPLE.set_axis(index)).select(rows=[0]), io.BytesIO()
    result.save(file)
    with zipfile.ZipFile(file) as archive:
        saved = b"".join(map(archive.read, archive.namelist()))
    for content in (saved, pickle.dumps(result)):
        assert set(re.findall(rb"MARKED\D*(\d+)", content)) == {b"0"}
        assert np.int64(77_700_005).tobytes() not in content
    assert ICEResult.load(file).rows["email"].tolist() == ["MARKED0@example.org"]
