"""The `labels` argument: the reader's words for features, their levels, and what is predicted."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sklearn_ice._analysis.rules import Name, Rule
from sklearn_ice._features import Schema
from sklearn_ice._formats import level_text
from sklearn_ice._messages import unknown
from sklearn_ice._result import ICEResult

_QUANTITY = "prediction"  # the key for what the curves show


@dataclass(frozen=True)
class Labels:
    features: Mapping[Hashable, str] = field(default_factory=dict)
    levels: Mapping[Hashable, Mapping[str, str]] = field(default_factory=dict)  # by `level_text`
    outputs: Mapping[str, str] = field(default_factory=dict)
    quantity: str | None = None

    @classmethod
    def read(cls, given: Any, schema: Schema, outputs: list[str]) -> Self:
        """`outputs` has the names of all that the model gives. A feature's name comes first."""
        if not isinstance(given, Mapping | None):
            raise ValueError(f"labels must be a dict; got {given!r}.")
        features = {}
        levels: dict[Hashable, dict[str, str]] = {}
        others = {}
        for key, text in (given or {}).items():
            if isinstance(key, tuple) and len(key) == 2 and key not in schema:
                key, text = key[0], {key[1]: text}
            if isinstance(text, Mapping):
                named = {level_text(level): str(one) for level, one in text.items()}
                levels.setdefault(schema[key].name, {}).update(named)
            elif key in schema or type(key) is int:
                features[schema[key].name] = str(text)
            elif str(key) in (_QUANTITY, *outputs):
                others[str(key)] = str(text)
            elif str(key).removeprefix("class ") in outputs:  # as a figure writes a number
                others[str(key).removeprefix("class ")] = str(text)
            else:
                known = [*schema.names, _QUANTITY, *outputs]
                raise ValueError(f"labels: {unknown('feature or output', key, known)}")
        quantity = others.pop(_QUANTITY, None)
        return cls(features, levels, others, quantity)

    def of(self, feature: Hashable) -> str:
        return self.features.get(feature, str(feature))

    def of_level(self, feature: Hashable, text: str) -> str:
        return self.levels.get(feature, {}).get(text, text)

    def on_result(self, result: ICEResult) -> ICEResult:
        """The result with its outputs and its quantity renamed."""
        if not (self.outputs or self.quantity):
            return result
        outputs = (replace(x, name=self.outputs.get(x.name, x.name)) for x in result.outputs)
        quantity = result.quantity
        if self.quantity:
            is_alone = len(result.outputs) == 1
            quantity = replace(quantity, label=self.quantity, label_names_output=is_alone)
        return replace(result, outputs=tuple(outputs), quantity=quantity)

    def on_rule(self, rule: Rule) -> Rule:
        pieces: list[Any] = []
        feature = None
        for piece in rule:
            if isinstance(piece, Name):
                feature = piece.feature
                piece = self.of(feature)
            elif isinstance(piece, tuple):
                piece = tuple(self.of_level(feature, level) for level in piece)
            pieces.append(piece)
        return tuple(pieces)
