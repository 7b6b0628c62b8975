"""Fast, exact Individual Conditional Expectation (ICE) curves for any fitted model."""

from sklearn_ice._analysis.clusters import cluster_curves
from sklearn_ice._analysis.comparison import Comparison
from sklearn_ice._analysis.outcomes import compare_outcomes
from sklearn_ice._analysis.subgroups import Subgroups, find_subgroups
from sklearn_ice._analysis.summary import summarize_features
from sklearn_ice._analysis.support import estimate_support
from sklearn_ice._audit.public import find_flips, find_reversals
from sklearn_ice._effects.average import average_effects
from sklearn_ice._effects.interaction import h_statistic
from sklearn_ice._effects.public import compare_models, individual_conditional_expectation
from sklearn_ice._findings.public import audit_model
from sklearn_ice._findings.scorer import make_audit_scorer
from sklearn_ice._plot.display import ICEDisplay
from sklearn_ice._report import ICEReport
from sklearn_ice._result import Curves, ICEResult, LocalEffects, Surface
from sklearn_ice._versions import __version__ as __version__

__all__ = [
    "Comparison",
    "Curves",
    "ICEDisplay",
    "ICEReport",
    "ICEResult",
    "LocalEffects",
    "Subgroups",
    "Surface",
    "audit_model",
    "average_effects",
    "cluster_curves",
    "compare_models",
    "compare_outcomes",
    "estimate_support",
    "find_flips",
    "find_reversals",
    "find_subgroups",
    "h_statistic",
    "individual_conditional_expectation",
    "make_audit_scorer",
    "summarize_features",
]
