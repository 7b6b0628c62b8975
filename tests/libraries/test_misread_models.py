"""Models whose names, habits or losses would mislead. Their own answers decide."""

import threading

import keras
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import torch
from glum import GeneralizedLinearRegressor
from lifelines import AalenAdditiveFitter, CoxPHFitter, CoxTimeVaryingFitter, WeibullAFTFitter
from scikeras.wrappers import KerasClassifier, KerasRegressor
from skorch import NeuralNet, NeuralNetClassifier
from sksurv.ensemble import ExtraSurvivalTrees
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import as_concordance_index_ipcw_scorer
from sksurv.util import Surv
from torch import nn

from sklearn_ice import audit_model, compare_outcomes, find_flips, find_reversals
from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import plain_loop

pytestmark = pytest.mark.slow
rng = np.random.default_rng(0)
X = rng.normal(size=(60, 3)).astype(np.float32)
CLASSES = np.argsort(np.argsort(X[:, 0])) // 20
PATIENTS = pd.DataFrame({"age": rng.normal(size=150), "ward": np.arange(150) % 2})
STAYS = PATIENTS.assign(days=rng.exponential(1 + 3 * PATIENTS["ward"]), left=1)


def assert_curves(model, predict, X=X, **options):
    [curves] = ice(model, X, [0], grid_resolution=4, **options).values()
    truth = plain_loop(predict, X, 0, curves.grid_values)
    np.testing.assert_allclose(curves.individual, truth, atol=1e-4)


def forward(module):
    return lambda X: module.eval()(torch.tensor(X)).detach().numpy()


class Custom(nn.Module):
    """Two layers, of which the last has a name that scikit-learn uses too."""

    def __init__(self, between, width=1):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.predict, self.between = nn.Linear(3, 3), nn.Linear(3, width), between
        self.threshold, self.notes = 20, {"seen": []}

    def forward(self, x):
        hidden = self.between(self, x)
        self.notes["seen"].append(hidden)
        return self.predict(hidden)


def in_place_skip(net, x):
    hidden = net.first(x)
    return nn.functional.dropout(hidden, training=False).relu_() + hidden


@pytest.mark.parametrize(
    "between", [in_place_skip, lambda net, x: net.first((x * 1e8).clamp(-50, 70) / 50)]
)
def test_a_trace_reads_what_the_module_does_and_leaves_nothing_in_it(between):
    module = Custom(between)
    assert_curves(module, forward(module), method="network")
    assert {type(one) for one in module.notes["seen"]} == {torch.Tensor}


def test_weights_that_are_drawn_anew_are_not_read():
    module = Custom(lambda net, x: x * (1 + torch.randn(3) / 50))
    with pytest.warns(UserWarning, match="differ between two|not whole"):
        assert not find_reversals(module, X, 0).attrs["coverage"]["exact"]


def test_an_attribute_is_no_threshold():
    module = nn.Sequential(Custom(lambda net, x: 9 * x), nn.Sigmoid())
    module.threshold = 20
    assert find_flips(module, X, 0).attrs["coverage"]["decision"].endswith("0.5")


def test_several_raw_outputs_must_be_declared():
    module = Custom(lambda net, x: x, width=2)
    with pytest.raises(ValueError, match="output_scale"):
        audit_model(module, X, monotone={0: 1})
    assert len(audit_model(module, X, monotone={0: 1}, output_scale="value")) == 2


def test_threads_do_not_put_a_module_back_into_training():
    module = nn.Sequential(nn.BatchNorm1d(3), nn.Linear(3, 1))
    options = {"method": "brute", "grid_resolution": 2}

    def work():
        for _ in range(10):
            ice(module, X + 9, **options)

    threads = [threading.Thread(target=work) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    assert module.training
    assert not module[0].running_mean.any()


def test_skorch():
    def fitted(kind, loss, y, **options):
        layer = nn.Linear(3, 3)
        return kind(layer, criterion=loss, lr=1, train_split=None, verbose=0, **options).fit(X, y)

    plain = fitted(NeuralNet, nn.CrossEntropyLoss, CLASSES)
    assert_curves(plain, plain.predict_proba)
    labels = fitted(NeuralNetClassifier, nn.BCEWithLogitsLoss, np.float32(X > 0))
    assert_curves(labels, lambda X: labels.predict_proba(X)[:, 1])
    coded = fitted(NeuralNetClassifier, nn.CrossEntropyLoss, CLASSES, classes=[5, 6, 7])
    assert len(find_flips(coded, X, 0, target=7)) == len(X)


def dense(width, activation=None, **options):
    return keras.Sequential([keras.Input((3,)), keras.layers.Dense(width, activation, **options)])


def test_keras_subclasses_with_ways_of_their_own(capsys):
    class Named(keras.Model):
        def __init__(self):
            super().__init__(autocast=False)
            self.outputs = keras.layers.Dense(1)

        def call(self, x):
            return self.outputs(x + np.ones(3, "float32"))

    class Scaled(keras.Sequential):
        def predict(self, x):
            return super().predict(x, verbose=0) + 7

    named, scaled, plain = Named(), Scaled(dense(1).layers), dense(1)
    named(X), scaled(X)
    assert_curves(named, lambda X: named.predict(X, verbose=0), X.astype(float))
    assert_curves(scaled, scaled.predict)
    assert_curves(plain.predict, plain.predict_on_batch)
    assert not capsys.readouterr().out


def test_half_precision_is_rounding():
    layers = [keras.layers.Dense(2, dtype="mixed_float16"), keras.layers.Dense(1)]
    net = keras.Sequential([keras.Input((3,)), *layers])
    net.set_weights([np.array([[1, 0.8]] * 3), np.zeros(2), np.array([[1], [-1]]), np.zeros(1)])
    assert audit_model(net, X, monotone={0: 1})["rows"].item() == 0


def test_codes_that_go_into_an_embedding_are_levels():
    code = keras.Input((1,), dtype="int32", name="code")
    net = keras.Model(code, keras.layers.Flatten()(keras.layers.Embedding(150, 1)(code)))
    curves = ice(net, pd.DataFrame({"code": np.arange(300) // 2 % 150}).loc[[*range(300)] * 2])
    assert (curves["code"].is_categorical, len(curves["code"].grid_values)) == (True, 150)


def test_scikeras():
    net = dense(3, "softmax")
    net.compile(loss="categorical_crossentropy")
    one_hot = KerasClassifier(net, verbose=0).initialize(X, np.eye(3)[CLASSES])
    assert_curves(one_hot, one_hot.predict_proba)
    with pytest.raises(ValueError, match="initialize"):
        ice(KerasRegressor(dense(1)), X)
    logit = dense(1)
    logit.compile(loss=keras.losses.BinaryCrossentropy(from_logits=True))
    wrapper = KerasClassifier(logit, verbose=0).initialize(X, CLASSES > 0)
    flips = find_flips(wrapper, X, 0)
    moved = np.column_stack([flips["value"], X[flips["position"], 1:]])
    assert (wrapper.predict(moved) != wrapper.predict(X[flips["position"]])).all()


def test_a_binomial_formula_meets_the_class_that_it_predicts():
    paid = rng.random(150) < 0.2 + 0.6 * PATIENTS["ward"]
    for y in (paid, paid.map({True: "a", False: "b"})):
        fit = smf.glm("y ~ ward", PATIENTS.assign(y=y), family=sm.families.Binomial()).fit()
        bins = compare_outcomes(ice(fit, PATIENTS, y=y), "ward")
        np.testing.assert_allclose(bins["actual"], bins["predicted"], atol=1e-6)


def test_outcomes_that_cannot_be_compared():
    exposure = rng.uniform(10, 20, 150)
    counts = rng.poisson(exposure)
    rate = GeneralizedLinearRegressor(family="poisson").fit(
        PATIENTS, counts, offset=np.log(exposure)
    )
    late = WeibullAFTFitter().fit(
        STAYS.assign(t=STAYS["days"].clip(upper=0.2) / 2), "days", "left", entry_col="t"
    )
    for model, options, cause in [
        (rate, {"y": counts}, "exposure"),
        (smf.quantreg("age ~ ward", PATIENTS).fit(0.8), {"y": PATIENTS["age"]}, "quantile"),
        (late, {"y": STAYS[["left", "days"]], "times": [1]}, "late entry"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ice(model, PATIENTS, **options)


def test_lifelines():
    stratified = CoxPHFitter().fit(STAYS, "days", "left", strata=["ward"])
    with pytest.raises(ValueError, match="stratum"):
        audit_model(stratified, PATIENTS, protected="ward")
    with pytest.raises(ValueError, match="times"):
        ice(stratified, PATIENTS, times=[1000])
    varying = CoxTimeVaryingFitter().fit(STAYS.assign(start=0.0), "left", stop_col="days")
    with pytest.raises(ValueError, match="survival function"):
        ice(varying, PATIENTS, times=[1])
    additive = AalenAdditiveFitter(coef_penalizer=0.5).fit(STAYS, "days", "left")
    truth = additive.predict_survival_function(PATIENTS).loc[:2].iloc[-1]
    np.testing.assert_allclose(ice(additive, PATIENTS, times=[2]).prediction[0], truth)


def test_scikit_survival():
    y = Surv.from_arrays(STAYS["left"] == 1, STAYS["days"])
    scorer = as_concordance_index_ipcw_scorer(CoxPHSurvivalAnalysis()).fit(PATIENTS, y)
    truth = [curve(2) for curve in scorer.predict_survival_function(PATIENTS)]
    np.testing.assert_allclose(ice(scorer, PATIENTS, times=[2]).prediction[0], truth)
    trees = ExtraSurvivalTrees(2).fit(PATIENTS, y)
    assert_curves(trees, trees.predict, PATIENTS, method="trees")
