import pytest

from sklearn_ice._engines.trees import kernels


@pytest.fixture(autouse=True, params=["by size", "walk"])
def kernel(request, monkeypatch):
    """Run each test on the kernel that its trees would get, then on the one for deep trees."""
    if request.param == "walk":
        monkeypatch.setattr(kernels, "MAX_NODES", 0)
