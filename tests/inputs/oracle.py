"""Plain loops over a model's own inputs."""

import numpy as np


def moved(windows, channel, value, steps=slice(None), is_padding=None):
    """The windows with the mean of some steps of a channel at a value."""
    changed = windows.copy()
    for i, window in enumerate(changed):
        chosen = np.arange(len(window))[steps]
        is_real = ~np.isnan(window[chosen, channel].astype(float))
        chosen = chosen[is_real if is_padding is None else is_real & ~is_padding[i, chosen]]
        if len(chosen):
            shift = value - window[chosen, channel].astype(float).mean()
            shift = shift if windows.dtype.kind == "f" else round(shift)
            window[chosen, channel] = window[chosen, channel] + np.float64(shift)
    return changed


def loop(predict, change, grid):
    """Shape (outputs, rows, points), where `change` gives the inputs at a value."""
    found = [np.asarray(predict(change(value))) for value in grid]
    return np.stack([one.reshape(len(one), -1).T for one in found], axis=-1)


def assert_curves(curves, predict, change, atol=2e-5):
    truth = loop(predict, change, curves.grid_values)[-len(curves.individual) :]
    np.testing.assert_allclose(curves.individual, truth, atol=atol)
    np.testing.assert_allclose(curves.average, truth.mean(axis=1), atol=atol)
