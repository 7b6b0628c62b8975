"""What a model is, and how to ask it."""

from sklearn_ice._model.checks import check_columns, check_fitted
from sklearn_ice._model.identity import exact_type, look_through
from sklearn_ice._model.keras import holds_network, quietened
from sklearn_ice._model.outputs import Outputs, check_class_target
from sklearn_ice._model.predictor import Predictor
from sklearn_ice._model.resources import is_cheap_to_call, own_threads, working_width

__all__ = [
    "Outputs",
    "Predictor",
    "check_class_target",
    "check_columns",
    "check_fitted",
    "exact_type",
    "holds_network",
    "is_cheap_to_call",
    "look_through",
    "own_threads",
    "quietened",
    "working_width",
]
