"""A reader takes a model, a prediction method and a sample of its input, and returns a Forest."""

from collections.abc import Callable
from typing import Any

from sklearn_ice._data import Table
from sklearn_ice._engines.trees.forest import Forest
from sklearn_ice._engines.trees.readers import catboost, ensembles, lightgbm, sklearn, xgboost

READERS: dict[str, Callable[[Any, str, Table], Forest]] = {
    **sklearn.READERS,
    **ensembles.READERS,
    **xgboost.READERS,
    **lightgbm.READERS,
    **catboost.READERS,
}
