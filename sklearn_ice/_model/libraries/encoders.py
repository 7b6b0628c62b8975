"""The encoders of category_encoders, feature-engine and skrub, which keep levels their own way."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn_ice._model.adapter import Adapter
from sklearn_ice._model.identity import library_of


class Encoders(Adapter):
    @staticmethod
    def recognises(model: Any) -> bool:
        is_known = library_of(type(model)) in ("category_encoders", "feature_engine", "skrub")
        return is_known and not hasattr(model, "predict")

    def levels_by_name(self) -> Mapping[Any, Sequence[Any]]:
        step = self.model
        library = library_of(type(self.model))
        if library == "feature_engine":
            return {name: list(known) for name, known in getattr(step, "encoder_dict_", {}).items()}
        if library == "skrub":
            by_name = step.transformers_ if type(step).__name__ == "TableVectorizer" else {}
            return {
                name: x.categories_[0] for name, x in by_name.items() if hasattr(x, "categories_")
            }
        ordinal = getattr(step, "ordinal_encoder", None) or step
        mappings = ordinal.mapping if type(ordinal).__name__ == "OrdinalEncoder" else ()
        return {one["col"]: list(one["mapping"].keys()) for one in mappings}
