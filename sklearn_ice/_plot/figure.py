"""Draw a scene: its panels, and the labels and legends around them."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import offset_copy

from sklearn_ice._plot import legend, rug, ticks
from sklearn_ice._plot.axes_state import AxesState
from sklearn_ice._plot.curves import PanelArtists, draw_curve_panel
from sklearn_ice._plot.fonts import check_fonts
from sklearn_ice._plot.layout import (
    Layout,
    Margins,
    add_strip,
    check_axes,
    given_axes,
    laid_out,
    new_axis_length,
    new_font_size,
)
from sklearn_ice._plot.pair import draw_pair_panel, side_of_lines
from sklearn_ice._plot.style import Style
from sklearn_ice._plot.text import CHARACTER_WIDTH, fitted, font_size_set_to, shortened, wrapped
from sklearn_ice._scene import (
    MOST_LEVELS,
    Contents,
    CurvePanel,
    PairPanel,
    Panel,
    PanelBuilder,
    Scene,
    axis_spec,
    check_overlay,
    scene_of,
    union,
)

_MANY_MARKS = 2  # from so many on, a new figure explains them at its side
_MOST_ABOVE = 8  # entries of a legend over the panels
_RULE_LINES = 6  # two for each condition
_MOST_VERTICES = 60_000  # beyond which the curves go into a PDF or an SVG as an image
_SIDE_LEGEND = "sklearn_ice legend"
_BAR_INCHES = 0.8  # of a colour bar with its labels


def draw_figure(
    builder: PanelBuilder, contents: Contents, kinds: Sequence[str], style: Style, ax: Any
) -> tuple[Layout, list[PanelArtists]]:
    """All checks come before any drawing, so an error leaves the axes as they were."""
    check_axes(ax, None, style.figsize)
    states = [] if isinstance(ax, Axes) else map(AxesState.found_on, given_axes(ax))
    earlier = [state.specs if state else [] for state in states]
    scene = scene_of(builder, contents, kinds, [one[0].scale if one else None for one in earlier])
    check_axes(ax, len(scene.panels))
    for specs, panel in zip(earlier, scene.panels):
        for spec in specs:
            check_overlay(spec, axis_spec(panel, builder))
    check_fonts(scene)
    painter = _FigurePainter(builder, scene, style, is_new=ax is None)
    style_size = mpl.rcParams["font.size"]
    size = new_font_size(ceil(len(scene.panels) / painter.n_cols), style.figsize)
    with (
        font_size_set_to(size),
        laid_out(ax, len(scene.panels), painter.n_cols, painter.margins()) as layout,
    ):
        for one in layout.panels if size < style_size else ():  # for ticks that are made later
            one.tick_params(labelsize=ticks.tick_font_size())
        return layout, painter.draw(layout)


class _FigurePainter:
    def __init__(self, builder: PanelBuilder, scene: Scene, style: Style, is_new: bool) -> None:
        self.builder = builder
        self.scene = scene
        self.style = style
        self.panels = scene.panels
        self.has_outputs = scene.n_outputs > 1
        self.n_cols = scene.n_outputs if self.has_outputs else min(style.n_cols, len(self.panels))
        self.explanations = legend.explanations(self.panels)
        is_long = len(self.explanations) + (style.threshold is not None) >= _MANY_MARKS
        is_long |= bool(self.explanations) and isinstance(self.panels[0], PairPanel)
        has_rivals = len(builder.results) > 1 and any(
            isinstance(x, CurvePanel) for x in self.panels
        )
        has_color_bar = scene.coloring.numbers is not None
        is_wanted = bool(scene.coloring.groups) or has_rivals or is_long
        self.has_side_legend = is_new and is_wanted and not has_color_bar

    def draw(self, layout: Layout) -> list[PanelArtists]:
        artists = []
        is_dense = sum(map(_n_vertices, self.panels)) > _MOST_VERTICES
        for i, (ax, panel) in enumerate(zip(layout.panels, self.panels)):
            state = AxesState.of(ax, layout.axis_length(ax))
            state.specs.append(axis_spec(panel, self.builder))
            state.has_room |= layout.is_new and self.style.figsize is None
            self._add_title(state, panel)
            if isinstance(panel, PairPanel):
                artists.append(draw_pair_panel(state, panel, self.style))
                state.add_note(panel.note)
                continue
            window = panel.limits
            sharing = ax.get_shared_y_axes().get_siblings(ax)
            if self.style.pdp_lim is None and any(x.has_data() for x in sharing):  # do not crop it
                window = union([window, ax.get_ylim()])
            if self.style.derivative and state.strip is None:
                state.strip = add_strip(ax)
            artists.append(draw_curve_panel(state, panel, self.style, is_dense))
            state.set_limits(window, panel.least_positive)
            is_leftmost = layout.is_leftmost(ax) or isinstance(self.panels[i - 1], PairPanel)
            has_own_scale = is_leftmost or _y_axis(ax) != _y_axis(layout.panels[i - 1])
            self._label(state, panel, is_leftmost, has_own_scale)
        self._add_legends(layout, artists)
        if note := self.scene.note:
            lines = dict.fromkeys(f"{layout.figure.get_supxlabel()}\n{note}".strip().splitlines())
            label = layout.figure.supxlabel("", fontsize="small")
            room = 0.98 * layout.figure.bbox.width * 72 / layout.figure.dpi
            font = label.get_fontproperties()
            parts = [fitted(line, font, font.get_size(), room) for line in lines]
            label.set(text="\n".join(x for x, _ in parts), fontsize=min(x for _, x in parts))
        return artists

    def _add_title(self, state: AxesState, panel: Panel) -> None:
        ax = state.axes
        is_pair = isinstance(panel, PairPanel)
        is_titled = self.has_outputs and (is_pair or not self.style.has_rules)
        parts = [panel.title if is_titled else None, getattr(panel, "subject", None)]
        if any(parts) and not ax.get_title():
            state.fit(ax.set_title(wrapped(": ".join(filter(None, parts)), 30)))

    def _label(
        self, state: AxesState, panel: CurvePanel, is_leftmost: bool, has_own_scale: bool
    ) -> None:
        ax = state.axes
        label = panel.scale.label
        if panel.is_ratio:
            ticks.set_percent_ticks(ax.yaxis)
        if not has_own_scale:
            ax.tick_params(labelleft=False)
        if state.strip:
            label = ax.get_xlabel() or label
            if panel.scale.axis.is_categorical:
                label += "\n(change from the previous level)"
            state.strip.set_ylabel("SD" if is_leftmost else "")
            ax.tick_params(labelbottom=False)
            ax.xaxis.offsetText.set_visible(False)
        state.name_axes(label, panel.y_label if is_leftmost else None)
        state.add_note(panel.note)

    def _add_legends(self, layout: Layout, artists: list[PanelArtists]) -> None:
        coloring = self.scene.coloring
        pairs = list(zip(layout.panels, self.panels))
        # The panel that shows the most marks speaks for all, and one along numbers shows dashes.
        lead, _ = min(pairs, key=lambda pair: _rank(pair[1], self.has_side_legend))
        own = legend.labelled_artists(lead)
        key = own + [one for one in self.explanations if one[1] not in [text for _, text in own]]
        key = legend.group_entries(coloring, 30) + key
        title = coloring.title if coloring.groups else None
        earlier = [one for one in layout.figure.legends if one.get_gid() == _SIDE_LEGEND]
        has_side_legend = self.has_side_legend or bool(earlier)
        for one in earlier:  # of the display that this one overlays
            one.remove()
        if has_side_legend:
            entries = [(handle, wrapped(label, 30)) for handle, label in key]
            # A figure of the user's size cannot grow, and has more need of its width.
            is_above = self.style.figsize is not None and len(entries) <= _MOST_ABOVE
            side = legend.add_outer_legend(layout.figure, entries, title, is_above)
            side.set_gid(_SIDE_LEGEND)
        if self.has_side_legend and not is_above:
            has_bar = any(ax is not None and ax.child_axes for ax in layout.axes[:, -1])
            width = side.get_window_extent().width / layout.figure.dpi
            layout.keep_right_free(width + 0.1 + (_BAR_INCHES if has_bar else 0))
        for (ax, panel), drawn in zip(pairs, artists):
            entries = key if ax is lead and not has_side_legend else []
            if self.style.has_rules and isinstance(panel, CurvePanel):
                self._add_rules(ax, panel, entries)
            elif drawn.level_lines:
                self._add_levels(ax, panel, drawn.level_lines, entries)
            elif entries:
                corner = legend.emptiest_corner(ax, panel)
                above_rug = (0, rug.HEIGHT, 1, 0.95)
                legend.add_legend(ax, entries, title, loc=corner, bbox_to_anchor=above_rug)
        if layout.color_bar is not None:
            legend.add_color_bar(coloring, layout.figure, cax=layout.color_bar)
        elif coloring.numbers is not None:
            rightmost = max(layout.panels, key=lambda ax: ax.get_position().x1)
            legend.add_color_bar(coloring, layout.figure, ax=rightmost)

    def _add_rules(self, ax: Axes, panel: CurvePanel, others: legend.Entries) -> None:
        """Above the panel and no wider than it, so that they neither hide nor squeeze curves."""
        title = panel.coloring.title or ""
        if self.has_outputs:
            title = f"{panel.title}: {title}"
        width = _rule_width(AxesState.of(ax, 0).length)
        rules = legend.group_entries(panel.coloring, width, _RULE_LINES)
        look: Any = {"bbox_to_anchor": (0, 1), "borderaxespad": 0, "frameon": False}
        look |= {
            "alignment": "left",
            "fontsize": "x-small",
            "labelspacing": 0.3,
            "handlelength": 1.5,
        }
        legend.add_legend(ax, rules + others, wrapped(title, width), loc="lower left", **look)

    def _add_levels(self, ax: Axes, panel: Any, lines: list[Any], others: legend.Entries) -> None:
        """Name the lines of a pair above its panel, where they hide none."""
        title, labels, n_cols = self._level_key(panel, AxesState.of(ax, 0).length)
        # Flush right, so that a wide one reaches over the y labels and does not squeeze the axes.
        look: Any = {"bbox_to_anchor": (1, 1), "borderaxespad": 0, "frameon": False}
        look |= {"fontsize": "x-small", "labelspacing": 0.3, "columnspacing": 1, "ncols": n_cols}
        key = legend.add_legend(
            ax, [*zip(lines, labels), *others], title, loc="lower right", **look
        )
        if ax.get_title():
            figure: Any = ax.figure
            height = key.get_window_extent().height / figure.dpi
            ax.title.set_transform(offset_copy(ax.title.get_transform(), figure, y=height))

    def _level_key(self, panel: PairPanel, length: float) -> tuple[str, list[str], int]:
        """The title, the labels and the number of columns of the legend of a pair's lines."""
        levels = panel.second if side_of_lines(panel, self.style) else panel.first
        width = _rule_width(length)
        labels = shortened(levels.texts, width)
        n_cols = legend.columns_within(labels, 0.9 * length, "x-small")
        return wrapped(levels.label, width), labels, n_cols

    def margins(self) -> Margins:
        line = 1.3 * mpl.rcParams["font.size"] / 72
        heights = [self._extra_height(panel, line) for panel in self.panels]
        rows = [max(heights[i : i + self.n_cols]) for i in range(0, len(heights), self.n_cols)]
        has_color_bar = self.scene.coloring.numbers is not None
        has_own_ticks = len({panel.limits for panel in self.panels[: self.n_cols]}) > 1
        for_ticks = 0.3 * (self.n_cols - 1) if has_own_ticks else 0
        with_bars = [
            isinstance(x, PairPanel) and side_of_lines(x, self.style) is None for x in self.panels
        ]
        for_ticks += _BAR_INCHES * len({i % self.n_cols for i in np.flatnonzero(with_bars)})
        return Margins(
            for_ticks + (_BAR_INCHES if has_color_bar else 0),
            sum(rows) + line * len(self.scene.note.splitlines()),
            has_color_bar,
            self.style.derivative,
            self.style.figsize,
        )

    def _extra_height(self, panel: Panel, line: float) -> float:
        side = side_of_lines(panel, self.style) if isinstance(panel, PairPanel) else None
        if isinstance(panel, PairPanel):
            scale = panel.first if side == 1 else panel.second
        else:
            scale = panel.scale
        length = new_axis_length(len(self.panels), self.n_cols, self.style.figsize)
        height = line * wrapped(scale.label, 36).count("\n") + (0.6 if self.style.derivative else 0)
        height += line * len(panel.note.splitlines())
        if isinstance(panel, PairPanel) and side is not None:
            _, labels, n_cols = self._level_key(panel, length)
            height += line * (1 + 0.8 * ceil(len(labels) / n_cols))
        if scale.axis.is_categorical:
            height += ticks.fit_levels(scale.texts[:MOST_LEVELS], length).height / 72
        if self.style.has_rules and isinstance(panel, CurvePanel):
            rules = legend.group_entries(panel.coloring, _rule_width(length), _RULE_LINES)
            height += 0.8 * line * (2 + sum(1 + text.count("\n") for _, text in rules))
        return height


def _n_vertices(panel: Panel) -> int:
    """Of the thin curves. The rest of each weighs as much as a dozen."""
    if isinstance(panel, PairPanel):
        return 0
    per_point = (1 + (panel.scale.edges is not None)) * (1 if panel.support is None else 3)
    n_curves = sum(len(layer.curves) for layer in panel.layers if layer.curves is not None)
    return n_curves * (per_point * len(panel.scale.x) + 12 * (1 + len(panel.scale.apart_x)))


def _y_axis(ax: Axes) -> tuple[Any, ...]:
    return ax.get_ylim(), ax.get_yscale()


def _rank(panel: Panel, prefers_numbers: bool) -> tuple[bool, bool]:
    if isinstance(panel, PairPanel):
        return True, True
    return False, prefers_numbers and panel.scale.axis.is_categorical


def _rule_width(length: float) -> int:
    """How many characters of a rule fit along an axis."""
    size = 0.694 * mpl.rcParams["font.size"]  # "x-small"
    return max(16, int(length / (0.95 * CHARACTER_WIDTH * size)) - 5)
