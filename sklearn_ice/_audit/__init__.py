"""What a review says of a model, in sentences and counts. It covers all rows, and needs no page."""

from sklearn_ice._audit.audits import audit_models, audit_results
from sklearn_ice._audit.checks import Checks
from sklearn_ice._audit.finding import Finding, as_table
from sklearn_ice._audit.findings_builder import FindingsBuilder
from sklearn_ice._audit.observations import observations
from sklearn_ice._audit.stats import FeatureStats, batches_of

__all__ = [
    "Checks",
    "FeatureStats",
    "Finding",
    "FindingsBuilder",
    "as_table",
    "audit_models",
    "audit_results",
    "batches_of",
    "observations",
]
