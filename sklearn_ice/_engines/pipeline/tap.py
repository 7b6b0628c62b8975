"""Let a job's rows and grid ride through a pipeline's first steps, within its own prediction.

On a small table a step costs the same for each call, whatever its rows. So the call that predicts
the cells of a spot check also yields what the engine needs of those steps.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_ice._data import as_table
from sklearn_ice._engines.base import Job, rows_within_budget
from sklearn_ice._engines.pipeline import libraries
from sklearn_ice._engines.pipeline.known import cache_outputs, leading_known
from sklearn_ice._model import Predictor, libraries_in
from sklearn_ice._model.parts import steps_before

# A user's own code may treat a row by the others in its batch, which only a second call shows.
_ROW_WISE = {"numpy", "sklearn", *(kind.partition(".")[0] for kind in libraries.STEPS)}


class _Tap(BaseEstimator):
    """A step that keeps the job's rows and grid, and passes on the rows that came before them."""

    def __init__(self, job: Job, steps: Sequence[Any]) -> None:
        self.job = job
        self.steps = steps

    def transform(self, X: Any) -> Any:
        output = as_table(X)
        n_asked = cache_outputs(self.steps, self.job, output)
        return output[np.arange(n_asked)].native


def tapped(job: Job) -> Predictor | None:
    """A predictor that answers like the job's, and caches what the known steps make of the job."""
    rows = job.rows
    steps, source = leading_known(job.predictor, job.grid, job.cache)
    if rows is None or not steps or not all(libraries_in(step) <= _ROW_WISE for step in steps):
        return None
    if len(rows) > rows_within_budget(len(source)):
        return None
    if (pipeline := _with_step(job.estimator, len(steps), _Tap(job, steps))) is None:
        return None
    ask: Callable[..., Any] = Predictor.of(pipeline, job.predictor.method).call

    def call(X: Any) -> Any:
        return ask(as_table(X).stacked_on([rows, job.grid]).without_index().native)

    return replace(job.predictor, call=call)


def _with_step(pipeline: Any, n_before: int, step: Any) -> Any:
    """A copy with one more step after so many others; None if that place is in a nested model."""
    steps = getattr(pipeline, "steps", ())
    for place in range(1, len(steps)):
        twin = copy.copy(pipeline)
        twin.steps = [*steps[:place], ("sklearn_ice", step)]
        if len(steps_before(twin)) == n_before:
            twin.steps += steps[place:]
            return twin
    return None
