"""What the user asks of a model, checked before the first prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._model.checks import check_columns, check_fitted
from sklearn_ice._model.keras import quietened
from sklearn_ice._model.outputs import Outputs, check_class_target
from sklearn_ice._model.predictor import Predictor


@dataclass(frozen=True, kw_only=True)
class Request:
    """See `individual_conditional_expectation`."""

    response_method: str = "auto"
    output_scale: str = "auto"
    predict_params: Mapping[str, Any] | None = None
    target: Any = None
    target_names: Sequence[Any] | None = None

    def prepare(self, estimator: Any, table: Table) -> tuple[Predictor, Table]:
        """How to ask the model, and the table with the keywords that follow its rows."""
        check_fitted(estimator)
        predictor = Predictor.of(quietened(estimator), self.response_method)
        check_columns(estimator, table)
        check_class_target(predictor, self.target, self.target_names)
        return predictor, table

    def outputs(self, predictor: Predictor, table: Table, sample: np.ndarray) -> Outputs:
        """Every output of the model, given its prediction for a few rows of the table."""
        return Outputs.of(
            predictor,
            sample,
            self.target_names,
            log_odds=self.response_method == "log_odds",
            has_target=self.target is not None,
        )
