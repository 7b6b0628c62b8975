"""Conditions on a feature, and how to say them in the user's names, units and levels."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress
from math import floor, log10

import numpy as np
import pandas as pd

from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._formats import level_texts


class Name(str):
    """A feature's name within a rule, for whoever would call it otherwise."""

    feature: Hashable

    @classmethod
    def of(cls, feature: Hashable) -> "Name":
        name = cls(feature)
        name.feature = feature
        return name


Rule = tuple[str | tuple[str, ...], ...]  # pieces of text, and sets of levels


@dataclass(frozen=True)
class Condition:
    """Which of an attribute's codes are in; for a number, also the bounds that say so."""

    allowed: np.ndarray
    above: str | None = None
    at_most: str | None = None

    def __and__(self, later: "Condition") -> "Condition":
        return Condition(
            self.allowed & later.allowed, later.above or self.above, later.at_most or self.at_most
        )


class Attribute:
    """A feature's values as codes: ranks of its distinct values, and a last one for missing."""

    def __init__(self, feature: Feature, column: Column) -> None:
        self.feature = feature
        self.kind = column.kind
        codes, distinct = column.factorize()
        self.distinct = Column(distinct).to_numpy()
        self.missing_code = len(distinct)
        self.codes = np.where(codes < 0, self.missing_code, codes)
        self.n_levels = len(distinct) if feature.is_categorical(column) else 0

    def satisfies(self, condition: Condition) -> np.ndarray:
        return condition.allowed[self.codes]

    def conditions(
        self, left: np.ndarray, right: np.ndarray, members: np.ndarray
    ) -> tuple[Condition, Condition]:
        """The two sides of a split of some rows, from the codes that it was chosen on.

        Rows without weight had no say, and may have other codes. They too get a side.
        """
        goes_left, is_used = np.zeros((2, self.missing_code + 1), bool)
        goes_left[left] = True
        is_used[self.codes[members]] = True
        lower = left[left != self.missing_code]
        upper = right[right != self.missing_code]
        if len(lower) and not self.n_levels:
            goes_left[: lower[-1] if len(upper) else self.missing_code] = True
        goes_left, goes_right = is_used & goes_left, is_used & ~goes_left
        if self.n_levels or not (len(lower) and len(upper)):
            return Condition(goes_left), Condition(goes_right)
        bound = self._bound(lower[-1], lower[-1] + 1)
        return Condition(goes_left, at_most=bound), Condition(goes_right, above=bound)

    def _bound(self, last_in: int, first_out: int) -> str:
        low = self.distinct[last_in]
        high = self.distinct[first_out]
        if self.kind == "datetime":
            time = pd.Timestamp(low) if isinstance(low, np.datetime64) else low
            return str(time).removesuffix(" 00:00:00")
        if self.kind == "duration":
            return str(pd.Timedelta(low)).removesuffix(" 00:00:00")
        if self.kind == "integer" and not isinstance(low, float):
            return str(low)
        return _shortest_between(float(low), float(high))

    def describe(self, condition: Condition, stands_alone: bool) -> Rule:
        name = Name.of(self.feature.name)
        has_missing = condition.allowed[-1]
        rule: Rule
        if not condition.allowed[:-1].any():
            return (name, " is missing")
        if self.n_levels:
            rule = (name, tuple(compress(level_texts(self.distinct), condition.allowed)))
        elif condition.above and condition.at_most:
            rule = (f"{condition.above} < ", name, f" <= {condition.at_most}")
        elif condition.above:
            rule = (name, f" > {condition.above}")
        elif condition.at_most:
            rule = (name, f" <= {condition.at_most}")
        else:
            return (name, " is not missing")
        if not has_missing:
            return rule
        return (*rule, " or missing") if stands_alone else ("(", *rule, " or missing)")


def rule_of(conditions: Sequence[tuple[Attribute, Condition]]) -> Rule:
    merged: dict[Attribute, Condition] = {}
    for attribute, condition in conditions:
        merged[attribute] = merged[attribute] & condition if attribute in merged else condition
    rules = (
        attribute.describe(x, stands_alone=len(merged) == 1) for attribute, x in merged.items()
    )
    return tuple(piece for rule in rules for piece in (" and ", *rule))[1:]


def written(rule: Rule, room: float = np.inf) -> str:
    """With sets cut to about `room` characters, so that every condition can be seen."""

    def first_few(levels: Sequence[str]) -> str:
        texts = [repr(level) if "," in level else level for level in levels]
        n_shown = max(1, int((np.cumsum([len(text) + 2 for text in texts]) <= room).sum()))
        if len(texts) > n_shown + 1:
            texts[n_shown:] = [f"+{len(texts) - n_shown} more"]
        return f" in {{{', '.join(texts)}}}"

    return "".join(piece if isinstance(piece, str) else first_few(piece) for piece in rule)


def _shortest_between(low: float, high: float) -> str:
    """The number with the fewest digits that is at least `low` and below `high`."""
    if np.isfinite(low) and np.isfinite(high) and not low.is_integer():
        magnitude = floor(log10(max(abs(low), abs(high))))
        for digits in range(-magnitude - 1, 17 - magnitude):
            if low <= (bound := round(low / 2 + high / 2, digits)) < high:
                low = bound + 0.0  # no negative zero
                break
    return repr(low).removesuffix(".0")
