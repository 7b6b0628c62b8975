"""Curves that are painted as one image look as they do when Agg strokes each."""

import pickle
from io import BytesIO

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from scipy.ndimage import uniform_filter

from sklearn_ice import ICEDisplay
from sklearn_ice._plot.wash import Wash


def walks(seed, n_points=30):
    rng = np.random.default_rng(seed)
    x = 1 + np.sort(rng.random(n_points))
    jumps = rng.normal(size=(300, n_points)) * (rng.random(n_points) < 0.5)
    return np.stack(np.broadcast_arrays(x, np.exp(0.15 * jumps.cumsum(axis=1))), axis=-1)


def axes_with(kind, lines, dpi=100):
    ax = FigureCanvasAgg(Figure((3, 2), dpi)).figure.add_axes((0.13, 0.11, 0.8, 0.8))
    ax.add_collection(kind(lines.copy(), color="C0", alpha=0.15, linewidth=0.5, snap=False))
    ax.set(xlim=(0.95, 2.05), ylim=(0.1, 4))
    return ax


def pixels(ax):
    ax.figure.canvas.draw()
    return np.array(ax.figure.canvas.buffer_rgba(), float)


def both(lines, change, dpi=100):
    """Each is drawn before the change too, so that a stale image would show."""
    for kind in (Wash, LineCollection):
        pixels(ax := axes_with(kind, lines, dpi))
        change(ax)
        yield pixels(ax)


CHANGES = {
    "none": lambda ax: None,
    "log scales": lambda ax: ax.set(xscale="log", yscale="log"),
    "zoom": lambda ax: ax.set(xlim=(1.3, 1.6), ylim=(0.9, 1.2)),
    "out of view": lambda ax: ax.set(xlim=(1.9, 3), ylim=(2, 9)),
    "upside down": lambda ax: ax.invert_yaxis(),
    "restyled": lambda ax: ax.collections[0].set(color="red", alpha=0.3, linewidth=0.4),
    "new data": lambda ax: ax.collections[0].set_segments(walks(99)),
}


@pytest.mark.parametrize("dpi", [72, 100, 140])
@pytest.mark.parametrize(("seed", "change"), list(enumerate(CHANGES)))
def test_the_image_is_that_of_the_strokes(seed, change, dpi):
    lines = walks(seed)
    lines[::3, 5:9, 1], lines[::7, 20, 1] = np.nan, np.inf
    ours, theirs = both(lines, CHANGES[change], dpi)
    assert (ours != theirs).any()  # or nothing was tested
    assert abs(ours - theirs).mean() < 1.2
    # Where hundreds of curves coincide, the pixels at their edge differ most.
    blurred = abs(uniform_filter(ours - theirs, (3, 3, 1)))
    assert np.quantile(blurred, 0.99) < 12
    assert blurred.max() < 70


def test_a_spike_between_two_pixel_borders_shows():
    lines = np.tile([[1, 1], [1.5001, 1], [1.5002, 1], [1.5003, 1], [2, 1]], (300, 1, 1))
    lines[0, 2, 1] = 3.5
    ours, theirs = both(lines, lambda ax: ax.set_axis_off())
    assert (ours != theirs).any()
    for image in (ours, theirs):
        assert (image[50:130, :, 0].min(axis=1) < 245).all()


def shifted(ax):
    ax.collections[0].get_paths()[0].vertices[:, 0] += 0.02


@pytest.mark.parametrize(
    "change",
    [
        lambda ax: ax.collections[0].set(linestyle="--"),
        lambda ax: ax.collections[0].set(color=["red", "blue"]),
        lambda ax: ax.collections[0].set(linewidth=[1, 2]),
        lambda ax: ax.collections[0].set(alpha=1),
        lambda ax: ax.collections[0].set(array=np.arange(300)),
        lambda ax: ax.collections[0].set(path_effects=[withStroke(linewidth=2)]),
        lambda ax: ax.collections[0].set(visible=False),
        lambda ax: ax.collections[0].set(clip_on=False),
        lambda ax: ax.collections[0].set(segments=[*walks(0), [[1, 1], [2, 2]]]),
        lambda ax: ax.collections[0].set(segments=walks(0, n_points=400)),
        lambda ax: ax.invert_xaxis(),
        lambda ax: ax.figure.set_dpi(300),
        shifted,
    ],
)
def test_anything_else_is_left_to_matplotlib(change):
    np.testing.assert_array_equal(*both(walks(0), change))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rasterized", [False, True])
def test_a_vector_file_has_a_path_for_each_curve_unless_rasterized(rasterized):
    X = np.random.default_rng(0).random((250, 2))
    ax, options = Figure().add_subplot(), {"ice_lines_kw": {"rasterized": rasterized}}
    display = ICEDisplay.from_estimator(lambda X: X.prod(axis=1), X, [0], ax=ax, **options)
    display.figure_.savefig(BytesIO(), format="png")
    pickle.loads(pickle.dumps(display.figure_)).savefig(svg := BytesIO(), format="svg")
    assert (svg.getvalue().count(b"<path") < 250) == (b"<image" in svg.getvalue()) == rasterized
