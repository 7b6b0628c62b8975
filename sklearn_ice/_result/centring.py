"""Shift curves so that their shapes can be compared."""

from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np

Centring = bool | Literal["average", "observed"]


def check_centring(how: Any, anchor: Any) -> None:
    is_named = isinstance(how, str) and how in ("average", "observed")
    if not (is_named or isinstance(how, bool | np.bool_)):
        raise ValueError(f"centered must be False, True, 'average' or 'observed'; got {how!r}.")
    if not (isinstance(anchor, Real) and 0 <= float(anchor) <= 1):
        raise ValueError(
            f"anchor is a place along the grid, from 0 (first point) to 1 (last); got {anchor!r}."
        )


class Anchor(NamedTuple):
    """The place at which curves are pinned: one point, or a weighted mean of two."""

    points: list[int]
    shares: list[float]
    x: float = np.nan  # where that is on a drawn axis

    @classmethod
    def along(cls, share: float, ranks: np.ndarray, averages: np.ndarray) -> Self:
        """At a share of the way through the points' `ranks`, or the nearest without a gap."""
        is_gap = ~np.isfinite(averages[:, : len(ranks)]).all(axis=0)
        distances = abs(ranks - round(share * (len(ranks) - 1)))
        return cls([np.lexsort([ranks, distances, is_gap])[0]], [1.0])

    def height(self, curves: np.ndarray) -> Any:
        return (curves[..., self.points] * self.shares).sum(axis=-1)


class Heights(NamedTuple):
    """The arrays that centring moves. All may have the same further axes in front."""

    individual: np.ndarray  # (rows, points)
    average: np.ndarray  # (points,)
    own: Any  # (rows,): each row's own prediction
    own_average: Any


def centred(heights: Heights, how: Centring, anchor: Anchor) -> Heights:
    """See `Curves.centered`."""
    individual, average, own, own_average = heights
    with np.errstate(invalid="ignore"):
        if how == "observed":
            shift = np.asarray(own)
            average_shift = np.asarray(own_average)
        else:
            shift = anchor.height(individual)
            average_shift = anchor.height(average)
        level = average_shift if how == "average" else np.zeros_like(average_shift)
        return Heights(
            individual - shift[..., None] + level[..., None, None],
            average - (average_shift - level)[..., None],
            own - shift + level[..., None],
            own_average - (average_shift - level),
        )
