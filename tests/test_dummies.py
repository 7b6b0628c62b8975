"""Dummies that exclude each other change together, in every call."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from sklearn_ice import ICEDisplay, audit_model, average_effects
from sklearn_ice import individual_conditional_expectation as ice

rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {"x": rng.normal(size=90), "sex": rng.choice(["f", "m"], 90), "job": list("abc") * 30}
)
DUMMIES = pd.get_dummies(PEOPLE, dtype=float)
Y = PEOPLE["x"] + 3 * (PEOPLE["sex"] == "m") + PEOPLE["job"].map({"a": 0, "b": 1, "c": 5})
FORMS = {
    "plain": DUMMIES,
    "scaled": (DUMMIES - DUMMIES.mean()) / DUMMIES.std(),
    "signs": 2 * DUMMIES - 1,
    "renamed": DUMMIES.set_axis(list("xuvpqr"), axis=1),
    "shuffled": DUMMIES.iloc[:, [3, 1, 0, 5, 2, 4]],
    "array": DUMMIES.to_numpy(),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_the_model_sees_no_row_that_cannot_exist(form):
    X = FORMS[form]
    fitted = LinearRegression().fit(np.asarray(X), Y)
    male = 4 if form == "shuffled" else 2
    others = np.delete(np.arange(6), 2 if form == "shuffled" else 0)
    possible = {tuple(row) for row in np.asarray(X)[:, others]}

    def model(X):
        assert {tuple(row) for row in np.asarray(X)[:, others]} <= possible
        return fitted.predict(np.asarray(X))

    assert sorted(np.ptp(x.average) for x in ice(model, X).values() if x.is_categorical) == (
        pytest.approx([3, 5])
    )
    assert abs(average_effects(model, X, [male])["effect"].item()) == pytest.approx(3)
    assert audit_model(model, X, protected=[male])["rows"].item() == 90
    assert audit_model(model, X, monotone={male: 1})["status"].item() == "passed"
    assert ICEDisplay.from_estimator(model, X, subsample=3).axes_.size == 3


def test_flags_that_merely_never_meet_stay_apart():
    is_male = PEOPLE["sex"] == "m"
    X = pd.DataFrame({"rest__male": is_male, "rest__expecting": ~is_male & (PEOPLE["x"] > 1)})
    checks = audit_model(lambda X: 9.0 * X["rest__expecting"], X, protected="rest__male")
    assert checks[["feature", "status"]].values.tolist() == [["rest__male", "passed"]]


@pytest.mark.parametrize(("stem", "name"), [("C(job)[T.", "C(job)"), ("cat__job_", "cat__job")])
def test_a_group_with_a_dropped_level_has_a_whole_name(stem, name):
    X = DUMMIES[["job_b", "job_c"]].set_axis([f"{stem}{level}" for level in "bc"], axis=1)
    assert list(ice(lambda X: X.iloc[:, 0], X)) == [name]


def test_one_dummy_of_three_is_not_changed_alone():
    with pytest.raises(ValueError, match="rows that cannot exist"):
        average_effects(lambda X: X["x"], DUMMIES, {"job_a": lambda X: 1 - X["job_a"]})
    assert "job_a" in ice(lambda X: X["x"], DUMMIES, feature_groups=None).curves
