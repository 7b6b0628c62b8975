import warnings

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from keras import layers
from scikeras.wrappers import KerasClassifier, KerasRegressor
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._engines.networks.readers.named import NAMED
from tests.engines.networks.builders import assert_read, predict_with, shaken, stack, tangle
from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers, table

X = numbers(n_rows=24)[0]


def side_by_side(*branches):
    """One network for many cases, since each costs TensorFlow a trace."""
    inputs = keras.Input((4,))
    outputs = [layers.Dense(1)(branch(layers.Dense(5)(inputs) * 3)) for branch in branches]
    return shaken(keras.Model(inputs, outputs))


@pytest.mark.slow
def test_every_activation():
    names = [name for name in NAMED if name not in ("exponential", "softmax", "log_softmax")]
    in_tensorflow = [tf.nn.relu, tf.nn.leaky_relu, tf.nn.gelu, tf.nn.selu, tf.nn.tanh]
    model = side_by_side(
        *map(layers.Activation, names + in_tensorflow),
        *(layers.ReLU(max_value=2), layers.ReLU(negative_slope=0.1), layers.LeakyReLU(0.4)),
        *(layers.PReLU(), layers.ELU(0.5), layers.Dense(3, layers.LeakyReLU(0.1))),
    )
    assert_read(model, X)


def test_affine_layers_and_operations():
    model = side_by_side(
        layers.BatchNormalization(center=False, scale=False),
        layers.LayerNormalization(center=False, scale=False),
        layers.Normalization(mean=np.arange(5), variance=np.arange(1, 6), invert=True),
        layers.Rescaling(0.3, offset=2),
        layers.GaussianNoise(1.0),
        lambda x: layers.Subtract()([layers.ReLU()(x), x]),
        lambda x: 2 - keras.ops.concatenate([x[:, 1:3] / 4, x[..., :1] + x[:, 4:]], axis=1),
        lambda x: layers.Flatten()(layers.Dense(2, "relu")(layers.Reshape((5, 1))(x))),
    )
    assert_read(model, X)


def test_heads():
    inputs = keras.Input((4,))
    hidden = layers.Dense(8, "relu")(inputs)
    names = ["sigmoid", "softmax", "log_softmax", "exponential", "softplus", "relu", None]
    heads = [layers.Dense(2, name)(hidden) for name in names]
    assert_read(shaken(keras.Model(inputs, [*heads, heads[0] * 4 + 1])), X)


@pytest.mark.slow
def test_a_tangled_graph_also_from_a_file(tmp_path):
    tangle(keras).save(tmp_path / "model.keras")
    assert_read(keras.models.load_model(tmp_path / "model.keras"), X)


@pytest.mark.filterwarnings("ignore:When providing `inputs` as a dict")
def test_a_nested_model_with_named_inputs_and_outputs():
    ins = {"b": keras.Input((1,)), "a": keras.Input((3,))}
    outs = {"z": layers.Dense(2, "relu")(ins["a"]), "y": layers.Dense(2, "tanh")(ins["b"])}
    inputs = keras.Input((4,))
    parts = keras.Model(ins, outs)({"b": inputs[:, :1], "a": inputs[:, 1:]})
    assert_read(shaken(keras.Model(inputs, parts["z"] - 2 * parts["y"])), X)


def test_an_exponential_head_overflows_where_the_model_does():
    model = stack(keras, layers.Dense(1, "exponential"))
    model.set_weights([np.ones((4, 1)), np.zeros(1)])
    with pytest.warns(UserWarning, match="not finite"):
        result = ice(model, X, [0], custom_values={0: [0, 200]}, method="network")
    assert (np.isinf(result["x0"].individual) == [False, True]).all()


def test_a_derived_column_with_gaps():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(d=lambda rows: rows.a * rows.b)
    frame.loc[3, "c"] = np.nan
    model = stack(keras, layers.Dense(8, "relu"), layers.Dense(1))
    options = {"features": ["a", "c"], "derived": {"d": lambda rows: rows.a * rows.b}}
    with warnings.catch_warnings(action="ignore"):  # of gaps, unless TensorFlow hides the NaN
        found, truth = (ice(model, frame, method=one, **options) for one in ("network", "brute"))
    for name, curves in found.items():
        np.testing.assert_allclose(curves.individual, truth[name].individual, atol=1e-5)


def test_double_precision():
    inputs = keras.Input((4,), dtype="float64")
    hidden = layers.Dense(6, "relu", dtype="float64")(inputs)
    model = shaken(keras.Model(inputs, layers.Dense(1, dtype="float64")(hidden)))
    assert_read(model, X, tolerance=1e-12)


def test_a_low_rank_update_is_included():
    assert_read(stack(keras, layers.Dense(6, "relu", lora_rank=2), layers.Dense(1)), X)


def test_a_large_mean_is_subtracted_before_rounding():
    scale = layers.Normalization(mean=[1e6] * 4, variance=[1] * 4)
    model = stack(keras, scale, layers.Dense(16, "relu"), layers.Dense(8, "relu"), layers.Dense(1))
    assert_read(model, X + 1e6)


# Whether there are gaps depends on the CPU: under oneDNN, the ReLU of NaN is 0.
@pytest.mark.filterwarnings("ignore:The .*predictions .*are not finite")
def test_missing_and_overflowing_values_give_what_the_model_gives():
    model = stack(keras, layers.Dense(8, "relu"), layers.Dense(4, "tanh"), layers.Dense(1))
    holed = numbers(n_rows=24, gaps=True)[0]
    holed[3, 3] = 3e38
    options = {"features": [0, 1, 2], "include_missing": True}
    found, truth = (ice(model, holed, method=one, **options) for one in ("network", "brute"))
    for name, curves in found.items():
        assert np.isfinite(curves.individual).any()
        np.testing.assert_allclose(curves.individual, truth[name].individual, atol=1e-5)


@pytest.mark.slow
def test_named_inputs_with_lookups_and_embeddings():
    frame = table(n_rows=30, dtype=object, gaps=False)[0].assign(
        unread=0.5, rooms=np.arange(30) % 4
    )
    dtypes = {"job": "string", "rooms": "int64", "income": "float32", "home": "string"}
    inputs = {name: keras.Input((1,), name=name, dtype=dtype) for name, dtype in dtypes.items()}
    jobs = layers.StringLookup(vocabulary=["nurse", "clerk", "smith"])(inputs["job"])
    parts = [
        layers.Flatten()(layers.Embedding(4, 3)(jobs)),
        layers.CategoryEncoding(5, "multi_hot")(layers.Hashing(5)(inputs["home"])),
        layers.IntegerLookup(vocabulary=[1, 3], output_mode="one_hot")(inputs["rooms"]),
        layers.Discretization([15.0, 25.0], output_mode="one_hot")(inputs["income"]),
        layers.Normalization(mean=20, variance=90, axis=None)(inputs["income"]),
    ]
    hidden = layers.Dense(16, "relu")(layers.concatenate(parts))
    model = shaken(keras.Model(inputs, layers.Dense(1, "sigmoid")(hidden)))

    def predict(rows):
        columns = {name: tf.constant(rows[[name]].to_numpy(), dtypes[name]) for name in inputs}
        return model.predict_on_batch(columns)

    assert_read(model, frame, predict=predict)


def test_embeddings_of_a_matrix_of_codes():
    inputs = keras.Input((4,))
    embedded = layers.Flatten()(layers.Embedding(6, 2)(inputs[:, 2:]))
    hidden = layers.Dense(8, "relu")(layers.concatenate([inputs[:, :2], embedded]))
    model = shaken(keras.Model(inputs, layers.Dense(1)(hidden)))
    assert_read(model, abs(X))  # fractional codes are truncated


class Dense(layers.Dense):
    def call(self, x):
        return super().call(x) ** 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layer", "reason"),
    [
        (lambda: Dense(3), "Pow"),
        (lambda: layers.Lambda(keras.ops.sin), "Sin"),
        (lambda: layers.ReLU(threshold=0.5), "Greater"),
        (lambda: layers.Dense(3, "softmax"), "only as an output"),
        (lambda: layers.Dense(3, dtype="mixed_float16"), "mixed_float16"),
        (lambda: lambda x: x * x, "not linear"),
        (lambda: lambda x: layers.Discretization([0.0])(x[:, :1] * 2), "Bucketize"),
    ],
)
def test_other_layers_step_aside(layer, reason):
    inputs = keras.Input((4,))
    model = keras.Model(inputs, layers.Dense(1)(layer()(inputs)))
    options = {"predict": predict_with(model), "features": [0], "tolerance": 1e-2}
    assert_steps_aside(model, X, reason, **options)


@pytest.mark.slow
def test_a_quantised_network_steps_aside():
    model = stack(keras, layers.Dense(8, "relu"), layers.Dense(1))
    model.quantize("int8")
    assert ice(model, X, [0]).method == "brute"


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
@pytest.mark.slow
def test_scikeras_behind_an_affine_step(task):
    rows, y = numbers(task, n_rows=40)
    head = {"regression": (1,), "binary": (1, "sigmoid"), "multiclass": (3, "softmax")}[task]
    loss = {"regression": "mse", "binary": "bce"}.get(task, "sparse_categorical_crossentropy")
    wrapper = (KerasRegressor if task == "regression" else KerasClassifier)(
        lambda: stack(keras, layers.Dense(8, "relu"), layers.Dense(*head), width=3),
        loss=loss,
        verbose=0,
    )
    model = make_pipeline(PCA(3), wrapper).fit(rows, y)
    result = assert_conforms(
        model, rows, "network", tolerance=1e-5, features=[0], grid_resolution=3
    )
    if task != "regression":
        labels = ice(model, rows, [0], response_method="predict")
        assert labels.method == result.method
        np.testing.assert_array_equal(labels.prediction[0], model.predict(rows))


@pytest.mark.slow
def test_a_wrapper_with_an_encoder_of_its_own_steps_aside():
    rows, y = numbers(n_rows=40)
    model = KerasRegressor(lambda: stack(keras, layers.Dense(1)), loss="mse", verbose=0).fit(
        rows, y
    )
    model.feature_encoder_ = FunctionTransformer(np.tanh)
    assert_steps_aside(model, rows, "encoders", tolerance=1e-5, features=[0], grid_resolution=3)


def test_a_frame_of_integers():
    frame = pd.DataFrame((9 * X).astype(int), columns=list("abcd"))
    assert_read(stack(keras, layers.Dense(8, "relu"), layers.Dense(1)), frame)
