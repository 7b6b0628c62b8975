"""One response of one model, as a function from a table to a matrix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._data import Table
from sklearn_ice._messages import listing
from sklearn_ice._model import boosters, keras
from sklearn_ice._model.identity import classes_of, final_step, is_instance

_PREFERENCE = ("predict_proba", "decision_function", "predict")


@dataclass(frozen=True, eq=False)
class Predictor:
    estimator: Any
    method: str
    call: Callable[..., Any]
    # Batches repeat rows, and repeated labels break a join, so they are kept only if read.
    reads_index: bool = False
    # Keywords for the model that are the same for every row; a table carries the others.
    params: Mapping[str, Any] = field(default_factory=dict)
    # Recomputes derived columns. To an engine it is a step that is not known.
    derive: Callable[[Table], Table] | None = None

    @classmethod
    def of(cls, estimator: Any, response_method: str) -> "Predictor":
        available = _responses(estimator)
        name = type(estimator).__name__
        if not available:
            raise TypeError(
                f"{name} cannot predict. Pass a fitted model with predict, predict_proba or "
                "decision_function, or a function of X."
            )
        wanted = {"auto": _PREFERENCE, "log_odds": ("predict_proba",)}
        for method in wanted.get(response_method, (response_method,)):
            if method in available:
                return cls(estimator, method, available[method])
        need = ", which needs predict_proba" if response_method == "log_odds" else ""
        raise ValueError(
            f"{name} does not offer response_method={response_method!r}{need}. "
            f"Use 'auto' or {listing(available)}."
        )

    @property
    def label_values(self) -> np.ndarray | None:
        """For predicted classes, the number that stands for each: its label, or else its rank."""
        classes = classes_of(self.estimator)
        if self.method != "predict" or not isinstance(classes, np.ndarray):
            return None
        return classes.astype(float) if classes.dtype.kind in "biuf" else np.arange(len(classes))

    def predict(self, table: Table) -> np.ndarray:
        """Floats of shape (n_rows, n_columns). The model may write into `table`: pass a copy."""
        table = table if self.reads_index else table.without_index()
        table = table if self.derive is None else self.derive(table)
        returned = self.call(table.native, **self.params, **table.row_params)
        if isinstance(returned, Mapping):
            returned = list(returned.values())
        is_several = isinstance(returned, list | tuple) and all(
            np.shape(part)[:1] == (len(table),) and hasattr(part, "shape") for part in returned
        )
        parts = [
            self._as_matrix(x, len(table))
            for x in (returned if is_several and returned else [returned])
        ]
        matrix = parts[0] if len(parts) == 1 else np.hstack(parts)
        if self.method == "predict_proba" and matrix.shape[1] == 1:
            classes = classes_of(self.estimator)
            if classes is None or len(classes) == 2:
                return np.hstack([1 - matrix, matrix])
        return matrix

    def _as_matrix(self, returned: Any, n_rows: int) -> np.ndarray:
        array = np.asarray(returned.toarray() if hasattr(returned, "toarray") else returned)
        if n_rows == 1 and array.ndim < 2 and returned is not None:  # some models squeeze one row
            array = array.reshape(1, -1)
        if array.ndim not in (1, 2) or len(array) != n_rows or not array.size:
            raise ValueError(
                f"The model returned predictions of shape {array.shape} for {n_rows} rows. "
                f"It must return shape ({n_rows},) or ({n_rows}, n_outputs): wrap it in a "
                "function that does."
            )
        array = array.reshape(n_rows, -1)
        if array.dtype.kind == "f":
            return array
        classes = classes_of(self.estimator)
        if array.dtype.kind not in "biu" and self.label_values is not None:
            ranks = pd.Index(classes).get_indexer(array.ravel())
            if (ranks >= 0).all():
                return self.label_values[ranks].reshape(array.shape).astype(float)
        try:
            return array.astype(float, casting="unsafe" if array.dtype.kind == "O" else "same_kind")
        except (TypeError, ValueError):
            raise ValueError(
                f"The model's predictions are not numbers (one is {listing(array[0, :1])}). "
                "Use its probabilities, or wrap it in a function that returns numbers."
            ) from None


def _responses(model: Any) -> dict[str, Callable[[Any], Any]]:
    if keras.is_network(model):
        return keras.responses(model)
    if native := boosters.responses(model):
        return native
    found = {name: getattr(model, name) for name in _PREFERENCE if hasattr(model, name)}
    last = final_step(model)
    # Keras's own wrapper gives the network's probabilities under the other name.
    if (
        is_instance(last, "keras.wrappers", "SKLearnClassifier")
        and "decision_function" in found
        and keras.head(keras.network_of(last)) in ("softmax", "sigmoid")
    ):
        found.setdefault("predict_proba", found["decision_function"])
    return found or ({"predict": model} if callable(model) else {})
