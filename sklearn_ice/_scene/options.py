"""The options that decide what a figure says, checked before anything is computed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from sklearn_ice._data import Rows
from sklearn_ice._features import Schema
from sklearn_ice._messages import check_choice, check_switch, check_threshold, is_quantile_range
from sklearn_ice._result import Centring, check_centring


@dataclass(frozen=True, kw_only=True)
class PlotOptions:
    """See `ICEDisplay.plot`."""

    pdp_lim: Mapping[int, tuple[float, float]] | None = None
    centered: Centring = False
    anchor: float | Mapping[Any, Any] = 0
    color_by: Any = None
    highlight: Any = None
    derivative: bool = False
    band: Any = None
    threshold: float | None = None
    sort_levels: bool = False
    show_observed: bool = False
    show_support: bool = False
    sharey: bool = True
    labels: Mapping[Any, Any] | None = None

    def changed(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        options = ((field.name, getattr(self, field.name), field.default) for field in fields(self))
        return {name: value for name, value, default in options if value is not default}

    def __post_init__(self) -> None:
        check_centring(self.centered, 0 if isinstance(self.anchor, Mapping) else self.anchor)
        for name in ("derivative", "sort_levels", "show_observed", "show_support", "sharey"):
            check_switch(name, getattr(self, name))
        _ = self.band_quantiles
        for name in ("pdp_lim", "labels"):
            if not isinstance(value := getattr(self, name), Mapping | None):
                raise ValueError(f"{name} must be a dict; got {value!r}.")
        if self.threshold is None:
            return
        check_threshold(self.threshold)
        if self.centring or self.derivative:
            raise ValueError(
                "threshold is a level of the prediction, which centred curves and slopes do not "
                "show. Leave out either threshold, or centered, anchor and derivative."
            )

    @property
    def centring(self) -> Centring:
        """An anchor by value asks for centring, and slopes have none."""
        by_value = isinstance(self.anchor, Mapping) and bool(self.anchor)
        return not self.derivative and (self.centered or by_value)

    def check_against(self, schema: Schema, rows: Rows, n_models: int) -> None:
        self.anchor_values(schema)
        if self.color_by is not None and n_models > 1:
            raise ValueError(
                "color_by needs the curves of one model. Draw comparison[name], or "
                "comparison.difference(a, b) to see for whom two models differ."
            )
        if not (self.color_by is None or self.has_rules or self.color_by in schema):
            if np.ndim(self.color_by) == 0:
                schema[self.color_by]  # raises, with the nearest name
            rows.pick("color_by", self.color_by, "any index")

    def colors_all_of(self, schema: Schema, n_rows: int) -> bool:
        """Whether `color_by` has a value for each row of X, and not only for the kept ones."""
        by = self.color_by
        return not (by is None or self.has_rules) and (
            by in schema or np.ndim(by) == 0 or len(by) >= n_rows
        )

    def anchor_values(self, schema: Schema) -> dict[Any, Any]:
        """From a feature's name to the value at which its curves are pinned."""
        given = self.anchor if isinstance(self.anchor, Mapping) else {}
        return {schema[key].name: value for key, value in given.items()}

    @property
    def has_rules(self) -> bool:
        return isinstance(self.color_by, str) and self.color_by == "auto"

    @property
    def band_quantiles(self) -> tuple[float, float] | None:
        if self.band is None or self.band is False:
            return None
        ends: Any = 0.8 if self.band is True else self.band
        if isinstance(ends, Real):
            ends = (0.5 - float(ends) / 2, 0.5 + float(ends) / 2)
        if not is_quantile_range(ends):
            raise ValueError(
                "band must be two increasing quantiles, such as (0.1, 0.9), or the share of "
                f"curves between them, such as 0.8; got {self.band!r}."
            )
        return ends[0], ends[1]


def kinds_for(kind: str | Sequence[str], entries: Sequence[Sequence[Any]] | None) -> list[str]:
    """What each entry's panel shows. A pair of features has only an average."""
    given = [kind] if isinstance(kind, str) or not np.iterable(kind) else list(kind)
    for one in given:
        check_choice("kind", one, ("both", "individual", "average"))
    if isinstance(kind, str):
        given *= len(entries or ())
    elif entries is None or len(given) != len(entries):
        raise ValueError(
            "When `kind` is a list, it should contain as many elements as `features`. "
            f"`kind` contains {len(given)} and `features` {len(entries or ())}."
        )
    if any(one == "individual" and len(entry) == 2 for one, entry in zip(given, entries or ())):
        raise ValueError(
            "ICE plot cannot be rendered for 2-way feature interactions. Use kind='average' for "
            "the pair, or color_by its second feature."
        )
    return ["average" if len(entry) == 2 else one for one, entry in zip(given, entries or ())]
