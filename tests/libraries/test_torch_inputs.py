"""Windows, several inputs and loaders for torch."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, IterableDataset, TensorDataset

from sklearn_ice import audit_model, compare_outcomes
from sklearn_ice import individual_conditional_expectation as ice
from tests.inputs.oracle import assert_curves, moved
from tests.oracle import with_value

pytestmark = pytest.mark.slow
torch.manual_seed(0)
NUMBERS, CODES, WINDOWS = torch.randn(50, 2), torch.arange(50) % 5, torch.randn(50, 7, 2)


class Shop(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.last = nn.Embedding(5, 2), nn.Linear(4, 1)

    def forward(self, numbers, codes):
        return self.last(torch.cat([numbers, self.embedding(codes)], 1).relu())


@pytest.mark.parametrize("method", ["network", "brute"])
@pytest.mark.parametrize("form", ["tuple", "dict", "loader"])
def test_several_inputs(form, method):
    module = Shop()
    y = module(NUMBERS, CODES).detach()
    X = {
        "tuple": (NUMBERS, CODES),
        "dict": {"numbers": NUMBERS.numpy().astype(float), "codes": CODES},
        "loader": DataLoader(TensorDataset(NUMBERS, CODES, y), batch_size=16),
    }[form]
    result = ice(module, X, grid_resolution=4, method=method)
    assert list(result) == ["numbers[0]", "numbers[1]", "codes"]

    def predict(X):
        return module(*map(torch.as_tensor, X)).detach()

    assert_curves(result["codes"], predict, lambda x: (NUMBERS, np.full(50, x)))
    first = partial(with_value, NUMBERS.numpy(), 0)
    assert_curves(result["numbers[0]"], predict, lambda x: (first(x), CODES))
    assert audit_model(module, X, monotone={"numbers[1]": 1})["exact"].item()


def test_windows_with_their_channels_first_from_a_loader_that_shuffles():
    module = nn.Sequential(nn.Conv1d(2, 3, 3), nn.Tanh(), nn.Flatten(), nn.Linear(15, 1))

    def predict(windows):
        return module(torch.as_tensor(windows).swapaxes(1, 2)).detach()

    turned = WINDOWS.swapaxes(1, 2)
    result = ice(module, turned, ["b[-2:]"], feature_names=["a", "b"])
    assert_curves(result["b[-2:]"], predict, partial(moved, WINDOWS.numpy(), 1, steps=slice(5, 7)))
    loader = DataLoader(TensorDataset(turned, predict(WINDOWS)), batch_size=8, shuffle=True)
    bins = compare_outcomes(ice(module, loader, channel_axis=1), 0)
    np.testing.assert_allclose(bins["actual"], bins["predicted"], atol=1e-6)


def test_a_function_of_tensors_gets_tensors():
    result = ice(lambda X: X.sum(dim=(1, 2)), WINDOWS, channel_axis=-1)
    np.testing.assert_allclose(result.prediction[0], WINDOWS.sum(dim=(1, 2)), atol=1e-5)


def test_mistakes_are_named():
    class Endless(IterableDataset):
        def __iter__(self):
            while True:
                yield NUMBERS[0]

    with pytest.raises(ValueError, match="may be endless"):
        ice(nn.Linear(2, 1), DataLoader(Endless(), batch_size=2))
    with pytest.raises(ValueError, match="lacks 'codes'"):
        ice(Shop(), {"numbers": NUMBERS})
