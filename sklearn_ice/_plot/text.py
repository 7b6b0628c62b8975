"""Words on the figure. A user's names and levels are drawn as typed, never as markup."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any
from unicodedata import east_asian_width

from matplotlib.cbook import is_math_text
from matplotlib.text import Text

CHARACTER_WIDTH = 0.6  # of the font size, on average


def as_typed(text: Text) -> None:
    """Turn markup off only where it would bite, since the user may later set other text here."""
    if is_math_text(text.get_text()) or r"\$" in text.get_text():
        text.set_parse_math(False)
    if not re.fullmatch(r"[A-Za-z0-9 .,:()\n-]*", text.get_text()):
        text.set_usetex(False)


def wrapped(text: str, width: int, max_lines: int = 4) -> str:
    options: Any = {"break_on_hyphens": False, "max_lines": max_lines, "placeholder": " …"}
    return "\n".join(
        line
        if (size := width_of(line)) <= width
        else textwrap.fill(line, max(3, width * len(line) // size), **options)
        for line in text.split("\n")
    )


def width_of(text: str) -> int:
    """In ordinary characters, of which a Chinese one, say, takes two."""
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)


def shortened(labels: Sequence[str], length: int) -> list[str]:
    """Cut long labels to about this length, and keep different ones different."""
    half = length // 2
    short = [x if len(x) <= length else f"{x[:half]}…{x[1 - half :]}" for x in labels]
    for alike in _alike(short, labels):  # show where they first differ
        start = len(commonprefix([labels[i] for i in alike]))  # noqa: RUF071 (no paths)
        for i in alike:
            rest = labels[i][start - length // 6 :]
            end = "…" if len(rest) > length - 6 else ""
            short[i] = f"{labels[i][:4]}…{rest[: length - 6]}{end}"
    for alike in _alike(short, labels):
        for number, i in enumerate(alike, 1):
            short[i] += f"({number})"
    return short


def _alike(short: Sequence[str], labels: Sequence[str]) -> list[list[int]]:
    """The groups of labels that shortening has made the same."""
    groups = defaultdict(list)
    for i, text in enumerate(short):
        groups[text].append(i)
    return [group for group in groups.values() if len({labels[i] for i in group}) > 1]
