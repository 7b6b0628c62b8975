import pytest

from sklearn_ice._engines.networks import engine


@pytest.fixture(params=["numpy", "compiled"])
def either_path(request, monkeypatch):
    """Test data is small, so the kernels run only if no job counts as small."""
    if request.param == "compiled":
        monkeypatch.setattr(engine, "_SMALL_JOB", 0)


@pytest.fixture
def compiled(monkeypatch):
    monkeypatch.setattr(engine, "_SMALL_JOB", 0)
