import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._data import Table, as_table
from tests.oracle import plain_loop
from tests.samples import numbers


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


CONTAINERS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "read-only": read_only,
    "object": lambda X: X.astype(object),
    "masked": np.ma.array,
    "list": np.ndarray.tolist,
    "pandas": pd.DataFrame,
    "shuffled labels": lambda X: pd.DataFrame(X, columns=[3, 0, 10, 1]),
    "tuple labels": lambda X: pd.DataFrame(
        X, columns=pd.MultiIndex.from_product([["a", "b"], ["c", "d"]])
    ),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
    "pyarrow": lambda X: pa.table(list(X.T), names=["^a$", "*", "", "b c"]),
    "csr": sparse.csr_matrix,
    "csc": sparse.csc_array,
    "coo": sparse.coo_matrix,
    "lil": sparse.lil_array,
}


@pytest.mark.parametrize("method", ["brute", "linear"])
@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_every_container_gives_the_curves_of_an_array(container, method):
    X, y = numbers()
    model = Ridge().fit(X, y)
    result = ice(model, CONTAINERS[container](X), method=method, grid_resolution=5)
    assert len(result) == 4
    for position, curves in enumerate(result.values()):
        truth = plain_loop(model.predict, X, position, curves.grid_values)
        np.testing.assert_allclose(curves.individual, truth, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("container", [sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_matrix_stays_sparse(container):
    X = container(sparse.eye_array(50_000, 200_000, dtype=np.float32))  # 40 GB if dense

    def model(batch):
        assert (type(batch), batch.dtype) == (container, np.float32)
        return np.ravel(batch.sum(axis=1))

    assert ice(model, X, [1])["x1"].individual[0, :2].tolist() == [[1, 2], [0, 1]]


def test_numbers_beside_text_in_a_list_stay_numbers():
    X = [[1.5, "a"], [2.5, "b"]]
    result = ice(lambda X: X[:, 0] * (X[:, 1] == "b"), X)
    assert result["x0"].individual.tolist() == [[[0, 0], [1.5, 2.5]]]
    assert result["x1"].is_categorical


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_a_model_that_writes_into_its_input_changes_nothing(container):
    def model(X):
        X *= 2
        return X.sum(axis=1)

    X = container([[1.0, 10], [2, 20]])
    assert ice(model, X, [0])[0 if container is pd.DataFrame else "x0"].individual.tolist() == [
        [[22, 24], [42, 44]]
    ]
    assert np.array_equal(X, [[1, 10], [2, 20]])


def test_a_model_may_read_the_index_or_join_on_it():
    X = pd.DataFrame({"a": [1.0, 2.0]}, index=[100, 200])
    assert ice(lambda X: X["a"] + X.index, X)["a"].individual.tolist() == [[[101, 102], [201, 202]]]
    joined = ice(lambda X: X.join(X.add_prefix("_")).sum(axis=1), X)
    assert joined["a"].individual.tolist() == [[[2, 4], [2, 4]]]


def test_a_row_typed_by_hand_takes_the_dtypes_of_the_reference():
    training = pd.DataFrame({"size": [0.5, 1.5, 2.5], "kind": pd.Categorical(["a", "b", "c"])})
    row = pd.DataFrame({"size": [2], "kind": ["b"]})
    result = ice(lambda X: X["size"] * X["kind"].cat.codes, row, reference=training)
    assert result["size"].individual.tolist() == [[[0.5, 1.5, 2.5]]]
    assert result["kind"].individual.tolist() == [[[0, 2, 4]]]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.zeros(4), "table.*one row"),
        (pd.Series([1.0, 2]), "table"),
        ({1, 2}, "table.*DataFrame"),
        ([[1, 2], [3]], "differ in length"),
        (np.zeros((0, 2)), "empty"),
        (pd.DataFrame([[1, 2], [3, 4]], columns=["a", "a"]), "duplicate.*'a'"),
        (pl.LazyFrame({"a": [1, 2]}), "collect"),
        ([[1.0, 2.0]], "reference=X_train"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_what_is_not_a_table_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        ice(lambda X: pytest.fail("the model was called"), X)


@pytest.mark.parametrize("name", ["^b$", "*"])
def test_a_polars_name_that_looks_like_a_pattern(name):
    X = pl.DataFrame({name: [0.0, 1, 2], "b": [1, 2, 3]})
    assert ice(lambda X: X.to_numpy().sum(axis=1), X)[name].average.tolist() == [[2, 3, 4]]


@pytest.mark.parametrize(
    "container",
    [
        np.array,
        sparse.csr_array,
        pd.DataFrame,
        pl.DataFrame,
        lambda x: pd.DataFrame(x).astype({1: "Int64"}),
    ],
)
def test_each_row_is_patched_in_its_own_columns(container):
    table, donor = (as_table(container(sign * np.arange(1.0, 7).reshape(2, 3))) for sign in (1, -1))
    rows, donor_rows, keys, of_column = map(np.array, ([1, 0, 0], [0, 1, 0], [0, 1, 5], [1, 0, 1]))
    found = table.with_row_params({"p": np.array([7, 8])}).patched(
        rows, donor, donor_rows, keys, of_column
    )
    assert found.to_floats(range(3)).tolist() == [[4, -2, 6], [-4, 2, -6], [1, 2, 3]]
    assert found.row_params["p"].tolist() == [8, 7, 7]


def test_a_frame_is_not_taken_for_a_lazy_one():
    X = pd.DataFrame({"collect": [1.0, 2.0, 3.0], "b": [0.0, 1.0, 0.0]})
    assert list(ice(lambda X: X["collect"], X)) == ["collect", "b"]
    assert list(ice(lambda X: X["b"].to_numpy(), pa.RecordBatch.from_pandas(X))) == ["collect", "b"]


@pytest.mark.parametrize("container", CONTAINERS)
def test_crossed_and_repeated_rows_keep_their_keywords(container):
    X, grid = numbers(n_rows=5)[0], numbers(n_rows=3, seed=1)[0]
    rows, donor = (as_table(CONTAINERS[container](one)) for one in (X, grid))
    rows, expected = rows.with_row_params({"offset": np.arange(5)}), X.repeat(3, axis=0)
    np.testing.assert_array_equal(rows.repeated(3).to_floats(), expected)
    expected[:, [0, 2]] = np.tile(grid[:, [0, 2]], (5, 1))
    np.testing.assert_array_equal(rows.crossed(donor, [0, 2]).to_floats(), expected)
    for table in (rows.repeated(3), rows.crossed(donor, [0, 2])):
        assert table.row_params["offset"].tolist() == np.arange(5).repeat(3).tolist()
    np.testing.assert_array_equal(rows.to_floats(), X)


@pytest.mark.parametrize("dtype", ["float32", "int64", "bool"])
@pytest.mark.parametrize("index", [None, list("cab"), pd.date_range("2020", periods=3)])
def test_a_frame_of_one_dtype_is_crossed_like_any_other(dtype, index):
    frame = pd.DataFrame(np.arange(12).reshape(3, 4) % 5, index, list("abac")).astype(dtype)
    table = as_table(frame).with_row_params({"offset": np.arange(3)})
    donor = as_table(frame.iloc[:0:-1])
    found, expected = table.crossed(donor, [0, 3]), Table.crossed(table, donor, [0, 3])
    pd.testing.assert_frame_equal(found.native, expected.native)
    np.testing.assert_array_equal(found.row_params["offset"], expected.row_params["offset"])
    assert not np.shares_memory(found.native.to_numpy(), frame.to_numpy())


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("n_chosen", [1, 3, 20])
def test_rows_take_new_columns_in_a_copy(container, n_chosen):
    X, expected = numbers(n_rows=9)[0], numbers(n_rows=n_chosen, seed=1)[0]
    table, donor = (as_table(CONTAINERS[container](one.copy())) for one in (X, expected))
    rows = np.random.default_rng(n_chosen).integers(9, size=n_chosen)
    table = table.with_row_params({"offset": np.arange(9)})
    found = table.rows_with(rows, {j: donor.column(j).values for j in (0, 2)})
    others = np.setdiff1d(range(X.shape[1]), [0, 2])
    expected[:, others] = X[rows][:, others]
    np.testing.assert_array_equal(found.to_floats(), expected)
    np.testing.assert_array_equal(found.row_params["offset"], rows)
    np.testing.assert_array_equal(table.to_floats(), X)
    np.testing.assert_array_equal(table.rows_with(rows, {}).to_floats(), X[rows])


@pytest.mark.parametrize("n_rows", [5, 100_000])
def test_new_columns_keep_a_frames_labels_and_may_change_its_dtypes(n_rows):
    frame = pd.DataFrame(np.ones((n_rows, 3), int), -np.arange(n_rows), list("abc"))
    table = as_table(frame)
    for values in (np.array([7, 8]), np.array([0.5, 1.5]), np.array(["x", "y"], object)):
        found = table.rows_with(np.array([4, 2]), {1: values})
        expected = frame.iloc[[4, 2]].assign(b=pd.Series(values, [-4, -2], values.dtype))
        pd.testing.assert_frame_equal(found.native, expected)
        assert (1 in found[:1].plain_columns()) == (values.dtype != object)
    assert (frame == 1).all(axis=None)
