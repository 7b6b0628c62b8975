"""Words on the figure. A user's names and levels are drawn as typed, never as markup."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix
from typing import Any

from matplotlib.text import Text

CHARACTER_WIDTH = 0.6  # of the font size, on average


class _Typed(Text):
    """Literal while it says what we wrote. What the user sets later is read as on any axes."""

    written: str

    def get_parse_math(self) -> bool:
        return super().get_parse_math() and self.get_text() != self.written

    def get_usetex(self) -> bool:
        return super().get_usetex() and self.get_text() != self.written


def as_typed(text: Any) -> None:
    # Axes make their own labels, so the class can only be changed afterwards.
    text.__class__, text.written = _Typed, text.get_text()


def wrapped(text: str, width: int, max_lines: int = 4) -> str:
    options: Any = {"break_on_hyphens": False, "max_lines": max_lines, "placeholder": " …"}
    return "\n".join(
        line if len(line) <= width else textwrap.fill(line, width, **options)
        for line in text.split("\n")
    )


def shortened(labels: Sequence[str], length: int) -> list[str]:
    """Cut out the middle of long labels, and keep different ones different."""

    def cut(label: str, length: int) -> str:
        half = length // 2
        return label if len(label) <= length else f"{label[:half]}…{label[1 - half :]}"

    short = [cut(label, length) for label in labels]
    for text, n_alike in Counter(short).items():
        if n_alike > 1:
            alike = [i for i, one in enumerate(short) if one == text]
            start = len(commonprefix([labels[i] for i in alike]))  # noqa: RUF071 (no paths)
            for i in alike if len(labels[alike[0]]) > length else ():
                rest = labels[i][max(0, start - 3) :]
                short[i] = f"{text[:4]}…{cut(rest, length - 5)}"
    return short if len(set(short)) == len(set(labels)) else list(labels)
