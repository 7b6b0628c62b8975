import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import BisectingKMeans, KMeans, MiniBatchKMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ice import individual_conditional_expectation
from sklearn_ice._engines.links import highest
from tests.oracle import plain_loop


def assert_as_predicted(model, X, engine="linear", **options):
    result = individual_conditional_expectation(model, X, grid_resolution=9, **options)
    assert result.method == engine, result.fallback_reason
    clusters = np.arange(len(result.output_names))[:, None, None]
    for position, curves in enumerate(result.values()):
        labels = plain_loop(model.predict, X, position, curves.grid_values)
        np.testing.assert_array_equal(curves.individual, labels == clusters)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e3)])
def test_every_cell_is_in_the_cluster_that_the_model_gives(kind, dtype, scale, offset):
    X = (np.random.default_rng(0).normal(size=(60, 3)) * scale + offset).astype(dtype)
    assert_as_predicted(kind(4, n_init=1, random_state=0).fit(X), X)


def test_the_model_settles_a_cell_midway_between_centres():
    X = np.indices((5, 5)).reshape(2, -1).T * 0.1
    centres = np.array([[0.1, 0.1], [0.1, 0.3], [0.3, 0.1], [0.3, 0.3]])
    assert_as_predicted(KMeans(4, init=centres).fit(centres), X)


def test_sparse_data_and_folded_steps():
    X = np.random.default_rng(1).exponential(size=(60, 4))
    model = make_pipeline(StandardScaler(), PCA(2), KMeans(3, random_state=0))
    assert_as_predicted(model.fit(X), X)
    X = sparse.csr_array(X * (X > 0.5))
    assert_as_predicted(KMeans(3, random_state=0).fit(X), X)


def test_a_clusterer_that_does_not_take_the_nearest_centre_is_called():
    X = np.random.default_rng(2).normal(size=(60, 3))
    assert_as_predicted(BisectingKMeans(5, random_state=0).fit(X), X, "brute")


@pytest.mark.parametrize("n_scores", [2, 255, 256, 257])
def test_the_highest_of_many_scores(n_scores):
    scores = np.random.default_rng(3).normal(size=(n_scores, 4, 50))
    scores[-1, 0], scores[:, 1], scores[0, 2] = 9, 0, np.nan
    labels = np.arange(n_scores) * 2.0
    expected = labels[scores.argmax(axis=0)]
    expected[1:3] = np.nan
    np.testing.assert_array_equal(highest(labels, 1e-9, scores)[0], expected)
