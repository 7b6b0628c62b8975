"""Random architectures on awkward grids. Set NETWORK_SEEDS to try more of them."""

import os
import warnings

import keras
import numpy as np
import pytest
from keras import layers
from sklearn.neural_network import MLPRegressor

from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._engines.networks.activations import UNIT_BY_UNIT, Activation
from tests.engines.networks.builders import shaken

N_SEEDS = int(os.environ.get("NETWORK_SEEDS", 5))
WIDTHS = [1, 2, 7, 16, 32, 33, 70]


def random_grid(rng):
    size = rng.choice([1, 2, 5, 40, 129, 300])
    grids = [
        np.linspace(4, -4, size),
        rng.normal(size=size),
        rng.standard_cauchy(size) ** 3,
        np.geomspace(1e-4, 1e8, size) * rng.choice([-1, 1]),
        np.r_[-1e9, rng.normal(size=size), 1e7],
    ]
    return list(dict.fromkeys(grids[rng.integers(len(grids))].astype(np.float32).tolist()))


def random_rows(rng):
    X = rng.normal(size=(6, 3)).astype(np.float32)
    X[0, 0] = 1e12  # which the sweep replaces
    return X


def assert_close_cell_by_cell(model, predict, X, grid, rounding):
    """An outlying point must not blur the others, so each gets a margin of its own size."""
    curves = ice(model, X, [0], custom_values={0: grid}, method="network")["x0"]
    points = curves.grid_values
    cells = X.repeat(len(points), axis=0)
    cells[:, 0] = np.tile(points, len(X))
    truth = np.reshape(predict(cells), (len(X), len(points), -1)).transpose(2, 0, 1)
    margin = rounding * (1 + abs(truth) + abs(points))
    np.testing.assert_array_less(abs(curves.individual - truth[-len(curves.individual) :]), margin)


@pytest.mark.parametrize("seed", range(8 * N_SEEDS))
def test_perceptrons(seed):
    rng = np.random.default_rng(seed)
    X = random_rows(rng).astype([np.float32, float][seed % 2])
    widths = rng.choice(WIDTHS, rng.integers(5)).tolist()
    activation = rng.choice(["relu", "relu", "relu", "tanh", "logistic"]).item()
    model = MLPRegressor(hidden_layer_sizes=widths, activation=activation, random_state=seed)
    with warnings.catch_warnings(action="ignore"):
        model.partial_fit(X[1:], X[1:, : rng.integers(1, 4)])
    assert_close_cell_by_cell(model, model.predict, X, random_grid(rng), 30 * np.finfo(X.dtype).eps)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(N_SEEDS))
def test_graphs(seed):
    rng = np.random.default_rng(seed)
    tensors = [keras.Input((3,))]
    steps = [
        lambda x, y: layers.Dense(int(rng.choice(WIDTHS)), "relu")(x),
        lambda x, y: layers.PReLU()(layers.Dense(int(rng.choice(WIDTHS)))(x)),
        lambda x, y: layers.Activation(rng.choice(["relu", "relu6", "elu", "gelu", "silu"]).item())(
            x
        ),
        lambda x, y: layers.BatchNormalization()(x),
        lambda x, y: layers.LayerNormalization()(layers.Dense(int(rng.choice(WIDTHS[2:])))(x)),
        lambda x, y: layers.Concatenate()([x, y]),
        lambda x, y: layers.Add()([x, layers.Dense(x.shape[1])(y)]),
    ]
    for step in rng.choice(steps, rng.integers(1, 9)):
        tensors.append(step(tensors[-1], tensors[rng.integers(len(tensors))]))
    model = shaken(keras.Model(tensors[0], layers.Dense(1 + seed % 2)(tensors[-1])), seed)
    X = random_rows(rng)
    assert_close_cell_by_cell(model, lambda rows: model(rows).numpy(), X, random_grid(rng), 3e-5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(N_SEEDS))
def test_towers_that_add_up_to_one_score(seed):
    rng, inputs = np.random.default_rng(seed), keras.Input((3,))
    tops = []
    for _ in range(3):
        first = layers.PReLU()(layers.Dense(int(rng.choice(WIDTHS)))(inputs))
        widths = rng.choice(WIDTHS, rng.integers(1, 3)).tolist()
        tops += [layers.Dense(width, "relu")(first) for width in widths]
    tops += [layers.Dense(5, "relu")(tops[-1])] * (seed % 2)
    model = shaken(keras.Model(inputs, layers.Dense(1)(layers.Concatenate()(tops))), seed)
    X = random_rows(rng)
    assert_close_cell_by_cell(model, lambda rows: model(rows).numpy(), X, random_grid(rng), 3e-5)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_compiled_activations_are_exact_to_rounding(dtype):
    from numba import njit

    from sklearn_ice._engines.networks.kernels.panels import activate, lanes, load
    from sklearn_ice._engines.simd import store

    @njit
    def apply(kind, values, settings):
        for panel in range(len(values) // lanes(values)):
            store(values, panel, activate(kind, load(values, panel), load(settings, 0)))

    sizes = np.r_[np.linspace(0, 12, 1024), np.geomspace(1e-12, 1e12, 256)]
    x = np.r_[sizes, -sizes].astype(dtype)
    for kind, function in enumerate(UNIT_BY_UNIT):
        found, truth = x.copy(), Activation(function, 0.25)(x.astype(float))
        apply(kind, found, np.full(32, 0.25, dtype))
        rounding = np.finfo(dtype).eps * (8 if dtype == np.float32 else 200)
        np.testing.assert_allclose(found, truth, rounding, rounding, err_msg=function.__name__)
