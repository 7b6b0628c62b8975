import numpy as np
import pytest

from sklearn_ice._engines import base
from sklearn_ice._engines.trees import kernels

SLOW = pytest.mark.slow


@pytest.fixture(
    autouse=True,
    params=[pytest.param("plain", marks=SLOW), "bit-parallel", pytest.param("walk", marks=SLOW)],
)
def kernel(request, monkeypatch):
    """Run each test on the kernels for small jobs, for small trees and for large trees."""
    monkeypatch.setattr(base, "SMALL_JOB", np.inf if request.param == "plain" else 0)
    if request.param == "walk":
        monkeypatch.setattr(kernels, "MAX_NODES", 0)
    return request.param
