import html
import pickle
import re

import numpy as np
import pandas as pd
import pytest

from sklearn_ice import ICEReport, ICEResult, find_flips, find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._report.payload.packing import quantised
from tests.report.reading import curves, inflated, named, payload, slots


def test_the_page_holds_the_result(loans):
    model, X = loans
    result = ice(model, X, grid_method="splits")
    data = payload(ICEReport.from_estimator(model, X, subsample=60, include_identifiers=True))
    rows = X.index.get_indexer(data["rows"]["labels"])
    assert len(rows) == 60
    np.testing.assert_allclose(data["rows"]["predictions"][0][0], model.predict_proba(X)[rows, 1])
    assert list(map(float, data["rows"]["columns"][0]["texts"])) == X["income"].iloc[rows].tolist()
    np.testing.assert_allclose(
        curves(data, "income"), result["income"].individual[0, rows], atol=1e-3
    )
    np.testing.assert_allclose(
        named(data, "income")["series"][0][0]["average"], result["income"].average[0]
    )

    order = np.argsort(-result["home"].average[0])
    assert [slot.text for slot in slots(data, "home")] == result["home"].grid_values[order].tolist()
    np.testing.assert_allclose(
        curves(data, "home"), result["home"].individual[0][rows][:, order], atol=1e-3
    )
    trimmed, whole = named(data, "income")["scales"][0]["views"]
    assert trimmed["high"] < whole["high"] == X["income"].max()


def test_the_flips_on_the_page_flip_the_model_as_they_are_written(loans):
    model, X = loans
    flips = named(payload(ICEReport.from_estimator(model, X)), "income")["series"][0][0]["flips"]
    expected = find_flips(ice(model, X, grid_method="splits"), "income")
    assert flips["rows"].tolist() == expected["position"].tolist() != []
    before = X.iloc[flips["rows"]]
    after = before.assign(income=list(map(float, flips["values"])))
    assert (model.predict(before) != model.predict(after)).all()


@pytest.mark.slow
def test_the_clearest_cases_are_drawn_however_few_curves_are(loans):
    data = payload(ICEReport.from_estimator(*loans, monotone={"age": 1}, subsample=20))
    worst = find_reversals(*loans, "age")["position"].astype(str).tolist()
    selected = {data["rows"]["labels"][row] for row in data["findings"][0]["rows"]}
    assert selected == set(worst) & set(data["rows"]["labels"])
    assert set(worst[:5]) <= selected


@pytest.mark.parametrize("seed", range(5))
def test_quantised_curves_are_within_half_a_step(seed):
    rng = np.random.default_rng(seed)
    values = 10.0 ** rng.integers(-9, 9) * rng.standard_cauchy((20, 30))
    values[rng.random(values.shape) < 0.1] = np.inf
    stored = quantised(values, rng.random(30) < 0.3)
    steps = stored["deltas"].cumsum(axis=1, dtype=np.int16)
    assert ((steps == -(2**15)) == np.isinf(values)).all()
    errors = abs(steps * stored["step"] + stored["starts"][:, None] - values)
    assert errors[np.isfinite(values)].max() <= 0.501 * stored["step"]


def test_an_outlier_does_not_coarsen_the_curves():
    X = np.random.default_rng(0).random((200, 2))
    X[0, 0] = 1e9
    result = ice(lambda X: X.sum(axis=1), X)
    data = payload(ICEReport(result))
    for name in result:
        np.testing.assert_allclose(curves(data, name), result[name].individual[0], 0, 1e-3)


@pytest.mark.slow
def test_every_way_to_a_page_gives_the_same_one(loans, tmp_path):
    result = ice(*loans)
    result.save(tmp_path / "result")
    report = ICEReport(result, title="Crédit ≤ 5")
    report.write_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page == report.html() == pickle.loads(pickle.dumps(report)).html()
    assert page == ICEReport(ICEResult.load(tmp_path / "result"), title="Crédit ≤ 5").html()
    assert "This file contains data" in page
    assert all(
        message.split(". ")[0] in html.unescape(page) for message in report.findings["message"]
    )
    assert not re.search(r"\bsrc=|@import|url\(|href=\"(?!data:)", page)


def test_names_never_become_markup():
    name = '</script><b onload="x">&amp;'
    X = pd.DataFrame({name: [name, "b"] * 10, "x": np.arange(20.0)}, index=[name] * 20)
    models = dict.fromkeys([name, "other"], lambda X: X["x"] * (X[name] == "b"))
    report = ICEReport.from_estimator(models, X, protected=name, title=name, target_names=[name])
    for page in (report.html(), report._repr_html_()):
        assert "<b " not in page
        assert page.count("</script>") == 2


@pytest.mark.slow
def test_without_rows_nothing_gives_one_away():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "salary": rng.uniform(1e4, 9e4, 90).round() + 0.25,  # few enough to be the grid
            "born": pd.Timestamp("1961-03-07 11:13") + pd.to_timedelta(rng.choice(9000, 90), "D"),
            "town": ["Rarity", *rng.choice(["big", "small"], 89)],
            "email": [f"person{i}@" for i in range(90)],
        },
        index=[f"client-{i}" for i in range(90)],
    )

    def model(X):
        return X["salary"].where(X["town"] == "big", -X["salary"]) / 7 + X["born"].dt.year

    def secrets_in(report):
        content = report.html().encode() + inflated(report.html())
        texts = ["client-", "person1@", "Rarity", "11:13", *map(str, X["salary"])]
        numbers = [np.float64(x).tobytes() for x in [*X["salary"], *model(X)]]
        return [one for one in [*map(str.encode, texts), *numbers] if one in content]

    features = ["salary", "born", "town", ("salary", "town")]
    options = {"monotone": {"salary": 1, "born": -1}, "protected": "town", "ale": True}
    assert len(secrets_in(ICEReport.from_estimator(model, X, features, **options))) > 180
    report = ICEReport.from_estimator(model, X, features, **options, include_rows=False)
    assert secrets_in(report) == []
    data = payload(report)
    assert data["rows"] is None
    assert not any("curves" in one["series"][0][0] for one in data["features"])
    assert "as salary grows" in report.html()

    [[series]] = named(data, "salary")["series"]
    expected = [model(X.assign(salary=float(x.text))).mean() for x in slots(data, "salary")]
    np.testing.assert_allclose(series["average"], expected)
    with pytest.raises(ValueError, match="at least 50 rows"):
        ICEReport.from_estimator(model, X[:20], include_rows=False)


@pytest.mark.slow
def test_what_has_no_room_is_stated_and_still_checked():
    X = np.random.default_rng(0).random((40, 250))
    wide = ICEReport.from_estimator(
        lambda X: X[:, 1:] @ np.arange(1, 250), X, protected=0, grid_resolution=3
    )
    names = [one["name"] for one in payload(wide)["features"]]
    assert (len(names), names[-1]) == (121, "x0")
    assert "room for the 121 strongest or checked of 250 features" in wide.html()

    many = ICEReport.from_estimator(
        lambda X: np.outer(X[:, 0], np.arange(100)), X[:, :2], monotone={0: 1}
    )
    assert [one["name"] for one in payload(many)["outputs"]] == [f"y{i}" for i in range(90, 100)]
    assert "room for the 10 failing or most affected of 100 outputs" in many.html()
    assert (many.findings["check"] == "monotone").sum() == 100
