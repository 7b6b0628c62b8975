"""The first call in a new process, on the first model of the tree table."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import duration
from benchmarks.workloads import boosted, friedman

PROGRAM = """
import pickle, sys, time
model, X = pickle.load(open(sys.argv[1], "rb"))
start = time.perf_counter()
from sklearn_ice import individual_conditional_expectation
imported = time.perf_counter()
assert individual_conditional_expectation(model, X).method == "trees"
print(imported - start, time.perf_counter() - imported)
"""


def run():
    with TemporaryDirectory() as folder:
        stored = Path(folder, "model.pickle")
        stored.write_bytes(pickle.dumps((boosted(), friedman()[0][:2000])))
        for cache in ("empty", "filled"):
            printed = subprocess.check_output(
                [sys.executable, "-c", PROGRAM, stored],
                env=os.environ | {"NUMBA_CACHE_DIR": folder},
            )
            importing, calling = map(float, printed.split())
            yield {
                "compile cache": cache,
                "import, after scikit-learn": duration(importing),
                "first call": duration(calling),
            }
