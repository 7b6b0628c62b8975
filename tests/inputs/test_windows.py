"""Windows of rows by steps by channels."""

import io
import pickle
from functools import partial

import keras
import numpy as np
import pandas as pd
import pytest
from keras import layers
from scikeras.wrappers import KerasClassifier, KerasRegressor

from sklearn_ice import (
    ICEDisplay,
    ICEReport,
    ICEResult,
    audit_model,
    average_effects,
    compare_models,
    compare_outcomes,
    estimate_support,
    find_flips,
    find_reversals,
    find_subgroups,
    h_statistic,
    individual_conditional_expectation,
    summarize_features,
)
from tests.inputs.oracle import assert_curves, loop, moved
from tests.report.reading import finding, payload

NAMES = ["load", "temp", "holiday"]
rng = np.random.default_rng(0)
W = (rng.normal(size=(120, 8, 3)) + rng.normal(size=(120, 1, 3))).astype(np.float32)
W[..., 2] = rng.random((120, 8)) < 0.3
STEPS = {
    "temp": slice(None),
    "temp[-1]": slice(7, 8),
    "temp[-3:]": slice(5, 8),
    "temp[0]": slice(1),
    "temp[2:-2]": slice(2, 6),
}
ice = partial(individual_conditional_expectation, feature_names=NAMES, grid_resolution=5)


def forecast(W):
    return W[:, -1, 1] * W[:, :, 0].mean(axis=1) + (W[:, :, 1] ** 2) @ np.arange(8) / 9 + W[:, 3, 2]


def network(*stack, shape=(8, 3)):
    keras.utils.set_random_seed(0)
    return keras.Sequential([keras.Input(shape), *stack])


NETWORKS = {
    "LSTM": lambda: network(layers.LSTM(5), layers.Dense(2)),
    "stacked": lambda: network(
        layers.GRU(4, return_sequences=True),
        layers.LSTM(3, use_bias=False),
        layers.Dense(1, "sigmoid"),
    ),
    "sequence": lambda: network(layers.LSTM(3, return_sequences=True), layers.Dense(1)),
    "any length": lambda: network(layers.GRU(3), layers.Dense(1), shape=(None, 3)),
    "convolution": lambda: network(
        layers.Conv1D(3, 3), layers.Flatten(), layers.Dense(3, "softmax")
    ),
    "backwards": lambda: network(layers.Bidirectional(layers.GRU(2)), layers.Dense(1)),
}


def assert_moves(model, predict, windows=W, is_padding=None, **options):
    result = ice(model, windows, list(STEPS), **options)
    for name, steps in STEPS.items():
        change = partial(moved, windows, 1, steps=steps, is_padding=is_padding)
        assert_curves(result[name], predict, change)
    own = np.reshape(predict(windows), (len(windows), -1)).T
    np.testing.assert_allclose(result.prediction, own[-len(result.prediction) :], atol=2e-5)
    return result


def test_a_channel_keeps_its_shape():
    before = W.copy()
    result = assert_moves(forecast, forecast)
    np.testing.assert_allclose(result["temp"].observed, W[..., 1].mean(axis=1), atol=1e-6)
    assert list(ice(forecast, W)) == NAMES
    assert (before == W).all()


@pytest.mark.parametrize(
    "kind", ["LSTM", *(pytest.param(x, marks=pytest.mark.slow) for x in list(NETWORKS)[1:])]
)
def test_keras(kind):
    net = NETWORKS[kind]()
    result = assert_moves(net, net.predict_on_batch)
    assert result.method == ("brute" if kind in ("convolution", "backwards") else "network")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Layer .* was passed an input with a mask")
@pytest.mark.parametrize("layer", [layers.LSTM, layers.GRU])
@pytest.mark.parametrize("returns_sequences", [False, True])
def test_the_padding_of_a_masking_layer_stays_put(layer, returns_sequences):
    is_padding = rng.random(W.shape[:2]) < 0.3
    is_padding[0] = True
    windows = np.where(is_padding[..., None], np.float32(-9), W)
    net = network(layers.Masking(-9), layer(3, return_sequences=returns_sequences), layers.Dense(1))
    assert assert_moves(net, net.predict_on_batch, windows, is_padding).method == "network"


@pytest.mark.slow
def test_scikeras():
    regressor, classifier = NETWORKS["LSTM"](), NETWORKS["stacked"]()
    regressor.compile(loss="mse")
    classifier.compile(loss="binary_crossentropy")
    model = KerasRegressor(regressor, verbose=0).initialize(W, W[:, 0, :2])
    assert assert_moves(model, regressor.predict_on_batch).method == "network"
    model = KerasClassifier(classifier, verbose=0).initialize(W, W[:, 0, 2].astype(int))
    assert_moves(model, classifier.predict_on_batch)
    changes = (model.predict(np.float32(W * [1, 1, 0] + [0, 0, x])) for x in (0, 1))
    flips = (np.array(list(changes)) != model.predict(W)).any(axis=0)
    assert len(find_flips(model, W, "holiday", feature_names=NAMES)) == flips.sum()


@pytest.mark.parametrize("seed", range(4))
def test_gaps_codes_and_whole_numbers(seed):
    rng = np.random.default_rng(seed)
    windows = (W * 10).astype([float, np.int32][seed % 2])
    is_code = rng.random(W.shape[:2]) < 0.2
    windows[..., 1] = np.where(is_code, -999, windows[..., 1])
    if seed % 2 == 0:
        windows[rng.random(W.shape) < 0.2] = np.nan

    def model(W):
        return np.nansum(np.cos(W) * np.arange(8)[:, None], axis=(1, 2)) + np.isnan(W).sum((1, 2))

    result = assert_moves(model, model, windows, is_code, special_values={"temp": [-999]})
    assert result["temp"].grid_values.min() > -99


def test_two_values_and_levels_are_set_at_every_step():
    windows = W.copy()
    windows[..., 0] = (np.arange(120)[:, None] + np.arange(8)) % 3

    def at(channel, steps, value):
        changed = windows.copy()
        changed[:, steps, channel] = value
        return changed

    result = ice(forecast, windows, ["holiday", "load", "load[-2:]"], categorical_features=["load"])
    assert [list(one.grid_values) for one in result.values()] == [[0, 1], [0, 1, 2], [0, 1, 2]]
    for curves, place in zip(result.values(), [(2, slice(8)), (0, slice(8)), (0, slice(6, 8))]):
        assert_curves(curves, forecast, partial(at, *place))
    options = {"feature_names": NAMES}
    assert average_effects(forecast, W, ["holiday"], **options)["effect"].item() == pytest.approx(1)
    checks = audit_model(forecast, W, monotone={"holiday": 1}, protected="holiday", **options)
    assert checks["status"].tolist() == ["passed", "failed"]


def test_channels_first():
    turned = W.swapaxes(1, 2)
    for options in ({}, {"channel_axis": 1}):
        result = ice(lambda X: forecast(X.swapaxes(1, 2)), turned, ["temp"], **options)
        assert_curves(result["temp"], forecast, partial(moved, W, 1))


def test_the_effect_by_lag():
    result = ice(forecast, W, [("temp", "step"), ("step", "temp"), ("temp[-1]", "load")])
    surface = result.pairs["temp", "step"]
    assert list(surface.grid_values[1]) == list(range(-8, 0))
    for step in range(8):
        change = partial(moved, W, 1, steps=slice(step, step + 1))
        truth = loop(forecast, change, surface.grid_values[0]).mean(axis=1)
        np.testing.assert_allclose(surface.average[..., step], truth, atol=1e-5)
    np.testing.assert_array_equal(result.pairs["step", "temp"].average[0], surface.average[0].T)
    grids = result.pairs["temp[-1]", "load"].grid_values
    both = forecast(moved(moved(W, 1, grids[0][1], slice(7, 8)), 0, grids[1][3])).mean()
    assert result.pairs["temp[-1]", "load"].average[0, 1, 3] == pytest.approx(both, abs=1e-5)

    file = io.BytesIO()
    result.save(file)
    stored = ICEResult.load(file).select([("temp", "step")])
    display = ICEDisplay(stored).plot(centered=True, show_support=True, show_observed=True)
    np.testing.assert_array_equal(display.pd_results[0].average, surface.average)
    assert "temp and step" in [one["name"] for one in payload(ICEReport(stored))["pairs"]]


def test_audits_and_effects_are_fed_back_to_the_model():
    options = {"feature_names": NAMES}
    flips = find_flips(forecast, W, "temp[-3:]", threshold=5, **options)
    assert len(flips) > 50
    for line in flips[:10].itertuples():
        row = W[[line.position]]
        assert (forecast(moved(row, 1, line.value, slice(5, 8))) > 5) != (forecast(row) > 5)
    worst = find_reversals(forecast, W, "temp", **options).iloc[0]
    start, end = (forecast(moved(W, 1, worst[x]))[int(worst["position"])] for x in ("start", "end"))
    assert start - end == pytest.approx(worst["reversal"], rel=1e-4)

    warmer = {"temp": lambda X: X["temp"] + 2, "all": lambda X: X.assign(load=X["load"] - 1)}
    table = average_effects(forecast, W, warmer, by=np.arange(120) % 2, **options)
    truth = [
        (forecast(W + x) - forecast(W))[i::2].mean()
        for x in ([0, 2, 0], [-1, 0, 0])
        for i in (0, 1)
    ]
    np.testing.assert_allclose(table["effect"], truth, atol=1e-5)


def test_overlapping_features_do_not_explain_each_other():
    features = ["temp", "temp[-1]", "temp[0]", "load"]
    result = ice(forecast, W, features, ale=True)
    assert summarize_features(result)["interacts_with"]["temp[-1]"] == "load"
    assert all("temp" not in rule for rule in find_subgroups(result, "temp[-1]").rules)
    alone = ice(forecast, W, ["temp"])
    assert (estimate_support(result, "temp") == estimate_support(alone, "temp")).all()
    pairs = h_statistic(forecast, W, features, feature_names=NAMES, pairwise=True)
    assert pairs.index[0] == ("temp[-1]", "load")
    assert ("temp", "temp[-1]") not in pairs.index


@pytest.mark.slow
def test_outcomes_reports_and_stored_results():
    y = pd.Series(forecast(W), rng.permutation(120))  # windows have no index to match it to
    result = ice(forecast, W, y=y, reference=W[:60])
    bins = compare_outcomes(pickle.loads(pickle.dumps(result)), "temp")
    np.testing.assert_allclose(bins["actual"], bins["predicted"])
    rivals = {"old": forecast, "new": lambda W: forecast(W) + 9 * W[:, 0, 0]}
    assert compare_models(rivals, W, feature_names=NAMES).summary().index[0] == "load"
    report = ICEReport.from_estimator(
        forecast, W, feature_names=NAMES, monotone={"temp[-1]": 1}, y=y, threshold=5
    )
    assert finding(report, "monotone")["status"] == "failed"
    assert {one["name"] for one in payload(report)["features"]} == {*NAMES, "temp[-1]"}
    display = ICEDisplay.from_estimator(forecast, W, feature_names=NAMES, color_by="holiday[3]")
    assert display.axes_.shape == (1, 3)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (W, {"feature_names": None}, "channel_axis=-1"),
        (W[:, :3], {}, "channel_axis=-1"),
        (W, {"channel_axis": 1}, "has 8 channels"),
        (W, {"channel_axis": 0}, "must be 1 or 2"),
        (W, {"features": ["temp[8]"]}, "names no step"),
        (W, {"features": ["temp[3:3]"]}, "names no step"),
        (W, {"features": [("temp", "temp[-1]")]}, "share no column or step"),
        (W, {"features": [("temp[-1]", "step")]}, "Only a whole channel"),
        (W, {"reference": W[:, :4]}, "same inputs and shapes"),
        (W[..., None], {"feature_names": None}, "nothing to vary"),
        ([*W[:20], W[0, :5]], {}, "Pad them"),
    ],
)
def test_mistakes_are_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        ice(forecast, X, **options)
