"""What happened to the rows, beside what the model predicted for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import logit

from sklearn_ice._result.part import Part


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Outcomes(Part):
    """By bin of one feature. Means are taken before any log, and are (outputs, bins)."""

    labels: list[Any]
    rows: np.ndarray
    weights: np.ndarray
    # Where a bin stands: at a point of the axis, or if that is -1, at its median's position.
    points: np.ndarray
    positions: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray
    stderr: np.ndarray
    safe_stderr: np.ndarray  # for tests: the larger of what is seen and what the model implies

    def take(self, outputs: Sequence[int]) -> Self:
        names = ("actual", "predicted", "stderr", "safe_stderr")
        return replace(self, **{name: getattr(self, name)[list(outputs)] for name in names})

    @np.errstate(divide="ignore", invalid="ignore")
    def on_scale(self, scale: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Actual, predicted and the standard error, on the scale of the curves."""
        actual = self.actual
        predicted = self.predicted
        stderr = self.stderr
        if scale == "log":
            return np.log(actual), np.log(predicted), stderr / actual
        if scale == "log-odds":
            return logit(actual), logit(predicted), stderr / (actual * (1 - actual))
        return actual, predicted, stderr


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Grouping(Part):
    """Groups whose averages were taken over all evaluated rows."""

    key: Any  # tells which `color_by` they are of
    labels: list[str]
    codes: np.ndarray  # of each kept row; -1 where it is missing, which is then the last group
    sizes: np.ndarray | None = None  # the rows of each, kept or not
