"""glum, which counts a categorical column once for each level."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn_ice._data import Table
from sklearn_ice._model.adapter import Adapter, Meaning
from sklearn_ice._model.identity import is_instance


class Glum(Adapter):
    offsets = ("offset", "sample_weight")

    @staticmethod
    def recognises(model: Any) -> bool:
        return is_instance(
            model, "glum", "GeneralizedLinearRegressor", "GeneralizedLinearRegressorCV"
        )

    def meaning(self, method: str, rows: Table) -> Meaning | None:
        is_binomial = is_instance(self.model.family_instance, "glum", "BinomialDistribution")
        return "probability" if is_binomial else None

    @property
    def has_log_link(self) -> bool:
        return is_instance(self.model.link_instance, "glum", "LogLink")

    def is_fitted(self) -> bool:
        return hasattr(self.model, "coef_")

    def columns(self) -> Sequence[Any] | None:
        return list(
            getattr(self.model, "_feature_dtypes_", None) or dict.fromkeys(self.model.term_names_)
        )

    @property
    def formula(self) -> Any:
        return self.model.formula

    def levels_by_name(self) -> Mapping[Any, Sequence[Any]]:
        return getattr(self.model, "categorical_levels_", None) or super().levels_by_name()

    def check_table(self, table: Table) -> None:
        if self.formula is None or table.labels is None:
            super().check_table(table)
