"""Numbers, counts and lists, as the report's sentences have them."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.rules import Rule
from sklearn_ice._messages import level_text
from sklearn_ice._result import Axis, ICEResult

_MAX_LENGTH = 200  # of a list of places, or an option
_MAX_LEVELS = 4  # that a sentence lists


def number(value: float, *, signed: bool = False, digits: int = 2) -> str:
    """With so many significant digits, and at least three from 10 on."""
    rounded = float(f"{value:.{max(digits, 2 if abs(value) < 10 else 3)}g}")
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


def rule(pieces: Rule, most: float = _MAX_LEVELS) -> str:
    """A rule of `find_subgroups`, for readers who do not program."""

    def worded(levels: Sequence[str]) -> str:
        texts = [f"“{level}”" if "," in level else level for level in levels]
        if len(texts) > most:
            return f" is one of {len(texts):,} (such as {series(texts[:2], word='or')})"
        return f" is {series(texts, len(texts), 'or')}"

    return "".join(x.replace(" <= ", " ≤ ") if isinstance(x, str) else worded(x) for x in pieces)


def is_cut_short(pieces: Rule) -> bool:
    return any(len(piece) > _MAX_LEVELS for piece in pieces if isinstance(piece, tuple))


def without_cure(text: str) -> str:
    """A reason or a caveat, without the advice to programmers that ends it."""
    return re.split(r"; convert | \(try | Check with ", text)[0]


def between(low: float, high: float, value: Any, held: Any = float) -> str:
    """A number with the fewest digits, from 3 on, that stays within these bounds once `held`."""
    rounded = (float(f"{value:.{digits}g}") for digits in range(3, 18))
    found = next((x for x in rounded if low <= held(x) <= high), float(value))
    return repr(found).removesuffix(".0")


def point(axis: Axis, place: int) -> str:
    """A grid value, with no more digits than tell it from its neighbours."""
    value = axis.values[place]
    if axis.is_categorical or not isinstance(value, np.floating):
        return label(value)
    if axis.cuts is None:
        slack = 1e-6 * np.ptp(axis.positions)
        return between(float(value) - slack, float(value) + slack, value)
    low, high = np.concatenate([[-np.inf], axis.cuts, [np.inf]])[place : place + 2]
    return between(np.nextafter(low, np.inf), high, value, type(value))


def span(first: Any, last: Any) -> str:
    """From one bin of `compare_outcomes` to another."""
    if not isinstance(first, pd.Interval):
        return " to ".join(dict.fromkeys(map(level_text, (first, last))))
    start = "from" if first.closed_left else "above"
    return f"{start} {level_text(first.left)} up to {level_text(last.right)}"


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
