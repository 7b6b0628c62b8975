import os
import time
from importlib import import_module
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor

from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._compute.workers import Workers
from tests.samples import numbers

X, y = numbers(n_rows=600)


def assert_identical(one, other):
    assert list(one) == list(other)
    for name in one:
        assert np.array_equal(one[name].individual, other[name].individual)
        assert np.array_equal(one[name].average, other[name].average)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (KNeighborsRegressor(), "brute"),
        (RandomForestRegressor(3), "trees"),
        (HistGradientBoostingClassifier(max_iter=5), "trees"),
    ],
)
@pytest.mark.slow
def test_any_number_of_workers_gives_the_same_bits(model, method):
    model.fit(X, y > 0)
    with config_context(working_memory=2):
        one, *others = (
            ice(model, X, method=method, n_jobs=n, subsample=50, random_state=0) for n in (1, 2, 3)
        )
    for other in others:
        assert_identical(one, other)


def test_workers_leave_room_for_a_models_own_threads():
    assert Workers.of(RandomForestRegressor(n_jobs=-1), 2).for_model_calls == 1
    assert Workers.of(RandomForestRegressor(), 2).for_model_calls == 2
    assert Workers.of(RandomForestRegressor(), None).n_threads == joblib.cpu_count()
    assert Workers.of(RandomForestRegressor(), 1).n_threads == 1


class Traveller:
    """Counts how often it is sent to a worker, and says in which process it predicts."""

    journeys = 0

    def __getstate__(self):
        Traveller.journeys += 1
        return {}

    def predict(self, X):
        return np.full(len(X), os.getpid())


@pytest.mark.slow
def test_the_model_is_not_sent_with_every_chunk():
    with config_context(working_memory=0.02):  # well over a thousand chunks
        result = ice(Traveller(), X, n_jobs=2)
    assert os.getpid() not in result["x0"].individual
    assert Traveller.journeys <= 8


class Fatal:
    """Kills the first worker process that calls it."""

    def __init__(self, marker):
        self.marker, self.home = marker, os.getpid()

    def predict(self, X):
        if os.getpid() != self.home:
            time.sleep(0.01)
            try:
                Path(self.marker).touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return X[:, 0] * X[:, 1]


def load_modules():
    import_module("sklearn_ice._engines.trees.kernels")  # unpickling this has loaded the rest


@pytest.fixture(scope="module")
def cluster():
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with Client(n_workers=2, processes=True, **settings) as client:
        # A worker imports what a task needs in the loop that reads its socket. On a busy machine
        # that outlasts the TCP timeout, the worker is dropped, and with none left joblib hangs.
        client.run(load_modules)
        yield client


@pytest.mark.slow
def test_dask_spreads_the_work(cluster):
    model = RandomForestRegressor(3).fit(X, y)
    with config_context(working_memory=1):
        alone = ice(model, X, method="trees")
        with joblib.parallel_config(backend="dask"):
            assert_identical(ice(model, X, method="trees"), alone)
            processes = set(ice(Traveller(), X)["x0"].individual.flat)
    assert processes <= set(cluster.run(os.getpid).values())


@pytest.mark.slow
def test_the_result_is_whole_after_a_dask_worker_dies(cluster, tmp_path):
    model = Fatal(tmp_path / "died")
    with config_context(working_memory=1):
        alone = ice(model, X)
        with joblib.parallel_config(backend="dask"):
            assert_identical(ice(model, X), alone)
    assert model.marker.exists()
