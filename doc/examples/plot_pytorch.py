"""
A PyTorch network
=================

What did a small network learn about telling benign from malignant tumours? The module goes in as it
is: it is run in evaluation mode, without gradients, and is left as it was.

The data are from W. Wolberg, W. Street and O. Mangasarian, and come with scikit-learn.
"""

import torch
from sklearn.datasets import load_breast_cancer
from torch import nn

from sklearn_ice import ICEDisplay

X, is_benign = load_breast_cancer(return_X_y=True, as_frame=True)
X = X.filter(like="mean ")
inputs = torch.tensor(X.to_numpy(), dtype=torch.float32)
targets = torch.tensor(1 - is_benign.to_numpy(), dtype=torch.float32)[:, None]


class Network(nn.Module):
    def __init__(self, n_inputs):
        super().__init__()
        self.scale = nn.BatchNorm1d(n_inputs, eps=1e-8)
        self.hidden, self.out = nn.Linear(n_inputs, 32), nn.Linear(32, 1)

    def forward(self, x):
        x = self.hidden(self.scale(x)).tanh()
        return self.out(nn.functional.dropout(x, 0.2, self.training))


torch.manual_seed(0)
network = Network(X.shape[1])
optimizer = torch.optim.Adam(network.parameters(), lr=0.01, weight_decay=0.003)
for _ in range(200):
    optimizer.zero_grad()
    nn.functional.binary_cross_entropy_with_logits(network(inputs), targets).backward()
    optimizer.step()

# %%
# A module does not remember its loss, so nothing shows that its output is a logit. ``output_scale``
# says so, and the curves become probabilities.
features = ["mean texture", "mean concave points", "mean area"]
options = {"output_scale": "logit", "target_names": ["benign", "malignant"]}
display = ICEDisplay.from_estimator(network, X, features, **options)

# %%
# Many of those curves are flat only because they lie near 0 or 1. In log-odds, each of the three
# features raises the risk of nearly every tumour.
display = ICEDisplay.from_estimator(
    network, X, features, response_method="log_odds", centered=True, **options
)
