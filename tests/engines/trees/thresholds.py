import numpy as np

from sklearn_ice import individual_conditional_expectation
from tests.oracle import assert_conforms


def assert_exact_at_thresholds(model, X, **options):
    """On the default grid, then on and beside the model's thresholds in both precisions."""
    has_gaps = bool(np.isnan(X).any())
    assert_conforms(model, X, "trees", include_missing=has_gaps, **options)
    steps = individual_conditional_expectation(model, X, grid_method="splits")
    grids = {}
    for name, curves in steps.items():
        on = curves.edges[:: 1 + len(curves.edges) // 3]
        near = [on, on.astype(np.float32)]
        beside = [np.nextafter(x, x.dtype.type(way)) for x in near for way in (-np.inf, np.inf)]
        grids[name] = np.unique(np.concatenate([*near, *beside, [0, 1e-36, -1e-36]]))
    assert_conforms(model, X[:25], "trees", custom_values=grids, **options)
