"""Results: plain data, with no model in it, from which every figure and analysis is made.

Pickles name `restore`, and those of release 0.1 name `Curves` and `ICEResult`, in this module.
"""

from sklearn_ice._result.axis import Axis
from sklearn_ice._result.centring import Centring, check_centring
from sklearn_ice._result.curves import Curves, LocalEffects, Measured, Surface
from sklearn_ice._result.decision import Decision
from sklearn_ice._result.outcomes import Grouping, Outcomes
from sklearn_ice._result.part import Part, restore
from sklearn_ice._result.reason import Reason
from sklearn_ice._result.result import ICEResult
from sklearn_ice._result.setting import (
    CLASS_SCALES,
    ENGINE_ROUNDING,
    Entry,
    Output,
    Quantity,
    Sample,
    Scope,
)
from sklearn_ice._result.storage import MAX_BYTES

__all__ = [
    "CLASS_SCALES",
    "ENGINE_ROUNDING",
    "MAX_BYTES",
    "Axis",
    "Centring",
    "Curves",
    "Decision",
    "Entry",
    "Grouping",
    "ICEResult",
    "LocalEffects",
    "Measured",
    "Outcomes",
    "Output",
    "Part",
    "Quantity",
    "Reason",
    "Sample",
    "Scope",
    "Surface",
    "check_centring",
    "restore",
]
