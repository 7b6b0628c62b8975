"""Steps of other libraries that treat each named column of a frame by itself."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from sklearn_ice._engines.base import UnsupportedModel
from sklearn_ice._model import exact_type

# The input column behind each output whose name is new, and the inputs whose values are reworked.
_Reworking = tuple[dict[Hashable, Hashable], Any]


def columns_of(step: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each output column: the position of its input, and whether it keeps that one's order."""
    made_from, reworked = STEPS[exact_type(step)](step)
    positions = {name: position for position, name in enumerate(step.feature_names_in_)}
    inputs = [made_from.get(name, name) for name in step.get_feature_names_out()]
    if not set(inputs) <= set(positions):
        raise UnsupportedModel(f"the step {type(step).__name__} makes columns of unknown origin")
    keeps_order = [name not in reworked for name in inputs]
    return np.array([positions[name] for name in inputs], int), np.array(keeps_order, bool)


def _encoder(step: Any) -> _Reworking:
    # A function for unknown levels is shown whole columns, and a composite joins several.
    takes_function = callable(step.handle_unknown) or callable(step.handle_missing)
    if takes_function or getattr(step, "composite_cols", None):
        raise UnsupportedModel(f"this {type(step).__name__} may mix columns")
    return {}, step.cols


def _expanding_encoder(step: Any) -> _Reworking:
    made_from = {name: one["col"] for one in step.mapping for name in one["mapping"].columns}
    return made_from, _encoder(step)[1]


def _vectorizer(step: Any) -> _Reworking:
    """What it passes through is only cast to single precision, which keeps the order."""
    kinds = {name: exact_type(transformer) for name, transformer in step.transformers_.items()}
    return step.output_to_input_, [name for name in kinds if kinds[name] != "skrub.PassThrough"]


def _of_variables(step: Any) -> _Reworking:
    return {}, step.variables_


def _dummies(step: Any) -> _Reworking:
    levels = step.encoder_dict_.items()
    return {f"{name}_{level}": name for name, known in levels for level in known}, step.variables_


def _indicators(step: Any) -> _Reworking:
    return {f"{name}_na": name for name in step.variables_}, step.variables_


def _selector(step: Any) -> _Reworking:
    return {}, ()


STEPS: dict[str, Callable[[Any], _Reworking]] = {
    f"{library}.{name}": describe
    for library, describe, names in [
        (
            "category_encoders",
            _encoder,
            """CatBoostEncoder CountEncoder GLMMEncoder JamesSteinEncoder LeaveOneOutEncoder
            MEstimateEncoder OrdinalEncoder QuantileEncoder TargetEncoder WOEEncoder""",
        ),
        ("category_encoders", _expanding_encoder, "BaseNEncoder BinaryEncoder OneHotEncoder"),
        (
            "feature_engine",
            _of_variables,
            """ArbitraryDiscretiser ArbitraryNumberImputer ArbitraryOutlierCapper BoxCoxTransformer
            CategoricalImputer CountFrequencyEncoder DecisionTreeDiscretiser DecisionTreeEncoder
            EndTailImputer EqualFrequencyDiscretiser EqualWidthDiscretiser LogCpTransformer
            LogTransformer MeanEncoder MeanMedianImputer OrdinalEncoder PowerTransformer
            RareLabelEncoder Winsorizer WoEEncoder YeoJohnsonTransformer""",
        ),
        ("feature_engine", _dummies, "OneHotEncoder"),
        ("feature_engine", _indicators, "AddMissingIndicator"),
        (
            "feature_engine",
            _selector,
            "DropConstantFeatures DropCorrelatedFeatures DropDuplicateFeatures DropFeatures",
        ),
        ("skrub", _vectorizer, "TableVectorizer"),
    ]
    for name in names.split()
}
