"""Several inputs, and streams of batches."""

import pickle
import tracemalloc
from functools import partial

import joblib
import keras
import numpy as np
import pandas as pd
import polars as pl
import pytest
import tensorflow as tf
from keras import layers
from sklearn.linear_model import Ridge

from sklearn_ice import ICEReport, audit_model, compare_outcomes, find_flips, find_reversals
from sklearn_ice import individual_conditional_expectation as whole_grid
from tests.inputs.oracle import assert_curves, loop, moved
from tests.oracle import with_value

rng = np.random.default_rng(0)
X = {
    "numeric": rng.normal(size=(60, 3)).astype(np.float32),
    "shop": np.arange(60) % 7,
    "image": rng.random((60, 6, 6, 1), np.float32),
    "history": rng.normal(size=(60, 5, 2)).astype(np.float32),
}
FEATURES = ["numeric[0]", "numeric[1]", "numeric[2]", "shop", "history[0]", "history[1]"]
ice = partial(whole_grid, grid_resolution=4)


def network(structure=dict, join=None):
    keras.utils.set_random_seed(1)
    inputs = {
        name: keras.Input(values.shape[1:] or (1,), name=name, dtype=values.dtype)
        for name, values in X.items()
    }
    hidden = layers.Concatenate()(
        [
            inputs["numeric"],
            layers.Flatten()(layers.Embedding(7, 2)(inputs["shop"])),
            layers.GlobalAveragePooling2D()(
                layers.Conv2D(3, 3, activation="relu")(inputs["image"])
            ),
            layers.GRU(3)(inputs["history"]),
        ]
    )
    hidden = layers.Dense(8, "relu")(hidden)
    hidden = join()([hidden, hidden]) if join else hidden
    return keras.Model(inputs if structure is dict else [*inputs.values()], layers.Dense(1)(hidden))


@pytest.fixture(scope="module")
def net():
    return network()


def changed(name, value):
    key, _, place = name.rstrip("]").partition("[")
    if key == "history":
        return X | {key: moved(X[key], int(place), value)}
    return X | {key: with_value(X[key], int(place), value) if place else np.full(60, value)}


def assert_all(result, predict):
    assert list(result) == FEATURES
    for name, curves in result.items():
        assert_curves(curves, predict, partial(changed, name))


@pytest.mark.parametrize("is_large", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_dict(net, is_large, request):
    if is_large:
        request.getfixturevalue("no_job_is_small")
    n_nodes = [len(layer._inbound_nodes) for layer in net.layers]
    result = ice(net, X)
    assert_all(result, net.predict_on_batch)
    assert (result.method, list(result.skipped)) == ("network", ["image"])
    assert result["shop"].is_categorical
    assert n_nodes == [len(layer._inbound_nodes) for layer in net.layers]


@pytest.mark.slow
@pytest.mark.parametrize("container", [list, tuple, dict])
def test_a_network_of_a_list_whose_rest_is_not_dense(container):
    net = network(list, layers.Multiply)
    given = dict(reversed(X.items())) if container is dict else container(X.values())
    result = ice(net, given, FEATURES)
    assert_all(result, lambda X: net.predict_on_batch(list(X.values())))
    assert result.method == "network"


@pytest.mark.slow
def test_frames_tensors_and_names(net):
    frame = pd.DataFrame(X["numeric"], np.arange(60) + 100, list("abc"))
    truth = ice(net, X)
    for numeric in (frame, pl.from_pandas(frame)):
        given = X | {"numeric": numeric, "image": tf.constant(X["image"])}
        result = ice(net, given, feature_names={"history": ["d", "e"]})
        assert list(result) == ["a", "b", "c", "shop", "d", "e"]
        for one, other in zip(result.values(), truth.values()):
            np.testing.assert_allclose(one.individual, other.individual, atol=1e-5)
    assert find_flips(net, X | {"numeric": frame}, "a", threshold=0).index.min() >= 100


def test_the_network_still_takes_a_vector_for_a_column(net):
    ice(net, X, ["shop"], method="brute")
    assert net.predict_on_batch(X).shape == (60, 1)


def test_a_function_gets_its_inputs_as_they_were_given():
    texts = np.array([f"review number {i}" for i in range(60)])
    frame = pd.DataFrame({"a": X["numeric"][:, 0], "town": ["p", "q"] * 30})

    def model(X):
        table, text, kind = X
        assert (type(X), list(table.dtypes)) == (tuple, list(frame.dtypes))
        return table["a"] * np.char.str_len(text) + (table["town"] == "p") + (kind == "new")

    given = (frame, texts, np.array(["new", "old", "old"] * 20))
    result = ice(model, given, feature_names={2: "kind"})
    assert (list(result), list(result.skipped)) == (["a", "town", "kind"], ["x1"])
    assert_curves(result["a"], model, lambda x: (frame.assign(a=x), *given[1:]))
    assert b"review" not in pickle.dumps(result)
    assert "x1: it is an image, a text" in ICEReport(result).html()


@pytest.mark.slow
def test_the_dense_rest_has_exact_audits(net):
    found = find_reversals(net, X, "numeric[1]")
    grid = np.linspace(*found.attrs["coverage"]["range"], 300)
    [truth] = loop(net.predict_on_batch, partial(changed, "numeric[1]"), grid)
    falls = (np.maximum.accumulate(truth, axis=1) - truth).max(axis=1)
    assert found.attrs["coverage"]["exact"]
    np.testing.assert_allclose(found["reversal"].reindex(range(60)).fillna(0), falls, atol=5e-3)
    checks = audit_model(net, X, monotone={"history[0]": 1}, protected="shop")
    assert checks["exact"].tolist() == [False, True]


@pytest.mark.slow
def test_a_subclass_of_several_blocks_is_traced():
    class Both(keras.Model):
        def __init__(self):
            super().__init__()
            self.embedding, self.last = layers.Embedding(7, 3), layers.Dense(1)

        def call(self, inputs):
            return self.last(keras.ops.relu(inputs[0] + self.embedding(inputs[1])))

    net, given = Both(), [X["numeric"], X["shop"]]
    net(given)
    result = ice(net, given, method="network")
    assert_curves(result["x1"], net.predict_on_batch, lambda x: [given[0], np.full(60, x)])


@pytest.mark.slow
def test_the_engines_travel_to_other_processes(net, no_job_is_small):
    with joblib.parallel_config(backend="loky", n_jobs=2):
        assert_all(ice(net, X), net.predict_on_batch)


@pytest.mark.slow
def test_images_are_not_copied_for_every_point():
    images = np.zeros((200, 64, 64, 3), np.float32)
    tracemalloc.start()
    whole_grid(lambda X: X[0][:, 0] + X[1][:, 0, 0, 0], [rng.random((200, 1)), images])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.nbytes


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (X | {"shop": X["shop"][:9]}, {}, "'shop' has 9"),
        ({x: X[x] for x in list(X)[1:]}, {}, "lacks 'numeric'"),
        ([X["history"], X["image"]], {}, "lacks 'numeric', 'shop'"),
        (X["history"], {}, "takes 4 inputs"),
        (X["numeric"], {}, "Pass what it was trained on"),
        (X | {"numeric": X["numeric"][:, :2]}, {}, r"rows of shape \(3,\)"),
        (X, {"features": ["image"]}, "goes along with its row"),
        (X, {"feature_names": list("abc")}, "a dict from an input"),
        (X, {"feature_names": {"numbers": list("abc")}}, "no input 'numbers'"),
        (X, {"feature_names": {"history": ["shop", "b"]}}, "Several features are called 'shop'"),
    ],
)
def test_mistakes_are_named(net, given, options, message):
    with pytest.raises(ValueError, match=message):
        ice(net, given, **options)


def test_an_estimator_takes_no_dict():
    with pytest.raises(ValueError, match=r"pandas\.DataFrame"):
        ice(Ridge().fit(X["numeric"], X["shop"]), {"a": X["shop"]})


def total(X):
    return X.sum(axis=1)


Y = total(X["numeric"])


class Batches(keras.utils.PyDataset):
    def __len__(self):
        return 4

    def __getitem__(self, i):
        return X["numeric"][15 * i :][:15], Y[15 * i :][:15]


def dataset(*parts):
    return tf.data.Dataset.from_tensor_slices(parts if len(parts) > 1 else parts[0])


@pytest.mark.parametrize(
    "stream",
    [
        Batches,
        lambda: dataset(X["numeric"], Y).shuffle(60).batch(16),
        lambda: dataset(X["numeric"], Y, np.ones(60)).batch(7).filter(lambda *_: True),
    ],
)
def test_a_stream_brings_its_labels(stream):
    result = ice(total, stream())
    np.testing.assert_allclose(result["x1"].average, ice(total, X["numeric"])["x1"].average, 1e-5)
    bins = compare_outcomes(result, "x1")
    np.testing.assert_allclose(bins["actual"], bins["predicted"], atol=1e-6)


@pytest.mark.slow
def test_a_stream_of_several_inputs_is_read_once(net):
    assert_all(ice(net, dataset(X).batch(25), FEATURES), net.predict_on_batch)
    n_reads = []

    def batches():
        n_reads.append(1)
        yield X["numeric"]

    stream = tf.data.Dataset.from_generator(batches, output_signature=tf.TensorSpec((None, 3)))
    ICEReport.from_estimator(total, stream, monotone={0: 1})
    assert n_reads == [1]


def test_labels_that_cannot_be_compared_are_left_out():
    result = ice(total, dataset(X["numeric"], ["a", "b"] * 30).batch(9))
    assert result["x0"].outcomes is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stream", "options", "message"),
    [
        (lambda: dataset(X["numeric"]).batch(8).repeat(), {}, "endless"),
        (lambda: dataset(X["numeric"]).batch(8).repeat().filter(lambda _: True), {}, "endless"),
        (lambda: dataset(X["numeric"], Y), {}, r"X\.batch"),
        (lambda: dataset(X["numeric"]).batch(8).take(0), {}, "no batches"),
        (lambda: dataset(X["numeric"]).shuffle(9).batch(8), {"y": Y}, "shuffles its rows"),
    ],
)
def test_streams_that_cannot_be_read(stream, options, message):
    with pytest.raises(ValueError, match=message):
        ice(total, stream(), **options)
