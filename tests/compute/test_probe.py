"""A row's prediction must depend on that row alone, and per-row arguments must find their rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_ice import ICEDisplay, audit_model, h_statistic
from sklearn_ice import individual_conditional_expectation as ice

rng = np.random.default_rng(0)
X = pd.DataFrame({"u": rng.normal(size=300), "sign": rng.choice([-1, 1], 300)})
SHUFFLED = X.sample(frac=1, random_state=0)
MIXERS = {
    "scaled by the batch": lambda X: (X - X.min()) / (X.max() - X.min() + 1),
    "centred, far from 0": lambda X: 1e4 + X - X.mean(),
    "lagged": lambda X: X.shift(fill_value=0),
    "sorted": lambda X: X.sort_values("sign").reset_index(drop=True),
    "ranked within groups": lambda X: X.assign(u=X.groupby("sign")["u"].rank()),
}


def product(X):
    return X["u"] * X["sign"]


@pytest.mark.slow
@pytest.mark.parametrize("mixer", MIXERS.values(), ids=MIXERS)
def test_a_model_that_mixes_rows_is_refused_everywhere(mixer):
    pipeline = make_pipeline(FunctionTransformer(mixer), LinearRegression()).fit(X, mixer(X)["u"])
    for model in (pipeline, lambda X: mixer(X)["u"].to_numpy()):
        for call in (ice, h_statistic, lambda *args: audit_model(*args, monotone={"u": 1})):
            with pytest.raises(ValueError, match="row by row"):
                call(model, X)
        with pytest.raises(ValueError, match="row by row"):
            ice(model, X[:1], reference=X)


@pytest.mark.parametrize("rows", [X, SHUFFLED, X.set_axis([7] * 300)])
def test_answers_in_another_order_are_matched_by_label(rows):
    result = ice(lambda X: pd.concat(product(part) for _, part in X.groupby("sign")), rows, ["u"])
    np.testing.assert_allclose(
        result["u"].individual[0], np.outer(rows["sign"], result["u"].grid_values)
    )
    np.testing.assert_allclose(result.prediction[0], product(rows))


def test_a_model_that_is_random_for_a_few_rows_is_called_random():
    with pytest.warns(UserWarning, match="random"):
        ice(lambda X: X["u"] > rng.choice([1.3, 1.6], len(X)), X, ["u"])


def test_rounding_that_depends_on_the_batch_is_no_mixing():
    result = ice(lambda X: product(X) * (1 + 1e-7 * (len(X) % 7)), X)
    np.testing.assert_allclose(result.prediction[0], product(X), rtol=1e-5)


def test_the_complement_of_a_probability_has_that_ones_rounding():
    class Sure:
        def __init__(self, share):
            self.share = share

        def predict_proba(self, X):
            return np.full(len(X), self.share(len(X)), np.float32)

    result = ice(Sure(lambda n: 1 - 2.0**-24 * (n > 20)), X)
    np.testing.assert_allclose(result.prediction, 1, rtol=1e-6)
    with pytest.raises(ValueError, match="row by row"):  # as little, but here it doubles the odds
        ice(Sure(lambda n: 2.0**-24 * (1 + (n > 20))), X)


def test_a_series_is_matched_by_label_in_every_argument():
    is_up = X["sign"] > 0
    options = {"sample_weight": is_up, "predict_params": {"factor": X["sign"]}}
    result = ice(lambda X, factor: X["u"] * factor, SHUFFLED[:200], ["u"], **options)
    np.testing.assert_allclose(result["u"].average[0], result["u"].grid_values)
    assert (result.select(rows=is_up).rows["sign"] > 0).all()

    display = ICEDisplay.from_estimator(
        product, SHUFFLED, ["u"], color_by=is_up, highlight=X["u"] == X["u"][5]
    )
    lines = display.axes_[0, 0].lines
    assert [np.sign(line.get_ydata()[-1]) for line in lines[:2]] == [-1, 1]
    assert lines[-1].get_label() == "row 5"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sample_weight", "color_by", "highlight"])
def test_a_series_with_other_labels_is_refused_unless_it_only_counts(name):
    rows, values = X.rename(str), X["sign"] > 0
    assert (
        ICEDisplay.from_estimator(product, rows, ["u"], **{name: values})
        .result["u"]
        .individual.size
    )
    with pytest.raises(ValueError, match=f"{name} has another index"):
        ICEDisplay.from_estimator(product, rows, **{name: values.rename(float).rename(str)})


def test_the_rounding_of_stock_steps_is_not_taken_for_mixing():
    rows = np.random.default_rng(0).normal(size=(900, 6)).astype(np.float32)
    model = make_pipeline(Nystroem(gamma=0.005, random_state=0), Ridge(1e-3))
    result = ice(
        model.fit(rows, rows[:, 0] * rows[:, 1]), rows, [0], grid_resolution=3, method="brute"
    )
    np.testing.assert_allclose(result.prediction[0], model.predict(rows), atol=0.05)


@pytest.mark.parametrize("n_rows", [50, 5_000])
def test_one_call_finds_the_outputs_and_checks_an_engine(n_rows, monkeypatch):
    rows = np.random.default_rng(0).random((n_rows, 9))
    model = Ridge().fit(rows, rows[:, 0])
    calls = []
    predict = Ridge.predict
    monkeypatch.setattr(Ridge, "predict", lambda self, X: calls.append(X) or predict(self, X))
    assert ice(model, rows).method == "linear"
    assert len(calls) == 1
    monkeypatch.setattr(Ridge, "predict", lambda self, X: predict(self, X) + X[:, 1])
    with pytest.warns(UserWarning, match="spot check"):
        assert ice(model, rows).method == "brute"
