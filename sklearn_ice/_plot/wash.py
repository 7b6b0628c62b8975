"""Paint many thin, translucent curves of one colour as a single image.

Agg strokes and blends each curve by itself, which takes a third of a figure's time. With one colour
their order does not matter, so it is enough to add up how much of each pixel they cover.
"""

from functools import wraps
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.collections import LineCollection

_FEWEST_CURVES = 200
_MOST_ALPHA = 0.5  # above it, two half-covered pixels no longer look like a covered one
_PARTS = 4  # of a pixel's height
_STRETCHES_IN_CACHE = 2**15


class Wash(LineCollection):
    """An ordinary collection in a vector file, in print resolution, or in any other style."""

    _last: tuple[Any, np.ndarray] | None = None  # since saving a figure draws it twice

    @wraps(LineCollection.draw)  # which tells matplotlib that it can still be rasterized
    def draw(self, renderer: Any) -> None:
        box: Any = self.get_clip_box()
        width = renderer.points_to_pixels(np.max(self.get_linewidth()))
        placed = None
        if isinstance(renderer, RendererAgg) and 1 / _PARTS <= width <= 1 and _is_plain(self):
            placed = self._placed(corner := np.floor(box.min))
        if placed is None:
            return super().draw(renderer)

        size, color = (np.ceil(box.max) - corner).astype(int), np.ravel(self.get_edgecolor())
        key = [*(array.tobytes() for array in (*placed, size, color)), width]
        if self._last is None or self._last[0] != key:
            self._last = key, _tinted(_coverage(*placed, width, *size), color, width)
        context = renderer.new_gc()
        context.set_clip_rectangle(box)
        renderer.draw_image(context, *corner, self._last[1])
        self.stale = False

    def _placed(self, corner: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """x and y (points, curves) in pixels, if all share an ascending x with a pixel for each."""
        lines: list[Any] = [path.vertices for path in self.get_paths()]
        transform = self.get_transform()
        if len(set(map(len, lines))) > 1 or len(lines[0]) < 2:
            return None
        scaled = np.asarray(transform.transform_non_affine(np.concatenate(lines)))
        xs, ys = scaled.reshape(len(lines), -1, 2).T
        (x_scale, shear, x_shift), (tilt, y_scale, y_shift), _ = transform.get_affine().get_matrix()
        x = xs[:, 0] * x_scale + (x_shift - corner[0])
        is_ascending = len(x) <= x[-1] - x[0] < np.inf and (np.diff(x) >= 0).all()
        if shear or tilt or not is_ascending or (xs != xs[:, :1]).any():
            return None
        return x, np.multiply(ys, y_scale, order="C") + (y_shift - corner[1])


def _is_plain(lines: Any) -> bool:
    colors, styles = lines.get_edgecolor(), lines.get_linestyle()
    extras = (lines.get_array(), lines.get_clip_path(), lines.get_agg_filter())
    return (
        len(lines.get_paths()) >= _FEWEST_CURVES
        and len(colors) == len(styles) == len(lines.get_linewidth()) == 1
        and colors[0, 3] <= _MOST_ALPHA
        and styles[0][1] is None  # no dashes
        and all([lines.get_visible(), *lines.get_antialiased()])
        and all([lines.get_clip_on(), lines.get_clip_box()])
        and all(extra is None for extra in extras)
        and not (lines.get_path_effects() or lines.get_sketch_params())
        and not (len(lines.get_facecolor()) or np.any(lines.get_offsets()))
    )


def _tinted(coverage: np.ndarray, color: np.ndarray, width: float) -> np.ndarray:
    typical = width / (width + 0.5)  # of the share of a pixel that one curve covers
    light_left = np.exp(coverage.T * float(np.log1p(-color[3] * typical) / typical))
    image = np.empty((*light_left.shape, 4), np.uint8)
    image[..., :3], image[..., 3] = np.round(255 * color[:3]), 255.5 - 255 * light_left
    return image


def _coverage(x: np.ndarray, ys: np.ndarray, width: float, across: int, up: int) -> np.ndarray:
    """How many times each pixel (across, up) is covered."""
    # Cut the curves at every point, and at every border between two columns of pixels.
    points = np.arange(len(x))
    cuts = np.union1d(points, np.interp(np.arange(across + 1), x, points))
    below, above = cuts.astype(int), np.ceil(cuts).astype(int)
    cut_x, shares = np.interp(cuts, points, x), (cuts - below)[:, None]
    columns = np.floor((cut_x[:-1] + cut_x[1:]) / 2)

    coverage = np.zeros((across, up), np.float32)
    borders = [*range(0, across, max(1, _STRETCHES_IN_CACHE // ys.shape[1])), across]
    for left, right in pairwise(borders):
        first, last = columns.searchsorted([left, right])
        some = slice(first, last + 1)
        with np.errstate(all="ignore"):
            heights = ys[below[some]]
            heights += shares[some] * (ys[above[some]] - heights)
            _ink(coverage[left:right], columns[first:last] - left, cut_x[some], heights, width)
    return coverage


def _ink(
    coverage: np.ndarray, columns: np.ndarray, x: np.ndarray, heights: np.ndarray, width: float
) -> None:
    """Spread the ink between each two cuts evenly over the part of its column that it passes."""
    n_columns, n_steps = len(coverage), coverage.shape[1] * _PARTS
    rises = abs(heights[1:] - heights[:-1])
    bottom = np.rint((np.minimum(heights[1:], heights[:-1]) - width / 2) * _PARTS)
    extent = np.rint((rises + width) * _PARTS)
    density = width * np.sqrt(rises * rises + np.diff(x)[:, None] ** 2) / extent
    density[np.isnan(density)] = 0  # at a gap

    # Note where the density changes along each column, so a stretch costs the same however steep.
    def changes(at: np.ndarray) -> np.ndarray:
        places = np.fmin(np.fmax(at, 0), n_steps) + (columns * (n_steps + 1))[:, None]
        return np.bincount(places.astype(int).ravel(), density.ravel(), n_columns * (n_steps + 1))

    parts = (changes(bottom) - changes(bottom + extent)).reshape(n_columns, -1).cumsum(axis=1)
    for part in range(_PARTS):
        coverage += parts[:, part:-1:_PARTS]
