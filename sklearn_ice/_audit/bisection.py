"""Narrow in on the value at which a row's decision flips."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit

from sklearn_ice._audit.deciders import Decider
from sklearn_ice._audit.digits import Digits
from sklearn_ice._audit.rounding import Rounding
from sklearn_ice._data.column import is_among
from sklearn_ice._grid import halfway


class Cells(NamedTuple):
    """One value of the feature for each of some rows, and the heights there."""

    values: np.ndarray  # (rows,)
    heights: np.ndarray  # (channels, rows)

    def take(self, rows: np.ndarray) -> "Cells":
        return Cells(self.values[rows], self.heights[:, rows])

    def put(self, rows: np.ndarray, cells: "Cells") -> None:
        self.values[rows] = cells.values
        self.heights[:, rows] = cells.heights


@dataclass(frozen=True)
class Bisection:
    ask: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from rows and values to heights
    rounding: Rounding
    markers: tuple[float, ...]  # values that must not be tried

    def refine(
        self,
        decider: Decider,
        rows: np.ndarray,
        near: Cells,
        far: Cells,
        before: np.ndarray,
        starts: np.ndarray,
        digits: Digits | None,
    ) -> Cells:
        """A flip between each `near` cell, which keeps the decision, and a `far` one.

        It lies clear of the model's rounding, and has the `digits` for its distance from `starts`.
        """
        if far.values.dtype.kind != "f":
            return self._narrowed(decider, rows, near, far, before, None)
        blur = self._blur(near, far, decider)

        def enough(active: np.ndarray, values: np.ndarray) -> np.ndarray:
            if digits is None:
                return blur[active]
            return np.maximum(
                blur[active], 10.0 ** -digits.for_changes(values - starts[active]) / 4
            )

        flips = self._narrowed(decider, rows, near, far, before, enough)

        # On the very boundary, the decision could depend on the batch that the row is in.
        clear = flips.values + 2 * np.copysign(blur, far.values - near.values)
        ends = np.sort([flips.values, far.values], axis=0)
        clear = clear.clip(*ends).astype(flips.values.dtype)
        if digits is not None:
            clear = digits.rounded(clear, far.values, starts)
        heights = self.ask(rows, clear)
        is_clear = decider.flips(heights, before) & ~is_among(clear, self.markers)
        return Cells(
            np.where(is_clear, clear, flips.values), np.where(is_clear, heights, flips.heights)
        )

    def _narrowed(
        self,
        decider: Decider,
        rows: np.ndarray,
        near: Cells,
        far: Cells,
        before: np.ndarray,
        enough: Callable[[np.ndarray, np.ndarray], np.ndarray] | None,
    ) -> Cells:
        """The `far` cells, once they are within `enough` of the `near` ones, or next to them."""
        active = np.arange(len(rows))
        near = near.take(active)  # copies, which move toward each other
        far = far.take(active)
        while True:
            keeping = near.values[active]
            flipping = far.values[active]
            middle = _middle(keeping, flipping)
            middle = np.where(is_among(middle, self.markers), _middle(middle, flipping), middle)
            is_open = (middle != keeping) & (middle != flipping) & ~is_among(middle, self.markers)
            if enough is not None:
                is_open &= abs(flipping - keeping) > enough(active, flipping)
            active = active[is_open]
            if not len(active):
                return far
            points = middle[is_open, None]
            if enough is not None and decider.threshold is not None:
                blur = enough(active, far.values[active])
                points = self._with_guesses(
                    points, near.take(active), far.take(active), decider, blur
                )
            n_points = points.shape[1]
            heights = self.ask(rows[active].repeat(n_points), points.ravel())
            heights = heights.reshape(-1, *points.shape)
            is_flipped = decider.flips(heights, before[active, None])
            n_kept = np.where(is_flipped.any(axis=1), is_flipped.argmax(axis=1), n_points)
            for cells, place in ((near, n_kept - 1), (far, n_kept)):
                some = np.flatnonzero((place >= 0) & (place < n_points))
                moved = Cells(points[some, place[some]], heights[:, some, place[some]])
                cells.put(active[some], moved)

    def _blur(self, near: Cells, far: Cells, decider: Decider) -> np.ndarray:
        """The distance over which a row's curve moves by no more than the model's rounding."""
        outputs = slice(len(self.rounding.typical))
        size = np.maximum(abs(near.heights[outputs]).max(axis=0), abs(decider.threshold or 0))
        size = np.maximum(size, self.rounding.typical.max() / 4)
        with np.errstate(all="ignore"):
            ratio = size / abs(far.heights[outputs] - near.heights[outputs]).max(axis=0)
        share = self.rounding.unit * np.nan_to_num(ratio, nan=1, posinf=1).clip(1)
        return share.clip(max=1e-4) * abs(far.values.astype(float) - near.values)

    def _with_guesses(
        self, middle: np.ndarray, near: Cells, far: Cells, decider: Decider, blur: np.ndarray
    ) -> np.ndarray:
        """The middle, and points around where a line meets the threshold, from near to far."""
        straightened: Any = logit if self.rounding.quantity.is_probability else np.positive
        start = near.values[:, None].astype(float)
        width = far.values.astype(float) - near.values
        with np.errstate(all="ignore"):
            low, high = (straightened(end.heights[decider.output]) for end in (near, far))
            guess = (straightened(decider.threshold) - low) / (high - low)
        offsets = np.column_stack([0.4 * blur / abs(width), np.full(len(width), 1 / 32)])
        shares = np.nan_to_num(guess, nan=0.5)[:, None] + np.hstack([-offsets, offsets])
        points = (start + width[:, None] * shares.clip(0, 1)).astype(middle.dtype)
        points = np.hstack([middle, np.where(is_among(points, self.markers), middle, points)])
        side = np.sign(width).astype(middle.dtype)[:, None]
        return side * np.sort(side * points, axis=1)


def _middle(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one / 2 + other / 2 if one.dtype.kind == "f" else halfway(one, other)
