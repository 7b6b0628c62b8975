"""One response of one model, as a function from a table to a matrix."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from sklearn_ice._data import Table, as_table
from sklearn_ice._messages import listing
from sklearn_ice._model.adapter import Responses
from sklearn_ice._model.identity import is_instance
from sklearn_ice._model.libraries import classes_of, final_adapter
from sklearn_ice._model.parts import final_step
from sklearn_ice._model.resources import chunks_in_cache
from sklearn_ice._model.responses import responses

_FROM_MODEL = "_sklearn_ice_from_model"
_NUMBERS_AT_ONCE = 2**19


class Head(NamedTuple):
    """One of the arrays that a model returns."""

    name: Any  # its key in a dict or a named tuple
    labels: list[Any] | None  # its columns, if it is a frame
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Predictor:
    estimator: Any
    method: str
    call: Callable[..., Any]
    # Batches repeat rows, and repeated labels break a join, so they are kept only if read.
    reads_index: bool = False
    matches_labels: bool = False  # whether it returns the rows in another order, under their labels
    # Keywords for the model that are the same for every row; a table carries the others.
    params: Mapping[str, Any] = field(default_factory=dict)
    # Recomputes derived columns. To an engine it is a step that is not known.
    derive: Callable[[Table], Table] | None = None
    remark: str | None = None  # see `Quantity`

    @classmethod
    def of(cls, estimator: Any, method: str) -> "Predictor":
        available = offered_by(estimator)
        method = next(iter(available)) if method == "auto" else method
        if method not in available:
            raise ValueError(
                f"{type(estimator).__name__} does not offer response_method={method!r}. "
                f"Use 'auto' or {listing(available)}."
            )
        return cls(estimator, method, available[method])

    @property
    def keywords(self) -> set[str]:
        """The names of the `params` that the user chose for the model."""
        return {*self.params} - ({"times"} if self.method == "survival" else set())

    @property
    def label_values(self) -> np.ndarray | None:
        """For predicted classes, the number that stands for each: its label, or else its rank."""
        classes = classes_of(self.estimator) if self.method == "predict" else None
        if not isinstance(classes, np.ndarray):
            return None
        if classes.dtype.kind not in "biuf" or final_adapter(self.estimator).predicts_positions:
            return np.arange(len(classes))
        return classes.astype(float)

    def predict(self, table: Table) -> np.ndarray:
        """Floats of shape (n_rows, n_columns). The model may write into `table`: pass a copy."""
        return self.joined(self.heads(table))

    def joined(self, heads: list[Head]) -> np.ndarray:
        parts = [head.values for head in heads]
        matrix = parts[0] if len(parts) == 1 else np.hstack(parts)
        if self.method == "predict_proba" and matrix.shape[1] == 1:
            classes = classes_of(self.estimator)
            if classes is None or len(classes) == 2:
                # As scikit-learn would. If these are no probabilities, Outputs drops the first.
                return np.hstack([1 - matrix, matrix])
        return matrix

    def heads(self, table: Table) -> list[Head]:
        """What the model returns, with the names that it gives."""
        size = len(table) if table.layout is None else _rows_at_once(table.layout.row_size)
        if len(table) <= size:
            return self._heads(table)
        size = ceil(len(table) / ceil(len(table) / size))  # even, since a network compiles for each
        batches = [self._heads(table[rows]) for rows in gen_batches(len(table), size)]
        return [
            parts[0]._replace(values=np.concatenate([one.values for one in parts]))
            for parts in zip(*batches)
        ]

    def _heads(self, table: Table) -> list[Head]:
        table = table if self.reads_index else table.without_index()
        try:
            table = table if self.derive is None else self.derive(table)
            with chunks_in_cache(final_step(self.estimator)):
                returned = self.call(table.for_model, **self.params, **table.row_params)
        except Exception as error:
            vars(error)[_FROM_MODEL] = True
            if self.keywords:
                error.add_note(
                    f"Of predict_params, {listing(sorted(self.keywords))} went to the model as "
                    "given. Only a list or an array with one entry for each row of X follows "
                    "its rows."
                )
            raise
        if self.matches_labels:
            returned = returned.loc[table.index_at(np.arange(len(table)))]
        return [
            Head(name, _labels(part), self._as_matrix(part, len(table), table.layout is not None))
            for name, part in _named_parts(returned, len(table))
        ]

    def _as_matrix(self, returned: Any, n_rows: int, may_be_sequence: bool) -> np.ndarray:
        if is_instance(returned, "torch", "Tensor"):
            returned = returned.numpy(force=True)
        array = np.asarray(returned.toarray() if hasattr(returned, "toarray") else returned)
        if n_rows == 1 and array.ndim < 2 and returned is not None:  # some models squeeze one row
            array = array.reshape(1, -1)
        is_padded = set(array.shape[2:]) == {1} and array.shape[1] <= 2
        if is_padded or (array.ndim == 3 and may_be_sequence):
            array = array.reshape(len(array), -1)
        if array.ndim not in (1, 2) or len(array) != n_rows or not array.size:
            raise ValueError(
                f"The model returned predictions of shape {array.shape} for {n_rows} rows. "
                f"It must return shape ({n_rows},) or ({n_rows}, n_outputs): wrap it in a "
                "function that does."
            )
        array = array.reshape(n_rows, -1)
        if array.dtype.kind == "f":
            return array
        if array.dtype.kind not in "biu" and (label_values := self.label_values) is not None:
            ranks = pd.Index(classes_of(self.estimator)).get_indexer(array.ravel())
            if (ranks >= 0).all():
                return label_values[ranks].reshape(array.shape).astype(float)
        try:
            return array.astype(float, casting="unsafe" if array.dtype.kind == "O" else "same_kind")
        except (TypeError, ValueError):
            first = array[0, 0]
            shown = listing([first[:40]]) if isinstance(first, str) else f"a {type(first).__name__}"
            cure = (
                "Wrap the model in a function that evaluates them at some points"
                if callable(first)
                else "Use its probabilities, or wrap it in a function that returns numbers"
            )
            raise ValueError(
                f"The model's predictions are not numbers (one is {shown}). {cure}."
            ) from None


def _rows_at_once(row_size: int) -> int:
    """A network holds many times the size of its inputs, so large rows come in small batches."""
    return int(np.clip(_NUMBERS_AT_ONCE // row_size, 16, 2**16))


def raised_by_model(error: Exception) -> bool:
    """Whether the error comes from the user's own code, and is no refusal of ours."""
    return _FROM_MODEL in vars(error)


def offered_by(estimator: Any) -> Responses:
    if available := responses(estimator):
        return available
    others = [name for name in dir(estimator) if name.startswith(("predict_", "score_samples"))]
    raise TypeError(
        f"{type(estimator).__name__} cannot predict. Pass a fitted model with predict, "
        "predict_proba or decision_function, or a function of X"
        + (f", such as one of its methods {listing(others)}." if others else ".")
    )


def _named_parts(returned: Any, n_rows: int) -> list[tuple[Any, Any]]:
    if isinstance(returned, tuple) and hasattr(returned, "_asdict"):
        returned = returned._asdict()
    if isinstance(returned, Mapping) and returned:
        return list(returned.items())
    if isinstance(returned, list | tuple) and returned:
        if all(getattr(part, "shape", ())[:1] == (n_rows,) for part in returned):
            return [(None, part) for part in returned]
        if isinstance(returned[0], Mapping):  # a record for each row
            return [(None, pd.DataFrame(returned))]
    return [(None, returned)]


def _labels(part: Any) -> list[Any] | None:
    labels = as_table(part).labels if hasattr(part, "columns") else None
    return None if labels == list(range(len(labels or ()))) else labels
