"""The scikit-learn wrappers of scikeras and of Keras itself."""

import copy
from collections.abc import Collection
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._model.adapter import Adapter, Expected, Meaning, Responses, Threshold
from sklearn_ice._model.identity import exact_type, is_instance
from sklearn_ice._model.libraries.keras import Keras, predict_batch
from sklearn_ice._model.libraries.keras_heads import head_of, meaning_of

_TARGET_ENCODERS = ("scikeras.ClassifierLabelEncoder", "scikeras.RegressorTargetEncoder")


class KerasWrapper(Adapter):
    advice_on_fitting = (
        "Call its fit method, or initialize(X, y) if its network is trained already; or pass that "
        "network itself."
    )

    @staticmethod
    def recognises(model: Any) -> bool:
        return is_instance(model, "scikeras.wrappers", "BaseWrapper") or is_instance(
            model, "keras.wrappers", "SKLearnClassifier", "SKLearnRegressor"
        )

    @property
    def network(self) -> Any:
        inner = getattr(self.model, "model_", None)
        return inner.network if isinstance(inner, _QuietNetwork) else inner

    def responses(self) -> Responses:
        found = super().responses()
        # Keras's own wrapper gives the network's probabilities under the other name.
        if "decision_function" in found and self._of_network() == "probability":
            return {"predict_proba": found["decision_function"]} | found
        return found

    def stand_in(self) -> Any:
        if not self.is_fitted():
            return self.model
        twin = copy.copy(self.model)
        twin.model_ = _QuietNetwork(self.network)
        if getattr(twin, "X_dtype_", None) == np.float32:
            twin.X_dtype_ = np.dtype(float)  # scikeras would refuse what Keras just casts
        return twin

    def inputs(self) -> list[Expected]:
        """An encoder of the wrapper's own may stand between X and the network."""
        if not self.is_fitted():
            return []
        is_direct = not exact_type(self.model).startswith("scikeras.") or self.is_stock
        return Keras(self.network).inputs() if is_direct else [Expected(None, None, True)]

    def hidden_widths(self) -> list[int]:
        return Keras(self.network).hidden_widths()

    @property
    def is_stock(self) -> bool:
        """scikeras's own encoders only reshape a network's output, or pick a class."""
        if not exact_type(self.model).startswith("scikeras."):
            return False
        encoder = self.model.feature_encoder_
        keeps_inputs = exact_type(encoder) == "sklearn.FunctionTransformer" and encoder.func is None
        return keeps_inputs and exact_type(self.model.target_encoder_) in _TARGET_ENCODERS

    def meaning(self, method: str, rows: Table) -> Meaning | None:
        return None if method == "predict" else self._of_network()

    def _of_network(self) -> Meaning | None:
        """The wrapper says that it classifies, whatever its loss."""
        is_squashed = head_of(self.network) in ("sigmoid", "softmax")
        return "probability" if is_squashed else meaning_of(self.network)

    @property
    def loss(self) -> str:
        return Keras(self.network).loss

    def why_not_mean(self) -> str | None:
        return Keras(self.network).why_not_mean()

    def epsilon(self) -> float:
        return Keras(self.network).epsilon()

    def threshold(self) -> Threshold | None:
        """Both wrappers turn at 0.5, even if that is a logit."""
        return Threshold(0.5, is_score=self._of_network() in ("logit", "binary logit"))

    def is_fitted(self) -> bool:
        return self.network is not None

    def check_keywords(self, names: Collection[str], per_row: Collection[str]) -> None:
        self.refuse_other_offsets(per_row)


class _QuietNetwork:
    """Stands in for a wrapper's network, and predicts in one silent batch."""

    def __init__(self, network: Any) -> None:
        self.network = network

    def predict(self, x: Any, **_: Any) -> Any:
        return predict_batch(self.network, x)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.network(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "network"), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _QuietNetwork, (self.network,)
