"""Fast, exact Individual Conditional Expectation (ICE) curves for any fitted model."""

from sklearn_ice._analysis.clusters import cluster_curves
from sklearn_ice._analysis.interaction import h_statistic
from sklearn_ice._analysis.reversals import find_reversals
from sklearn_ice._analysis.subgroups import find_subgroups
from sklearn_ice._analysis.summary import summarize_features
from sklearn_ice._analysis.support import estimate_support
from sklearn_ice._compute import individual_conditional_expectation
from sklearn_ice._plot.display import ICEDisplay
from sklearn_ice._result import Curves, ICEResult

__all__ = [
    "Curves",
    "ICEDisplay",
    "ICEResult",
    "cluster_curves",
    "estimate_support",
    "find_reversals",
    "find_subgroups",
    "h_statistic",
    "individual_conditional_expectation",
    "summarize_features",
]
