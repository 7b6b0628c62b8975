"""Narrow in on the value at which a row's decision flips."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit

from sklearn_ice._audit.deciders import Decider
from sklearn_ice._audit.round_values import rounded_toward
from sklearn_ice._audit.scan import Rounding
from sklearn_ice._data.column import is_among
from sklearn_ice._grid import halfway

Cells = tuple[np.ndarray, np.ndarray]  # a value for each row, and the heights (channels, rows)


@dataclass(frozen=True)
class Bisection:
    ask: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from rows and values to heights
    rounding: Rounding
    markers: tuple[float, ...]

    def refine(
        self,
        decider: Decider,
        rows: np.ndarray,
        near: Cells,
        far: Cells,
        before: np.ndarray,
        decimals: int | None,
    ) -> Cells:
        """Between a `near` value that keeps each row's decision and a `far` one that flips it.

        Returns a value that flips it, clear of the model's rounding. It has so many `decimals`, if
        that is enough.
        """
        (keeps, kept), (flips, flipped) = ((x.copy(), y.copy()) for x, y in (near, far))
        is_float = flips.dtype.kind == "f"
        blur = self._blur(near, far, decider) if is_float else np.zeros(len(rows))
        enough = blur if decimals is None else np.maximum(blur, 10.0**-decimals / 4)
        active = np.arange(len(rows))
        while True:
            low, high = keeps[active], flips[active]
            middle = _middle(low, high)
            middle = np.where(is_among(middle, self.markers), _middle(middle, high), middle)
            is_open = (middle != low) & (middle != high) & ~is_among(middle, self.markers)
            if is_float:
                is_open &= abs(high - low) > enough[active]
            active, points = active[is_open], middle[is_open, None]
            if not len(active):
                break
            if is_float and decider.threshold is not None:
                inner, outer = (keeps[active], kept[:, active]), (flips[active], flipped[:, active])
                points = self._with_guesses(points, inner, outer, decider, enough[active])
            found = self.ask(rows[active].repeat(points.shape[1]), points.ravel())
            found = found.reshape(-1, *points.shape)
            is_flipped = decider.flips(found, before[active, None])
            n_kept = np.where(is_flipped.any(axis=1), is_flipped.argmax(axis=1), points.shape[1])
            for values, heights, place in ((keeps, kept, n_kept - 1), (flips, flipped, n_kept)):
                some = np.flatnonzero((place >= 0) & (place < points.shape[1]))
                values[active[some]] = points[some, place[some]]
                heights[:, active[some]] = found[:, some, place[some]]
        if not is_float:
            return flips, flipped
        # On the very boundary, the decision could depend on the batch that the row is in.
        clear = flips + 2 * np.copysign(blur, far[0] - near[0])
        clear = clear.clip(np.minimum(flips, far[0]), np.maximum(flips, far[0])).astype(flips.dtype)
        if decimals is not None:
            clear = rounded_toward(clear, far[0], decimals)
        found = self.ask(rows, clear)
        is_clear = decider.flips(found, before) & ~is_among(clear, self.markers)
        return np.where(is_clear, clear, flips), np.where(is_clear, found, flipped)

    def _blur(self, near: Cells, far: Cells, decider: Decider) -> np.ndarray:
        """The distance over which a row's curve moves by no more than the model's rounding."""
        outputs = slice(len(self.rounding.typical))
        size = np.maximum(abs(near[1][outputs]).max(axis=0), abs(decider.threshold or 0))
        size = np.maximum(size, self.rounding.typical.max() / 4)
        with np.errstate(all="ignore"):
            ratio = size / abs(far[1][outputs] - near[1][outputs]).max(axis=0)
        share = self.rounding.unit * np.nan_to_num(ratio, nan=1, posinf=1).clip(1)
        return share.clip(max=1e-4) * abs(far[0].astype(float) - near[0])

    def _with_guesses(
        self, middle: np.ndarray, near: Cells, far: Cells, decider: Decider, blur: np.ndarray
    ) -> np.ndarray:
        """Add points around where a straight line meets the threshold. All from near to far."""
        straightened: Any = logit if self.rounding.quantity.is_probability else np.positive
        start, width = near[0][:, None].astype(float), far[0].astype(float) - near[0]
        with np.errstate(all="ignore"):
            low, high = (straightened(end[1][decider.output]) for end in (near, far))
            guess = (straightened(decider.threshold) - low) / (high - low)
        offsets = np.column_stack([0.4 * blur / abs(width), np.full(len(width), 1 / 32)])
        shares = np.nan_to_num(guess, nan=0.5)[:, None] + np.hstack([-offsets, offsets])
        points = (start + width[:, None] * shares.clip(0, 1)).astype(middle.dtype)
        points = np.hstack([middle, np.where(is_among(points, self.markers), middle, points)])
        way = np.sign(width).astype(middle.dtype)[:, None]
        return way * np.sort(way * points, axis=1)


def _middle(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one / 2 + other / 2 if one.dtype.kind == "f" else halfway(one, other)
