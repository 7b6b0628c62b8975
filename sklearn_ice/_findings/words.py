"""Counts, lists and places, as the findings' sentences have them."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from sklearn_ice._analysis.rules import Rule
from sklearn_ice._formats import counted as counted
from sklearn_ice._formats import level_text
from sklearn_ice._result import Curves, ICEResult

_MAX_LENGTH = 200  # of a list of places, or an option
_MAX_LEVELS = 4  # that a sentence lists


def sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."


def all_of(count: int, noun: str) -> str:
    """Such as "both rows" or "all 3 rows"."""
    return {1: f"the one {noun}", 2: f"both {noun}s"}.get(count, f"all {counted(count, noun)}")


def share_of_rows(count: int, total: int) -> str:
    """Such as "12 of 400 rows (3%)"."""
    if count == total:
        return all_of(total, "row")
    share = count / total
    percent = f"{share:.0%}"
    if 0 < share < 0.01:
        percent = "under 1%"
    elif share > 0.99:
        percent = "over 99%"
    return f"{count:,} of {counted(total, 'row')} ({percent})"


def series(items: Iterable[Any], limit: int = 8, word: str = "and") -> str:
    """Such as "a, b and c". Beyond the `limit`, the rest are counted."""
    texts = list(map(str, items))
    if len(texts) > limit:
        texts[limit - 1 :] = [f"{len(texts) - limit + 1:,} others"]
    if len(texts) < 2:
        return "".join(texts)
    return f"{', '.join(texts[:-1])} {word} {texts[-1]}"


def shortened(text: str) -> str:
    return text if len(text) <= _MAX_LENGTH else f"{text[:_MAX_LENGTH]}…"


def rule(pieces: Rule, most: float = _MAX_LEVELS) -> str:
    """A rule of `find_subgroups`, for readers who do not program."""

    def worded(levels: Sequence[str]) -> str:
        texts = [f"“{level}”" if "," in level else level for level in levels]
        if len(texts) > most:
            return f" is {texts[0]}, {texts[1]} or one of {len(texts) - 2:,} other levels"
        return f" is {series(texts, len(texts), 'or')}"

    return "".join(x.replace(" <= ", " ≤ ") if isinstance(x, str) else worded(x) for x in pieces)


def is_cut_short(pieces: Rule) -> bool:
    """Whether `rule` leaves out some of the levels."""
    return any(len(piece) > _MAX_LEVELS for piece in pieces if isinstance(piece, tuple))


def span(first: Any, last: Any) -> str:
    """In words, the values from one bin of `compare_outcomes` to another."""
    if not isinstance(first, pd.Interval):
        return " to ".join(dict.fromkeys(map(level_text, (first, last))))
    if first.left == last.right:
        return level_text(last.right)
    start = "from" if first.closed_left else "above"
    return f"{start} {level_text(first.left)} up to {level_text(last.right)}"


def quantity(result: ICEResult, output: int | None) -> str:
    """What the curves show, such as "probability of good"."""
    return result.quantity.described(None if output is None else result.output_names[output])


def rows_covered(n_rows: int, n_given: int, n_with_gaps: int = 0) -> str:
    """A sentence on how many of the rows were looked at."""
    text = f"Covers {all_of(n_rows, 'row')}"
    if n_rows < n_given:
        text = f"Covers only {n_rows:,} of the {n_given:,} rows"
    if n_with_gaps:
        text += f", but skips the gaps (NaN or infinite values) in {counted(n_with_gaps, 'curve')}"
    return f"{text}."


def outputs_omitted(count: int) -> str:
    return f"The result lacks {counted(count, 'more output')}." if count else ""


def grid_covered(curves: Curves, untried: float) -> str:
    """A sentence on the values that were tried, beyond which a share of the rows is `untried`."""
    axis = curves.measured_axis
    missing = " and a missing value" if axis.has_missing else ""
    if axis.origin == "splits":
        return f"Exact for every value of the feature{missing}."
    if axis.origin == "levels":
        return f"Tries {all_of(len(axis.positions), 'level')}{missing}."
    values = counted(len(axis) - axis.has_missing, "value")
    if axis.is_categorical:
        return f"Tries {values} of the feature{missing}, and no others."
    return f"Tries {values} of the feature{missing}, which {spanning(untried)}, and none between."


def spanning(untried: float) -> str:
    """Such as "span 99% of the rows"."""
    return (
        f"span {int(100 * (1 - untried) + 1e-9)}% of the rows" if untried else "span all the rows"
    )
