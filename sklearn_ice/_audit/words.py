"""Numbers, counts and lists, as the report's sentences have them."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sklearn_ice._analysis.rules import with_sets_as
from sklearn_ice._messages import level_text
from sklearn_ice._result import Axis, ICEResult

_MAX_LENGTH = 200  # of a list of places, or an option


def number(value: float, *, signed: bool = False) -> str:
    """Two significant digits, or three from 10 on."""
    rounded = float(f"{value:.{2 if abs(value) < 10 else 3}g}")
    return f"{rounded:{'+' if signed else ''},.12g}".replace("-", "\N{MINUS SIGN}")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def all_of(count: int, noun: str) -> str:
    return {1: f"the one {noun}", 2: f"both {noun}s"}.get(count, f"all {counted(count, noun)}")


def share_of_rows(count: int, total: int) -> str:
    if count == total:
        return all_of(total, "row")
    share = count / total
    percent = "under 1%" if 0 < share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
    return f"{count:,} of {counted(total, 'row')} ({percent})"


def series(items: Iterable[Any], limit: int = 8, word: str = "and") -> str:
    texts = list(map(str, items))
    if len(texts) > limit:
        texts[limit - 1 :] = [f"{len(texts) - limit + 1:,} others"]
    return f" {word} ".join([", ".join(texts[:-1]), texts[-1]] if len(texts) > 1 else texts)


def shortened(text: str) -> str:
    return text if len(text) <= _MAX_LENGTH else f"{text[:_MAX_LENGTH]}…"


def rule(text: str) -> str:
    """A rule of `find_subgroups`, for readers who do not program."""
    worded = with_sets_as(text, lambda levels: f" is {series(levels, 4, 'or')}")
    return worded.replace(" <= ", " ≤ ")


def quantity(result: ICEResult, output: int | None) -> str:
    """What the curves show, such as "probability of good"."""
    return result.quantity.described(None if output is None else result.output_names[output])


def rows_covered(n_rows: int, n_given: int, n_with_gaps: int = 0) -> str:
    text = f"Covers {all_of(n_rows, 'row')}"
    if n_rows < n_given:
        text = f"Covers only {n_rows:,} of the {n_given:,} rows"
    if n_with_gaps:
        text += f", but skips the gaps (NaN or infinite values) in {counted(n_with_gaps, 'curve')}"
    return f"{text}."


def outputs_omitted(count: int) -> str:
    return f" The result lacks {counted(count, 'more output')}." if count else ""


def grid_covered(axis: Axis) -> str:
    if axis.origin == "splits":
        return "Exact for every value of the feature."
    if axis.origin == "levels":
        missing = " and a missing value" if axis.has_missing else ""
        return f"Tries {all_of(len(axis.positions), 'level')}{missing}."
    beyond = "no others" if axis.is_categorical else "none between or beyond them"
    return f"Tries {counted(len(axis), 'value')} of the feature, and {beyond}."


def label(value: Any) -> str:
    """A row's label or value, with every digit."""
    if isinstance(value, tuple):
        return ", ".join(map(label, value))
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return level_text(value)
