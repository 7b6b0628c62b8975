import datetime as dt
import io
import json
import pickle
import zipfile
from dataclasses import fields, replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier

from sklearn_ice import (
    Comparison,
    ICEDisplay,
    ICEResult,
    compare_models,
    compare_outcomes,
    find_flips,
    find_subgroups,
    summarize_features,
)
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._result import Part, codec, storage
from tests.samples import numbers

STORED = Path(__file__).parents[1] / "stored"  # written by releases: never rewrite one
DAYS = pd.to_datetime(["2020-03-01", "2020-10-25", None])
COLUMNS = {
    "float32": np.float32([1.5, np.inf, np.nan]),
    "uint64": np.uint64([2**63 + 1, 2**63 + 3, 0]),
    "bool": [True, False, True],
    "nullable": pd.array([2**60 + 1, 2, None], "Int64"),
    "boolean": pd.array([True, False, None], "boolean"),
    "text": ["</a>", "é\ud7ff", None],
    "string": pd.array(["a", "b", None], "string"),
    "objects": np.array(["a", 2, None], object),
    "nan objects": np.array([True, False, np.nan], object),
    "long": np.array([10**30, 10**30 + 1, 1], object),
    "ordered": pd.Categorical(["b", "a", None], ["c", "b", "a"], ordered=True),
    "intervals": pd.cut([1, 2, 3], 2),
    "days": DAYS.as_unit("s"),
    "zoned": DAYS.tz_localize("Europe/Paris"),
    "offset": DAYS.tz_localize(dt.timezone(dt.timedelta(hours=-3))),
    "utc": DAYS.tz_localize("UTC"),
    "dates": [dt.date(2020, 1, 1), dt.date(2021, 1, 1), None],
    "periods": DAYS.to_period("M"),
    "durations": pd.to_timedelta([1, 2, None], "h"),
    "decimals": [Decimal("1.10"), Decimal(2), None],
    "arrow": pd.array([1, 2, None], "int32[pyarrow]"),
    "arrow text": pd.array(["a", "b", None], pd.ArrowDtype(pa.string())),
    "long arrow text": pd.array(["a", "b", None], pd.ArrowDtype(pa.large_string())),
    "sparse": pd.arrays.SparseArray([0.0, 1, 0], fill_value=0.0),
    "lists": [[1], [2, "a"], {"k": (1, b"x")}],
}
INDEXES = {
    "range": pd.RangeIndex(2, 8, 2, name="n"),
    "repeated": pd.Index(["a", "a", "b"]),
    "daily": pd.date_range("2020-01-01", periods=3, tz="Asia/Tokyo"),
    "levels": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["k", None]),
    "categorical": pd.CategoricalIndex(list("xyx")),
    "tuples": pd.Index([(1, 2), (3,), "c"], tupleize_cols=False),
}


def assert_same(one, other):
    assert type(one) is type(other)
    if isinstance(one, Part):
        for field in fields(one):
            assert_same(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, dict | tuple):
        assert len(one) == len(other)
        for a, b in zip(*(x.items() if isinstance(x, dict) else x for x in (one, other))):
            assert_same(a, b)
    elif isinstance(one, pd.DataFrame):
        pd.testing.assert_frame_equal(one, other, check_exact=True)
    elif isinstance(one, pd.Index):
        assert getattr(one, "freq", None) == getattr(other, "freq", None)
        pd.testing.assert_index_equal(one, other, exact=True)
    elif isinstance(one, np.ndarray):
        assert (one.dtype, repr(one.tolist())) == (other.dtype, repr(other.tolist()))
    else:
        assert one == other


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.zip"


def reloaded(result, path):
    result.save(path)
    return type(result).load(path)


def small(X=None):
    X = pd.DataFrame({"x": [1.0, 2, 3]}) if X is None else X
    result = ice(lambda X: np.nan_to_num(np.asarray(X["x"], float)), X, include_missing=True)
    return replace(result, sample=result.sample.naming(result.sample.schema))  # so all is stored


def test_everything_in_a_result_comes_back(path):
    X, y = numbers("multiclass")
    options = {"grid_method": "splits", "ale": 3, "sample_weight": 1 + y, "subsample": 20}
    model = DecisionTreeClassifier(max_depth=4).fit(X, y)
    result = ice(model, X, [0, (1, 2)], target=[2, 0], **options)
    assert_same(reloaded(result, path), result)
    assert_same(pickle.loads(pickle.dumps(result)), result)
    comparison = compare_models({"a": model, (1, 2): model}, X, [0])
    assert_same(reloaded(comparison, path), comparison)
    assert_same(
        reloaded(comparison.difference("a", (1, 2)), path), comparison.difference("a", (1, 2))
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", COLUMNS)
def test_columns_keep_their_values_and_dtypes(name, path):
    result = small(pd.DataFrame({"x": [1.0, 2, 3], name: COLUMNS[name]}))
    assert_same(reloaded(result, path), result)


@pytest.mark.parametrize("name", INDEXES)
def test_rows_keep_their_index(name, path):
    result = small(pd.DataFrame({"x": [1.0, 2, 3], 7: [1, 2, 3], (1, "a"): 0}, INDEXES[name]))
    assert_same(reloaded(result, path), result)


@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
def test_sparse_rows_stay_sparse(container, path):
    X = container(np.float32([[0, 1], [2, 0], [3, 4]]))
    rows = reloaded(ice(lambda X: X @ np.ones(2), X), path).rows
    assert (type(rows), rows.dtype, (rows != X).nnz) == (container, np.float32, 0)


@pytest.mark.parametrize("library", [pl.DataFrame, pa.table])
def test_other_frames_come_back_as_pandas(library, path):
    columns = {"x": [1.0, 2, None], "n": [1, 2, 3], "m": [1, None, 3], "g": ["a", None, "b"]}
    result = small(library(columns))
    loaded = reloaded(result, path)
    assert [str(x) for x in loaded.rows.dtypes] == ["float64", "int64", "Int64", "object"]
    assert loaded.rows.astype(object).where(loaded.rows.notna(), None).to_dict("list") == columns
    assert loaded.to_frame().equals(result.to_frame())


def test_a_displays_result_of_format_1_keeps_its_other_outputs(path):
    """It is of x0 * x1 * (1, 2, 3), with target=2 and subsample=5."""
    stored = ICEResult.load(STORED / "display-result-0.2.zip")
    for result in (stored, reloaded(stored, path)):
        display = ICEDisplay(result)
        truth = np.multiply.outer([1, 2, 3], np.outer(result.rows[:, 1], range(3)))
        assert (display.target_idx, result.scope.rows_were_chosen) == (2, True)
        np.testing.assert_array_equal(display.pd_results[0].individual, truth)
        assert display.pd_results[1].average.shape == (3, 3, 12)


def test_what_cannot_be_kept_is_refused_and_the_old_file_stays(path):
    small().save(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="type object"):
        small(pd.DataFrame({"x": [1.0, 2], "thing": [object()] * 2})).save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_failure_while_writing_leaves_the_old_file(path, monkeypatch):
    small().save(path)
    before = path.read_bytes()
    monkeypatch.setattr(storage, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="limit"):
        small().save(path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])
    monkeypatch.setattr(zipfile.ZipFile, "open", lambda *_: pytest.fail("it was unpacked"))
    with pytest.raises(ValueError, match="limit"):
        ICEResult.load(path)


def rewrite(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def as_npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("result.json", lambda x: json.dumps(json.loads(x) | {"format_version": 99}), "Upgrade"),
        ("result.json", lambda x: x[:-9], "damaged"),
        ("result.json", lambda x: "[]", "damaged"),
        ("result.json", lambda x: x.replace(b'"Axis"', b'"Popen"'), "damaged"),
        ("arrays/0.npy", lambda x: as_npy(np.array([print], object)), "damaged"),
        ("arrays/0.npy", lambda x: as_npy(np.zeros(9)), "damaged"),
        ("arrays/0.npy", lambda x: x.replace(b",), }" + b" " * 9, b"000000000,), }"), "shorter"),
        ("arrays/0.npy", lambda x: x[:-8], "shorter"),
        ("result.json", lambda x: x.replace(b'0.npy", 0,', b'0.npy", 1000000,'), "damaged"),
    ],
)
def test_a_changed_file_is_refused(member, change, message, path):
    small().save(path)
    rewrite(path, member, change)
    with pytest.raises(ValueError, match=message):
        ICEResult.load(path)


def test_the_number_of_members_does_not_grow_with_small_features(path):
    X = np.random.default_rng(0).random((30, 40))
    counts = []
    for n_features in (4, 40):
        result = ice(lambda X: X.prod(axis=1), X[:, :n_features], grid_resolution=9)
        assert reloaded(result, path).to_frame().equals(result.to_frame())
        with zipfile.ZipFile(path) as archive:
            counts.append(len(archive.namelist()))
    assert counts[0] == counts[1]


def test_many_large_arrays_come_back_whole_or_are_refused(path):
    X = np.random.default_rng(0).random((300, 70))
    result = ice(lambda X: X.sum(axis=1), X, grid_resolution=14)
    for name, curves in reloaded(result, path).items():
        np.testing.assert_array_equal(curves.individual, result[name].individual)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        ICEResult.load(path)


def test_cut_and_foreign_files_are_refused(path):
    small().save(path)
    with pytest.raises(ValueError, match=r"ICEResult\.load"):
        Comparison.load(path)
    whole = path.read_bytes()
    np.savez(foreign := io.BytesIO(), a=[1])
    for content in (b"", whole[: len(whole) // 2], whole[9:], pickle.dumps(1), foreign.getvalue()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged, or was not written"):
            ICEResult.load(path)


@pytest.mark.parametrize("name", sorted(x.name for x in STORED.glob("result-?.?.*")))
def test_results_stored_by_a_release_still_open(name):
    """Each file holds ice(x0 * sign(x1)) for the rows below."""
    file = STORED / name
    result = ICEResult.load(file) if file.suffix == ".zip" else pickle.loads(file.read_bytes())
    rows = np.column_stack([np.arange(40) % 5, np.arange(40) - 19.5])
    assert np.array_equal(result.rows, rows)
    assert np.array_equal(result["x0"].individual[0], np.outer(np.sign(rows[:, 1]), range(5)))
    assert find_subgroups(result, "x0").rules == ["x1 <= 0", "x1 > 0"]
    display = ICEDisplay(result).plot(centered="observed", show_support=True, highlight=[1])
    assert display.lines_.shape == (1, 2, 41)
    assert len(result.to_frame()) == 40 * 45


def test_stored_outcomes_still_open():
    """Its y counts the rows."""
    table = compare_outcomes(ICEResult.load(STORED / "result-0.3.zip"), "x0")
    assert table["actual"].tolist() == [17.5, 18.5, 19.5, 20.5, 21.5]


def test_a_pickle_of_the_first_release_opens_whole(path):
    n = np.arange(60)
    X = np.column_stack([n % 6, n % 3 == 0, n % 3 == 1, n % 4]).astype(float)
    model = DecisionTreeClassifier(random_state=0).fit(X, (n % 6 > 2) * (1 + (n % 3 == 0)))
    options = {"feature_groups": {"g": [1, 2]}, "categorical_features": [3], "random_state": 0}
    options |= {"grid_method": "splits", "include_missing": True, "target_names": list("abc")}
    new = ice(model, X, target=[2, 0], sample_weight=1 + n % 2, subsample=40, **options)
    old = pickle.loads((STORED / "result-0.1-classifier.pickle").read_bytes())

    assert old.to_frame().equals(new.to_frame())
    pd.testing.assert_frame_equal(summarize_features(old), summarize_features(new))
    for name in ("average", "counts", "edges", "observed"):
        for feature in new:
            np.testing.assert_array_equal(getattr(old[feature], name), getattr(new[feature], name))
    assert not old["x0"].individual.flags.writeable
    assert_same(reloaded(old, path), old)
    with pytest.raises(ValueError, match="40 of the 60"):
        find_flips(old, "x0", 0.5, target=0)
    curves = pickle.loads((STORED / "curves-0.1.pickle").read_bytes())
    np.testing.assert_array_equal(curves.individual, new["x0"].centered().individual)


CALENDARS = [
    pd.bdate_range("2024-12-23", periods=3, freq="C", holidays=["2024-12-25"]),
    pd.date_range("2024-01-15", periods=3, freq=pd.DateOffset(months=1)),
    pd.date_range("2024-01-15 9:00", periods=3, freq=pd.offsets.BusinessHour(start="11:00")),
    pd.period_range("2024", periods=3, freq="Q-MAR"),
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(25))
def test_what_save_accepts_load_opens(seed, path):
    rng = np.random.default_rng(seed)
    columns = COLUMNS | {
        "cents": pd.array([Decimal("0.25")] * 3, pd.ArrowDtype(pa.decimal128(9, 2)))
    }
    names, indexes = rng.choice(list(columns), 3), [*INDEXES.values(), *CALENDARS]
    X = pd.DataFrame({"x": [1.0, 2, 3]} | {str(name): columns[name] for name in names})
    result = small(X.set_axis(indexes[seed % len(indexes)])).select(rows=rng.choice(3, 2))
    opened = reloaded(result, path)
    assert list(opened.sample.index) == list(result.sample.index)
    pd.testing.assert_frame_equal(opened.to_frame(), result.to_frame())


def test_a_frequency_that_an_older_file_named_wrongly_is_dropped():
    index = codec._index(CALENDARS[0].to_numpy(), None, "C")
    assert list(index) == list(CALENDARS[0])


def test_a_small_file_cannot_declare_a_huge_matrix(path, tmp_path):
    ice(lambda X: X.toarray()[:, 0], sparse.csc_matrix(np.eye(12, 2))).save(path)
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(tmp_path / "b", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"[12, 2]", b"[12, 2000000000]"))
    with pytest.raises(ValueError, match="too large"):
        ICEResult.load(tmp_path / "b")


def test_only_curves_that_shrink_are_deflated():
    X = np.random.default_rng(0).random((200, 2))
    smooth = ice(lambda X: np.sin(X[:, 0] * X[:, 1]), X, [0])
    steps = ice(lambda X: X[:, 0] // 0.3, X, [0])
    for one, method in [(smooth, zipfile.ZIP_STORED), (steps, zipfile.ZIP_DEFLATED)]:
        one.save(file := io.BytesIO())
        largest = max(zipfile.ZipFile(file).infolist(), key=lambda member: member.file_size)
        assert largest.compress_type == method
        np.testing.assert_array_equal(ICEResult.load(file)["x0"].individual, one["x0"].individual)
