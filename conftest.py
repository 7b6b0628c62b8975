"""Shared by the tests and the doctests."""

import gc

import matplotlib
import matplotlib.pyplot as plt
import pytest

from sklearn_ice._engines import base

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture
def no_job_is_small(monkeypatch):
    """Test data is small, so without this the compiled kernels would seldom run."""
    monkeypatch.setattr(base, "SMALL_JOB", 0)


def pytest_collection_finish():
    """Or every full collection of garbage would search TensorFlow's million objects."""
    gc.freeze()
