"""A reader takes a model, a prediction method and a sample of its input, and returns a Forest.

For the method "survival", it also takes `times`.
"""

from collections.abc import Callable

from sklearn_ice._engines.trees.forest import Forest
from sklearn_ice._engines.trees.readers import (
    catboost,
    ensembles,
    lightgbm,
    sklearn,
    survival,
    xgboost,
)

READERS: dict[str, Callable[..., Forest]] = {
    **sklearn.READERS,
    **ensembles.READERS,
    **survival.READERS,
    **xgboost.READERS,
    **lightgbm.READERS,
    **catboost.READERS,
}
