"""Words on the figure. A user's names and levels are drawn as typed, never as markup."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from os.path import commonprefix
from typing import Any
from unicodedata import east_asian_width

import matplotlib as mpl
import numpy as np
from matplotlib.cbook import is_math_text
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text

CHARACTER_WIDTH = 0.6  # of the font size, on average
MIN_FONT_SIZE = 6
_SLIGHTLY_SMALLER = 0.85


@contextmanager
def font_size_set_to(size: float) -> Iterator[None]:
    """`rc_context` would also undo what a notebook's backend sets for its first figure."""
    before = mpl.rcParams["font.size"]
    mpl.rcParams["font.size"] = size
    try:
        yield
    finally:
        mpl.rcParams["font.size"] = before


def as_typed(text: Text) -> None:
    """Turn markup off only where it would bite, since the user may later set other text here."""
    if (plain := _printable(text.get_text())) != text.get_text():
        text.set_text(plain)
    if is_math_text(text.get_text()) or r"\$" in text.get_text():
        text.set_parse_math(False)
    if not re.fullmatch(r"[A-Za-z0-9 .,:()\n-]*", text.get_text()):
        text.set_usetex(False)


def _printable(text: str) -> str:
    """Fonts draw a carriage return or a tab as a box."""
    return re.sub(r"[\x00-\x09\x0b-\x1f]", " ", re.sub(r"\r\n?", "\n", text))


@lru_cache(4096)
def _width(line: str, font: str) -> float:
    """At a font size of 1."""
    face = get_font(font)
    face.set_size(100, 72)
    glyphs = (face.get_char_index(ord(character)) for character in line)
    return sum(face.load_glyph(x).linearHoriAdvance / 2**16 if x else 100 for x in glyphs) / 100


def extent(text: str, properties: FontProperties | None = None) -> float:
    """The width of the widest line, at a font size of 1."""
    font = findfont(properties or FontProperties())
    return max(_width(line, font) for line in text.split("\n"))


def widest(texts: Sequence[str]) -> float:
    """As `extent`, with one search for the font."""
    return extent("\n".join(texts))


def fitted(text: str, properties: FontProperties, size: float, room: float) -> tuple[str, float]:
    """The text and its font size within so many points: as it is, with a line more, or smaller."""
    if size * extent(text, properties) <= room:
        return text, size
    least = MIN_FONT_SIZE - 1
    if room / extent(text, properties) < max(_SLIGHTLY_SMALLER * size, MIN_FONT_SIZE + 0.5):
        # A line that ends a sentence stays apart. Other breaks were only for room.
        sentences = [" ".join(part.split()) for part in re.split(r"(?<=\.)\n", text)]
        most_lines = max(3 * len(sentences), text.count("\n") + 1)
        for trial in np.linspace(size, min(size, least), 5):
            lines = [x for one in sentences for x in _lines_within(one, properties, room / trial)]
            if len(lines) <= most_lines:
                break
        text = "\n".join(lines)
    return text, min(size, max(least, room / extent(text, properties)))


def _lines_within(text: str, properties: FontProperties, room: float) -> list[str]:
    """Break at spaces, with `room` for a font size of 1."""
    lines: list[str] = []
    for word in text.split():
        if lines and extent(longer := f"{lines[-1]} {word}", properties) <= room:
            lines[-1] = longer
        else:
            lines.append(word)
    return lines


def wrapped(text: str, width: int, max_lines: int = 4) -> str:
    options: Any = {"break_on_hyphens": False, "max_lines": max_lines, "placeholder": " …"}
    return "\n".join(
        line
        if (size := width_of(line)) <= width
        else textwrap.fill(line, max(3, width * len(line) // size), **options)
        for line in _printable(text).split("\n")
    )


def width_of(text: str) -> int:
    """In ordinary characters, of which a Chinese one, say, takes two."""
    return len(text) + sum(east_asian_width(character) in "WF" for character in text)


def shortened(labels: Sequence[str], length: int) -> list[str]:
    """Cut long labels to about this length, and keep different ones different."""
    labels = list(map(_printable, labels))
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
