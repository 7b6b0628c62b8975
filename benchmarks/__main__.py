"""Print the benchmark tables."""

import argparse
import importlib
from pathlib import Path

import matplotlib
import pandas as pd

SUITES = [
    "trees",
    "startup",
    "engines",
    "batched",
    "networks",
    "drawing",
    "growth",
    "scale",
    "analysis",
]
DOCS = Path(__file__).parents[1] / "doc" / "measured"

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="suite", help=f"any of: {', '.join(SUITES)}")
parser.add_argument("--save", action="store_true", help="also rewrite the tables in the docs")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"no such suite: {', '.join(unknown)}")

matplotlib.use("agg")
for suite in arguments.suites or SUITES:
    table = pd.DataFrame(importlib.import_module(f"benchmarks.{suite}").run()).fillna("")
    print(f"\n{suite}\n{table.to_string(index=False)}", flush=True)
    if arguments.save:
        table.to_csv(DOCS / f"{suite}.csv", index=False)
