"""Keep an engine's rounding from showing.

A fast engine equals the model up to rounding. A cliff after it (a threshold, a bin, a root at zero,
a log) can turn that into a real error. Wherever that may happen, an engine answers NaN and sets
`hands_back`. `ExactFallback` then asks the model for those cells.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import TOLERANCE, Engine, Job, UnsupportedModel
from sklearn_ice._engines.batched import batch_size
from sklearn_ice._engines.links import Link
from sklearn_ice._model import Outputs

_DOUBLE = TOLERANCE[np.dtype(float)]
_DOUBLE_NOISE = 1e-13  # of a long sum, relative to its terms


def has_gaps(block: np.ndarray) -> bool:
    return bool(np.isnan(block.min()))  # one pass, and no mask


def noise(values: np.ndarray, tolerance: float, are_probabilities: bool = False) -> np.ndarray:
    """How far each of an engine's values may lie from the model's."""
    sizes = abs(values)
    # Two units in the last place, if the model works in less than double precision.
    unit = 0.0 if tolerance <= _DOUBLE else tolerance / 400
    if are_probabilities:  # the rounding of the score fades towards 0 and 1
        return _DOUBLE_NOISE + unit * sizes * (1 + 32 * abs(1 - sizes))
    typical = _typical(sizes)
    return _DOUBLE_NOISE / 10 + (_DOUBLE_NOISE + 4 * unit) * (sizes + typical)


def _typical(sizes: np.ndarray) -> float:
    sample = sizes.flat[:: 1 + sizes.size // 997]
    sample = sample[np.isfinite(sample)]
    return float(np.quantile(sample, 0.9, method="lower")) if len(sample) else 0.0


@dataclass(frozen=True)
class Steep:
    """A link that answers NaN wherever it would magnify rounding."""

    link: Link
    tolerance: float
    takes_probabilities: bool = False
    n_rounded: int | None = None  # if only the first columns have any rounding

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        try:
            return self._where_flat(scores)
        except (ArithmeticError, IndexError, KeyError, ValueError) as error:
            raise UnsupportedModel(
                f"the model refuses a score that differs by rounding: {error}"
            ) from error

    def _where_flat(self, scores: np.ndarray) -> np.ndarray:
        margins = [
            noise(x, self.tolerance, self.takes_probabilities) for x in scores[: self.n_rounded]
        ]
        with np.errstate(all="ignore"):
            mapped = np.array(self.link(scores.copy()), float)
            allowed = self.tolerance / 4 * (abs(mapped) + _typical(abs(mapped)))
            is_sure = np.isfinite(mapped)
            for column, sign in product(range(len(margins)), (-1, 1)):
                nudged = scores.copy()
                nudged[column] += sign * margins[column]
                if self.takes_probabilities:
                    nudged[column].clip(0, 1, out=nudged[column])
                is_sure &= abs(self.link(nudged) - mapped) <= allowed
        mapped[~is_sure] = np.nan
        return mapped


class ExactFallback(Engine):
    """Asks the model for the cells that an engine hands back, or that `outputs` would magnify."""

    def __init__(self, job: Job, engine: Engine, outputs: Outputs) -> None:
        self.job, self.engine, self.outputs = job, engine, outputs
        self.batch_size = batch_size(job.estimator, job.grid)
        self.inherit([engine])
        self.hands_back = False

    def curves(self, rows: Table) -> np.ndarray:
        block = self.engine.curves(rows)
        has_cliffs = self.outputs.has_cliffs and len(block) == self.outputs.width
        if not (has_cliffs or has_gaps(block)):
            return block
        is_open = np.isnan(block).any(axis=0)
        if has_cliffs:
            is_open |= self._on_a_cliff(block)
        if not is_open.any():
            return block
        all_rows, all_points = np.divmod(np.flatnonzero(is_open), is_open.shape[1])
        order = all_points.argsort(kind="stable")
        all_rows, all_points = all_rows[order], all_points[order]
        for start in range(0, len(all_points), self.batch_size):
            row, point = (one[start : start + self.batch_size] for one in (all_rows, all_points))
            block[:, row, point] = self.job.predictor.predict(self.job.cells(rows, row, point)).T
        return block

    def _on_a_cliff(self, block: np.ndarray) -> np.ndarray:
        """A log is steep only near 0, and a logit near 1 too, so only such cells are tried."""
        are_probabilities = self.outputs.source == "probability"
        size = np.array([1.0 if are_probabilities else _typical(abs(block))])
        reach = 4 * noise(size, self.tolerance, are_probabilities)[0] / self.tolerance
        is_near = np.zeros(block.shape[1:], bool)
        for column in {output.column for output in self.outputs.members}:
            is_near |= abs(block[column]) < reach
            if are_probabilities:
                is_near |= block[column] > 1 - reach
        near = block[:, is_near, None]
        margins = noise(near, self.tolerance, are_probabilities)
        if not are_probabilities:
            margins += noise(size, self.tolerance)
        with np.errstate(all="ignore"):
            low, high = (self.outputs.transform(near + sign * margins) for sign in (-1, 1))
            allowed = self.tolerance * np.maximum(1, abs(low))
            is_near[is_near] = ~(abs(high - low) <= allowed).all(axis=(0, 2))
        return is_near
