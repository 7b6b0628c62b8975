"""One message for the characters that the fonts lack, in place of matplotlib's for each."""

import warnings
from collections.abc import Iterator

import matplotlib as mpl
from matplotlib.font_manager import FontProperties, findfont, get_font

from sklearn_ice._messages import warn
from sklearn_ice._scene import CurvePanel, Scene


def check_fonts(scene: Scene) -> None:
    lacking = {x for text in _texts(scene) for x in text if not x.isascii() and x.isprintable()}
    for family in mpl.rcParams["font.family"] if lacking else ():
        font = get_font(findfont(FontProperties(family=[family])))
        lacking = {x for x in lacking if not font.get_char_index(ord(x))}
    if not lacking or mpl.rcParams["text.usetex"]:
        return
    warn(
        f"The figure's font lacks {''.join(sorted(lacking)[:12])!r}, which will be drawn as boxes. "
        "Install a font that has them, and add it before drawing, as in "
        "matplotlib.rcParams['font.family'] = ['DejaVu Sans', 'Noto Sans CJK SC']. Or rename the "
        "features with labels=."
    )
    codes = "|".join(str(ord(x)) for x in sorted(lacking))
    warnings.filterwarnings("ignore", rf"Glyph ({codes}) .* missing from", UserWarning)


def _texts(scene: Scene) -> Iterator[str]:
    for panel in scene.panels:
        yield panel.title
        if isinstance(panel, CurvePanel):
            coloring = panel.coloring
            scales = [panel.scale]
            yield from (panel.y_label, coloring.title or "", *(x.label for x in coloring.groups))
            for layer in panel.layers:
                yield from (layer.model or "", *(one.label for one in layer.highlights))
        else:
            scales = [panel.first, panel.second]
            yield panel.subject or ""
        for scale in scales:
            yield from (scale.label, *(scale.texts if scale.axis.is_categorical else ()))
