"""Ask one model for its outputs, and its labels, at values of one feature."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sklearn_ice._audit.deciders import Decider
from sklearn_ice._audit.steps import KeepSteps, runs_of
from sklearn_ice._compute import Evaluator, SweepValues
from sklearn_ice._compute.jobs import OWN_PREDICTION
from sklearn_ice._data import Table, Values
from sklearn_ice._effects.decision import rounding_slack
from sklearn_ice._effects.reducers import KeepCurves
from sklearn_ice._engines import rows_within_budget
from sklearn_ice._features import Feature
from sklearn_ice._model import Outputs


@dataclass(frozen=True, eq=False)
class Asker:
    """Every answer has the channels of a `Scan` on its first axis."""

    feature: Feature
    evaluators: Sequence[tuple[Evaluator, Outputs]]
    deciders: Sequence[Decider] = field(default_factory=list)

    @property
    def n_channels(self) -> int:
        return sum(len(outputs) for _, outputs in self.evaluators)

    def curves(self, table: Table, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """The heights at values that all rows share, by the fastest engine; and their own."""
        sweeps = [SweepValues(self.feature.name, self.feature.write(values, table)), OWN_PREDICTION]
        parts = []
        for evaluator, outputs in self.evaluators:
            reducer = KeepCurves(outputs, None, np.ones(len(table), bool))
            parts.append(evaluator.run(table, sweeps, reducer).individual)
        heights = parts[0] if len(parts) == 1 else np.concatenate(parts)
        self._settle_ties(table, values, heights, np.arange(len(values))[None])
        return heights[..., :-1], heights[..., -1]

    def steps(
        self, table: Table, values: Values, n_regular: int, splits: Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `curves`, for each row's own runs; and where the regular ones start. See `runs_of`."""
        sweeps = [SweepValues(self.feature.name, self.feature.write(values, table)), OWN_PREDICTION]
        n_points = len(values) + 1
        several = [
            evaluator.run(table, sweeps, KeepSteps(outputs, n_points))
            for evaluator, outputs in self.evaluators
        ]
        points, heights = runs_of(several, len(table), n_points, n_regular, splits)
        self._settle_ties(table, values, heights, points)
        return heights[..., :-1], heights[..., -1], points[:, : n_regular - n_points]

    def cells(self, table: Table, rows: np.ndarray, values: Values) -> np.ndarray:
        """The model's own answer for each of these rows, at a value of its own."""
        heights = np.empty((self.n_channels, len(rows)))
        size = rows_within_budget(table.cells_per_row)
        for first in range(0, len(rows), size):
            some = slice(first, first + size)
            heights[:, some] = self._ask(table, rows[some], self.feature.write(values[some], table))
        return heights

    def own(self, table: Table) -> np.ndarray:
        """The model's own answer for the rows as they are."""
        columns = {j: table.column(j).values for j in self.feature.columns}
        return self._ask(table, np.arange(len(table)), columns)

    def _ask(self, table: Table, rows: np.ndarray, columns: dict[int, Values]) -> np.ndarray:
        """The heights of these rows, with these `columns` in place of their own."""
        sweep = SweepValues(self.feature.name, columns)
        points = np.arange(len(rows))
        try:
            parts = [
                evaluator.predict(table, rows, sweep, points, outputs)
                for evaluator, outputs in self.evaluators
            ]
        except Exception as error:
            error.add_note(f"Raised while sklearn_ice was varying feature {self.feature.name!r}.")
            raise
        return np.concatenate(parts)

    def _settle_ties(
        self, table: Table, values: Values, heights: np.ndarray, points: np.ndarray
    ) -> None:
        """Ask the model where an engine's rounding could make a decision. Labels need no help.

        `points` (rows or 1, k) says at which of the `values` each of the heights is.
        """
        if len(self.evaluators) > 1 or self.evaluators[0][0].engines == ["brute"]:
            return
        slack = rounding_slack(self.evaluators[0][1])
        is_close = np.zeros(heights.shape[1:], bool)
        for decider in self.deciders:
            is_close |= decider.decide(heights, slack) != decider.decide(heights, -slack)
        if not is_close.any():
            return
        rows, places = np.nonzero(is_close[:, :-1])
        at = values.take(points[rows % len(points), places])
        heights[:, rows, places] = self.cells(table, rows, at)
        rows = np.flatnonzero(is_close[:, -1])
        if len(rows):
            heights[:, rows, -1] = self.own(table[rows])
