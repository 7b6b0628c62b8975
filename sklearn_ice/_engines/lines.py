"""The straight line along which one column of X moves a model's input, behind its steps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._engines.pipeline import folding
from sklearn_ice._engines.pipeline.known import Known
from sklearn_ice._engines.pipeline.lineage import trace
from sklearn_ice._engines.pipeline.steps import transform
from sklearn_ice._grid import halfway, neighbours
from sklearn_ice._model.parts import ColumnSubset

_N_PROBES = 129
_COARSE = 1e-6  # of the range: from this step on, the values beside a corner are tried too


class Line:
    """The input is that at the lowest value, plus `t` times `direction`; `t` rises from 0 to 1.

    That holds if the steps are affine, apart from one monotone function of the column, which `t`
    then follows. For other steps this raises UnsupportedModel.
    """

    def __init__(self, steps: Sequence[Any], sample: Table, column: int, span: np.ndarray) -> None:
        """`span` has the lowest and the highest value, in the dtype of the column's numbers."""
        if sample.layout is not None and not any(column in x.columns for x in sample.layout.inputs):
            raise UnsupportedModel("the column moves several values, each from its own start")
        if steps and sample.unpacked.layout is not None:
            raise UnsupportedModel("steps are read only on a table")
        sample = sample.unpacked
        self.steps, self.sample, self.column, self.span = steps, sample, column, span
        self.first_steps = Known.among(steps, sample.shape[1]).steps
        rest = [x for x in steps[len(self.first_steps) :] if not isinstance(x, ColumnSubset)]
        if not folding.are_affine(rest):
            raise UnsupportedModel("a step may mix the column with others")
        source, is_monotone = trace(self.first_steps, sample.shape[1])
        if not is_monotone[source == column].all():
            raise UnsupportedModel("a step may not keep the column's order")
        self.outputs = np.flatnonzero(source == column)

        shares = np.linspace(0, 1, _N_PROBES)
        probes = (span[0] * (1 - shares) + span[1] * shares).astype(span.dtype)
        probes[[0, -1]] = span
        seen = self._seen(probes)
        is_moving = (seen != seen[0]).any(axis=0)
        self.is_constant, self.is_straight = not is_moving.any(), True
        self.outputs, self.ends = self.outputs[is_moving], seen[[0, -1]][:, is_moving]
        if not self.is_constant:
            with np.errstate(all="ignore"):
                t = (seen[:, is_moving] - self.ends[0]) / (self.ends[1] - self.ends[0])
            # No more rounding than the precision of the steps brings.
            is_single = span.dtype == np.float32 or (seen == seen.astype(np.float32)).all()
            unit = 2.0**-21 if is_single else 2.0**-44
            slack = unit * (abs(self.ends).max(axis=0) / np.ptp(self.ends, axis=0)).max()
            if not ((np.diff(t, axis=0) >= -slack).all() and np.ptp(t, axis=1).max() <= slack):
                raise UnsupportedModel("the steps bend the column in several ways")
            straight = (probes - float(span[0])) / (float(span[1]) - float(span[0]))
            self.is_straight = abs(t[:, 0] - straight).max() <= slack

    def first_row_at_ends(self) -> tuple[Table, Table]:
        """What the model is given for the sample's first row, at the lowest and highest value."""
        both = self.inputs(self.sample[np.zeros(2, int)], np.arange(2))
        return both[:1], both[1:]

    def inputs(self, rows: Table, end: int | np.ndarray) -> Table:
        """What the model is given for these rows, with the column at its lowest (0) or highest."""
        values = self.sample.column(self.column).from_plain(self.span[np.full(len(rows), end)])
        cells = rows.unpacked.with_columns({self.column: values})
        return transform(self.steps, cells) if self.steps else cells

    def t_at(self, values: np.ndarray) -> np.ndarray:
        if self.is_straight:
            low, high = self.span.astype(float)
            return (values - low) / (high - low)
        return (self._seen(values)[:, 0] - self.ends[0, 0]) / (self.ends[1, 0] - self.ends[0, 0])

    def values_around(self, t: np.ndarray, precision: np.dtype) -> np.ndarray:
        """A row for each `t`: the value there, or the nearest on both sides in this precision."""
        if self.is_straight:
            low, high = self.span.astype(float)
            exact = (low + t * (high - low)).clip(low, high)[:, None]
            if self.span.dtype.kind != "f":
                exact = np.hstack([np.floor(exact), np.ceil(exact)])
            if np.spacing(precision.type(max(-low, high))) > _COARSE * (high - low):
                held = exact[:, :1].astype(precision)  # as the model rounds it
                exact = np.hstack([exact, neighbours(held, -1), neighbours(held, 1)]).clip(
                    low, high
                )
            return exact.astype(self.span.dtype)
        below, above = (end.repeat(len(t)) for end in self.span)
        while ((middle := halfway(below, above)) != below).any():
            is_past = self.t_at(middle) > t
            below, above = np.where(is_past, below, middle), np.where(is_past, middle, above)
        return np.column_stack([below, above])

    def _seen(self, values: np.ndarray) -> np.ndarray:
        """The outputs of the first steps that follow the column."""
        cells = self.sample.filled_with(
            {self.column: self.sample.column(self.column).from_plain(values)}
        )
        with np.errstate(invalid="raise", divide="raise"):  # before an imputer can hide it
            cells = transform(self.first_steps, cells, copy=False) if self.first_steps else cells
        return cells.to_floats(self.outputs)
