import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from sklearn_ice import ICEDisplay, __version__
from sklearn_ice import individual_conditional_expectation as ice

X = pd.DataFrame({"a": [1.0, 2, 4], "b": [1, -1, 3], "c": 0}, index=list("xyz"))
RESULT = ice(lambda X: X["a"] * X["b"] + 1, X)


def test_a_result_is_a_read_only_mapping():
    assert (list(RESULT), "c" in RESULT) == (["a", "b"], False)
    with pytest.raises(TypeError):
        RESULT["a"] = None
    with pytest.raises(ValueError, match="read-only"):
        RESULT["a"].individual[0] = 0
    with pytest.raises(KeyError, match="skipped: it is constant"):
        RESULT["c"]


@pytest.mark.parametrize(
    ("how", "anchor", "curves"),
    [
        (False, 0, [[2, 3, 5], [0, -1, -3], [4, 7, 13]]),
        (True, 0, [[0, 1, 3], [0, -1, -3], [0, 3, 9]]),
        (True, 1, [[-3, -2, 0], [3, 2, 0], [-9, -6, 0]]),
        ("average", 0, [[2, 3, 5], [2, 1, -1], [2, 5, 11]]),
        ("observed", 0, [[0, 1, 3], [1, 0, -2], [-9, -6, 0]]),
    ],
)
def test_centring(how, anchor, curves):
    centred = RESULT["a"].centered(how, anchor)
    assert centred.individual.tolist() == [curves]
    np.testing.assert_allclose(centred.average[0], np.mean(curves, axis=0))


def test_the_long_table_keeps_the_index():
    long = RESULT.to_frame().set_index(["feature", "row", "value"])["prediction"]
    assert (len(long), long["a", "z", 2], long["b", "x", -1]) == (18, 7, 0)


def test_a_result_pickles_without_its_model():
    assert pickle.loads(pickle.dumps(RESULT)).to_frame().equals(RESULT.to_frame())


def test_a_result_stays_read_only_after_unpickling():
    result = pickle.loads(pickle.dumps(ice(lambda X: X["a"] * X["b"], X, [("a", "b")], ale=True)))
    curves, surface = result["a"], result.pairs["a", "b"]
    arrays = [curves.grid_values, curves.individual, curves.average, curves.observed, curves.counts]
    arrays += [curves.ale.values, surface.average, *surface.grid_values]
    assert not any(one.flags.writeable for one in [*arrays, result.prediction, result.row_indices])
    for mapping in (result.pairs, result.skipped, result.omitted):
        with pytest.raises(TypeError, match="read-only"):
            mapping["a"] = None


@pytest.mark.slow
def test_a_real_column_is_never_called_unknown():
    wide = pd.DataFrame(np.random.default_rng(0).random((40, 14))).add_prefix("c")
    result = ICEDisplay.from_estimator(lambda X: X @ np.arange(14), wide, grid_resolution=3).result
    assert list(result.omitted) == ["c0", "c1"]
    with pytest.raises(KeyError, match="not computed: the figure had room"):
        result["c0"]
    with pytest.raises(KeyError, match="not computed: it was not asked for"):
        ice(lambda X: X["a"], X, "a")["b"]


def test_provenance_is_plain_and_holds_no_data():
    options = {"sample_weight": [7, 8, 9], "reference": X, "custom_values": {"a": np.arange(2.0)}}
    found = ice(lambda X: X["a"], X, max_samples=2, subsample=1, **options).provenance
    assert json.loads(json.dumps(found)) == found
    assert found["rows"] == {"given": 3, "evaluated": 2, "kept": 1}
    assert (found["model"], found["versions"]["sklearn_ice"]) == ("<lambda>", __version__)
    assert [found["options"][name] for name in options] == [
        "list of shape (3,)",
        "DataFrame of shape (3, 3)",
        {"a": [0, 1]},
    ]


def test_counts_cover_the_whole_reference():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=12_000), "g": rng.choice(["u", "v", None], 12_000)})
    data.loc[:99, "x"] = np.nan
    options = {"custom_values": {"x": [1, -1, 0]}, "include_missing": True, "max_samples": 5}
    result, x = ice(lambda X: X["g"].isna(), data, **options), data["x"]
    assert list(result["x"].counts) == [sum(x > 0.5), sum(x <= -0.5), sum(abs(x) < 0.5), 100]
    assert list(result["g"].counts) == [
        *data["g"].value_counts().sort_index(),
        sum(data["g"].isna()),
    ]


def test_the_typed_table_can_be_written_to_parquet():
    days = pd.to_datetime(["2020-01-01", "2020-01-02", None]).tz_localize("Asia/Tokyo")
    mixed = X.assign(g=["u", 2, "u"], day=days, wait=pd.to_timedelta([1, 2, 3], "h"))
    result = ice(lambda X: X["a"].fillna(0), mixed.set_axis([1, "y", 2.5]), include_missing=True)
    table = pd.read_parquet(io.BytesIO(result.to_frame(typed=True).to_parquet()))
    np.testing.assert_array_equal(table["prediction"], result.to_frame()["prediction"])
    found = table[table["row"] == "y"].set_index("feature")
    assert found.loc["b", "value"].tolist() == [-1, 1, 3]
    assert found.loc["g", "level"].dropna().tolist() == ["2", "u"]
    assert found.loc["day", "time"].iloc[0] == pd.Timestamp("2019-12-31 15:00")
    assert found.loc["wait", "duration"].iloc[2] == pd.Timedelta("3h")


def _two_outputs(X):
    return np.column_stack([X["a"] * X["b"], X["a"] + X["b"]])


def test_select_equals_computing_only_that():
    whole = ice(_two_outputs, X, ["a", ("a", "b")], sample_weight=[1, 2, 3])
    options = {"sample_weight": [1, 3], "reference": X, "target": 1}
    expected = ice(_two_outputs, X.iloc[[0, 2]], "b", **options)["b"]
    mask = pd.Series([True, True, False], list("zxy"))
    for rows in ([2, 0], [True, False, True], slice(None, None, 2), mask):
        part = whole.select(1, "y1", rows)
        assert (list(part), part.output_names, list(part.rows.index)) == (["b"], ["y1"], ["x", "z"])
        assert part.provenance["rows"] == {"given": 3, "evaluated": 2, "kept": 2}
        np.testing.assert_array_equal(part["b"].individual, expected.individual)
        np.testing.assert_allclose(part["b"].average, expected.average)
        gains = (one.centered("observed").average for one in (part["b"], expected))
        np.testing.assert_allclose(*gains)
    surface = whole.select(["b", "a"], target=1).pairs["a", "b"]
    np.testing.assert_array_equal(surface.average, whole.pairs["a", "b"].average[1:])
    assert not whole.select(rows=[0]).pairs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": ["d"]}, "Unknown feature"),
        ({"features": [("a", "b")]}, "pair .* was not computed"),
        ({"target": "y"}, "Unknown target"),
        ({"rows": ["x"]}, "positions of rows"),
        ({"rows": []}, "no kept row"),
    ],
)
def test_select_names_mistakes(arguments, message):
    with pytest.raises(ValueError, match=message):
        RESULT.select(**arguments)


@pytest.mark.parametrize(("target", "name"), [("high", "high"), (0, "1"), (1, "1"), (2, "7")])
def test_a_result_knows_its_outputs_by_the_names_that_computing_does(target, name):
    def model(X):
        return pd.DataFrame({1: X["a"], "high": X["b"], 7: -X["a"]})

    assert ice(model, X, target=target).output_names == [name]
    assert ice(model, X).select(target=target).output_names == [name]


def test_on_the_splits_a_point_counts_the_rows_of_its_interval():
    rows = np.array([[0.0], [1], [4.9], [5.1], [6], [50]])
    model = DecisionTreeRegressor().fit(rows, rows[:, 0] > 5)
    curves = ice(model, rows, grid_method="splits")["x0"]
    assert (curves.counts.tolist(), curves.edges.tolist()) == ([3, 3], [0, 5, 50])
