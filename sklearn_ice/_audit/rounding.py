"""Tell a model's rounding from what it means."""

from typing import NamedTuple, Self

import numpy as np

from sklearn_ice._result import Quantity


class Rounding(NamedTuple):
    """A difference that the model's arithmetic alone could make, judged row by row."""

    quantity: Quantity
    typical: np.ndarray  # for each output, the size of a usual prediction

    @classmethod
    def of(cls, quantity: Quantity, predictions: np.ndarray) -> Self:
        """From some predictions (outputs, rows) of the model."""
        sizes = np.nan_to_num(abs(predictions), posinf=0)
        return cls(quantity, 4 * np.quantile(sizes, 0.75, axis=1, method="lower"))

    @property
    def unit(self) -> float:
        """The relative error that counts as rounding."""
        return max(16 * self.quantity.epsilon, 1e-12)

    def floor(self, output: int, largest: np.ndarray) -> np.ndarray:
        """The least size of each row's terms, given the `largest` value on its curve.

        A value near 0 is a difference of terms of the usual size. But a row that stays far below
        the others is judged on its own scale.
        """
        # A log turns the model's relative rounding into an absolute one.
        least = max(self.quantity.magnitude, self.quantity.scale == "log")
        return np.maximum(np.minimum(self.typical[output], 1e3 * largest), least)
