"""Find the rows that offend a check: `run_check(source, check)` gives `Answer`s, as plain data."""

from sklearn_ice._audit.answers import Answer, run_check
from sklearn_ice._audit.checks import Check, read_checks
from sklearn_ice._audit.of_model import ModelSource
from sklearn_ice._audit.of_result import ResultSource
from sklearn_ice._audit.source import CannotCheck, Source

__all__ = [
    "Answer",
    "CannotCheck",
    "Check",
    "ModelSource",
    "ResultSource",
    "Source",
    "read_checks",
    "run_check",
]
