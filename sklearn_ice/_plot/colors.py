"""The colour of each curve, and the groups that a legend or colour bar explains."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array

from sklearn_ice._analysis.subgroups import Subgroups
from sklearn_ice._analysis.view import ResultView
from sklearn_ice._data import Column
from sklearn_ice._data.column import unboxed
from sklearn_ice._features import Schema
from sklearn_ice._messages import level_text

# Okabe and Ito's colours without the pale yellow, then two of Paul Tol's.
_SAFE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#999933"]
_GREY = "#999999"


class Group(NamedTuple):
    label: str
    color: Any
    members: np.ndarray


@dataclass(frozen=True)
class Coloring:
    row_colors: np.ndarray | None = None  # RGBA, per kept row
    groups: list[Group] = field(default_factory=list)
    title: str | None = None
    scale: ScalarMappable | None = None
    is_time: bool = False


def palette(size: int) -> list[Any]:
    """The colours of the user's style if it has its own, and otherwise colour-blind safe ones."""
    cycle = mpl.rcParams["axes.prop_cycle"]
    colors = cycle.by_key().get("color", [])
    if cycle == mpl.rcParamsDefault["axes.prop_cycle"] or len(colors) < min(size, len(_SAFE)):
        colors = _SAFE
    return [colors[i % len(colors)] for i in range(size)]


def by_subgroups(subgroups: Subgroups) -> Coloring:
    if not subgroups.rules:
        return Coloring(title="no subgroups")
    title = f"rules explain {subgroups.explained:.0%}"
    return _by_codes(subgroups.labels.to_numpy(), subgroups.rules, title)


def by_values(view: ResultView, color_by: Any) -> Coloring:
    if color_by in view.schema or np.ndim(color_by) == 0:
        feature = view.schema[color_by]
        column = feature.read(view.rows)
        name, is_categorical = feature.name, feature.is_categorical(column)
    else:
        column, name = _kept_values(view, color_by), getattr(color_by, "name", None)
        is_categorical = column.kind == "level"
    title = None if name is None else str(name)
    codes, levels = column.factorize()
    if not is_categorical and len(levels) > len(_SAFE):
        return _by_scale(column, title)

    labels = [level_text(level) for level in Column(levels).to_numpy()]
    if len(labels) > len(_SAFE):  # the commonest levels keep a colour
        common = np.sort(
            np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: len(_SAFE) - 1]
        )
        renumbered = np.append(np.full(len(labels), len(common)), -1)
        renumbered[common] = np.arange(len(common))
        codes = renumbered[codes]
        labels = [*(labels[code] for code in common), f"{len(labels) - len(common)} others"]
    return _by_codes(codes, labels, title)


def is_automatic(color_by: Any) -> bool:
    return isinstance(color_by, str) and color_by == "auto"


def check_color_by(color_by: Any, schema: Schema, n_rows: tuple[int, int]) -> None:
    """`n_rows` are those of X, and those that were kept."""
    if color_by is None or is_automatic(color_by) or color_by in schema:
        return
    if np.ndim(color_by) == 0:
        schema[color_by]  # raises, with the nearest name
    elif np.ndim(color_by) != 1 or len(color_by) not in n_rows:
        raise ValueError(
            f"color_by must be a column name, 'auto', or one value for each of the {n_rows[0]} "
            f"rows of X; got shape {np.shape(color_by)}."
        )


def _kept_values(view: ResultView, values: Any) -> Column:
    result = view.result
    check_color_by(values, view.schema, (result.sample.n_given, len(result.row_indices)))
    series = pd.Series(
        values if isinstance(values, pd.Series | pd.Categorical) else np.asarray(values, object)
    )
    index = series.index
    has_labels = (
        view.rows.has_index and index.is_unique and not index.equals(pd.RangeIndex(len(index)))
    )
    if has_labels and (places := index.get_indexer(result.sample.index)).min() >= 0:
        return Column(unboxed(series.take(places)))
    is_whole = len(series) == result.sample.n_given
    return Column(unboxed(series.take(result.row_indices) if is_whole else series))


def _by_codes(codes: np.ndarray, labels: list[str], title: str | None) -> Coloring:
    colors = [*palette(len(labels)), _GREY]
    groups = [Group(label, colors[code], codes == code) for code, label in enumerate(labels)]
    if (codes < 0).any():
        groups.append(Group("missing", _GREY, codes < 0))
    return Coloring(to_rgba_array(colors)[codes], groups, title)


def _by_scale(column: Column, title: str | None) -> Coloring:
    numbers = column.numbers()
    finite = numbers[np.isfinite(numbers)]
    low, high = np.quantile(finite, [0.02, 0.98])  # an outlier would leave the rest one colour
    norm = Normalize(low, high) if low < high else Normalize(finite.min(), finite.max())
    scale = ScalarMappable(norm, mpl.colormaps[mpl.rcParams["image.cmap"]].with_extremes(bad=_GREY))
    if column.kind == "duration":
        title = f"{title or ''} (days)".strip()
    return Coloring(scale.to_rgba(numbers), [], title, scale, column.kind == "datetime")
