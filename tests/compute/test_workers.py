import os
import threading
import time
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

import joblib
import numpy as np
import pytest
from distributed import Client
from sklearn import config_context, get_config
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import Ridge
from sklearn.multiclass import OneVsOneClassifier
from sklearn.neighbors import KNeighborsRegressor, NearestCentroid
from sklearn.svm import SVC
from threadpoolctl import ThreadpoolController

from sklearn_ice import _threads
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._compute import workers
from sklearn_ice._compute.workers import Workers
from sklearn_ice._model import is_thread_safe
from sklearn_ice._threads import on_threads
from tests.oracle import assert_conforms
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


def own_metric(one, other):
    own_metric.threads.add(threading.get_ident())
    return abs(one - other).sum()


class OwnCentroid(NearestCentroid):
    pass


@pytest.mark.parametrize(
    ("model", "is_safe"),
    [
        (NearestCentroid(), True),
        (OneVsOneClassifier(SVC(kernel="sigmoid")), True),
        (GaussianProcessRegressor(Matern() + 1.0), True),
        (OwnCentroid(), False),
        (OneVsOneClassifier(OwnCentroid()), False),
        (OneVsOneClassifier(RandomForestRegressor(n_jobs=2)), False),
        (OneVsOneClassifier(FrozenEstimator(OneVsOneClassifier(OwnCentroid()))), False),
        (KNeighborsRegressor(metric=own_metric), False),
        (KNeighborsRegressor(weights=partial(np.power, 0.5)), False),
        (np.sum, False),
    ],
)
def test_only_scikit_learns_own_code_is_taken_to_be_thread_safe(model, is_safe):
    assert is_thread_safe(model) == is_safe


@pytest.fixture
def four_cores(monkeypatch):
    for module in (workers, _threads):
        monkeypatch.setattr(module, "cpu_count", lambda: 4)


def test_code_of_the_users_own_stays_on_the_calling_thread(four_cores):
    own_metric.threads = set()
    model = KNeighborsRegressor(2, metric=own_metric, algorithm="brute").fit(X[:5], y[:5])
    assert ice(model, X[:20], grid_resolution=5).method == "brute"
    assert own_metric.threads == {threading.get_ident()}


@pytest.mark.slow
def test_a_stock_model_is_called_on_threads_that_leave_no_trace(four_cores, monkeypatch):
    model, seen = NearestCentroid().fit(X, y > 0), []
    alone, predict = ice(model, X, n_jobs=1), NearestCentroid.predict_proba

    def watched(self, X):
        seen.append((threading.get_ident(), get_config()["assume_finite"]))
        with warnings.catch_warnings(action="ignore"), pools.limit(limits=1, user_api="blas"):
            time.sleep(0.005 * (1 + len(seen) % 3))  # so that calls overlap, and end out of turn
            return predict(self, X)

    monkeypatch.setattr(NearestCentroid, "predict_proba", watched)
    pools = ThreadpoolController()
    with pools.limit(limits=2), config_context(assume_finite=True):
        before = pools.info(), list(warnings.filters)
        assert_identical(ice(model, X), alone)
        assert (pools.info(), warnings.filters) == before
    threads, settings = map(set, zip(*seen))
    assert len(threads) > 1
    assert settings == {True}


def test_an_error_on_a_thread_names_the_feature(four_cores):
    model = QuadraticDiscriminantAnalysis().fit(X, y > 0)
    with pytest.raises(ValueError, match=r"(?s)NaN.*varying feature 'x3'"):
        ice(model, X, custom_values={3: [0.0, np.nan]})


def test_threads_keep_the_order_and_stop_at_an_error():
    started = []

    def slowly(number):
        started.append(number)
        time.sleep(0.002 * (number % 3))
        return 1 / number

    assert on_threads(slowly, range(1, 9), 3) == [1 / number for number in range(1, 9)]
    with pytest.raises(ZeroDivisionError):
        on_threads(slowly, range(-2, 10_000), 3)
    assert max(started) < 9_999


def test_work_on_threads_may_start_more_and_is_over_when_it_returns():
    running = set()

    def inner(number):
        running.add(number)
        time.sleep(0.01 if number % 3 else 0)
        running.remove(number)
        return 1 / number

    def outer(first):
        return sum(on_threads(inner, range(first, first + 3), 3))

    assert sum(on_threads(outer, [1, 4, 7], 3)) == pytest.approx(sum(1 / np.arange(1, 10)))
    with pytest.raises(ZeroDivisionError):
        on_threads(outer, [4, -1, 7], 3)
    assert not running


@pytest.mark.slow
def test_threads_share_no_metric_and_keep_the_callers_errstate():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    shared = KNeighborsRegressor(metric="mahalanobis", metric_params={"VI": np.diag([1.0, 2, 3])})
    assert_conforms(shared.fit(rows, rows[:, 0]), rows, "brute", method="brute", grid_resolution=30)
    growing = TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp)
    growing.fit(rows, np.exp(rows[:, 0]))
    with np.errstate(over="ignore"), pytest.warns(UserWarning, match="not finite"):
        ice(growing, rows, custom_values={0: np.arange(900)}, method="brute")
