import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from keras import layers, losses
from scipy.special import expit, softmax

from sklearn_ice import individual_conditional_expectation as ice
from tests.model.helpers import AMOUNT, FRAME, check

X = FRAME.to_numpy("float32")[:20]


def network(head, units=1, loss=None):
    keras.utils.set_random_seed(0)
    given = keras.Input((3,))
    model = keras.Model(given, head(layers.Dense(units)(given)))
    if loss is not None:
        model.compile("sgd", loss)
    return model


def sigmoid(x):
    """A user's function that only shares the name."""
    return keras.ops.sigmoid(x) / 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("head", "loss", "is_probability"),
    [
        (keras.ops.sigmoid, None, True),
        (layers.Activation(tf.nn.sigmoid), None, True),
        (keras.Sequential([layers.Activation("sigmoid"), layers.Flatten()]), None, True),
        (lambda x: layers.Activation("linear")(layers.Dense(1, "sigmoid")(x)), None, True),
        (lambda x: (keras.ops.sigmoid(x) + keras.ops.sigmoid(-2 * x)) / 2, "bce", True),
        (lambda x: layers.Dense(1, "sigmoid")(x) / 2, None, False),
        (layers.Activation(sigmoid), None, False),
        (layers.Activation("sigmoid"), "mae", False),
        (layers.Activation("sigmoid"), losses.Huber(), False),
    ],
)
def test_the_last_operation_and_the_loss_decide(head, loss, is_probability):
    model = network(head, loss=loss)
    result = check(model, X, model)
    assert result.output_names == ["1" if is_probability else "prediction"]


@pytest.mark.parametrize(
    ("loss", "link"),
    [(losses.CategoricalCrossentropy, lambda z: softmax(z, 1)), (losses.BinaryCrossentropy, expit)],
)
def test_logits_become_probabilities_when_asked(loss, link):
    model = network(lambda x: x, 3, loss(from_logits=True))
    check(model, X, model)
    check(model, X, lambda X: link(model(X).numpy()), response_method="predict_proba")


@pytest.mark.slow
def test_scikeras_puts_one_minus_a_logit_beside_it():
    from scikeras.wrappers import KerasClassifier

    inner = network(lambda x: x, loss=losses.BinaryCrossentropy(from_logits=True))
    model = KerasClassifier(inner, verbose=0).fit(X, AMOUNT[:20] > 0)
    check(model, X, model.model_)
    check(model, X, lambda X: expit(model.model_(X)), response_method="predict_proba")


@pytest.mark.parametrize("hold", [dict, lambda heads: list(heads.values())])
def test_named_heads(hold):
    given = keras.Input((3,))
    heads = {name: layers.Dense(1, name=name)(given) for name in ("price", "demand")}
    model = keras.Model(given, hold(heads))
    for name, head in heads.items():
        check(model, X, keras.Model(given, head), target=name)


@pytest.mark.slow
def test_a_predict_step_of_its_own():
    class Doubled(keras.Sequential):
        def predict_step(self, data):
            return 2 * self(data)

    model = Doubled([keras.Input((3,)), layers.Dense(1, "sigmoid")])
    assert check(model, X, lambda X: 2 * model(X)).output_names == ["prediction"]


def test_large_integers_in_a_frame_stay_whole():
    given = keras.Input((2,), dtype="int64")
    model = keras.Model(given, layers.Hashing(99)(given))
    ids = pd.DataFrame(2**60 + np.arange(8).reshape(4, 2), columns=["a", "b"])
    found = ice(model, ids, ["a"], categorical_features=["a"]).prediction
    assert np.array_equal(found.T, model(ids.to_numpy()))


@pytest.mark.slow
@pytest.mark.parametrize("shapes", [[(2,), (4,)], [(3, 2)], [(None, 2)], [(2, 2), (2,)]])
@pytest.mark.parametrize("as_dict", [False, True])
def test_inputs_of_any_shape(shapes, as_dict):
    inputs = {f"in{i}": keras.Input(shape, name=f"in{i}") for i, shape in enumerate(shapes)}
    sums = [keras.ops.sum(x, axis=tuple(range(1, x.ndim))) for x in inputs.values()]
    listed = list(inputs.values()) if len(shapes) > 1 else inputs["in0"]
    model, wide = keras.Model(inputs if as_dict else listed, sum(sums)), np.c_[X, X]
    with pytest.raises(ValueError, match="one table"):
        ice(model, wide)
    rng = np.random.default_rng(0)
    given = {name: rng.random((5, *(n or 3 for n in x.shape[1:]))) for name, x in inputs.items()}
    truth = sum(one.reshape(5, -1).sum(axis=1) for one in given.values())
    for X_given in (given, list(given.values())):
        np.testing.assert_allclose(ice(model, X_given).prediction[0], truth, rtol=1e-5)
