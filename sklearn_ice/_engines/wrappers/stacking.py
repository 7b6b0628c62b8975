"""A stack's members keep their engines, and its final estimator is called on what they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sklearn_ice._data import Table, as_table
from sklearn_ice._engines import linear
from sklearn_ice._engines.base import (
    Builder,
    Engine,
    Job,
    RowSweep,
    UnsupportedModel,
    floats_of,
    rows_within_budget,
    unwrapped,
)
from sklearn_ice._engines.composed import Composed
from sklearn_ice._engines.rounding import Steep, noise
from sklearn_ice._engines.splits import find_splits
from sklearn_ice._engines.wrappers.ensembles import engine_of
from sklearn_ice._engines.wrappers.rescoring import cell_by_cell
from sklearn_ice._grid import Splits
from sklearn_ice._model import Predictor, exact_type
from sklearn_ice._model.parts import members_of


def build(job: Job, build_member: Builder) -> Engine:
    model = job.estimator
    if isinstance(getattr(model, "_label_encoder", None), list):
        raise UnsupportedModel("a stack with several outputs is not composed")
    pairs = zip(members_of(model), model.stack_method_, strict=True)
    members = [engine_of(member, job, build_member, method) for member, method in pairs]
    predictor = Predictor.of(model.final_estimator_, job.predictor.method)
    n_scores = model.final_estimator_.n_features_in_ - model.passthrough * job.grid.shape[1]
    is_binary = len(getattr(model, "classes_", ())) == 2
    is_linear = exact_type(unwrapped(predictor.estimator)) in linear.MODELS
    is_smooth = is_linear and predictor.label_values is None
    final = _Final(
        predictor,
        [is_binary and method == "predict_proba" for method in model.stack_method_] + [False],
        n_scores,
        max(member.tolerance for member in members),
        job.predictor.label_values,
        [] if is_smooth else _splits(predictor, n_scores),
    )
    inputs = [_Inputs(job, members[0])] if model.passthrough else []
    engine = Composed([*members, *inputs], final, hands_back=final.splits != [])
    engine.width = max(engine.width, predictor.estimator.n_features_in_)
    engine.max_rows = min(engine.max_rows, rows_within_budget(engine.width * job.starts[-1]))
    return engine


def _splits(predictor: Predictor, n_scores: int) -> list[Splits] | None:
    """Where a final estimator of trees jumps, for each of the members' scores."""
    try:
        splits_of = find_splits(
            predictor, as_table(np.ones((1, predictor.estimator.n_features_in_))), {}
        )
        found = list(filter(None, map(splits_of, range(n_scores))))
    except UnsupportedModel:
        return None
    return found if len(found) == n_scores else None


@dataclass(frozen=True)
class _Final:
    predictor: Predictor
    drops_first: Sequence[bool]  # of two classes, a stack keeps only the second's probability
    n_scores: int
    tolerance: float
    labels: np.ndarray | None  # the final estimator predicts their ranks
    splits: Sequence[Splits] | None  # None if it may jump anywhere

    def __call__(self, blocks: Iterator[np.ndarray]) -> np.ndarray:
        scores = np.concatenate([block[drops:] for block, drops in zip(blocks, self.drops_first)])
        if self.splits is None:
            return Steep(self._respond, self.tolerance, n_rounded=self.n_scores)(scores)
        responses = self._respond(scores)
        for values, splits in zip(scores, self.splits):
            margins = noise(values, self.tolerance)
            low, high = (
                splits.thresholds.searchsorted((values + sign * margins).astype(splits.precision))
                for sign in (-1, 1)
            )
            responses[:, low != high] = np.nan
        return responses

    def _respond(self, scores: np.ndarray) -> np.ndarray:
        responses = cell_by_cell(lambda cells: self.predictor.predict(as_table(cells)), scores)
        return responses if self.labels is None else self.labels[responses.astype(int)] * 1.0


class _Inputs(Engine):
    """Gives the cells themselves, for a stack that passes them through."""

    def __init__(self, job: Job, like: Engine) -> None:
        if job.is_folded or job.grid.is_sparse:
            raise UnsupportedModel("only a dense table is passed through a stack")
        self.job, self.name, self.max_rows = job, like.name, like.max_rows
        self.grid = self._floats(job.grid)

    def _floats(self, table: Table) -> np.ndarray:
        return floats_of(table, self.job.estimator).T

    def curves(self, rows: Table) -> np.ndarray:
        block = self._floats(rows)[..., None].repeat(self.job.starts[-1], axis=2)
        for (_, columns, n_points), start in zip(self.job.sweeps, self.job.starts):
            swept = list(columns)
            block[swept, :, start : start + n_points] = self.grid[swept, None, :n_points]
        return block

    def row_sweep_curves(self, rows: Table, row_sweep: RowSweep) -> np.ndarray:
        return self._floats(row_sweep.cells(rows)).reshape(-1, len(rows), row_sweep.n_points)
