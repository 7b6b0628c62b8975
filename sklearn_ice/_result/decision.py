"""How a model's decision follows from its curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from sklearn_ice._result.part import Part


@dataclass(frozen=True, kw_only=True)
class Decision(Part):
    """A rule that agrees with the model's own `predict`, where it has one."""

    # "threshold" makes one decision for each output, and "winner" one for all: the highest class.
    # With "label" the curves are the decisions. With "predict" no rule on the curves gives them.
    kind: Literal["none", "threshold", "winner", "label", "predict"] = "none"
    thresholds: tuple[float, ...] = ()
    inclusive: tuple[bool, ...] = ()  # whether a value on the threshold counts as above it
    n_classes: int = 0  # among which the winner is chosen

    @classmethod
    def above(cls, threshold: float, n_outputs: int) -> Self:
        thresholds = (float(threshold),) * n_outputs
        inclusive = (False,) * n_outputs
        return cls(kind="threshold", thresholds=thresholds, inclusive=inclusive)

    def take(self, outputs: Sequence[int]) -> Self:
        if self.kind != "threshold":
            return self
        return replace(
            self,
            thresholds=tuple(self.thresholds[i] for i in outputs),
            inclusive=tuple(self.inclusive[i] for i in outputs),
        )

    def can_decide(self, n_outputs: int) -> bool:
        """From the curves of so many outputs."""
        return self.kind in ("threshold", "label") or self.n_classes == n_outputs

    def decide(self, values: np.ndarray, slack: float = 0.0) -> np.ndarray:
        """The decisions, from `values` with the outputs on their first axis.

        What is within `slack` of a tie counts as one. A negative slack breaks ties the other way.
        """
        if self.kind == "label":
            return values
        shape = (-1, *[1] * (values.ndim - 1))
        if self.kind == "winner":  # of equals, the first
            return (values - slack * np.arange(len(values)).reshape(shape)).argmax(axis=0)[None]
        bars = np.array(self.thresholds)
        margins = slack * np.maximum(1, abs(bars))
        bars = np.where(self.inclusive, np.nextafter(bars - margins, -np.inf), bars + margins)
        return values > bars.reshape(shape)
