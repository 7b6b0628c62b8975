"""One offline page for a model review.

data (findings, and what is drawn) -> summary, with its payload -> the templates in page/
"""

from sklearn_ice._report.report import ICEReport

__all__ = ["ICEReport"]
