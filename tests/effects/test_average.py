import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from sklearn_ice import average_effects
from sklearn_ice._effects import average
from tests.oracle import with_value
from tests.samples import numbers, table

X, y = table(n_rows=300)
MODEL = HistGradientBoostingRegressor(max_iter=15).fit(X, y)
WEIGHTS = np.random.default_rng(0).integers(0, 4, len(X))


def test_numbers_go_between_their_quartiles_and_levels_from_the_commonest():
    found = average_effects(MODEL, X, method="trees").set_index("change")
    low, high = X["income"].quantile([0.25, 0.75])
    usual = X["job"].mode()[0]
    contrasts = {
        f"income: {low:.6g} to {high:.6g}": (0, low, high),
        f"job: {usual} to actor": (1, usual, "actor"),
    }
    for name, (position, *values) in contrasts.items():
        before, after = (MODEL.predict(with_value(X, position, value)) for value in values)
        line = found.loc[name, ["rows", "before", "after", "effect", "q05", "q95"]]
        truth = [
            300,
            before.mean(),
            after.mean(),
            (after - before).mean(),
            *np.quantile(after - before, [0.05, 0.95]),
        ]
        np.testing.assert_allclose(line.to_numpy(float), truth, atol=1e-12)
    assert len(found) == 1 + 4 + 1 + 1


def test_a_function_starts_from_each_rows_own_value_by_weighted_segment():
    changes = {
        "age": lambda X: 1.1 * X["age"],
        "both": lambda X: X.assign(age=X["age"] + 5, income=X["income"] / 2),
    }
    found = average_effects(MODEL, X, changes, by="job", sample_weight=WEIGHTS)
    assert len(found) == 2 * 6
    for line in found.itertuples():
        rows = X["job"].isna() if pd.isna(line.group) else X["job"] == line.group
        after = X.assign(age=1.1 * X["age"]) if line.change == "age" else changes["both"](X)
        effects = (MODEL.predict(after) - MODEL.predict(X))[rows]
        assert line.effect == pytest.approx(np.average(effects, weights=WEIGHTS[rows]))
        assert line.rows == np.count_nonzero(WEIGHTS[rows])


@pytest.mark.parametrize(
    "container", [pd.DataFrame, pl.DataFrame, lambda columns: pd.DataFrame(columns).to_numpy()]
)
def test_a_tenth_more_of_a_whole_number_is_not_rounded(container):
    rows = container({"x0": [1, 2, 3], "x1": [1, 1, 1]})
    change = {"x0": lambda X: 1.1 * np.asarray(X)[:, 0]}
    assert average_effects(lambda X: np.asarray(X).sum(axis=1), rows, change)[
        "effect"
    ].item() == pytest.approx(0.2)
    assert np.asarray(rows)[:, 0].tolist() == [1, 2, 3]


def test_derived_columns_and_offsets_follow():
    rows = pd.DataFrame({"a": [1.0, 2, 3], "twice": [2.0, 4, 6]})
    options = {
        "derived": {"twice": lambda X: 2 * X["a"]},
        "predict_params": {"exposure": [1, 2, 3]},
    }
    for changes in (None, {"a": lambda X: X["a"] + 1}):
        found = average_effects(lambda X, exposure: exposure * X["twice"], rows, changes, **options)
        assert found["effect"].item() == pytest.approx(4)


def test_flags_rare_counts_and_special_values():
    rows = pd.DataFrame({"flag": [1] * 9 + [0], "claims": [0] * 9 + [3], "days": [*range(9), 999]})
    found = average_effects(lambda X: X.sum(axis=1), rows, special_values={"days": 999})
    assert dict(zip(found["change"], found["effect"])) == pytest.approx(
        {"flag: 0 to 1": 1, "claims: 0 to 3": 3, "days: 2 to 6": 4, "days: 2 to 999": 997}
    )


def test_classes_rivals_and_batches(monkeypatch):
    rows, labels = numbers("multiclass")
    models = {n: HistGradientBoostingClassifier(max_iter=n).fit(rows, labels) for n in (2, 5)}
    found = average_effects(models, rows, categorical_features=[2], by=rows[:, 0])
    assert len(found) == 2 * 8 * 4 * 3
    assert abs(found.groupby(["model", "change", "group"])["effect"].sum()).max() < 1e-12
    monkeypatch.setattr(average, "_CELLS_AT_ONCE", 1)
    again = average_effects(models, rows, categorical_features=[2], by=rows[:, 0])
    keys = ["model", "change", "group", "output"]
    pd.testing.assert_frame_equal(
        *(
            x.sort_values(keys, key=lambda c: c.astype(str), ignore_index=True)
            for x in (found, again)
        )
    )


def test_refits_give_an_interval():
    (rows, target), rng = numbers(), np.random.default_rng(0)
    refits = [LinearRegression().fit(rows[i], target[i]) for i in rng.integers(0, 120, (20, 120))]
    line = average_effects(refits, rows, {"x0": lambda X: X[:, 0] + 1}).iloc[0]
    slopes = [one.coef_[0] for one in refits]
    middle, spread = np.mean(slopes), np.std(slopes, ddof=1)
    truth = [middle, spread, *stats.t.interval(0.95, 19, middle, spread * np.sqrt(1 + 1 / 20))]
    np.testing.assert_allclose(line[["effect", "spread", "low", "high"]].to_numpy(float), truth)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"age": 5}, "function of X"),
        ({"raise": lambda X: X["income"] * 2}, "name must be that of a column"),
        ({"age": lambda X: X["age"].to_numpy()[:5]}, "5 entries"),
        ({"all": lambda X: X[["age", "job"]]}, "a table like X"),
        ({"job": lambda X: "monk"}, "does not fit"),
        ([("age", "job")], "pair"),
        (y, "as y=y"),
    ],
)
def test_changes_that_do_not_fit(changes, cause):
    with pytest.raises(ValueError, match=cause):
        average_effects(MODEL, X, changes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", range(5, 9))
def test_the_quartiles_are_those_of_numpy(n_rows, dtype):
    values = np.random.default_rng(n_rows).lognormal(size=(n_rows, 6)).astype(dtype)
    table = average_effects(lambda X: X, values, target=0).iloc[0]
    expected = np.quantile(values[:, 0], np.array([0.25, 0.75])).astype(dtype)
    np.testing.assert_allclose(table[["before", "after"]].astype(float), expected, rtol=4e-16)
