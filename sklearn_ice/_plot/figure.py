"""Put panels together: shared limits, labels and legends."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from sklearn_ice._analysis.partition import Partitioner
from sklearn_ice._analysis.subgroups import subgroups_of
from sklearn_ice._analysis.support import support_of
from sklearn_ice._analysis.view import CurveView, ResultView
from sklearn_ice._plot import colors, legend
from sklearn_ice._plot.axis import CHARACTER_WIDTH, FeatureAxis, level_layout
from sklearn_ice._plot.contents import Contents
from sklearn_ice._plot.layout import (
    Layout,
    Room,
    add_strip,
    font_scale,
    make_layout,
    new_axis_length,
)
from sklearn_ice._plot.pair import PairPanel
from sklearn_ice._plot.panel import CurvePanel, Drawn, Rows
from sklearn_ice._plot.style import Style
from sklearn_ice._plot.text import AS_TYPED, output_title, wrapped, y_label
from sklearn_ice._result import Entry, ICEResult

Limits = tuple[float, float]
Panel = CurvePanel | PairPanel


class Drawing:
    """A row of panels per entry if there are several outputs; otherwise a panel per entry."""

    def __init__(
        self,
        result: ICEResult,
        contents: Contents,
        labels: dict[Any, Any],
        kinds: Sequence[str],
        style: Style,
        rows: Rows,
    ) -> None:
        self.result, self.contents, self.labels = result, contents, labels
        self.style, self.rows = style, rows
        self.view, self.n_outputs = ResultView(result), contents.n_outputs
        self.partitioner = Partitioner(self.view)
        self.has_only_averages = set(kinds) == {"average"}
        self.outputs_share_units = result.quantity.scale not in ("prediction", "output")
        self.has_rules = colors.is_automatic(style.color_by)
        is_plain = style.color_by is None or self.has_rules
        self.coloring = (
            colors.Coloring() if is_plain else colors.by_values(self.view, style.color_by)
        )
        self.panels = [
            panel
            for entry, kind in zip(contents.entries, kinds)
            for panel in self._panels_of(entry, kind)
        ]
        self.n_cols = self.n_outputs if self.n_outputs > 1 else min(style.n_cols, len(self.panels))

    def _panels_of(self, entry: Entry, kind: str) -> list[Panel]:
        style, outputs = self.style, range(self.n_outputs)
        if len(entry) == 2:
            sides = [FeatureAxis(self.labels[name], self.result[name]) for name in entry]
            averages = self.result.pairs[entry].average
            return [
                PairPanel(averages[output], output, sides[0], sides[1], style) for output in outputs
            ]
        [name] = entry
        curves = self.result[name]
        curves = (
            curves.derivative()
            if style.derivative
            else curves.centered(style.centered, style.anchor)
        )
        axis = FeatureAxis(self.labels[name], curves)
        support = support_of(self.view, name) if style.show_support and kind != "average" else None
        return [
            CurvePanel(
                curves,
                output,
                axis,
                kind,
                style,
                self.rows,
                color,
                self._coloring_of(name, output),
                support,
            )
            for output, color in zip(outputs, colors.palette(len(outputs)))
        ]

    def _coloring_of(self, name: Any, output: int) -> colors.Coloring:
        if not self.has_rules:
            return self.coloring
        return colors.by_subgroups(
            subgroups_of(CurveView(self.view, name, output), self.partitioner)
        )

    def draw(self, ax: Any) -> tuple[Layout, list[Drawn]]:
        layout = make_layout(ax, len(self.panels), self.n_cols, self._room())
        places = [(place, one) for place, one in enumerate(layout.axes.flat) if one is not None]
        limits, drawn = self._limits(), []
        for i, ((place, axes), panel) in enumerate(zip(places, self.panels)):
            if self.n_outputs > 1 and not axes.get_title() and not self.has_rules:
                axes.set_title(wrapped(output_title(self.result, panel.output), 30), **AS_TYPED)
            if isinstance(panel, PairPanel):
                drawn.append(panel.draw(axes, layout.axis_length(axes), limits[i]))
                continue
            window = limits[i]
            if axes.has_data() and self.style.pdp_lim is None:  # an overlay must not crop
                window = _union([window, axes.get_ylim()])
            drawn.append(panel.draw(axes, layout.axis_length(axes)))
            axes.set_ylim(window)
            is_leftmost = layout.is_leftmost(place) or isinstance(self.panels[i - 1], PairPanel)
            self._label(
                axes, panel, is_leftmost, has_own_scale=is_leftmost or limits[i] != limits[i - 1]
            )
            self._add_legend(axes, panel, layout, is_first=i == 0)
        self._add_figure_parts(layout, [axes for _, axes in places])
        return layout, drawn

    def _limits(self) -> list[Limits]:
        """Panels share their limits wherever they share their units."""
        is_pair = [isinstance(panel, PairPanel) for panel in self.panels]
        if given := self.style.pdp_lim:
            shared = _union(list(given.values()))
            return [given.get(2, shared) if pair else shared for pair in is_pair]
        keys = [
            (
                0 if self.outputs_share_units else panel.output,
                i // self.n_outputs if self.style.derivative else 0,
            )
            for i, panel in enumerate(self.panels)
        ]
        own = [_padded(panel) for panel in self.panels]
        is_changed = self.style.centered or self.style.derivative or self.has_only_averages
        shows_probabilities = self.result.quantity.scale == "probability" and not is_changed
        limits = []
        for key, pair in zip(keys, is_pair):
            low, high = _union(
                [one for one, k, p in zip(own, keys, is_pair) if k == key and (p or not pair)]
            )
            is_wide = self.n_outputs > 1 or high - low > 0.5
            is_unit = shows_probabilities and is_wide and not pair
            limits.append((-0.02, 1.02) if is_unit else _opened(low, high))
        return limits

    def _label(self, ax: Axes, panel: CurvePanel, is_leftmost: bool, has_own_scale: bool) -> None:
        if is_leftmost and not ax.get_ylabel():
            label = y_label(self.result, panel.output if self.n_outputs == 1 else None, self.style)
            is_scikit_learns = self.has_only_averages and not self.style.derivative
            ax.set_ylabel("Partial dependence" if is_scikit_learns else label, **AS_TYPED)
        if not has_own_scale:
            ax.tick_params(labelleft=False)
        x_label = ax.get_xlabel() or panel.axis.label
        if self.style.derivative:
            if panel.curves.is_categorical:
                x_label += "\n(change from the previous level)"
            strip = add_strip(ax)
            panel.draw_spread(strip)
            panel.axis.set_ticks(strip.xaxis, new_axis_length(len(self.panels)))
            strip.set_ylabel("SD" if is_leftmost else "")
            ax.tick_params(labelbottom=False)
            ax.xaxis.offsetText.set_visible(False)
            ax = strip
        if not ax.get_xlabel():
            ax.set_xlabel(x_label, **AS_TYPED)

    def _add_legend(self, ax: Axes, panel: CurvePanel, layout: Layout, is_first: bool) -> None:
        entries, title = legend.labelled_artists(ax), None
        if self.has_rules:
            heading = [output_title(self.result, panel.output)] if self.n_outputs > 1 else []
            title = ": ".join([*heading, *filter(None, [panel.coloring.title])]) or None
            rules = legend.group_entries(panel.coloring, legend.RULE_WIDTH)
            above = {
                "loc": "lower left",
                "bbox_to_anchor": (0, 1),
                "borderaxespad": 0,
                "frameon": False,
            }
            legend.add_legend(
                ax, rules + entries, title, alignment="left", fontsize="x-small", **above
            )
            return
        if self.coloring.groups:
            if layout.is_new or not is_first:
                return
            entries, title = legend.group_entries(self.coloring, 30) + entries, self.coloring.title
        # Code written for scikit-learn, which names its features, finds a legend in every panel.
        if entries and (
            is_first or (self.n_outputs == 1 and self.result.scope.features_were_named)
        ):
            corner = legend.emptiest_corner(ax, panel.axis.x, panel.values()[:, panel.axis.points])
            above_deciles = (0, 0.05, 1, 0.95)
            legend.add_legend(ax, entries, title, loc=corner, bbox_to_anchor=above_deciles)

    def _add_figure_parts(self, layout: Layout, axes: list[Axes]) -> None:
        if self.coloring.scale is not None:
            legend.add_color_bar(self.coloring, axes, -(-len(axes) // self.n_cols))
        elif self.coloring.groups and layout.is_new:
            entries = legend.group_entries(self.coloring, 30) + legend.labelled_artists(axes[0])
            legend.add_legend(
                layout.figure,
                entries,
                self.coloring.title,
                loc="outside right upper",
                frameon=False,
            )
        if self.contents.note:
            earlier = layout.figure.get_supxlabel().replace(self.contents.note, "")
            layout.figure.supxlabel(f"{earlier}\n{self.contents.note}".strip(), fontsize="small")

    def _room(self) -> Room:
        line = 1.3 * mpl.rcParams["font.size"] / 72
        heights = [self._extra_height(panel, line) for panel in self.panels]
        rows = [max(heights[i : i + self.n_cols]) for i in range(0, len(heights), self.n_cols)]
        at_right = 0.9 * font_scale() if self.coloring.scale is not None else 0.0
        if self.coloring.groups:
            texts = [
                self.coloring.title or "",
                "average",
                *(group.label for group in self.coloring.groups),
            ]
            at_right = 0.6 + min(30, max(map(len, texts))) * line / 2.6
        has_own_ticks = self.style.derivative or (
            self.n_outputs > 1 and not self.outputs_share_units
        )
        return Room(
            rows,
            at_right + 0.3 * (self.n_cols - 1) * has_own_ticks,
            line * len(self.contents.note.splitlines()),
            self.style.derivative,
        )

    def _extra_height(self, panel: Panel, line: float) -> float:
        axis = panel.second if isinstance(panel, PairPanel) else panel.axis
        height = line * axis.label.count("\n") + 0.6 * self.style.derivative
        if axis.curves.is_categorical:
            labels = axis.level_labels()
            rotation, size, _ = level_layout(labels, new_axis_length(len(self.panels)))
            height += (
                np.sin(np.radians(rotation)) * max(map(len, labels)) * CHARACTER_WIDTH * size / 72
            )
        if self.has_rules and isinstance(panel, CurvePanel):
            rules = legend.group_entries(panel.coloring, legend.RULE_WIDTH)
            height += 0.85 * line * (2 + sum(1 + text.count("\n") for _, text in rules))
        return height


def _padded(panel: Panel) -> Limits:
    values = np.append(panel.values(), panel.own_values() if isinstance(panel, CurvePanel) else [])
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 0.0)
    return low - 0.05 * (high - low), high + 0.05 * (high - low)


def _opened(low: float, high: float) -> Limits:
    """Give flat curves an axis, without magnifying their rounding."""
    if high - low > 1e-9 * abs(high):
        return low, high
    margin = 0.05 * abs(high) or 0.05
    return low - margin, high + margin


def _union(limits: Sequence[Limits]) -> Limits:
    return min(low for low, _ in limits), max(high for _, high in limits)
