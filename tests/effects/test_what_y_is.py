"""`y` is compared only with an output that is its mean, and row by row as it was meant."""

import keras
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import GradientBoostingRegressor, VotingRegressor
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBRegressor

from sklearn_ice import audit_model, average_effects, compare_outcomes, find_flips
from sklearn_ice import individual_conditional_expectation as ice

X = pd.DataFrame({"x": np.linspace(-3, 3, 60)})


def gap(model, X, y, target=None, **options):
    bins = compare_outcomes(ice(model, X, y=y, **options), "x", target=target)
    return abs(bins["actual"] - bins["predicted"]).max()


def itself(X):
    return X["x"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        QuantileRegressor(),
        make_pipeline(StandardScaler(), GradientBoostingRegressor(loss="absolute_error")),
        VotingRegressor([("a", LinearRegression()), ("b", QuantileRegressor())]),
        LGBMRegressor(objective="quantile", n_estimators=2, n_jobs=1, verbose=-1),
        XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.9, n_estimators=2),
    ],
)
def test_a_loss_that_gives_no_mean(model):
    with pytest.raises(ValueError, match=r"quantile|median"):
        gap(model.fit(X, X["x"]), X, X["x"])


def test_labels_and_positions_that_disagree():
    shuffled = X.sample(frac=1, random_state=0)
    pairs = [(shuffled, X["x"]), (X, shuffled["x"]), (X[10:], X["x"][10:][::-1])]
    for table, y in pairs:
        with pytest.raises(ValueError, match="disagree"):
            gap(itself, table, y)
        assert gap(itself, table, y.loc[table.index]) == 0
    with pytest.raises(ValueError, match="disagree"):
        ice(itself, shuffled, sample_weight=X["x"] + 4)
    with pytest.raises(ValueError, match="60 entries"):
        gap(itself, X[40:].reset_index(drop=True), X["x"])
    assert gap(itself, shuffled[:30], X["x"]) == 0


def test_a_model_of_one_class():
    y = np.zeros(60, int)
    assert gap(DecisionTreeClassifier().fit(X, y), X, y) == 0


def test_a_function_that_seems_to_give_logits():
    with pytest.raises(ValueError, match="as logits do"):
        gap(itself, X, X["x"] > 0)
    assert gap(lambda X: 99 * X["x"], X, X["x"] > 0, output_scale="logit") < 0.01


def network(weights, activation=None, loss=None):
    net = keras.Sequential([keras.Input((1,)), keras.layers.Dense(len(weights), activation)])
    net.set_weights([np.array([weights], float), np.zeros(len(weights))])
    if loss:
        net.compile(loss=loss)
    return net


def test_logits_are_declared_before_they_meet_labels_or_a_threshold():
    net = network([99], loss=keras.losses.BinaryCrossentropy(from_logits=True))
    with pytest.raises(ValueError, match="output_scale"):
        gap(net, X, X["x"] > 0)
    with pytest.raises(ValueError, match="output_scale"):
        find_flips(net, X, "x", 0.5)
    assert gap(net, X, X["x"] > 0, output_scale="logit") < 0.01
    assert abs(find_flips(net, X, "x")["value"]).max() < 1e-4


@pytest.mark.parametrize("activation", [None, "sigmoid"])
def test_scores_that_compete_have_no_direction_of_their_own(activation):
    net = network([3, 1], activation, keras.losses.CategoricalCrossentropy(activation is None))
    with pytest.raises(ValueError, match="may rise while its probability falls"):
        audit_model(net, X, monotone={"x": 1}, target=1)
    assert audit_model(net, X, protected="x")["rows"].tolist() == [60]


def test_independent_logits():
    net, y = network([99, -99, 99]), np.column_stack([X["x"] > 0, X["x"] < 0, X["x"] > 0])
    with pytest.raises(ValueError, match="independent_logits"):
        gap(net, X, y, 0, output_scale="logit")
    assert gap(net, X, y, 2, output_scale="independent_logits") < 0.01


def test_columns_of_y_that_count_from_one():
    y = pd.get_dummies(1 + (X["x"] > 0))
    assert gap(network([-99, 99], "softmax"), X, y, 1) < 0.01


def test_y_by_head():
    x = keras.Input((1,))
    heads = {name: keras.layers.Rescaling(k, name=name)(x) for name, k in [("up", 2), ("down", -1)]}
    y = {"down": -X["x"], "up": 2 * X["x"]}
    assert gap(keras.Model(x, heads), X, y, "up") < 1e-5


def test_a_change_leaves_codes_as_they_are():
    table = X.assign(x=X["x"].mask(X.index < 30, -99))
    longer = {"x": lambda X: X["x"] + 1}
    effects = average_effects(itself, table, longer, special_values={"x": [-99]})
    assert effects["effect"].item() == pytest.approx(0.5)


def test_several_columns_cross_their_groups():
    table = X.assign(a=X.index % 2, b=X.index % 3, c=np.float32(X.index / 10))
    assert average_effects(itself, table, ["x"], by=["a", "b"])["rows"].tolist() == [10] * 6
    assert str(average_effects(itself, table, ["x"], by="c")["group"][0]) == "[0.0, 1.4]"
