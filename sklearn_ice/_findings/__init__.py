"""Put into words what the audits and the survey of the curves have found. Nothing here computes."""

from sklearn_ice._findings.builder import FindingsBuilder
from sklearn_ice._findings.finding import Finding, as_table
from sklearn_ice._findings.observations import observations
from sklearn_ice._findings.verdicts import Unchecked, verdict

__all__ = ["Finding", "FindingsBuilder", "Unchecked", "as_table", "observations", "verdict"]
