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
    sys.modules["sklearn_ice._engines.trees.ensemble"].SMALL_JOB = 0
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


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
        from sklearn_ice._engines.trees.kernels.abreast import _fill
        print(_fill.stats.cache_path)
    """
    assert output_of(code) == "True\nNone"


@posix
def test_ctrl_c_drops_the_remaining_blocks():
    code = """
        import os, signal, time
        from sklearn_ice._engines.trees.kernels import Abreast

        calls, fill = [], Abreast.fill

        def interrupting(*arguments):
            calls.append(1)
            if len(calls) == 3:
                os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
            fill(*arguments)

        Abreast.fill = interrupting
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            ice(model, np.tile(X, (100, 1)), method="trees", n_jobs=2)
        except KeyboardInterrupt:
            time.sleep(1)
            print(len(calls) < 10)
    """
    assert output_of(code) == "True"
