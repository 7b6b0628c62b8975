"""FLAML, whose column names and count are those after its own preprocessing."""

from typing import Any

from sklearn_ice._data import Table
from sklearn_ice._model.adapter import Adapter
from sklearn_ice._model.identity import is_instance


class Flaml(Adapter):
    @staticmethod
    def recognises(model: Any) -> bool:
        return is_instance(model, "flaml", "AutoML")

    def is_fitted(self) -> bool:
        return self.model.model is not None

    def check_table(self, table: Table) -> None:
        """It picks the columns that it needs by name."""
