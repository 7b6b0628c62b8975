"""A small table that stands for a result in a notebook. It holds no value of any row."""

from collections.abc import Hashable, Mapping
from html import escape

import pandas as pd

from sklearn_ice._formats import number
from sklearn_ice._result.curves import Curves

_MOST_LINES = 20


def overview(curves: Mapping[Hashable, Curves], outputs: list[str]) -> pd.DataFrame:
    """For each feature and output, how far the average goes."""
    lines = []
    for name, one in curves.items():
        average = pd.DataFrame(one.average)
        for output, low, high in zip(outputs, average.min(axis=1), average.max(axis=1)):
            line = {"feature": str(name), "output": output, "points": len(one.axis)}
            lines.append(line | {"lowest average": number(low), "highest average": number(high)})
    table = pd.DataFrame(lines)
    return table if len(outputs) > 1 else table.drop(columns="output")


def as_html(caption: str, table: pd.DataFrame) -> str:
    """The classes keep a notebook from reading a name with dollar signs as a formula."""
    html = table.to_html(index=False, max_rows=_MOST_LINES, border=0)
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(caption)}</p>{html}</div>'
