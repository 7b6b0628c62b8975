"""The models of a cross-validation, each of which answers for the rows that it held out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._compute.evaluator import Evaluator, Plan
from sklearn_ice._compute.jobs import SweepValues
from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.tasks import Piece, Reduced, Reducer
from sklearn_ice._data import Table
from sklearn_ice._engines import Entry
from sklearn_ice._messages import listing
from sklearn_ice._model import Outputs
from sklearn_ice._progress import Progress

_SPLIT = "the split that held it out"  # follows each row as a keyword does; no model sees it


class Folds(NamedTuple):
    models: list[CheckedModel]  # one for each split
    split_of_row: np.ndarray  # for each row of the data's table, or -1
    factor: float | None  # see `CrossValidation.factor`

    def parts(self, positions: np.ndarray) -> list[tuple[CheckedModel, np.ndarray]]:
        """Each model that held out any of these rows, and which."""
        splits = self.split_of_row[positions]
        return [(self.checked(k), positions[splits == k]) for k in np.unique(splits)]

    def checked(self, split: int) -> CheckedModel:
        """A split's model, whose outputs must be those of the first."""
        first = self.models[0].outputs
        own = self.models[split].outputs
        if replace(own, epsilon=first.epsilon) != first:
            names = [listing(one.name for one in outputs.members) for outputs in (first, own)]
            raise ValueError(
                f"The model of split 0 gives the {first.scale} of {names[0]}, and that of split "
                f"{split} the {own.scale} of {names[1]}. Split so that every training set has "
                "every class, as StratifiedKFold does, and fit one kind of model."
            )
        return self.models[split]


class FoldEvaluator(Evaluator):
    """Takes each row to its own model. Its tables must come from `rows_at`."""

    def __init__(self, folds: Folds, progress: Progress) -> None:
        super().__init__(folds.models[0], progress)
        self.folds = folds

    def rows_at(self, positions: np.ndarray) -> Table:
        table = self.model.rows_at(positions)
        splits = self.folds.split_of_row[positions]
        return table.with_row_params({**table.row_params, _SPLIT: splits})

    def plan(self, table: Table, sweeps: Sequence[SweepValues]) -> Plan:
        return Plan(table, sweeps)

    def evaluate(self, plan: Plan, reducer: Reducer[Reduced]) -> Reduced:
        """What the reducer keeps of the cells of all the models."""
        self.engines = []
        self.fallback_reason = None

        def pieces(split: int, places: np.ndarray, table: Table) -> list[Piece]:
            evaluator = Evaluator(self.folds.models[split], self.progress)
            own = plan._replace(table=table) if plan.crossed else evaluator.plan(table, plan.sweeps)
            self.folds.checked(split)
            found = evaluator.evaluate(own, _AtPlaces(reducer, places))
            self.engines += [name for name in evaluator.engines if name not in self.engines]
            self.fallback_reason = self.fallback_reason or evaluator.fallback_reason
            return found

        parts = self.progress.over(list(_by_split(plan.table)))
        return reducer.combine(chain.from_iterable(pieces(*one) for one in parts), plan.n_points)

    def averages(
        self,
        table: Table,
        weights: np.ndarray | None,
        sweeps: Sequence[SweepValues],
        entries: Sequence[Entry],
        outputs: Outputs,
    ) -> list[np.ndarray] | None:
        """The weighted mean of each model's averages."""
        weights = np.ones(len(table)) if weights is None else weights
        parts = []
        for split, places, rows in _by_split(table):
            if share := weights[places].sum() / weights.sum():
                evaluator = Evaluator(self.folds.checked(split), self.progress)
                found = evaluator.averages(rows, weights[places], sweeps, entries, outputs)
                if found is None:
                    return None
                parts.append([share * average for average in found])
        return [np.sum(shares, axis=0) for shares in zip(*parts)] or None

    def predict(
        self,
        table: Table,
        rows: np.ndarray,
        sweep: SweepValues,
        points: np.ndarray,
        outputs: Outputs,
    ) -> np.ndarray:
        found = np.empty((len(outputs), len(rows)))
        table, splits = _apart(table)
        for split in np.unique(splits[rows]):
            cells = splits[rows] == split
            evaluator = Evaluator(self.folds.checked(split), self.progress)
            found[:, cells] = evaluator.predict(table, rows[cells], sweep, points[cells], outputs)
        return found


def _apart(table: Table) -> tuple[Table, np.ndarray]:
    """The table as a model takes it, and each row's split."""
    params = dict(table.row_params)
    splits = params.pop(_SPLIT)
    return table.with_row_params(params), splits


def _by_split(table: Table) -> Iterator[tuple[int, np.ndarray, Table]]:
    """Each split that has any of the table's rows, their places, and the rows."""
    table, splits = _apart(table)
    for split in np.unique(splits):
        places = np.flatnonzero(splits == split)
        yield split, places, table[places]


@dataclass(eq=False)
class _AtPlaces(Reducer[list[Piece]]):
    """Makes another reducer's pieces, for rows that lie at these places among its own."""

    reducer: Reducer[Any]
    places: np.ndarray

    def __post_init__(self) -> None:
        self.outputs = self.reducer.outputs

    def reduce(self, block: np.ndarray, rows: slice | np.ndarray, points: slice) -> Any:
        return self.reducer.reduce(block, self.places[rows], points)

    def combine(self, pieces: Iterable[Piece], n_points: int) -> list[Piece]:
        return [piece._replace(rows=self.places[piece.rows]) for piece in pieces]
