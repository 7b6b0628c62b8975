"""What the user asks to have checked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from sklearn_ice._audit.inspection import Question
from sklearn_ice._data import Table
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid.dummies import as_switch, whole_feature
from sklearn_ice._messages import check_threshold
from sklearn_ice._result import Quantity

_ARGUMENTS = ("monotone", "protected", "threshold", "tolerance", "limits", "max_share")
_SIGNS = {"increasing": 1, "decreasing": -1, 1: 1, -1: -1, 0: 0}


@dataclass(frozen=True, kw_only=True)
class Check:
    kind: Literal["monotone", "protected"]
    question: Question
    is_increasing: bool = True
    tolerance: float = 0.0
    max_share: float = 0.0


@dataclass(frozen=True)
class Checks:
    each: list[Check]
    threshold: float | None  # if the user gave one

    @classmethod
    def read(
        cls, schema: Schema, table: Table, quantity: Quantity, arguments: Mapping[str, Any]
    ) -> Self:
        """From a public function's arguments. `table` shows which dummies belong together."""
        monotone, protected, threshold, tolerance, limits, max_share = (
            arguments[name] for name in _ARGUMENTS
        )
        if threshold is not None:
            check_threshold(threshold, quantity.is_probability)
            threshold = float(threshold)
        is_single = protected in schema or isinstance(protected, str) or not np.iterable(protected)
        keys = [] if protected is None else [protected] if is_single else protected
        named = [(one, sign) for one, sign in _signs(schema, monotone).items() if sign]
        named += [(schema[key], 0) for key in keys]
        if not isinstance(limits, Mapping | None):
            raise ValueError("limits must be a dict by feature, such as {'Income': (0, 500)}.")
        checked = [(x, audited_feature(x, schema, table, bool(sign)), sign) for x, sign in named]
        known = {one for given, feature, _ in checked for one in (given, feature)}
        limits_of = _by_feature("limits", limits, schema, known)
        tolerance_of = _by_feature("tolerance", tolerance, schema, known, inf)
        share_of = _by_feature("max_share", max_share, schema, known, 1)
        each = {
            (feature, sign): Check(
                kind="monotone" if sign else "protected",
                question=Question(
                    feature=feature,
                    limits=limits_of(given, feature),
                    needs_order=bool(sign),
                    about_decisions=not sign,
                    threshold=None if sign else threshold,
                ),
                is_increasing=sign > 0,
                tolerance=float(tolerance_of(given, feature) or 0),
                max_share=float(share_of(given, feature) or 0),
            )
            for given, feature, sign in checked
        }
        return cls(list(each.values()), threshold)

    @property
    def names(self) -> list[Any]:
        return list(dict.fromkeys(check.question.feature.name for check in self.each))

    @property
    def groups(self) -> list[Feature]:
        features = (check.question.feature for check in self.each)
        return [one for one in features if one.dummies and not one.is_ordered]


def audited_feature(named: Feature, schema: Schema, table: Table, needs_order: bool) -> Feature:
    """A dummy stands for its whole feature. Alone, it would make rows that cannot exist."""
    whole = whole_feature(named, schema, table)
    return as_switch(named, whole, table) if needs_order and whole != named else whole


def check_amount(name: str, value: Any, most: float = inf) -> None:
    if value is not None and (
        isinstance(value, bool) or not (isinstance(value, Real) and 0 <= value <= most)  # type: ignore[operator]
    ):
        bounds = "of at least 0" if most == inf else f"from 0 to {most}"
        raise ValueError(f"{name} must be a number {bounds}; got {value!r}.")


def _by_feature(
    name: str, given: Any, schema: Schema, checked: set[Feature], most: float | None = None
) -> Callable[[Feature, Feature], Any]:
    """From a feature, as it was named and as it is checked, to its value of an argument."""
    is_dict = isinstance(given, Mapping | pd.Series)
    for value in dict(given).values() if is_dict else [given]:
        if most is not None:
            check_amount(name, value, most)
    if not is_dict:
        return lambda *_: given
    values = {schema[key]: value for key, value in given.items()}
    for feature in values.keys() - checked:
        raise ValueError(
            f"{name} names {feature.name!r}, which is not checked. Add it to monotone or protected."
        )
    return lambda named, feature: values.get(named, values.get(feature))


def _signs(schema: Schema, monotone: Any) -> dict[Feature, int]:
    """From a dict by feature, or from a list with an entry for each column, as boosters take."""
    if isinstance(monotone, list | tuple | np.ndarray) and len(monotone) == len(schema.names):
        monotone = {schema.at(j): way for j, way in enumerate(monotone)}
    if not isinstance(monotone, Mapping | pd.Series | None):
        raise ValueError(
            "monotone must be a dict such as {'Income': 'decreasing'}, or a list with 1, -1 or 0 "
            f"for each of the {len(schema.names)} columns; got {monotone!r}."
        )
    signs: dict[Feature, int] = {}
    for key, way in () if monotone is None else monotone.items():
        feature = key if isinstance(key, Feature) else schema[key]
        if isinstance(way, bool) or not isinstance(way, str | Real) or way not in _SIGNS:
            raise ValueError(
                f"monotone must give {feature.name!r} the direction 'increasing' (or 1) or "
                f"'decreasing' (or -1); got {way!r}."
            )
        if signs.setdefault(feature, _SIGNS[way]) != _SIGNS[way]:
            raise ValueError(f"monotone gives {feature.name!r} two directions. Name it once.")
    return signs
