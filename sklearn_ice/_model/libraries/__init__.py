"""One file for each library that departs from scikit-learn's conventions.

Every direct subclass of `Adapter` in this folder is found by itself.
"""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sklearn_ice._model.adapter import Adapter
from sklearn_ice._model.parts import final_step, first_reader

for _module in iter_modules(__path__, f"{__name__}."):
    import_module(_module.name)

# By a model's class: the adapters that there were, and its own. Ensembles have many members.
_FOUND = WeakKeyDictionary[type, tuple[list[type[Adapter]], type[Adapter]]]()


def adapter_for(model: Any) -> Adapter:
    kinds = Adapter.__subclasses__()
    listed, found = _FOUND.get(type(model), ([], Adapter))
    if listed != kinds:
        found = next((kind for kind in kinds if kind.recognises(model)), Adapter)
        _FOUND[type(model)] = kinds, found
    return found(model)


def final_adapter(model: Any) -> Adapter:
    """For the model inside any searches and pipelines, which decides what the outputs are."""
    return adapter_for(final_step(model))


def first_adapter(model: Any) -> Adapter:
    """For the part of a model that is given X, also if that is a network's own `predict`."""
    return adapter_for(first_reader(getattr(model, "__self__", model)))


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
