"""scikit-learn's multilayer perceptrons."""

from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.networks.encoders import CastColumns
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.readers.named import NAMED
from sklearn_ice._engines.networks.tensor import Tensor

_NAMES = {"identity": "linear", "logistic": "sigmoid", "exp": "exponential"}


def read(model: Any, method: str, inputs: Table) -> Network:
    given = inputs.array_dtype or np.asarray(inputs[:1].native).dtype
    dtype = np.dtype(np.float32 if given == model.coefs_[0].dtype == np.float32 else float)
    x = Tensor.of(CastColumns(tuple(range(model.n_features_in_)), dtype))
    names = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    for weights, bias, name in zip(model.coefs_, model.intercepts_, names, strict=True):
        x = NAMED[_NAMES.get(name, name)](x @ weights.astype(float) + bias)
    return Network.of([x], dtype)


READERS = {"sklearn.MLPClassifier": read, "sklearn.MLPRegressor": read}
