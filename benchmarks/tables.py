"""Run a suite, and make one table of several runs."""

import importlib
import re

import matplotlib
import pandas as pd

SUITES = """
everyday networks inputs written audits trees startup engines batched averages review effects
workflows drawing report large growth scale analysis loops
""".split()  # noqa: SIM905
_FIGURE = re.compile(r"([\d,.]+(?:e[-+]\d+)?) ?(x|ms|s|MB|kB|)")


def measure(suite):
    matplotlib.use("agg")
    return pd.DataFrame(importlib.import_module(f"benchmarks.{suite}").run()).fillna("")


def combined(runs):
    return pd.concat(runs).astype(str).groupby(level=0).agg(_summary)


def _summary(cells):
    """The median of a figure, with the range of a ratio or a count; the worst of an error."""
    if cells.nunique() == 1:
        return cells.iloc[0]
    if not all(map(_FIGURE.fullmatch, cells)):
        return " / ".join(cells.unique())
    ordered = sorted(cells, key=_value)
    if "error" in cells.name:
        return ordered[-1]
    median = ordered[len(ordered) // 2]
    low, high = (ordered[end].removesuffix("x") for end in (0, -1))
    return median if median.endswith(("s", "B")) else f"{median} ({low} to {high})"


def _value(cell):
    number, unit = _FIGURE.fullmatch(cell).groups()
    return float(number.replace(",", "")) * (1e-3 if unit in ("ms", "kB") else 1)
