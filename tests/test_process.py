"""What only shows in a process of its own: imports, forks, signals and a read-only install."""

import os
import subprocess
import sys
from textwrap import dedent

import pytest

SETUP = """
import sys
import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn_ice import individual_conditional_expectation as ice

X = np.random.default_rng(0).random((300, 4))
model = ExtraTreesRegressor(3, max_depth=4, random_state=0).fit(X, X.prod(axis=1))

def curves(method="trees"):
    return ice(model, X, method=method)["x0"].individual

def treat_every_job_as_large():
    sys.modules["sklearn_ice._engines.base"].SMALL_JOB = 0
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")

pytestmark = pytest.mark.slow


def run(code, **settings):
    command, env = [sys.executable, "-c", SETUP + dedent(code)], os.environ | settings
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, env=env)
    assert done.returncode == 0, done.stderr
    return done


def output_of(code, **settings):
    return run(code, **settings).stdout.strip()


def test_neither_the_import_nor_a_small_job_loads_anything_heavy():
    code = """
        assert ice(model, X).method == "trees"
        heavy = "numba matplotlib.pyplot tensorflow keras xgboost lightgbm catboost polars"
        print([name for name in heavy.split() if name in sys.modules])
    """
    assert output_of(code) == "[]"


def test_an_everyday_booster_needs_no_compiler_until_it_is_asked_again_and_again():
    code = """
        from sklearn.ensemble import HistGradientBoostingRegressor
        from sklearn_ice import ICEDisplay
        X = np.tile(X, (5, 1))
        model = HistGradientBoostingRegressor().fit(X, X.prod(axis=1))
        drawn = ICEDisplay.from_estimator(model, X, [0, 1, 2, 3], subsample=None).result
        print("numba" in sys.modules)
        print(all(np.array_equal(drawn["x0"].individual, curves()) for _ in range(10)))
        print("numba" in sys.modules)
    """
    assert output_of(code).split() == ["False", "True", "True"]


def test_only_a_large_job_waits_for_the_compiler_and_it_says_so_once(tmp_path):
    code = """
        import sklearn_ice._engines.trees.kernels
        curves()
        print("large:", file=sys.stderr)
        ice(model, np.tile(X, (100, 1)))
    """
    first, second = (run(code, NUMBA_CACHE_DIR=str(tmp_path)).stderr for _ in range(2))
    assert first.startswith("large:")
    assert first.count("compiling") == 1
    assert second == "large:\n"


def test_a_small_job_uses_a_kernel_only_once_that_one_has_run():
    code = """
        from sklearn_ice._engines.trees import kernels

        calls, fill = [], kernels.BitParallel.fill
        kernels.BitParallel.fill = lambda *arguments: calls.append(fill(*arguments))
        for max_nodes in (0, kernels.MAX_NODES):  # a large job on another kernel, then on this
            usual, kernels.MAX_NODES = kernels.MAX_NODES, max_nodes
            ice(model, np.tile(X, (100, 1)))
            kernels.MAX_NODES = usual
            calls.clear()
            curves()
            print(bool(calls))
    """
    assert output_of(code).split() == ["False", "True"]


def test_trees_are_served_with_the_compiler_switched_off():
    code = """
        treat_every_job_as_large()
        print(np.allclose(curves(), curves("brute")))
    """
    assert output_of(code, NUMBA_DISABLE_JIT="1") == "True"


@posix
def test_the_kernels_run_from_several_threads_and_after_a_fork():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        from multiprocessing import get_context

        treat_every_job_as_large()
        with ThreadPoolExecutor(4) as threads:
            found = list(threads.map(curves, ["trees"] * 8))
        with get_context("fork").Pool(2) as forks:
            found += forks.map(curves, ["trees"] * 2)
        print(len(found), np.allclose(found, curves("brute")))
    """
    assert output_of(code) == "10 True"


def test_the_kernels_run_where_no_cache_can_be_written():
    code = """
        import tempfile

        def refuse(*args, **kwargs):
            raise PermissionError

        tempfile.TemporaryFile = refuse  # how numba tries each folder
        treat_every_job_as_large()
        print(np.allclose(curves(), curves("brute")))
        from sklearn_ice._engines.trees.kernels.bit_parallel import _fill
        print(_fill.__wrapped__.stats.cache_path)
    """
    assert output_of(code) == "True\nNone"


@posix
def test_ctrl_c_drops_the_remaining_blocks():
    code = """
        import os, signal, time
        from sklearn_ice._engines.trees.kernels import BitParallel

        calls, fill = [], BitParallel.fill

        def interrupting(*arguments):
            calls.append(1)
            if len(calls) == 3:
                os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
            fill(*arguments)

        BitParallel.fill = interrupting
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            ice(model, np.tile(X, (100, 1)), method="trees", n_jobs=2)
        except KeyboardInterrupt:
            time.sleep(1)
            print(len(calls) < 10)
    """
    assert output_of(code) == "True"


PLANTED = """
    from numba import njit
    from sklearn_ice._engines import simd
    from sklearn_ice._engines.networks.kernels import panels
    from sklearn_ice._engines.trees.kernels import lanes

    room = np.zeros(1024)  # so that an unchecked fault harms nothing
    floats, integers = room[256:384], room.view(np.int64)[256:384].reshape(2, 64)
    n_panels = floats.nbytes // panels.PANEL_BYTES
    for access, array, length in [
        (lambda array, i: simd.put(array, i, 1.0), floats, 128),
        (lambda array, i: simd.item(array, i), floats, 128),
        (lambda array, i: panels.total(panels.load(array, i)), floats, n_panels),
        (lambda array, i: simd.store(array, i, panels.zeros(array)), floats, n_panels),
        (lambda array, i: lanes.store(array, i, lanes.repeat(1)), integers, 2),
        (lambda array, i: lanes.store(array, 0, lanes.load(array, i)), integers, 2),
    ]:
        compiled = njit(access)
        for index in (-1, length - 1, length):
            try:
                compiled(array, index)
                print("ran")
            except IndexError:
                print("caught")
"""


def test_the_bounds_check_sees_raw_loads_and_stores():
    assert output_of(PLANTED, NUMBA_BOUNDSCHECK="1").split() == ["caught", "ran", "caught"] * 6


@pytest.mark.parametrize(
    "fault",
    [
        "numba.core.registry.CPUDispatcher.compile = refuse",  # when a kernel is first called
        "numba.extending.register_model = refuse",  # when the kernels are imported
    ],
)
def test_an_engine_steps_aside_if_numba_cannot_compile(fault):
    code = f"""
        import numba.core.registry, numba.extending
        from sklearn.neural_network import MLPRegressor

        def refuse(*args, **kwargs):
            raise numba.TypingError("no longer supported")

        {fault}
        treat_every_job_as_large()
        print(np.allclose(curves("auto"), curves("brute")))
        model = MLPRegressor(max_iter=1).fit(X, X[:, 0])
        print(np.allclose(curves("auto"), curves("brute")), ice(model, X).fallback_reason)
    """
    trees, network = output_of(code).splitlines()
    assert trees == "True"
    assert network.startswith("True")
    assert network.endswith("no longer supported")
