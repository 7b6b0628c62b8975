"""Marked values are planted wherever a table can hold one, and looked for in the output."""

import io
import pickle
import re
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from sklearn_ice import ICEDisplay, ICEReport, ICEResult
from sklearn_ice import individual_conditional_expectation as ice
from tests.report.reading import inflated, named, payload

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


@pytest.mark.slow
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
    assert min(bar[2] for one in scales for bar in one["views"][0]["bars"]) >= 10
    views = (one["views"][0] for one in scales)
    assert min(rows for x in views for kind, _, rows, *_ in x["slots"] if kind != "value") >= 10


@pytest.mark.parametrize("index", INDEXES)
def test_the_file_of_one_row_names_nobody_else(index):
    result, file = ice(wave, PEOPLE.set_axis(index)).select(rows=[0]), io.BytesIO()
    result.save(file)
    with zipfile.ZipFile(file) as archive:
        saved = b"".join(map(archive.read, archive.namelist()))
    for content in (saved, pickle.dumps(result)):
        assert set(re.findall(rb"MARKED\D*(\d+)", content)) <= {b"0"}
        assert np.int64(77_700_005).tobytes() not in content
    assert ICEResult.load(file).rows["a"].tolist() == [PEOPLE["a"][0]]


def planted(seed, n_rows):
    """A table whose every place but column "a" holds secrets, in forms that look harmless too."""
    rng = np.random.default_rng(seed)
    who = rng.integers(0, n_rows // rng.choice([1, 3, 12]) + 1, n_rows)
    forms = {
        "note": [f"MARKED{i}" for i in who],
        "sparse": [f"MARKED{i}" if i % 5 == 0 else "" for i in who],
        "group": pd.Categorical([f"MARKED{i % 3}" for i in who]),
        "number": 77_700_000 + who,
        "amount": 77_700_000.5 + who,
        "flag": np.where(who % 2, 77_700_001, 77_700_002),
    }
    X = pd.DataFrame({"a": rng.normal(size=n_rows)} | forms)
    return X.set_axis(pd.Index(forms[rng.choice(["note", "number"])]))


def secrets(content):
    numbers = (kind(77_700_000 + half + i).tobytes() for i in range(9) for kind, half in NUMBERS)
    return re.findall(rb"MARKED|(?<![\d.])77[,.]?70[\d,]{3}|7\.77\d*e", content) + [
        one for one in numbers if one in content
    ]


NUMBERS = [(np.int64, 0), (np.float64, 0), (np.float64, 0.5)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_what_nobody_reads_or_names_is_written_nowhere(seed):
    X = planted(seed, [8, 70, 240][seed % 3])
    only_a = make_column_transformer(("passthrough", ["a"]))
    model = [wave, make_pipeline(only_a, Ridge()).fit(X, X["a"])][seed % 2]
    y = X["a"] + (X["flag"] % 2)
    options = {"y": y, "monotone": {"a": -1}}
    reports = [ICEReport.from_estimator(model, X, **options)]
    if len(X) > 50:
        reports.append(ICEReport.from_estimator(model, X, include_rows=False, **options))
    result = ice(model, X.reset_index(drop=True), y=y.to_numpy())
    file = io.BytesIO()
    result.save(file)
    reports += [ICEReport(result), ICEReport(ICEResult.load(file))]
    with zipfile.ZipFile(file) as archive:
        written = [*map(archive.read, archive.namelist()), pickle.dumps(result)]
    for report in reports:
        written += [pickle.dumps(report), inflated(report.html())]
    assert not secrets(b" ".join(written))
    assert secrets(inflated(ICEReport.from_estimator(model, X, ["a", "flag"]).html()))


def test_an_identifier_that_is_read_stays_off_the_page():
    X = PEOPLE.assign(email=np.repeat(PEOPLE["email"][:20], 15).to_numpy())

    def leaky(X):
        return X["a"] * (X["client_id"] % 100) + 90 * X["email"].str.len() * X["a"]

    report = ICEReport.from_estimator(leaky, X, y=X["a"])
    assert not marks(report)
    assert set(report.findings.query("check == 'identifiers'")["feature"]) == {"email", "client_id"}


def test_rows_go_by_position_and_the_page_says_so():
    X = PEOPLE[["a"]].set_axis(range(1, N + 1))
    report = ICEReport.from_estimator(wave, X, monotone={"a": 1})
    assert "Rows go by their position in the table, from 0." in report.findings["message"][0]
    assert payload(report)["rows"]["goByPosition"]


@pytest.mark.parametrize("key", ["column", "index"])
def test_a_person_with_many_rows_is_no_crowd(key):
    who = np.arange(N) // 15
    X = pd.DataFrame({"a": np.where(who == 0, 500.0, who), "job": np.where(who, "clerk", "MARKED")})
    X = X.assign(client_id=who) if key == "column" else X.set_axis(who)
    report = ICEReport.from_estimator(
        lambda X: X["a"] + (X["job"] == "clerk"), X, include_rows=False
    )
    assert not marks(report)
    assert named(payload(report), "a")["scales"][0]["views"][0]["high"] < 19


def test_a_page_without_rows_names_no_person_by_a_level_or_a_dummy():
    X = pd.DataFrame({"who": [f"MARKED {i // 25}" for i in range(N)]})
    X = X.join(pd.get_dummies(["MARKED"] + ["some", "other"] * 149 + ["some"], dtype=int))
    report = ICEReport.from_estimator(
        lambda X: X["who"].str.len() + X["some"], X, protected=["some"], include_rows=False
    )
    assert not marks(report)
    assert b"MARKED" not in pickle.dumps(report)


def test_a_pickled_display_has_only_its_drawn_rows():
    X = PEOPLE.set_axis(INDEXES[0])
    display = ICEDisplay.from_estimator(wave, X, subsample=4)
    assert len(set(re.findall(rb"MARKED\D*(\d+)", stored := pickle.dumps(display)))) == 4
    assert pickle.loads(stored).pd_results[0].individual.shape[1] == N
