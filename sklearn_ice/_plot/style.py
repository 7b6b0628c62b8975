"""The options of a figure, checked before anything is computed or drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np
from matplotlib.artist import Artist
from matplotlib.cbook import normalize_kwargs

from sklearn_ice._messages import check_choice, check_switch, is_count, is_quantile_range
from sklearn_ice._result import Centring, check_centring

Keywords = Mapping[str, Any] | None
Look = dict[str, Any]  # the properties of an artist


def overruled(defaults: Look, given: Keywords, artist: type[Artist]) -> Look:
    """The user's keywords win, under whichever of matplotlib's aliases they come."""
    return defaults | normalize_kwargs(dict(given or {}), artist)


@dataclass(frozen=True, kw_only=True)
class Style:
    """See `ICEDisplay.plot`."""

    n_cols: int = 3
    line_kw: Keywords = None
    ice_lines_kw: Keywords = None
    pd_line_kw: Keywords = None
    contour_kw: Keywords = None
    bar_kw: Keywords = None
    heatmap_kw: Keywords = None
    pdp_lim: Mapping[int, tuple[float, float]] | None = None
    centered: Centring = False
    anchor: float = 0
    color_by: Any = None
    highlight: Any = None
    derivative: bool = False
    band: Any = None
    show_observed: bool = False
    show_support: bool = False

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    def __post_init__(self) -> None:
        check_centring(self.centered, self.anchor)
        if not is_count(self.n_cols):
            raise ValueError(f"n_cols must be a whole number of at least 1; got {self.n_cols!r}.")
        for name, value in vars(self).items():
            is_dict = name.endswith("_kw") or name == "pdp_lim"
            if is_dict and not isinstance(value, Mapping | None):
                raise ValueError(f"{name} must be a dict; got {value!r}.")
        for name in ("derivative", "show_observed", "show_support"):
            check_switch(name, getattr(self, name))
        _ = self.band_quantiles

    def changed(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        options = ((field.name, getattr(self, field.name), field.default) for field in fields(self))
        return {name: value for name, value, default in options if value is not default}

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
