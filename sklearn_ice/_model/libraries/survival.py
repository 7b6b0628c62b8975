"""scikit-survival and lifelines: a risk, or the probability of surviving given times."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._data import Table, to_pandas
from sklearn_ice._model.adapter import Adapter, Responses
from sklearn_ice._model.identity import is_instance, library_of


class ScikitSurvival(Adapter):
    @staticmethod
    def recognises(model: Any) -> bool:
        return is_instance(model, "sksurv.base", "SurvivalAnalysisMixin")

    @property
    def prediction_name(self) -> str:
        is_risk = getattr(self.model, "_predict_risk_score", True)
        return "risk score" if is_risk else "predicted survival time"

    def responses(self) -> Responses:
        found: Responses = {"predict": self.model.predict}
        has_function = hasattr(self.model, "predict_survival_function")
        return found | {"survival": self._survival} if has_function else found

    def hidden_widths(self) -> list[int]:
        is_forest = hasattr(self.model, "tree_") or not hasattr(self.model, "_get_baseline_model")
        return [2 * len(getattr(self.model, "unique_times_", ())) * is_forest]

    def is_fitted(self) -> bool:
        return hasattr(self.model, "n_features_in_")

    def check_times(self, times: Sequence[float]) -> None:
        _check_followed(times, self.model.unique_times_[-1])

    def _survival(self, X: Any, times: Sequence[float], **params: Any) -> np.ndarray:
        steps = steps_at(self.model, times)
        baseline = baseline_survival(self.model)
        if baseline is None or params:
            return self.model.predict_survival_function(X, return_array=True, **params)[:, steps]
        return baseline[steps] ** np.exp(self.model.predict(X))[:, None]


def steps_at(model: Any, times: Sequence[float]) -> np.ndarray:
    """Which steps of a survival function hold at these times, as it evaluates itself."""
    return (np.searchsorted(model.unique_times_, times, "right") - 1).clip(0)


def _check_followed(times: Sequence[float], last: float) -> None:
    if max(times) > last:
        raise ValueError(
            f"The model knows survival only up to time {last:g}, but times has {max(times):g}. "
            "Pass earlier times, in the unit that it was fitted with."
        )


def baseline_survival(model: Any) -> np.ndarray | None:
    """Of a proportional hazards model, whose own method makes an object for every row."""
    baseline = getattr(model, "_baseline_model", None)
    is_stock = library_of(type(model)) == "sksurv" and baseline is not None
    return baseline.baseline_survival_.y if is_stock else None  # type: ignore[union-attr]


class Lifelines(Adapter):
    @staticmethod
    def recognises(model: Any) -> bool:
        return is_instance(model, "lifelines.fitters", "RegressionFitter")

    @property
    def prediction_name(self) -> str:
        return "relative risk" if self._has_hazard else "median survival time"

    @property
    def _has_hazard(self) -> bool:
        return hasattr(self.model, "predict_partial_hazard")

    def responses(self) -> Responses:
        found: Responses = {"predict": self._predict}
        has_function = hasattr(self.model, "predict_survival_function")
        return found | {"survival": self._survival} if has_function else found

    def is_fitted(self) -> bool:
        return hasattr(self.model, "_n_examples")

    def roles(self, labels: Sequence[Any]) -> Mapping[int, str]:
        names = ("duration_col", "event_col", "entry_col", "weights_col")
        outcome = [getattr(self.model, name, None) for name in names]
        return {j: "response" for j, label in enumerate(labels) if label in outcome}

    def levels_by_name(self) -> Mapping[Any, Sequence[Any]]:
        return dict.fromkeys(self.strata(), ()) | dict(super().levels_by_name())

    def strata(self) -> Sequence[Any]:
        strata = getattr(self.model, "strata", None)
        if strata is None:
            return ()
        return strata if isinstance(strata, list) else [strata]

    def check_times(self, times: Sequence[float]) -> None:
        if not self._is_parametric:
            _check_followed(times, self.model.durations.max())

    def check_outcomes(self) -> None:
        if getattr(self.model, "entry_col", None) is not None:
            raise ValueError(
                "The model was fitted with late entry, and the share of y that survives does not "
                "allow for entry times. Leave out y."
            )

    @property
    def formula(self) -> Any:
        return getattr(self.model, "formula", None)

    def check_table(self, table: Table) -> None:
        if table.labels is None:
            raise ValueError("A lifelines model reads its columns by name. Pass X as a data frame.")

    def _predict(self, X: Any, **params: Any) -> np.ndarray:
        ask = self.model.predict_partial_hazard if self._has_hazard else self.model.predict_median
        return pd.Series(ask(_numbered(X), **params)).sort_index().to_numpy()

    def _survival(self, X: Any, times: Sequence[float], **params: Any) -> np.ndarray:
        ordered = np.sort(times)
        found = self.model.predict_survival_function(_numbered(X), times=ordered, **params)
        # An additive model answers at its own event times, whichever it is asked for.
        steps = found.index.searchsorted(times, "right") - 1
        return np.where(steps < 0, 1, found.sort_index(axis=1).to_numpy()[steps].T)

    @property
    def _is_parametric(self) -> bool:
        """Whether its survival is a formula, and so goes on beyond the last time that it saw."""
        fit = getattr(self.model, "_model", self.model)
        return is_instance(fit, "lifelines.fitters", "ParametricRegressionFitter")


def _numbered(X: Any) -> pd.DataFrame:
    """A stratified model answers stratum by stratum, under these numbers."""
    return to_pandas(X).reset_index(drop=True)
