"""Networks with code of their own, and survival ensembles, against a stacked predict."""

from statistics import geometric_mean

import keras
import numpy as np
import pandas as pd
import torch
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.util import Surv
from torch import nn

from benchmarks.networks import against_stacked
from benchmarks.timing import times
from benchmarks.workloads import friedman, load_tree_kernels

N_CODES = 12


class Plain(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.ModuleList([nn.Linear(20, 128), nn.Linear(128, 64)])
        self.out = nn.Linear(64, 1)

    def forward(self, x):
        for layer in self.hidden:
            x = nn.functional.dropout(layer(x).relu(), 0.1, self.training)
        return self.out(x)[:, 0]


class Embedded(nn.Module):
    """The last three columns are codes."""

    def __init__(self):
        super().__init__()
        self.table, self.norm = nn.Embedding(3 * N_CODES, 6), nn.BatchNorm1d(200)
        self.wide, self.narrow, self.out = (
            nn.Linear(35, 200),
            nn.Linear(200, 100),
            nn.Linear(100, 1),
        )

    def forward(self, x):
        vectors = self.table(x[:, -3:].long() + N_CODES * torch.arange(3)).flatten(1)
        x = self.norm(self.wide(torch.cat([x[:, :-3], vectors], 1)).relu())
        return self.out(self.narrow(x).relu())[:, 0]


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.start, self.out = nn.Linear(20, 96), nn.Linear(96, 1)
        self.block = nn.Sequential(
            nn.BatchNorm1d(96), nn.Linear(96, 192), nn.ReLU(), nn.Linear(192, 96)
        )

    def forward(self, x):
        x = self.start(x)
        return self.out((x + self.block(x)).relu())[:, 0]


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.stack = [keras.layers.Dense(128, "relu"), keras.layers.Dense(64, "relu")]
        self.out = keras.layers.Dense(1)

    def call(self, x):
        for layer in self.stack:
            x = layer(x)
        return self.out(x)


class OwnDense(keras.layers.Layer):
    def build(self, shape):
        self.matrix = self.add_weight((shape[-1], 128))
        self.shift = self.add_weight((128,), "zeros")

    def call(self, x):
        return keras.ops.relu(x @ self.matrix + self.shift)


def torch_modules(X, y):
    torch.manual_seed(0)
    coded = X.assign(**{x: X[x].rank() * N_CODES // (len(X) + 1) for x in X.columns[-3:]})
    for name, module, table in [
        ("torch class (128, 64)", Plain(), X),
        ("torch, embeddings (200, 100)", Embedded(), coded.astype("f4")),
        ("torch, residual (96, 192, 96)", Residual(), X),
    ]:
        inputs, targets = torch.tensor(table.to_numpy()), torch.tensor(y, dtype=torch.float32)
        optimizer = torch.optim.Adam(module.parameters())
        for rows in torch.randint(len(X), (150, 64)):
            optimizer.zero_grad()
            nn.functional.mse_loss(module(inputs[rows]), targets[rows]).backward()
            optimizer.step()

        @torch.inference_mode()
        def predict(rows, module=module):
            return module(torch.tensor(rows.to_numpy())).numpy()

        yield name, module.eval(), table, predict


def keras_models(X, y):
    keras.utils.set_random_seed(0)
    layers = keras.layers
    dense = [layers.Dense(128, "relu"), layers.Dense(64, "relu"), layers.Dense(1)]
    halved, doubled = layers.Lambda(lambda x: x / 2), layers.Lambda(lambda x: 2 * x + 1)
    for name, model in {
        "Keras subclass (128, 64)": Subclassed(),
        "Keras, own layers (128, 128)": keras.Sequential([OwnDense(), OwnDense(), layers.Dense(1)]),
        "Keras, Lambda (128, 64)": keras.Sequential([halved, *dense, doubled]),
    }.items():
        model.compile("adam", "mse")
        model.fit(X.to_numpy(), y, epochs=5, batch_size=64, verbose=0)
        yield name, model, X, lambda rows, model=model: model.predict_on_batch(rows.to_numpy())


def survival_models(X, y):
    rng, X = np.random.default_rng(0), X.iloc[:1500, :10]
    end, censored = rng.exponential(np.exp(-y[:1500])), rng.uniform(0, 3, 1500)
    outcome = Surv.from_arrays(end < censored, 0.01 + np.minimum(end, censored).round(2))
    for name, model in {
        "survival forest of 30 trees": RandomSurvivalForest(
            30, min_samples_leaf=10, random_state=0
        ),
        "survival boosting": GradientBoostingSurvivalAnalysis(random_state=0),
    }.items():
        yield name, model.fit(X, outcome), X[:300], model.predict


def run():
    load_tree_kernels()
    X, y = ((one - one.mean(axis=0)) / one.std(axis=0) for one in friedman(2000))
    X, ratios = pd.DataFrame(X, dtype="f4").add_prefix("x"), []
    for models in (torch_modules, keras_models, survival_models):
        for case in models(X, y):
            yield (line := against_stacked(*case))
            ratios.append(float(line["vs stacked predict"].rstrip("x").replace(",", "")))
    yield {"work": "geometric mean", "vs stacked predict": times(geometric_mean(ratios))}
