"""Faults that can be named before the first prediction."""

import re
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from sklearn_ice._data import Table
from sklearn_ice._messages import listing
from sklearn_ice._model import keras
from sklearn_ice._model.identity import exact_type, final_step, is_instance, look_through

_MADE_UP_NAME = re.compile(r"(Column_)?\d+")


def check_fitted(model: Any) -> None:
    if isinstance(model, type):
        raise TypeError(f"{model.__name__} is a class. Pass a fitted instance of it.")
    if not _is_fitted(final_step(model)):
        raise NotFittedError(
            f"This {type(model).__name__} is not fitted. Call its fit method first "
            "(a search also needs refit=True)."
        )


def _is_fitted(model: Any) -> bool:
    if keras.is_network(model):
        return model.built
    if keras.is_wrapper(model):
        return hasattr(model, "model_")
    if is_instance(model, "catboost", "CatBoost"):
        return model.is_fitted()
    if not (isinstance(model, BaseEstimator) and hasattr(model, "fit")):
        return True
    if exact_type(model).startswith("sklearn.") and type(model).__name__.endswith("SearchCV"):
        return False  # final_step would have looked through a fitted one
    if not model.fit.__module__.startswith(("sklearn.", "xgboost", "lightgbm")):
        return True  # a user's own estimator need not mark its state as these libraries do
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def check_columns(model: Any, table: Table) -> None:
    """Some libraries silently read reordered columns by position."""
    model = look_through(model)
    expected, given = _fitted_names(model), table.labels or []
    if expected and given and all(isinstance(label, str) for label in given):
        # LightGBM writes spaces as underscores.
        wanted, held = ({str(x).replace(" ", "_"): x for x in names} for names in (expected, given))
        faults = [
            f"{verb} {listing(names)}"
            for verb, names in (
                ("lacks", [name for key, name in wanted.items() if key not in held]),
                ("has the extra", [name for key, name in held.items() if key not in wanted]),
            )
            if names
        ]
        if list(wanted) != list(held):
            raise ValueError(
                f"X does not have the columns that the model was fitted on: it "
                f"{' and '.join(faults) or 'has them in another order'}. "
                f"Pass these columns in this order: {listing(expected)}."
            )
    width = _fitted_width(model, table)
    if width and width != table.shape[1]:
        raise ValueError(
            f"X has {table.shape[1]} columns, but the model was fitted on {width} features. "
            "Pass the columns that it was fitted on."
        )


def _fitted_names(model: Any) -> list[Any]:
    if is_instance(model, "lightgbm", "Booster"):
        names = model.feature_name()
    elif is_instance(model, "xgboost", "Booster"):
        names = model.feature_names
    elif is_instance(model, "catboost", "CatBoost"):
        names = model.feature_names_
    else:
        names = getattr(model, "feature_names_in_", None)
    if names is None or all(_MADE_UP_NAME.fullmatch(str(name)) for name in names):
        return []
    return list(names)


def _fitted_width(model: Any, table: Table) -> int | None:
    if keras.is_network(model):
        return keras.input_width(model, table)
    if is_instance(model, "lightgbm", "Booster"):
        return model.num_feature()
    if is_instance(model, "xgboost", "Booster"):
        return model.num_features()
    return getattr(model, "n_features_in_", None)
