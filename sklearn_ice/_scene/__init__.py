"""What a figure says, as plain data. Every statistic of a figure is computed here.

A `Stage` makes single panels of a result or a comparison. `scene_of` puts those of one figure
together. Renderers choose the ink and compute nothing.
"""

from sklearn_ice._scene.choices import Choices, kinds_for
from sklearn_ice._scene.coloring import SAFE_COLORS, Coloring, Group
from sklearn_ice._scene.limits import Limits, percent_text, percent_ticks, union
from sklearn_ice._scene.overlay import Claim, check_overlay, claim_of
from sklearn_ice._scene.panels import Band, CurvePanel, Highlight, Layer, PairPanel, Panel
from sklearn_ice._scene.ruler import MISSING_GAP, Ruler
from sklearn_ice._scene.scene import Contents, Scene, contents_of, scene_of
from sklearn_ice._scene.stage import FEW_ROWS, Stage, results_of

__all__ = [
    "FEW_ROWS",
    "MISSING_GAP",
    "SAFE_COLORS",
    "Band",
    "Choices",
    "Claim",
    "Coloring",
    "Contents",
    "CurvePanel",
    "Group",
    "Highlight",
    "Layer",
    "Limits",
    "PairPanel",
    "Panel",
    "Ruler",
    "Scene",
    "Stage",
    "check_overlay",
    "claim_of",
    "contents_of",
    "kinds_for",
    "percent_text",
    "percent_ticks",
    "results_of",
    "scene_of",
    "union",
]
