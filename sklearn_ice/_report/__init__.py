"""One offline page for a model review.

`review` computes, and is the only step that asks a model. `disclosure` chooses what of that may be
told. `summary` lays it out as one plain dict, which the templates in page/ write.
"""

from sklearn_ice._report.report import ICEReport

__all__ = ["ICEReport"]
