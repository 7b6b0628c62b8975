"""scikit-learn's MLPClassifier, which keeps its logits to itself."""

import copy
from typing import Any

from sklearn_ice._model.adapter import Adapter, Responses
from sklearn_ice._model.identity import exact_type


class Perceptron(Adapter):
    @staticmethod
    def recognises(model: Any) -> bool:
        return exact_type(model) == "sklearn.MLPClassifier"

    def responses(self) -> Responses:
        return super().responses() | {"decision_function": self._logits}

    def _logits(self, X: Any) -> Any:
        headless = copy.copy(self.model)
        headless.out_activation_ = "identity"
        return headless._forward_pass_fast(X)
