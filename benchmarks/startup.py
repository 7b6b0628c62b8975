"""From a fitted model to a PNG in a new process, beside PartialDependenceDisplay."""

import os
import pickle
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import duration, times
from benchmarks.workloads import boosted, friedman

PROGRAM = """
import io, pickle, sys, time
model, X = pickle.load(open(sys.argv[1], "rb"))
start = time.perf_counter()
import matplotlib.pyplot
from {} as Display
imported = time.perf_counter()
Display.from_estimator(model, X, range(10), kind="both").figure_.savefig(io.BytesIO())
print(imported - start, time.perf_counter() - imported)
"""


def run():
    with TemporaryDirectory() as folder:
        stored = Path(folder, "model.pickle")
        stored.write_bytes(pickle.dumps((boosted(100), friedman()[0][:2000])))

        def seconds(display):
            environment = os.environ | {"NUMBA_CACHE_DIR": folder, "MPLBACKEND": "agg"}
            command = [sys.executable, "-c", PROGRAM.format(display), stored]
            return map(float, subprocess.check_output(command, env=environment).split())

        _, theirs = seconds("sklearn.inspection import PartialDependenceDisplay")
        for cache in ("empty", "filled"):
            importing, drawing = seconds("sklearn_ice import ICEDisplay")
            yield {
                "compile cache": cache,
                "imports, with pyplot": duration(importing),
                "call to PNG": duration(drawing),
                "vs scikit-learn": times(theirs / drawing),
            }
