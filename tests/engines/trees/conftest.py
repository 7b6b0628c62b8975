import numpy as np
import pytest

from sklearn_ice._engines import base
from sklearn_ice._engines.trees import by_leaf, kernels

SLOW = pytest.mark.slow


@pytest.fixture(
    autouse=True,
    params=["bit-parallel", *(pytest.param(x, marks=SLOW) for x in ("plain", "by-leaf", "walk"))],
)
def kernel(request, monkeypatch):
    """Run each test on the kernels for small and large jobs, each for small and large trees."""
    monkeypatch.setattr(base, "SMALL_JOB", np.inf if request.param in ("plain", "by-leaf") else 0)
    monkeypatch.setattr(by_leaf, "cost", lambda *_: 0 if request.param == "by-leaf" else np.inf)
    if request.param == "walk":
        monkeypatch.setattr(kernels, "MAX_NODES", 0)
    return request.param
