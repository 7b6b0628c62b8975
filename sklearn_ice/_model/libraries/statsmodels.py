"""The results of statsmodels' fits, which read columns by position and forget their offsets."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._data import Table, as_table
from sklearn_ice._messages import listing
from sklearn_ice._model.adapter import Adapter, Meaning, Responses
from sklearn_ice._model.identity import is_instance

_BASE = "statsmodels.base.model"
_DISCRETE = "statsmodels.discrete.discrete_model"


class Statsmodels(Adapter):
    offsets = ("exposure", "offset")

    @staticmethod
    def recognises(model: Any) -> bool:
        is_wrapped = is_instance(model, "statsmodels.base.wrapper", "ResultsWrapper")
        return is_wrapped or is_instance(model, _BASE, "Results", "Model")

    @property
    def specification(self) -> Any:
        """What statsmodels calls the model: the family and the data, without coefficients."""
        return self.model.model

    @property
    def formula(self) -> Any:
        return getattr(self.specification, "formula", None)

    @property
    def loss(self) -> str:
        return type(self.specification).__name__

    def responses(self) -> Responses:
        return {"predict": partial(_predict, self.model)}

    def meaning(self, method: str, rows: Table) -> Meaning | None:
        spec = self.specification
        gives_shares = (
            is_instance(spec, _DISCRETE, "BinaryModel")
            or is_instance(spec, "statsmodels.miscmodels.ordinal_model", "OrderedModel")
            or _is_binomial(spec)
        )
        return "probability" if gives_shares else None

    def keeps_meaning(self, params: Mapping[str, Any]) -> bool:
        return params.get("which", "mean") in ("mean", "prob", None) and not params.get("linear")

    def output_labels(self, params: Mapping[str, Any]) -> Sequence[Any]:
        spec = self.specification
        if levels := getattr(spec, "_ynames_map", None):
            return [_as_given(levels[code]) for code in sorted(levels)]
        if (
            _is_binomial(spec)
            and spec.data.orig_endog is not None
            and isinstance(spec.endog_names, list)
        ):
            return spec.endog_names[::-1]  # of two columns, a binomial fit predicts the first
        return list(getattr(spec, "labels", ()))

    def is_fitted(self) -> bool:
        return not is_instance(self.model, _BASE, "Model")

    def columns(self) -> Sequence[Any] | None:
        data = self.specification.data
        if isinstance(data.orig_exog, pd.DataFrame | pd.Series):
            return list(pd.DataFrame(data.orig_exog))
        if not is_instance(data, "statsmodels.base.data", "PandasData") or not data.xnames:
            return None
        # After remove_data, at most the coefficients have names, and not all are columns.
        names = [name for name in data.xnames if not str(name).startswith("inflate_")]
        return names[: len(names) - getattr(self.specification, "k_extra", 0)]

    def n_columns(self) -> int | None:
        exog = self.specification.exog
        return None if exog is None else exog.shape[1]

    def check_table(self, table: Table) -> None:
        spec = self.specification
        if self.formula is not None:
            return
        constant = getattr(spec.data, "const_idx", None)
        names = self.columns()
        if constant is not None and table.shape[1] + 1 == self.n_columns():
            name = "const" if names is None else names[int(constant)]
            if name not in (table.labels or ()):
                raise ValueError(
                    f"X has one column fewer than the fit, which had the constant column "
                    f"{listing([name])}. Pass statsmodels.api.add_constant(X, has_constant='add')."
                )
        super().check_table(table)

    @property
    def has_log_link(self) -> bool:
        link = getattr(getattr(self.specification, "family", None), "link", None)
        return type(link).__name__ == "Log" or is_instance(
            self.specification, _DISCRETE, "CountModel"
        )

    def fitted_offsets(self) -> list[str]:
        spec = self.specification
        return [
            name
            for name in self.offsets
            if np.any(getattr(spec, name, None)) or getattr(spec, f"_has_{name}", False)
        ]


def _is_binomial(specification: Any) -> bool:
    family = getattr(specification, "family", None)
    return is_instance(family, "statsmodels.genmod.families", "Binomial")


def _as_given(level: Any) -> Any:
    """A multinomial fit keeps numeric classes as text."""
    number = re.fullmatch(r"-?(?:0|[1-9]\d*)(\.\d+)?", str(level))
    return level if number is None else (float if number[1] else int)(level)


def _predict(fit: Any, X: Any, **params: Any) -> Any:
    table = as_table(X)
    if Statsmodels(fit).formula is None:
        X = table.to_floats()  # booleans beside floats would become objects
    elif isinstance(X, pd.DataFrame):
        X = table.without_index().native  # rows with gaps are put back by their labels
    elif table.labels:
        X = pd.DataFrame({name: table.column(j).to_numpy() for j, name in enumerate(table.labels)})
    for name in params.keys() & set(Statsmodels.offsets):
        if not np.ptp(params[name]):  # some models take only one number, or a column
            params[name] = params[name].flat[0]
    predicted = fit.predict(exog=X, **params)
    return np.asarray(getattr(predicted, "predicted_values", predicted))
