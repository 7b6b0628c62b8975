"""What a model is, and how to ask it."""

from sklearn_ice._model.identity import exact_type
from sklearn_ice._model.libraries import classes_of, final_adapter, first_adapter, network_of
from sklearn_ice._model.libraries.keras import input_names
from sklearn_ice._model.libraries.lightgbm import lightgbm_objective
from sklearn_ice._model.outputs import PROBABILITY_FLOOR, Outputs
from sklearn_ice._model.parts import final_step
from sklearn_ice._model.predictor import Head, Predictor, raised_by_model
from sklearn_ice._model.request import Request
from sklearn_ice._model.resources import (
    is_cheap_to_call,
    is_thread_safe,
    libraries_in,
    own_threads,
    working_width,
)
from sklearn_ice._model.stand_ins import holds_network

__all__ = [
    "PROBABILITY_FLOOR",
    "Head",
    "Outputs",
    "Predictor",
    "Request",
    "classes_of",
    "exact_type",
    "final_adapter",
    "final_step",
    "first_adapter",
    "holds_network",
    "input_names",
    "is_cheap_to_call",
    "is_thread_safe",
    "libraries_in",
    "lightgbm_objective",
    "network_of",
    "own_threads",
    "raised_by_model",
    "working_width",
]
