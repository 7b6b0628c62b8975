import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.tree import DecisionTreeRegressor

from sklearn_ice import average_effects
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._compute import Options, sorting
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._grid import Bins, LazySorted, keys_of

N_ROWS = 5_000
SHAPES = {
    "normal": lambda rng: rng.normal(size=N_ROWS),
    "skewed": lambda rng: rng.lognormal(0, 1.5, N_ROWS),
    "ties": lambda rng: rng.normal(size=N_ROWS).round(2),
    "ascending": lambda rng: np.sort(rng.random(N_ROWS)),
    "two islands": lambda rng: rng.random(N_ROWS) + 30 * (rng.random(N_ROWS) < 0.4),
    "far from zero": lambda rng: 1.7e9 + 1e5 * rng.random(N_ROWS),
    "tiny": lambda rng: 1e-25 * rng.normal(size=N_ROWS),
    "gaps": lambda rng: np.where(rng.random(N_ROWS) < 0.3, np.nan, rng.normal(size=N_ROWS)),
    # The second value is never in the sample.
    "one gap": lambda rng: np.r_[0, np.nan, rng.normal(size=N_ROWS - 2)],
    "huge outliers": lambda rng: np.r_[0, 1e300, -1e300, rng.normal(size=N_ROWS - 3)],
    "infinite": lambda rng: np.r_[np.inf, -np.inf, rng.normal(size=N_ROWS - 2)],
    "single precision": lambda rng: rng.normal(size=N_ROWS).astype(np.float32),
    "half precision": lambda rng: rng.normal(size=N_ROWS).astype(np.float16),
}
CROWDED = {
    "flag": lambda rng: rng.integers(2, size=N_ROWS) * 1.0,
    "mostly zero": lambda rng: rng.normal(size=N_ROWS).clip(0),
    "constant": lambda rng: np.ones(N_ROWS),
    "empty": lambda rng: np.full(N_ROWS, np.nan),
    "beyond single precision": lambda rng: 1e100 * rng.normal(size=N_ROWS),
    "within its rounding": lambda rng: 1 + 1e-12 * rng.normal(size=N_ROWS),
}


def columns(shapes):
    rng = np.random.default_rng(0)
    return {name: draw(rng) for name, draw in shapes.items()}


def zeros(X):
    return np.zeros(len(X))


@pytest.fixture
def passes(monkeypatch):
    """Makes these tables count as long, and lists the passes that their lazy sorts take."""
    monkeypatch.setattr(sorting, "_LONG", N_ROWS)
    monkeypatch.setattr(sorting, "_VERY_LONG", N_ROWS)
    found = []
    sort_bins = LazySorted.sort_bins

    def watched(self, keys):
        before = len(self._sorted)
        sort_bins(self, keys)
        found.extend([self] * (len(self._sorted) > before))

    monkeypatch.setattr(LazySorted, "sort_bins", watched)
    return found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shape", SHAPES)
def test_it_answers_as_the_sorted_array(shape, seed):
    rng = np.random.default_rng(seed)
    values = SHAPES[shape](rng)
    bins = Bins.of(values)
    lazy = LazySorted(values, bins, keys_of([values], [bins])[0])
    truth = np.sort(values[~np.isnan(values)])
    assert len(lazy) == len(truth)
    assert lazy.n_filled_bins <= len(np.unique(truth))
    for _ in range(4):
        ranks = np.append(rng.integers(len(truth), size=30), [0, -1])
        near = rng.choice(truth, 20).astype(float)
        limits = np.r_[near, np.nextafter(near, -np.inf), near + 1e-3, -np.inf, np.inf]
        for side in ("left", "right"):
            assert_array_equal(lazy.searchsorted(limits, side), truth.searchsorted(limits, side))
        assert_array_equal(lazy[ranks], truth[ranks])
    assert_array_equal(lazy, truth)


@pytest.mark.parametrize("values", columns(CROWDED).values(), ids=CROWDED)
def test_crowded_values_get_no_bins(values):
    assert Bins.of(values) is None


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, np.column_stack])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"grid_method": "uniform", "grid_resolution": 7},
        {"percentiles": (0, 1), "include_missing": True},
        {"grid_resolution": 900},
        {"special_values": {2: [0.5]}},
    ],
    ids=str,
)
def test_a_long_table_gets_the_axes_of_a_full_sort(container, options, request):
    given = columns(SHAPES | CROWDED)
    del given["half precision"]  # which not every container holds
    X = container(list(given.values()) if container is np.column_stack else given)
    expected = ice(zeros, X, max_samples=2, **options)
    passes = request.getfixturevalue("passes")
    found = ice(zeros, X, max_samples=2, **options)
    assert passes
    assert found.skipped == expected.skipped
    for name in expected:
        for view in (lambda curves: curves, lambda curves: curves.for_statistics()):
            axis, truth = view(found[name]).axis, view(expected[name]).axis
            assert axis.origin == truth.origin
            for field in ("values", "counts", "deciles"):
                assert_array_equal(getattr(axis, field), getattr(truth, field), strict=True)


def test_splits_and_quartiles_are_those_of_a_full_sort(request):
    X = pd.DataFrame(columns(SHAPES))[["normal", "ties", "gaps", "single precision"]]
    model = DecisionTreeRegressor(max_depth=5, random_state=0).fit(X, X.sum(axis=1))

    def axes():
        explainer = Explainer.of(model, X, Options(), None)
        return [x.axis for x in explainer.grid_maker.grids(None, max_splits=99).by_feature.values()]

    expected, effects = axes(), average_effects(model, X)
    passes = request.getfixturevalue("passes")
    for axis, truth in zip(axes(), expected, strict=True):
        assert axis.origin == "splits"
        for field in ("values", "counts", "edges"):
            assert_array_equal(getattr(axis, field), getattr(truth, field))
    pd.testing.assert_frame_equal(average_effects(model, X), effects)
    assert passes


def test_the_default_grid_takes_about_one_pass_for_each_column(passes):
    X = np.random.default_rng(0).random((100_000, 10))
    ice(zeros, X, max_samples=2)
    assert 10 <= len(passes) <= 12
