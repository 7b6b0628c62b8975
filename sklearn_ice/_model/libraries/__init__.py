"""One file for each library that departs from scikit-learn's conventions."""

from typing import Any

import numpy as np

from sklearn_ice._model.adapter import Adapter
from sklearn_ice._model.identity import final_step
from sklearn_ice._model.libraries.catboost import CatBoost
from sklearn_ice._model.libraries.flaml import Flaml
from sklearn_ice._model.libraries.glum import Glum
from sklearn_ice._model.libraries.keras import Keras
from sklearn_ice._model.libraries.keras_wrappers import KerasWrapper
from sklearn_ice._model.libraries.lightgbm import LightGBM
from sklearn_ice._model.libraries.skorch import Skorch
from sklearn_ice._model.libraries.statsmodels import Statsmodels
from sklearn_ice._model.libraries.torch import Torch
from sklearn_ice._model.libraries.xgboost import XGBoost

# Keras comes before Torch, since on that backend a Keras network is a torch module too.
_ADAPTERS = (
    XGBoost,
    LightGBM,
    CatBoost,
    Keras,
    KerasWrapper,
    Torch,
    Skorch,
    Statsmodels,
    Glum,
    Flaml,
    Adapter,
)


def adapter_for(model: Any) -> Adapter:
    return next(kind for kind in _ADAPTERS if kind.recognises(model))(model)


def final_adapter(model: Any) -> Adapter:
    """For the model inside any searches and pipelines, which decides what the outputs are."""
    return adapter_for(final_step(model))


def network_of(model: Any) -> Any:
    """The Keras network or torch module that a model is or wraps, or None."""
    return adapter_for(model).network


def classes_of(model: Any) -> np.ndarray | list[np.ndarray] | None:
    """The labels of a classifier or a clusterer; one array per output if it has several."""
    classes = final_adapter(model).classes()
    if classes is None or not len(classes):
        return None
    classes = classes if isinstance(classes, np.ndarray) else list(classes)
    return list(classes) if isinstance(classes[0], np.ndarray) else np.asarray(classes)
