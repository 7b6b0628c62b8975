import importlib

import pytest


@pytest.fixture
def loaded_kernels():
    """Once the tree kernels are loaded, `method="auto"` uses them for small jobs too."""
    importlib.import_module("sklearn_ice._engines.trees.kernels")
