"""Print the benchmark tables."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.tables import SUITES, combined, measure

DOCS = Path(__file__).parents[1] / "doc" / "measured"

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="suite", help=f"any of: {', '.join(SUITES)}")
parser.add_argument("--runs", type=int, default=1, help="fresh processes to take the median of")
parser.add_argument("--save", action="store_true", help="also rewrite the tables in the docs")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"no such suite: {', '.join(unknown)}")

with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
    for suite in arguments.suites or SUITES:
        table = combined(list(pool.map(measure, [suite] * arguments.runs)))
        print(f"\n{suite}\n{table.to_string(index=False)}", flush=True)
        if arguments.save:
            table.to_csv(DOCS / f"{suite}.csv", index=False)
