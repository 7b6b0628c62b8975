"""What the report says in words. Every number here is computed on all the rows that have curves."""

from sklearn_ice._report.findings.audits import audit
from sklearn_ice._report.findings.checks import Checks
from sklearn_ice._report.findings.finding import Finding, as_table
from sklearn_ice._report.findings.observations import Observer
from sklearn_ice._report.findings.survey import Survey

__all__ = ["Checks", "Finding", "Observer", "Survey", "as_table", "audit"]
