"""The user's `output_transform`, which takes predictions to the reader's units."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from sklearn_ice._result import Decision, Quantity

_N_CHECKED = 4_097  # points between the lowest and the highest value that is converted


@dataclass(frozen=True)
class Units:
    """An exact audit looks only at the corners of a curve, so the function must never fall."""

    function: Callable[[Any], Any]
    keeps_probabilities: bool = False
    gain: float = field(default=1.0, compare=False)  # by how much it magnifies relative rounding

    @classmethod
    @np.errstate(all="ignore")
    def checked(cls, function: Callable[[Any], Any], scale: str, sample: np.ndarray) -> Self:
        """For outputs on this scale, of which these are some. Raises if the function is unfit."""
        if scale in ("label", "indicator"):
            raise ValueError(
                "output_transform needs a quantity, but the curves would show predicted classes. "
                "Use probabilities or scores."
            )
        units = cls(function)
        known = sample[np.isfinite(sample)]
        low, high = (known.min(), known.max()) if len(known) else (0.0, 1.0)
        x = np.linspace(low, high if low < high else low + max(1e-3 * abs(low), 1e-6), 9)
        y = units._apply(x)
        if not np.allclose(units._apply(x[2:5]), y[2:5], 1e-6, 0, equal_nan=True):
            raise ValueError(
                "output_transform must convert each value by itself, but its result depends on the "
                "others. Put fixed numbers in place of a mean, a maximum or a rank."
            )
        units(known)
        is_probability = scale == "probability"
        reach = 10 * max(abs(low), abs(high), 1)
        wide = np.linspace(0, 1, 101) if is_probability else np.linspace(-reach, reach, 101)
        if np.ptp(y) == 0 and (units._apply(wide) == y[0]).all():
            raise ValueError(f"output_transform must rise, but it always gives {y[0]:.6g}.")
        gain = np.diff(y).max() / (x[1] - x[0]) * abs(x).max() / abs(y).max()
        keeps_probabilities = is_probability and not (abs(units._apply(wide) - 0.5) > 0.5).any()
        return cls(function, keeps_probabilities, float(np.clip(np.nan_to_num(gain), 1, 1e3)))

    @np.errstate(all="ignore")
    def __call__(self, values: np.ndarray) -> np.ndarray:
        """The values in these units; gaps stay. Raises unless the function rises between them."""
        is_known = np.isfinite(values)
        is_whole = is_known.all()
        known = values.ravel() if is_whole else values[is_known]
        if not len(known):
            return values
        self._check_rises(np.linspace(known.min(), known.max(), _N_CHECKED))
        if is_whole:
            return self._apply(known).reshape(values.shape)
        converted = np.full(values.shape, np.nan)
        converted[is_known] = self._apply(known)
        return converted

    def quantity(self, before: Quantity) -> Quantity:
        """What the converted numbers are."""
        if self.keeps_probabilities:
            return replace(before, epsilon=before.epsilon * self.gain)
        return replace(
            before,
            scale="prediction",
            epsilon=before.epsilon * self.gain,
            name=None,
            is_survival=False,
            raw=None if before.raw == "logits" else before.raw,
        )

    @np.errstate(all="ignore")
    def decision(self, before: Decision) -> Decision:
        """The same rule on the converted numbers."""
        if not before.thresholds:
            return before
        thresholds = np.array(before.thresholds)
        step = 1e-6 * np.maximum(abs(thresholds), 1e-3)
        below, at, above = (self._apply(thresholds + side * step) for side in (-1, 0, 1))
        if not ((below < at) & (at < above)).all():  # a flat stretch hides the side that it is on
            return Decision(kind="predict")
        return replace(before, thresholds=tuple(at.tolist()))

    def _apply(self, values: np.ndarray) -> np.ndarray:
        """The function of a flat array, which it may write into."""
        try:
            converted = np.asarray(self.function(values.astype(float)), float)
        except Exception as error:
            error.add_note("output_transform is given a flat array of predictions, as np.exp is.")
            raise
        if converted.size != values.size:
            raise ValueError(
                f"output_transform must return a value for each that it is given; got "
                f"{converted.size:,} for {values.size:,}."
            )
        return converted.ravel()

    def _check_rises(self, x: np.ndarray) -> None:
        """Raise unless the function has a value at these ascending points, and never falls."""
        y = self._apply(x)
        if np.isnan(y).any():
            raise ValueError(
                f"output_transform gives NaN for the prediction {x[np.isnan(y)][0]:.6g}. Pass a "
                "function that rises over all that the model predicts."
            )
        falls = np.flatnonzero(np.diff(y) < -1e-12 * abs(y[1:]))
        if len(falls):
            raise ValueError(
                f"output_transform must rise, but it falls from {y[falls[0]]:.6g} as the "
                f"prediction passes {x[falls[0]]:.6g}. Use a rising function; for any other, wrap "
                "the model in a function."
            )
