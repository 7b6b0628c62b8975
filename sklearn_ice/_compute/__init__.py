"""A checked problem, and the evaluator that runs engines on it."""

from sklearn_ice._compute.evaluator import Evaluator, Piece, Reducer
from sklearn_ice._compute.jobs import Path
from sklearn_ice._compute.options import Options
from sklearn_ice._compute.problem import Problem
from sklearn_ice._compute.progress import Progress

__all__ = ["Evaluator", "Options", "Path", "Piece", "Problem", "Progress", "Reducer"]
