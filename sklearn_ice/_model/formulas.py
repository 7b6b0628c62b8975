"""What a formula such as "y ~ age + C(region)" says of a frame's columns."""

import re
from collections.abc import Sequence
from typing import Any


def roles_in(formula: Any, labels: Sequence[Any]) -> dict[int, str]:
    response, _, inputs = formula.rpartition("~") if isinstance(formula, str) else ("", "", ".")
    if re.search(r"(^|[\s+(])\.($|[\s+\-)])", inputs):  # all the other columns
        return {j: "response" for j, label in enumerate(labels) if names_column(response, label)}
    return {
        j: "response" if names_column(response, label) else "unread"
        for j, label in enumerate(labels)
        if not names_column(inputs, label)
    }


def levels_in(formula: Any) -> dict[str, Sequence[Any]]:
    return dict.fromkeys(re.findall(r"\bC\(\s*(\w+)\s*[,)]", str(formula)), ())


def names_column(text: str, label: Any) -> bool:
    """Whether a part of a formula may read this column."""
    return bool(re.search(rf"(?<!\w){re.escape(str(label))}(?!\w)", text))
