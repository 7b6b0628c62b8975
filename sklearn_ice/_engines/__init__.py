"""Engines turn rows into curves. The last resort, which serves any model, is to call it."""

from sklearn_ice._engines.base import (
    TOLERANCE,
    Blocks,
    Engine,
    Entry,
    Job,
    Sweep,
    UnsupportedModel,
    rows_within_budget,
)
from sklearn_ice._engines.batched import Batched, batch_size
from sklearn_ice._engines.declared import Declared, declared_by
from sklearn_ice._engines.pipeline import past_known_steps
from sklearn_ice._engines.pipeline.tap import tapped
from sklearn_ice._engines.registry import METHODS, build
from sklearn_ice._engines.rounding import ExactFallback
from sklearn_ice._engines.shapes import Form, Shape, shape_of
from sklearn_ice._engines.splits import check_splits, find_splits

__all__ = [
    "METHODS",
    "TOLERANCE",
    "Batched",
    "Blocks",
    "Declared",
    "Engine",
    "Entry",
    "ExactFallback",
    "Form",
    "Job",
    "Shape",
    "Sweep",
    "UnsupportedModel",
    "batch_size",
    "build",
    "check_splits",
    "declared_by",
    "find_splits",
    "past_known_steps",
    "rows_within_budget",
    "shape_of",
    "tapped",
]
