"""skorch, whose every net has a `predict_proba`, and whose loader gathers rows one by one."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._data import Table
from sklearn_ice._model.adapter import Adapter, Meaning, Responses
from sklearn_ice._model.identity import estimator_type, is_instance, library_of
from sklearn_ice._model.libraries import torch
from sklearn_ice._model.libraries.networks import as_numbers

_LOGIT_LOSSES: dict[str, Meaning] = {
    "CrossEntropyLoss": "logit",
    "BCEWithLogitsLoss": "binary logit",
}


class Skorch(Adapter):
    predicts_positions = True

    @staticmethod
    def recognises(model: Any) -> bool:
        return is_instance(model, "skorch", "NeuralNet")

    @property
    def network(self) -> Any:
        return getattr(self.model, "module_", None)

    @property
    def criterion(self) -> str:
        return type(getattr(self.model, "criterion_", None)).__name__

    @property
    def classifies(self) -> bool:
        kind = estimator_type(self.model)
        return kind == "classifier" if kind else self.criterion in (*_LOGIT_LOSSES, "BCELoss")

    def responses(self) -> Responses:
        found = super().responses()
        if not self.classifies:
            return {"predict": found["predict"]}
        return found | {"predict_proba": partial(_by_label, found["predict_proba"])}

    @property
    def loss(self) -> str:
        return self.criterion.replace("SmoothL1", "Huber").replace("L1", "l1 ")

    def stand_in(self) -> Any:
        if self.network is None:
            return self.model
        twin = object.__new__(type(self.model))  # copy.copy would pickle the module
        vars(twin).update(vars(self.model))
        vars(twin)["get_iterator"] = partial(_batches, self.model)
        return twin

    def hidden_widths(self) -> list[int]:
        return torch.Torch(self.network).hidden_widths()

    def meaning(self, method: str, rows: Table) -> Meaning | None:
        if self.model.predict_nonlinearity is None and method == "predict_proba":
            return _LOGIT_LOSSES.get(self.criterion)
        return "logit" if self.criterion == "NLLLoss" and not estimator_type(self.model) else None

    def is_fitted(self) -> bool:
        return self.model.initialized_


def _by_label(predict_proba: Any, X: Any, **params: Any) -> np.ndarray:
    """Of several labels skorch gives (rows, 2, labels), where one probability each will do."""
    shares = predict_proba(X, **params)
    return shares[:, 1] if np.ndim(shares) == 3 and np.shape(shares)[2] > 1 else shares


def _batches(net: Any, dataset: Any, training: bool = False) -> Iterator[Any]:
    """Stands in for `get_iterator`. skorch would leave the module in evaluation mode."""
    module = net.module_
    with torch.evaluating(module):
        if _reads_one_matrix(net, dataset):
            yield _as_input(module, as_numbers(dataset.X)), None
        else:
            yield from net.get_iterator(dataset, training=training)


def _as_input(module: Any, matrix: np.ndarray) -> Any:
    """In its own dtype, as skorch gives it, unless the module takes only that of its weights."""
    tensor = sys.modules["torch"].tensor(np.ascontiguousarray(matrix))
    cast = torch.as_tensor(module, matrix, torch.has_embedding(module))
    if tensor.dtype != cast.dtype:
        with suppress(RuntimeError, IndexError, TypeError), sys.modules["torch"].no_grad():
            module(tensor[:2].to(cast.device, copy=True))
            return tensor
    return cast


def _reads_one_matrix(net: Any, dataset: Any) -> bool:
    is_stock = (
        type(dataset) is sys.modules["skorch.dataset"].Dataset
        and net.iterator_valid is sys.modules["torch"].utils.data.DataLoader
        and "collate_fn" not in net.get_params_for("iterator_valid")
        and all(library_of(x) == "skorch" for x in (net.get_iterator, net.infer))
    )
    if not is_stock or not isinstance(dataset.X, np.ndarray | pd.DataFrame):
        return False
    if isinstance(dataset.X, np.ndarray):
        return dataset.X.dtype.kind in "iuf"
    # skorch passes a frame's columns as keywords, which most modules do not take.
    arguments = torch.required_arguments(net.module_)
    return len(arguments) == 1 and arguments[0] not in dataset.X
