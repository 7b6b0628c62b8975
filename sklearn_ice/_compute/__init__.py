"""Checked options, data and models, and the evaluator that runs engines on them."""

from sklearn_ice._compute.dataset import Dataset
from sklearn_ice._compute.evaluator import Evaluator, Plan
from sklearn_ice._compute.grids import Grids
from sklearn_ice._compute.jobs import SweepValues
from sklearn_ice._compute.model import CheckedModel
from sklearn_ice._compute.options import Options
from sklearn_ice._compute.tasks import LARGEST_BLOCK, Piece, Reducer

__all__ = [
    "LARGEST_BLOCK",
    "CheckedModel",
    "Dataset",
    "Evaluator",
    "Grids",
    "Options",
    "Piece",
    "Plan",
    "Reducer",
    "SweepValues",
]
