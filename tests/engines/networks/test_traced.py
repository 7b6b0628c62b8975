"""Keras models with code of their own."""

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from keras import layers, ops

from sklearn_ice import find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._engines.networks.readers.tracing import N_ROWS
from tests.engines.networks.builders import assert_read, predict_with, shaken, stack
from tests.oracle import assert_steps_aside, plain_loop
from tests.samples import numbers

X = numbers(n_rows=24)[0].astype(np.float32)


class Net(keras.Model):
    """Runs `middle` between two layers, and remembers what it saw."""

    def __init__(self, middle, *own):
        super().__init__()
        self.first, self.last, self.own, self.middle = layers.Dense(6), layers.Dense(2), own, middle
        self.drop, self.seen = layers.Dropout(0.5), []

    def call(self, x, training=False):
        self.hidden = self.drop(self.first(x), training=training)
        self.seen.append(x.shape[0])
        return self.last(self.middle(self.hidden, *self.own))


def built(model, rows=X):
    model(rows)
    return shaken(model)


READ = [
    lambda x: tf.nn.relu(x) - 2 * tf.nn.leaky_relu(x, 0.1)[:, ::-1] + tf.nn.elu(x) / 3,
    lambda x: ops.clip(x, -0.5, 1e9) + ops.maximum(x, x[:, :1]) - ops.abs(x),
    lambda x: tf.concat([tf.tanh(part) for part in tf.split(x, [1, 5], axis=1)][::-1], -1),
    lambda x: tf.reduce_mean(tf.stack([tf.nn.relu6(x), tf.sigmoid(x)]), axis=0),
    lambda x: tf.reshape(tf.nn.relu(tf.reshape(x, (-1, 2, 3)) @ tf.eye(3)), (tf.shape(x)[0], -1)),
    lambda x: x - ops.mean(ops.relu(x), axis=-1, keepdims=True),
    lambda x: tf.gather(ops.softplus(x), [5, 0, 0, 1, 2, 3], axis=1) * np.arange(6, dtype="f4"),
    lambda x: ops.cumsum(ops.transpose(ops.transpose(ops.selu(x)) * 2), axis=1),
]


@pytest.mark.slow
def test_operations():
    assert_read(built(Net(lambda x: tf.concat([one(x) for one in READ], 1))), X)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_chains(seed):
    chain = np.random.default_rng(seed).choice(READ, 4)

    def middle(x):
        for step in chain:
            x = x / 2 + step(x) / 4
        return x

    assert_read(built(Net(middle)), X)


@pytest.mark.slow
def test_stock_layers_inside_a_subclass():
    own = layers.LayerNormalization(), layers.BatchNormalization(), layers.Dense(6, "gelu")
    inner = stack(keras, layers.Dense(6, lambda x: ops.relu(x - 1)), width=6)
    model = Net(lambda x, a, b, c, d: d(a(x) + c(b(x))), *own, inner)
    assert_read(built(model), X)


def test_a_layer_of_ones_own_and_lambdas():
    class Block(layers.Layer):
        def build(self, shape):
            self.kernel, self.scale = self.add_weight((shape[-1], 7)), self.add_weight((7,))

        def call(self, x):
            return ops.relu(ops.matmul(x, self.kernel) * ops.exp(self.scale))

    ends = layers.Lambda(lambda x: x / 2), layers.Lambda(lambda x: 2 * x + 1)
    assert_read(stack(keras, ends[0], Block(), Block(), layers.Dense(1), ends[1]), X)


def test_named_inputs_and_embeddings_in_a_subclass():
    class Tabular(keras.Model):
        def __init__(self):
            super().__init__()
            self.table, self.hidden = layers.Embedding(9, 3), layers.Dense(8, "relu")
            self.last = layers.Dense(1)

        def call(self, given):
            vectors = self.table(tf.cast(given["code"][:, 0], tf.int32) + 2)
            return {"score": self.last(self.hidden(tf.concat([vectors, given["size"]], 1)))}

    frame = pd.DataFrame({"size": X[:, 0], "code": np.arange(len(X), dtype="f4") % 5})

    def columns(rows):
        return {name: rows[[name]].to_numpy() for name in rows}

    model = built(Tabular(), columns(frame))
    assert_read(model, frame, predict=lambda rows: model.predict_on_batch(columns(rows))["score"])


@pytest.mark.slow
def test_a_feature_space():
    frame = pd.DataFrame({"size": X[:, 0], "age": X[:, 1], "raw": X[:, 2]})
    frame = frame.assign(job=np.resize(["a", "b", "c"], len(X)), rooms=np.arange(len(X)) % 4)
    kinds = "float_normalized float_discretized float string_categorical integer_categorical"
    space = keras.utils.FeatureSpace(dict(zip(frame, kinds.split())), num_discretization_bins=4)
    space.adapt(tf.data.Dataset.from_tensor_slices(frame.to_dict("list")))
    inputs, hidden = space.get_inputs(), layers.Dense(8, "relu")(space.get_encoded_features())
    model = keras.Model(inputs, layers.Dense(1)(hidden))

    def predict(rows):
        columns = {
            name: tf.constant(rows[[name]].to_numpy(), x.dtype) for name, x in inputs.items()
        }
        return model.predict_on_batch(columns)

    assert_read(model, frame, predict=predict)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("middle", "reason"),
    [
        (lambda x: x[:, :3] * x[:, 3:], "not linear"),
        (lambda x: x / (5 + tf.tanh(x)), "not linear"),
        (lambda x: tf.where(x > 0, x, 0), "Greater"),
        (lambda x: tf.cast(tf.cast(x, tf.int32), tf.float32), "computed values"),
        (lambda x: tf.cast(tf.cast(x, tf.float16), tf.float32), "float16"),
    ],
)
def test_other_code_steps_aside(middle, reason):
    model = built(Net(middle))
    assert_steps_aside(model, X, reason, predict=predict_with(model), features=[0], tolerance=1e-3)


def test_the_model_is_left_as_it_was():
    model = built(Net(tf.nn.relu))
    ice(model, X, [0], method="network")
    assert N_ROWS not in model.seen
    assert model.hidden.shape[0] != N_ROWS
    assert not any("call" in vars(layer) for layer in model.layers)


def test_its_audit_is_exact():
    model = built(Net(tf.nn.relu))
    found = find_reversals(model, X, 0, target=0, output_scale="value")
    dense = plain_loop(model.predict_on_batch, X, 0, np.linspace(*np.sort(X[:, 0])[[0, -1]], 200))
    falls = (np.maximum.accumulate(dense[0], axis=1) - dense[0]).max(axis=1)
    assert found.attrs["coverage"]["exact"]
    assert set(found.index) >= set(np.flatnonzero(falls > 1e-4)) != set()
