"""The network engine on torch, skorch, Keras 2 and Keras's other backends."""

import os
import subprocess
import sys

import numpy as np
import pytest
import skorch
import torch
from torch import nn

from sklearn_ice import individual_conditional_expectation as ice
from tests.engines.networks.builders import assert_read, stack, tangle
from tests.oracle import assert_conforms, assert_steps_aside
from tests.samples import numbers

pytestmark = pytest.mark.usefixtures("no_job_is_small")

X = numbers(n_rows=30)[0].astype(np.float32)


def sequential(*middle, n_outputs=2):
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(4, 6), *middle, nn.Linear(6, n_outputs))
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.normal_(0, 0.8)
        module(torch.tensor(X))  # moves the running statistics
    return module


def forward(module):
    def predict(rows):
        with torch.no_grad():
            return module.eval()(torch.tensor(rows, dtype=module[0].weight.dtype)).numpy()

    return predict


@pytest.mark.parametrize(
    "middle",
    [
        *(nn.ReLU(), nn.LeakyReLU(0.3), nn.PReLU(), nn.PReLU(6), nn.RReLU(), nn.ReLU6()),
        *(nn.Hardtanh(-0.5, 2), nn.ELU(0.5), nn.CELU(0.5), nn.SELU(), nn.Softplus(2)),
        *(nn.GELU(), nn.GELU("tanh"), nn.SiLU(), nn.Mish(), nn.Tanh(), nn.Sigmoid()),
        *(nn.LogSigmoid(), nn.Softsign(), nn.Hardsigmoid(), nn.Hardswish(), nn.Flatten()),
        *(nn.LayerNorm(6), nn.LayerNorm(6, elementwise_affine=False)),
        nn.Sequential(nn.BatchNorm1d(6), nn.ReLU(), nn.Dropout(), nn.Linear(6, 6, bias=False)),
    ],
    ids=lambda module: type(module).__name__,
)
def test_modules_act_as_in_evaluation_mode(middle):
    module = sequential(middle.float()).train()
    assert ice(module, X, [0]).method == "network"
    assert all(part.training for part in module.modules())
    assert_conforms(module, X, "network", predict=forward(module), tolerance=1e-5)
    assert_conforms(module.double(), X, "network", predict=forward(module), tolerance=1e-8)


def test_hooks_and_other_operations_step_aside():
    class ReLU(nn.ReLU):
        def forward(self, x):
            return super().forward(x) ** 2

    hooked, subclassed = sequential(nn.ReLU()), sequential(ReLU())
    hooked[1].register_forward_hook(lambda module, given, returned: 2 * returned)
    assert_steps_aside(hooked, X, "hooks", predict=forward(hooked), tolerance=1e-5)
    assert_steps_aside(subclassed, X, "pow", predict=forward(subclassed), tolerance=1e-5)


@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_skorch(task):
    y, options = numbers(task, n_rows=30)[1], {"max_epochs": 1, "train_split": None, "verbose": 0}
    if task == "multiclass":
        module = sequential(nn.ReLU(), n_outputs=3)
        net = skorch.NeuralNetClassifier(module, criterion=nn.CrossEntropyLoss, **options).fit(X, y)
    elif task == "binary":
        net = skorch.NeuralNetBinaryClassifier(sequential(nn.ReLU(), n_outputs=1), **options)
        net.fit(X, y.astype(np.float32)).set_params(threshold=0.9)
        labels = ice(net, X, [0], response_method="predict").prediction[0]
        np.testing.assert_array_equal(labels, net.predict(X))
        net.set_params(threshold=0.5)
    else:
        net = skorch.NeuralNetRegressor(sequential(nn.ReLU(), n_outputs=1), **options)
        net.fit(X, y[:, None].astype(np.float32))
    assert_conforms(net, X, "network", tolerance=1e-5)


def test_keras_2():
    import tf_keras

    layers = tf_keras.layers
    assert_read(tangle(tf_keras), X)
    assert_read(stack(tf_keras, layers.Dense(5), layers.LeakyReLU(), layers.Dense(1, "sigmoid")), X)
    assert_read(stack(tf_keras, layers.Dense(5, "gelu"), layers.Lambda(abs), layers.Dense(1)), X)


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_the_other_backends_of_keras(backend):
    code = """if True:
        import keras
        from tests.engines.networks.builders import assert_read, stack, tangle
        from tests.samples import numbers

        X, layers = abs(numbers(n_rows=30)[0]), keras.layers
        assert_read(tangle(keras), X)
        assert_read(stack(keras, layers.Embedding(6, 2), layers.Flatten(), layers.Dense(1)), X)
        print(keras.backend.backend())
    """
    environment = os.environ | {"KERAS_BACKEND": backend}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == backend
