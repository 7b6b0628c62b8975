import logging

import keras
import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ice import ICEDisplay
from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import assert_conforms
from tests.samples import numbers

HEADS = {
    "regression": (1, None, "mse"),
    "multioutput": (2, None, "mse"),
    "binary": (1, "sigmoid", "binary_crossentropy"),
    "multiclass": (3, "softmax", "sparse_categorical_crossentropy"),
}
SINGLE = {"tolerance": 1e-5, "grid_resolution": 3, "features": [0, 2]}


def network(task="regression", loss=None):
    keras.utils.set_random_seed(0)
    units, activation, usual_loss = HEADS[task]
    layers = [keras.layers.Dense(8, "tanh"), keras.layers.Dense(units, activation)]
    model = keras.Sequential([keras.Input((4,)), *layers])
    model.compile("adam", loss or usual_loss)
    return model


def silently(model):
    return lambda X: model.predict(X, verbose=0)


@pytest.mark.parametrize("task", HEADS)
@pytest.mark.slow
def test_a_network_from_a_file(task, tmp_path):
    X, _ = numbers(task)
    network(task).save(tmp_path / "model.h5")
    model = keras.models.load_model(tmp_path / "model.h5", compile=False)
    result = assert_conforms(model, X, "brute", method="brute", predict=silently(model), **SINGLE)
    assert len(result.output_names) == HEADS[task][0]
    assert (result.response_method == "predict_proba") == (task in ("binary", "multiclass"))


def test_the_first_class_of_a_single_sigmoid():
    X, model = numbers()[0], network("binary")
    first, second = ice(model, X, [0], target=[0, 1])["x0"].individual
    np.testing.assert_allclose(first + second, 1, atol=1e-6)


@pytest.mark.slow
def test_a_linear_head_gets_a_neutral_label():
    display = ICEDisplay.from_estimator(network(), numbers()[0], [0])
    assert display.axes_[0, 0].get_ylabel() == "Model output"


@pytest.mark.slow
def test_nothing_is_printed_or_logged(capfd, caplog):
    X, _ = numbers(n_rows=50)
    models = [network(task) for task in HEADS]
    capfd.readouterr()
    with caplog.at_level(logging.WARNING):
        for model in models:
            ice(model, X, [0])
    assert (*capfd.readouterr(), caplog.text) == ("", "", "")


@pytest.mark.parametrize("as_dict", [True, False])
@pytest.mark.slow
def test_one_named_input_per_column(as_dict):
    inputs = {
        "size": keras.Input((1,), name="size"),
        "kind": keras.Input((1,), dtype="int32", name="kind"),
    }
    embedded = keras.layers.Flatten()(keras.layers.Embedding(3, 2)(inputs["kind"]))
    output = keras.layers.Dense(1)(keras.layers.Concatenate()([inputs["size"], embedded]))
    model = keras.Model(inputs if as_dict else list(inputs.values()), output)
    X = pd.DataFrame({"kind": [0, 1, 2, 1], "size": [0.5, 1, 2, 4]})

    def predict(X):
        columns = {name: X[[name]].to_numpy() for name in inputs}
        return model.predict(columns if as_dict else list(columns.values()), verbose=0)

    assert_conforms(model, X, "brute", method="brute", predict=predict, tolerance=1e-5)
    with pytest.raises(ValueError, match="no column named 'size'"):
        ice(model, X.rename(columns={"size": "area"}))


def test_dropout_that_stays_on_is_reported():
    inputs = keras.Input((4,))
    model = keras.Model(inputs, keras.layers.Dropout(0.5)(inputs, training=True))
    with pytest.warns(UserWarning, match="dropout"):
        ice(model, numbers()[0], [0])


@pytest.mark.slow
def test_a_network_stays_in_this_process(monkeypatch):
    monkeypatch.setattr("sklearn_ice._compute.parallel.Parallel", None)
    X, model = numbers()[0], network()
    assert_conforms(model, X, "brute", method="brute", predict=silently(model), n_jobs=2, **SINGLE)


@pytest.mark.parametrize("task", ["regression", "multiclass"])
@pytest.mark.slow
def test_the_wrappers_of_keras(task, capfd):
    X, y = numbers(task)
    if task == "regression":
        model = keras.wrappers.SKLearnRegressor(network(), warm_start=True)
    else:
        inner = network(task, "categorical_crossentropy")
        model = keras.wrappers.SKLearnClassifier(inner, warm_start=True)
    model.fit(X, y, verbose=0)
    assert_conforms(model, X, "brute", method="brute", predict=silently(model.model_), **SINGLE)
    assert capfd.readouterr().out == ""


class TestScikeras:
    @staticmethod
    def wrapper(task):
        from scikeras.wrappers import KerasClassifier, KerasRegressor

        kind = KerasClassifier if task in ("binary", "multiclass") else KerasRegressor
        return kind(lambda: network(task), verbose=0)

    @pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
    @pytest.mark.parametrize("setting", ["bare", "pipeline", "search"])
    @pytest.mark.slow
    def test_stock_wrappers(self, setting, task):
        X, y = numbers(task)
        model = self.wrapper(task)
        if setting != "bare":
            model = make_pipeline(StandardScaler(), model)
        if setting == "search":
            model = GridSearchCV(model, {"standardscaler__with_std": [True]}, cv=2)
        result = assert_conforms(model.fit(X, y), X, "brute", method="brute", **SINGLE)
        assert result.response_method == ("predict" if task == "regression" else "predict_proba")

    @pytest.mark.parametrize("dtype", [np.float32, np.int32])
    @pytest.mark.slow
    def test_the_dtype_of_the_training_data_is_kept(self, dtype):
        X, y = numbers()
        X = (9 * X).astype(dtype)
        assert_conforms(self.wrapper("regression").fit(X, y), X, "brute", method="brute", **SINGLE)

    def test_a_talkative_wrapper_is_silent_and_unchanged(self, capfd):
        X, y = numbers("multiclass")
        model = self.wrapper("multiclass").fit(X, np.array(["a", "b", "c"])[y])
        before = dict(vars(model.set_params(verbose=1)))
        result = ice(model, X[:1], [0], reference=X, target="b")
        assert capfd.readouterr().out == ""
        assert all(vars(model)[name] is value for name, value in before.items())
        np.testing.assert_allclose(result.prediction[0], model.predict_proba(X[:1])[1], atol=1e-5)


def test_a_subclass_with_named_inputs_gets_a_column_for_each():
    class Named(keras.Model):
        def __init__(self):
            super().__init__()
            self.lookup = keras.layers.StringLookup(vocabulary=["a", "b"], output_mode="one_hot")
            self.last = keras.layers.Dense(1)

        def call(self, inputs):
            parts = [
                inputs["size"][:, None],
                keras.ops.cast(self.lookup(inputs["kind"]), "float32"),
            ]
            return self.last(keras.ops.concatenate(parts, -1))

    def predict(X):
        kinds = keras.ops.convert_to_tensor(X["kind"].to_numpy(object), "string")
        return network({"size": X["size"].to_numpy("float32"), "kind": kinds})

    network, X = Named(), pd.DataFrame({"kind": ["a", "b"] * 5, "size": np.arange(10.0)})
    predict(X)
    assert_conforms(network, X, "brute", predict=predict, tolerance=1e-5)
