import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
import tf_keras
from flaml import AutoML

from sklearn_ice import individual_conditional_expectation as ice
from tests.model.helpers import AMOUNT, FRAME, LEVEL, check


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_flaml_takes_the_frame_that_it_reorders_and_thins(task):
    X = FRAME.assign(same=1, mode=pd.Categorical(np.array(["a", "b"])[LEVEL % 2]))
    y = AMOUNT if task == "regression" else LEVEL
    model = AutoML()
    model.fit(X, y, task=task, estimator_list=["rf"], max_iter=2, n_jobs=1, verbose=0)
    check(model, X, model.predict if task == "regression" else model.predict_proba)


@pytest.mark.parametrize(
    ("head", "names"), [(tf.nn.softmax, "012"), (lambda x: tf.sigmoid(x) / 2, ["y0", "y1", "y2"])]
)
def test_keras_2(head, names, capfd):
    given = tf_keras.Input((3,))
    model = tf_keras.Model(given, head(tf_keras.layers.Dense(3)(given)))
    assert check(model, FRAME, lambda X: model(X.to_numpy())).output_names == list(names)
    assert capfd.readouterr().out == ""


def test_keras_2_with_a_column_for_each_input():
    inputs = {"kind": tf_keras.Input((1,), dtype="string"), "size": tf_keras.Input((1,))}
    code = tf_keras.layers.StringLookup(vocabulary=["a", "b"])(inputs["kind"])
    model = tf_keras.Model(inputs, tf.cast(code, "float32") * inputs["size"])
    X = pd.DataFrame({"size": [3.0, 5.0], "kind": ["a", "b"]})
    assert ice(model, X, ["kind"])["kind"].individual.tolist() == [[[3, 6], [5, 10]]]
