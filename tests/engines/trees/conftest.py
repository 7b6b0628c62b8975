import pytest

from sklearn_ice._engines import compiler
from sklearn_ice._engines.trees import ensemble, kernels


@pytest.fixture(autouse=True, params=["plain", "abreast", "walk"])
def kernel(request, monkeypatch):
    """Run each test on the kernels for small jobs, for small trees and for large trees."""
    monkeypatch.setattr(compiler, "CAN_COMPILE", request.param != "plain")
    monkeypatch.setattr(ensemble, "SMALL_JOB", 0)
    if request.param == "walk":
        monkeypatch.setattr(kernels, "MAX_NODES", 0)
    return request.param
