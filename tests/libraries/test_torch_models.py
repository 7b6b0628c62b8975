import numpy as np
import pandas as pd
import pytest
import skorch
import torch
from scipy.special import softmax
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

from sklearn_ice import individual_conditional_expectation as ice
from tests.audit.oracle import assert_reversals
from tests.model.helpers import AMOUNT, EXPOSURE, FRAME, LEVEL, check

X = FRAME.to_numpy("float32")


class Net(nn.Module):
    def __init__(self, head=lambda x: x, units=1):
        super().__init__()
        torch.manual_seed(0)
        self.body = nn.Sequential(
            nn.Linear(3, 5), nn.BatchNorm1d(5), nn.Dropout(), nn.Linear(5, units)
        )
        self.head = head

    def forward(self, x):
        return self.head(self.body(x))


def evaluated(module, dtype=torch.float32):
    return lambda X: module.eval()(torch.tensor(np.array(X), dtype=dtype)).detach().numpy()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_module_is_evaluated_and_left_as_it_was(dtype):
    module, seen = Net().to(dtype), set()
    module.body[1].eval()
    module.register_forward_hook(lambda m, *_: seen.add((m.training, torch.is_grad_enabled())))
    modes = [part.training for part in module.modules()]
    check(module, FRAME, evaluated(Net().to(dtype), dtype), n_jobs=2)
    assert [part.training for part in module.modules()] == modes
    assert seen == {(False, False)}


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (nn.Sigmoid(), "1"),
        (lambda x: x.sigmoid().squeeze(-1), "1"),
        (lambda x: x.sigmoid() / 2, "prediction"),
        (lambda x: x.sigmoid().mul_(0.5), "prediction"),
    ],
)
def test_the_last_operation_decides(head, name):
    assert check(Net(head), X, evaluated(Net(head))).output_names == [name]


def test_logits_and_log_probabilities():
    def truth(X):
        return softmax(evaluated(Net(units=3))(X), axis=1)

    check(Net(units=3), X, truth, output_scale="logit")
    check(Net(nn.LogSoftmax(1), 3), X, truth, response_method="predict_proba")


def test_named_heads():
    module = Net(lambda x: {"mean": x[:, 0], "scale": x[:, 1:]}, 2)
    assert check(module, X, evaluated(Net(units=2))).output_names == ["mean", "scale"]


def test_an_exported_module():
    rows = ({0: torch.export.Dim("rows")},)
    exported = torch.export.export(Net().eval(), (torch.ones(4, 3),), dynamic_shapes=rows)
    check(exported.module(), X, evaluated(Net()))


def test_integers_reach_an_embedding_and_a_linear_layer():
    codes = pd.DataFrame(np.arange(12).reshape(4, 3) % 5, columns=list("abc"))
    module = nn.Sequential(nn.Embedding(5, 2), nn.Flatten(), nn.Linear(6, 1))
    check(module, codes, evaluated(module, torch.int64))
    check(Net(), codes, evaluated(Net()))


def test_a_second_input_is_a_keyword_or_is_refused():
    class Frequency(Net):
        def forward(self, x, exposure):
            return self.body(x)[:, 0] * exposure

    params = {"exposure": EXPOSURE}
    check(Frequency(), X, lambda X: evaluated(Net())(X)[:, 0] * EXPOSURE, predict_params=params)
    with pytest.raises(ValueError, match="reads 'x', 'exposure'"):
        ice(Frequency(), X)


def test_rows_are_never_read_as_one_sequence():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.cell = nn.GRU(3, 1, batch_first=True)

        def forward(self, x):
            return self.cell(x)[0]

    with pytest.raises(ValueError, match=r"(?s)one sequence.*steps, channels"):
        ice(Recurrent(), X)


def test_a_method_of_its_own_that_takes_tensors():
    class Classifier(Net):
        def predict_proba(self, x):
            return self(x).softmax(1)

    check(Classifier(units=3), FRAME, evaluated(Net(nn.Softmax(1), 3)))


FIT = {"max_epochs": 1, "verbose": 0, "train_split": None}


@pytest.mark.parametrize("kind", [skorch.NeuralNetRegressor, skorch.NeuralNet])
def test_a_skorch_regressor_takes_frames_and_doubles(kind):
    net = kind(Net(nn.Sigmoid()), criterion=nn.MSELoss, **FIT)
    net.fit(X, AMOUNT.to_numpy("float32")[:, None])
    ice(net, FRAME, ["u"])
    assert net.module_.training
    result = check(net, FRAME, lambda X: net.predict(X.to_numpy("float32")))
    assert result.output_names == ["prediction"]


def test_a_skorch_classifier_in_a_pipeline():
    net = skorch.NeuralNetClassifier(Net(units=3), criterion=nn.CrossEntropyLoss, **FIT)
    model = make_pipeline(StandardScaler(), net).fit(X, LEVEL)
    assert check(model, X, model.predict_proba).output_names == ["0", "1", "2"]


def test_a_skorch_loader_of_the_users_own_is_kept():
    def doubled(rows):
        x, y = torch.utils.data.default_collate(rows)
        return 2 * x, y

    net = skorch.NeuralNetRegressor(Net(), iterator_valid__collate_fn=doubled, **FIT).initialize()
    check(net, X, net.predict)


def test_the_audit_of_a_piecewise_linear_network_is_exact():
    torch.manual_seed(0)
    hidden = [nn.Linear(3, 16), nn.PReLU(), nn.Linear(16, 8), nn.Hardtanh(-0.2, 0.3)]
    network = nn.Sequential(*hidden, nn.Linear(8, 1))
    rows = 3 * np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)

    def predict(cells):
        return network(torch.tensor(cells)).detach().numpy()[:, 0]

    assert assert_reversals(network, predict, rows, 0, margin=1e-5)


def test_batch_statistics_are_refused():
    network = nn.Sequential(nn.Linear(2, 6), nn.BatchNorm1d(6, track_running_stats=False))
    with pytest.raises(ValueError, match="row by row"):
        ice(network, np.random.default_rng(0).normal(size=(30, 2)))


def test_skorch_gives_a_module_the_dtype_that_its_own_predict_would():
    class Scaling(nn.Linear):
        def forward(self, x):
            return super().forward(((x - 1.7e9) / 100).float())

    rows = 1.7e9 + 100 * np.random.default_rng(0).normal(size=(30, 2))
    net = skorch.NeuralNetRegressor(Scaling(2, 1)).initialize()
    np.testing.assert_allclose(ice(net, rows).prediction.T, net.predict(rows), atol=1e-5)


def test_a_skorch_classifier_with_a_column_of_logits():
    rows = np.random.default_rng(0).normal(size=(30, 2)).astype("float32")
    net = skorch.NeuralNetClassifier(
        nn.Linear(2, 1), criterion=nn.BCEWithLogitsLoss, classes=[0, 1]
    )
    truth = net.initialize().predict_proba(rows)[:, 1].T
    np.testing.assert_allclose(ice(net, rows).prediction, truth, atol=1e-6)
