"""What a model is, and how to ask it."""

from sklearn_ice._model.identity import exact_type, look_through
from sklearn_ice._model.keras import holds_network
from sklearn_ice._model.outputs import Outputs
from sklearn_ice._model.predictor import Predictor
from sklearn_ice._model.request import Request
from sklearn_ice._model.resources import is_cheap_to_call, own_threads, working_width

__all__ = [
    "Outputs",
    "Predictor",
    "Request",
    "exact_type",
    "holds_network",
    "is_cheap_to_call",
    "look_through",
    "own_threads",
    "working_width",
]
