"""What the user asks to have checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from sklearn_ice._audit.digits import Digits
from sklearn_ice._data import Table
from sklearn_ice._features import Feature, Schema
from sklearn_ice._grid.distribution import STRATUM
from sklearn_ice._grid.dummies import find_groups, is_dummy
from sklearn_ice._messages import SAY_THE_SCALE, check_threshold
from sklearn_ice._result import Quantity

_SIGNS = {"increasing": 1, "decreasing": -1, 1: 1, -1: -1, 0: 0}


@dataclass(frozen=True, eq=False, kw_only=True)
class Check:
    """One question about one feature: does it keep a direction, or does it change anything?"""

    kind: Literal["monotone", "protected"]
    feature: Feature
    # 1 or -1: the way that the prediction must go, or the only way that a protected feature may.
    direction: int = 0
    limits: Any = None  # as the user gave them
    threshold: float | None = None  # the user's, in place of the model's own decision
    tolerance: float = 0.0
    max_share: float = 0.0
    # For flips that a page prints, and that give no verdict: search coarsely, and round the values.
    is_quick: bool = False
    digits: Digits | None = None

    @property
    def needs_order(self) -> bool:
        return self.direction != 0

    @property
    def tries_missing(self) -> bool:
        """Whether a missing value is one more value to try, if any row has it."""
        return self.limits is None and not self.needs_order


def read_checks(
    schema: Schema,
    reference: Table,
    *,
    monotone: Any,
    protected: Any,
    threshold: float | None,
    tolerance: Any,
    limits: Any,
    max_share: Any,
) -> list[Check]:
    """The checks that the arguments of `audit_model` ask for."""
    named = [(one, sign) for one, sign in _directions(schema, monotone).items() if sign]
    named += [(schema[key], 0) for key in _as_keys(schema, protected)]
    if not isinstance(limits, Mapping | None):
        raise ValueError("limits must be a dict by feature, such as {'Income': (0, 500)}.")
    for name, given, most in (("tolerance", tolerance, inf), ("max_share", max_share, 1)):
        for value in dict(given).values() if _is_by_feature(given) else [given]:
            check_amount(name, value, most)

    audited = [(x, audited_feature(x, schema, reference, bool(sign)), sign) for x, sign in named]
    known = {one for given, feature, _ in audited for one in (given, feature)}
    limits_of = _by_feature("limits", limits, schema, known)
    tolerance_of = _by_feature("tolerance", tolerance, schema, known)
    share_of = _by_feature("max_share", max_share, schema, known)
    checks = {}  # each once, though several dummies of its feature may be named
    for given, feature, sign in audited:
        checks[feature, sign] = Check(
            kind="monotone" if sign else "protected",
            feature=feature,
            direction=sign,
            limits=limits_of.get(given, limits_of.get(feature)),
            threshold=None if sign else threshold,
            tolerance=float(tolerance_of.get(given, tolerance_of.get(feature)) or 0),
            max_share=float(share_of.get(given, share_of.get(feature)) or 0),
        )
    return list(checks.values())


def read_threshold(threshold: Any, quantity: Quantity) -> float | None:
    """The `threshold` argument, which must suit the scale of the curves."""
    if threshold is None:
        return None
    check_threshold(threshold, quantity.is_probability)
    if quantity.raw and quantity.scale == "output" and 0 < threshold < 1:
        raise ValueError(
            f"threshold={threshold!r} may be meant as a probability, but the model returns raw "
            f"outputs. {SAY_THE_SCALE}"
        )
    return float(threshold)


def audited_feature(named: Feature, schema: Schema, table: Table, needs_order: bool) -> Feature:
    """The feature to change. A dummy stands for its group, since alone it makes impossible rows."""
    if named.domain.role == "stratum":
        raise ValueError(f"{named.name!r} cannot be checked: {STRATUM}.")
    if (
        not (named.codes or named.domain.span)
        and schema.group_of(named) == named
        and is_dummy(named.read(table))
    ):
        schema = schema.extended(find_groups(schema, table))  # also with feature_groups=None
        named = schema.at(named.columns[0])
    return named if needs_order and named.has_twin else schema.group_of(named)


def check_amount(name: str, value: Any, most: float = inf) -> None:
    """Raise unless the argument is None, or a number from 0 to `most`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (value is None or (is_number and 0 <= value <= most)):
        bounds = "of at least 0" if most == inf else f"from 0 to {most}"
        raise ValueError(f"{name} must be a number {bounds}; got {value!r}.")


def _as_keys(schema: Schema, features: Any) -> list[Any]:
    """None, one feature or several, as a list."""
    if features is None:
        return []
    is_single = features in schema or isinstance(features, str) or not np.iterable(features)
    return [features] if is_single else list(features)


def _is_by_feature(given: Any) -> bool:
    return isinstance(given, Mapping | pd.Series)


def _by_feature(name: str, given: Any, schema: Schema, checked: set[Feature]) -> dict[Feature, Any]:
    """An argument that has a value for some of the checked features, or one for all."""
    if not _is_by_feature(given):
        return dict.fromkeys(checked, given)
    values = {schema[key]: value for key, value in given.items()}
    if unchecked := [feature.name for feature in values if feature not in checked]:
        raise ValueError(
            f"{name} names {unchecked[0]!r}, which is not checked. Add it to monotone or protected."
        )
    return values


def _directions(schema: Schema, monotone: Any) -> dict[Feature, int]:
    """1, -1 or 0 by feature, from a dict, or from a list by column as boosters take it."""
    if isinstance(monotone, list | tuple | np.ndarray) and len(monotone) == len(schema.names):
        monotone = {schema.at(j): way for j, way in enumerate(monotone)}
    if monotone is None:
        return {}
    if not _is_by_feature(monotone):
        raise ValueError(
            "monotone must be a dict such as {'Income': 'decreasing'}, or a list with 1, -1 or 0 "
            f"for each of the {len(schema.names)} columns; got {monotone!r}."
        )
    signs: dict[Feature, int] = {}
    for key, way in monotone.items():
        feature = key if isinstance(key, Feature) else schema[key]
        if isinstance(way, bool) or not isinstance(way, str | Real) or way not in _SIGNS:
            raise ValueError(
                f"monotone must give {feature.name!r} the direction 'increasing' (or 1) or "
                f"'decreasing' (or -1); got {way!r}."
            )
        if signs.setdefault(feature, _SIGNS[way]) != _SIGNS[way]:
            raise ValueError(f"monotone gives {feature.name!r} two directions. Name it once.")
    return signs
