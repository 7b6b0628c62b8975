"""What the user asks to have checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from sklearn_ice._features import Feature, Schema
from sklearn_ice._messages import check_threshold
from sklearn_ice._result import Quantity

_SIGNS = {"increasing": 1, "decreasing": -1, 1: 1, -1: -1, 0: 0}
_USUAL_THRESHOLDS = {"probability": 0.5, "indicator": 0.5, "log-odds": 0.0, "score": 0.0}


@dataclass(frozen=True)
class Checks:
    increasing: dict[Feature, bool]
    protected: list[Feature]
    threshold: float | None  # None if the curves make no decision
    is_threshold_given: bool

    @classmethod
    def read(
        cls, schema: Schema, quantity: Quantity, monotone: Any, protected: Any, threshold: Any
    ) -> Self:
        if is_given := threshold is not None:
            check_threshold(threshold, quantity.is_probability)
        elif not quantity.difference_of:
            threshold = _USUAL_THRESHOLDS.get(quantity.scale)
        is_single = protected in schema or isinstance(protected, str) or not np.iterable(protected)
        keys = [] if protected is None else [protected] if is_single else protected
        return cls(
            {feature: sign > 0 for feature, sign in _signs(schema, monotone).items() if sign},
            list(dict.fromkeys(schema[key] for key in keys)),
            None if threshold is None else float(threshold),
            is_given,
        )

    @property
    def features(self) -> list[Feature]:
        return list(dict.fromkeys([*self.increasing, *self.protected]))


def _signs(schema: Schema, monotone: Any) -> dict[Feature, int]:
    """From a dict by feature, or from a list with an entry for each column, as boosters take."""
    if isinstance(monotone, list | tuple | np.ndarray) and len(monotone) == len(schema.names):
        monotone = dict(enumerate(monotone))
    if not isinstance(monotone, Mapping | pd.Series | None):
        raise ValueError(
            "monotone must be a dict such as {'Income': 'decreasing'}, or a list with 1, -1 or 0 "
            f"for each of the {len(schema.names)} columns; got {monotone!r}."
        )
    signs: dict[Feature, int] = {}
    for key, way in () if monotone is None else monotone.items():
        feature = schema[key]
        if isinstance(way, bool) or not isinstance(way, str | Real) or way not in _SIGNS:
            raise ValueError(
                f"monotone must give {feature.name!r} the direction 'increasing' (or 1) or "
                f"'decreasing' (or -1); got {way!r}."
            )
        if signs.setdefault(feature, _SIGNS[way]) != _SIGNS[way]:
            raise ValueError(f"monotone gives {feature.name!r} two directions. Name it once.")
    return signs
