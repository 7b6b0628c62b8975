"""Networks of windows and of several inputs, against their predict_on_batch on as many cells."""

import time
import tracemalloc
from functools import partial

import keras
import numpy as np
from keras import layers

from benchmarks.timing import duration, times, warm
from sklearn_ice import individual_conditional_expectation

BATCH_SIZES = (128, 512, 2048, 8192, 32768, 131072)
rng = np.random.default_rng(0)


def trained(inputs, hidden, widths, X):
    for width in widths:
        hidden = layers.Dense(width, "relu")(hidden)
    network = keras.Model(inputs, layers.Dense(1)(hidden))
    network.compile("adam", "mse")
    first = keras.tree.flatten(X)[0]
    network.fit(X, np.sin(first.reshape(len(first), -1)[:, -3:]).sum(axis=1), epochs=3, verbose=0)
    return network


def seconds_per_cell(network, X, largest):
    """The peer's best of several calls, at its best batch size. Building its batches is free."""
    best = np.inf
    for size in (size for size in BATCH_SIZES if size <= largest):
        batch = keras.tree.map_structure(lambda x, n=size: np.resize(x, (n, *x.shape[1:])), X)
        for _ in range(5):
            start = time.perf_counter()
            network.predict_on_batch(batch)
            best = min(best, (time.perf_counter() - start) / size)
    return best


def line(work, network, X, features=None, largest=BATCH_SIZES[-1]):
    call = partial(individual_conditional_expectation, network, X, features)
    ours, result = warm(call, budget=2)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    n_cells = sum(curves.individual[0].size for curves in result.values())
    return {
        "work": work,
        "time": duration(ours),
        "vs predict_on_batch": times(n_cells * seconds_per_cell(network, X, largest) / ours),
        "arrays at the peak": f"{peak / 1e6:.0f} MB",
    }


def run():
    keras.utils.set_random_seed(0)
    X = [rng.normal(size=(2000, 20)).astype(np.float32), rng.integers(0, 50, (2000, 1))]
    inputs = [keras.Input((20,)), keras.Input((1,), dtype="int32")]
    joined = layers.Concatenate()([inputs[0], layers.Flatten()(layers.Embedding(50, 8)(inputs[1]))])
    network = trained(inputs, joined, (64, 32), X)
    yield line("20 numbers and an embedding, dense (64, 32), 2,000 rows", network, X)

    X = [rng.normal(size=(500, 4)).astype(np.float32), rng.random((500, 64, 64, 3), np.float32)]
    inputs = [keras.Input((4,)), keras.Input((64, 64, 3))]
    tower = inputs[1]
    for width in (16, 32):
        tower = layers.MaxPooling2D()(layers.Conv2D(width, 3, activation="relu")(tower))
    joined = layers.Concatenate()([inputs[0], layers.GlobalAveragePooling2D()(tower)])
    network = trained(inputs, joined, (32,), X)
    yield line("4 numbers beside convolutions of 64 by 64, 500 rows", network, X, largest=512)

    X = rng.normal(size=(500, 24, 4)).astype(np.float32)
    windows = keras.Input((24, 4))
    for kind in (layers.LSTM, layers.GRU):
        network = trained(windows, kind(32)(windows), (), X)
        work = f"{kind.__name__} of 32 units, 500 windows of 24 steps"
        yield line(f"{work}: 4 channels", network, X, largest=32768)
        last_steps = [f"x{j}[-1]" for j in range(4)]
        yield line(f"{work}: their last step", network, X, last_steps, largest=32768)
