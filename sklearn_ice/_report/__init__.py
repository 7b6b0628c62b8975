"""One offline page for a model review.

sources -> review (findings, and what is drawn) -> payload -> page/
"""

from sklearn_ice._report.report import ICEReport

__all__ = ["ICEReport"]
