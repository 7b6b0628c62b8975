"""What a figure says, as plain data. Every statistic of a figure is computed here.

A `PanelBuilder` makes single panels of a result or a comparison. `scene_of` puts those of one
figure together. The display chooses the ink and computes nothing.
"""

from sklearn_ice._analysis.labels import Labels
from sklearn_ice._scene.axis_view import AxisView, Slot, Tick, axis_view
from sklearn_ice._scene.builder import FEW_ROWS, THIN_BIN, PanelBuilder, results_of
from sklearn_ice._scene.coloring import SAFE_COLORS, Coloring, Group
from sklearn_ice._scene.contents import Contents, contents_of
from sklearn_ice._scene.limits import Limits, opened, percent_text, percent_ticks, union
from sklearn_ice._scene.options import PlotOptions, kinds_for
from sklearn_ice._scene.overlay import AxisSpec, axis_spec, check_overlay
from sklearn_ice._scene.panels import Band, CurvePanel, Highlight, ModelCurves, PairPanel, Panel
from sklearn_ice._scene.scale import MOST_LEVELS, Scale, apart_shares
from sklearn_ice._scene.scene import Scene, scene_of

__all__ = [
    "FEW_ROWS",
    "MOST_LEVELS",
    "SAFE_COLORS",
    "THIN_BIN",
    "AxisSpec",
    "AxisView",
    "Band",
    "Coloring",
    "Contents",
    "CurvePanel",
    "Group",
    "Highlight",
    "Labels",
    "Limits",
    "ModelCurves",
    "PairPanel",
    "Panel",
    "PanelBuilder",
    "PlotOptions",
    "Scale",
    "Scene",
    "Slot",
    "Tick",
    "apart_shares",
    "axis_spec",
    "axis_view",
    "check_overlay",
    "contents_of",
    "kinds_for",
    "opened",
    "percent_text",
    "percent_ticks",
    "results_of",
    "scene_of",
    "union",
]
