"""A tree model's thresholds on the columns of X, for `grid_method="splits"`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import trees
from sklearn_ice._engines.base import StepAside, reading
from sklearn_ice._engines.lineage import trace_steps
from sklearn_ice._engines.pipeline import transform
from sklearn_ice._grid import Splits
from sklearn_ice._model import Predictor, exact_type, look_through


def find_splits(predictor: Predictor, sample: Table) -> Callable[[int], Splits | None]:
    """A function from a column to its splits, or to None if they are by category.

    Either this or that function raises StepAside if the splits cannot be known.
    """
    steps: list[Any] = []
    model = look_through(predictor.estimator)
    while exact_type(model) == "sklearn.Pipeline":
        steps += [step for _, step in model.steps[:-1]]
        model = look_through(model.steps[-1][1])
    if exact_type(model) not in trees.MODELS:
        raise StepAside(f"{type(model).__name__} is not a tree model that can be read")
    with reading(model):
        source, is_copy = trace_steps(steps, sample.shape[1])
        inputs = transform(steps, sample)
        forest = trees.MODELS[exact_type(model)](model, Predictor.of(model, "auto").method, inputs)

    def splits_of(column: int) -> Splits | None:
        if not is_copy[source == column].all():
            raise StepAside("the pipeline changes the column before the trees see it")
        seen_as = np.flatnonzero(source == column)
        if forest.splits_by_category(seen_as):
            return None
        return Splits(forest.thresholds_on(seen_as), forest.encoding.precision)

    return splits_of
