"""torch modules written as classes."""

import os

import numpy as np
import pytest
import skorch
import torch
from torch import nn
from torch.nn import functional as F

from sklearn_ice import find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from sklearn_ice._data import as_table
from sklearn_ice._engines import networks
from sklearn_ice._engines.base import UnsupportedModel, reading
from tests.oracle import assert_conforms, plain_loop
from tests.samples import numbers

pytestmark = pytest.mark.usefixtures("no_job_is_small")

X, y = (one.astype(np.float32) for one in numbers(n_rows=30))
TURN = torch.linspace(-1, 1, 9).reshape(3, 3)


class Net(nn.Module):
    def __init__(self, *steps):
        super().__init__()
        self.first, self.last, self.steps, self.seen = nn.Linear(4, 6), nn.Linear(6, 1), steps, []
        self.between = nn.ModuleList(nn.Linear(6, 6) for _ in steps)

    def forward(self, x):
        x = self.first(x.view(x.size(0), -1))
        for step, layer in zip(self.steps, self.between):
            x = x + layer(step(2 * x))
        self.hidden = x
        self.seen.append(type(x))
        return self.last(F.dropout(x, 0.5, self.training)).squeeze(-1)


def forward(module):
    def predict(rows):
        with torch.no_grad():
            return module.eval()(torch.tensor(rows)).numpy()

    return predict


def in_place(x):
    x = x.clone().relu_()
    x += 1
    return x.mul_(0.5)


def through_a_view(x):
    x[:, :2].relu_()
    return x


def overwritten(x):
    x[:, 0] = 0
    return x


def caught(x):
    try:
        return x.sin()
    except Exception:
        return x


READ = [
    *(F.relu, torch.relu, torch.Tensor.tanh, F.gelu, F.silu, F.celu, torch.abs, in_place),
    lambda x: x.clamp(min=0.3) + x.clamp(-1e9, 0.2) - x.clip(-1, 1) + x.clamp(max=1e9),
    lambda x: torch.max(x, x.flip(1)) - torch.minimum(x, torch.zeros(len(x), 1)),
    lambda x: torch.cat([part.sigmoid() for part in x.chunk(3, dim=1)][::-1], 1),
    lambda x: torch.stack([x.relu(), 1 - x]).mean(0),
    lambda x: (x.reshape(-1, 2, 3) @ TURN).relu().transpose(1, 2).flatten(1),
    lambda x: torch.einsum("nij,jk->nik", x.view(len(x), 2, 3), TURN).reshape(x.shape),
    lambda x: x[:, [5, 0, 0, 1, 2, 3]].relu() / torch.arange(1, 7) - x.mean(1, keepdim=True),
    lambda x: (x.unsqueeze(-1) * TURN[0]).relu().sum(-1).float(),
    lambda x: F.layer_norm(x, (6,)) if x.dim() == 2 else x.sin(),
]
REFUSED = [
    *(torch.sin, through_a_view, overwritten, caught),
    lambda x: x * x.flip(1),
    lambda x: 1 / (2 + x.tanh()),
    lambda x: x.div(0.1, rounding_mode="floor"),
    lambda x: x if x.sum() > 0 else -x,
    lambda x: torch.where(x > 0, x, 0.1 * x),
    lambda x: x.half().float(),
    lambda x: x.long().float(),
    lambda x: torch.tensor(x.detach().numpy()).relu(),
    lambda x: torch.tensor(x.tolist()).relu(),
    lambda x: x - x.mean(0),
    lambda x: x.flip(0),
    lambda x: x.cumsum(0),
    lambda x: x + torch.arange(len(x))[:, None],
    lambda x: x + torch.randn(x.shape),
    lambda x: F.dropout(x, 0.5),
    lambda x: F.batch_norm(x, None, None, training=True),
    lambda x: x.softmax(0),
]


@pytest.mark.parametrize("step", READ)
def test_operations(step):
    module = Net(step)
    assert_conforms(module, X, "network", predict=forward(module), tolerance=1e-5)


@pytest.mark.parametrize("seed", range(8 * int(os.environ.get("NETWORK_SEEDS", 5))))
def test_random_forward_passes(seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    steps = [*rng.choice(READ, rng.integers(1, 5))]
    if seed % 2:
        module = Net(*steps)
        assert_conforms(module, X, "network", predict=forward(module), tolerance=1e-5)
        return
    steps.insert(rng.integers(len(steps) + 1), REFUSED[seed // 2 % len(REFUSED)])
    with pytest.raises(UnsupportedModel), reading(None):
        networks.read(Net(*steps), "predict", as_table(X), {})


@pytest.mark.parametrize("step", REFUSED)
def test_the_trace_itself_refuses(step):
    with pytest.raises(UnsupportedModel), reading(None):
        networks.read(Net(step), "predict", as_table(X), {})


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_embeddings(dtype):
    class Tabular(nn.Module):
        def __init__(self):
            super().__init__()
            self.own, self.shared = nn.Embedding(9, 2), nn.Embedding(18, 3)
            self.body = nn.Sequential(
                nn.BatchNorm1d(9), nn.Linear(9, 8), nn.ReLU(), nn.Linear(8, 2)
            )

        def forward(self, x):
            shared = self.shared(x[:, 1:3].long() + torch.tensor([0, 9])).flatten(1)
            return self.body(torch.cat([self.own(x[:, 0].long()), shared, x[:, 3:] / 9], 1))

    module, codes = Tabular(), abs(2 * X).clip(max=8).astype(dtype)
    assert_conforms(module, codes, "network", predict=forward(module), tolerance=1e-5)


def test_the_module_is_left_as_it_was():
    module = Net(F.relu).train()
    assert ice(module, X).method == "network"
    assert set(module.seen) == {type(module.hidden)} == {torch.Tensor}
    assert module.training


def test_in_skorch():
    module = Net(F.relu)
    net = skorch.NeuralNetBinaryClassifier(module, max_epochs=1, train_split=None, verbose=0)
    assert_conforms(net.fit(X, (y > y.mean()).astype("f4")), X, "network", tolerance=1e-5)


def test_its_audit_is_exact():
    torch.manual_seed(0)
    module = Net(F.relu, torch.abs)
    found = find_reversals(module, X, 0)
    [dense] = plain_loop(forward(module), X, 0, np.linspace(X[:, 0].min(), X[:, 0].max(), 2000))
    falls = (np.maximum.accumulate(dense, axis=1) - dense).max(axis=1)
    assert found.attrs["coverage"]["exact"]
    assert set(found.index) >= set(np.flatnonzero(falls > 1e-4)) != set()
