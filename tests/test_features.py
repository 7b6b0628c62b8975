import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

from sklearn_ice import individual_conditional_expectation as ice
from tests.samples import table

X = pd.DataFrame({"income": [1.0, 2], "age": [3, 4], 7: [5, 6]})


def total(X):
    return X.sum(axis=1)


@pytest.mark.parametrize(
    ("features", "names"),
    [("age", ["age"]), (1, ["age"]), ([7, 0], [7, "income"]), (X.columns[:2], ["income", "age"])],
)
def test_features_by_name_or_position(features, names):
    assert list(ice(total, X, features)) == names


def test_names_for_an_array():
    assert list(ice(total, X.to_numpy())) == ["x0", "x1", "x2"]
    result = ice(total, X.to_numpy(), ["b"], feature_names=np.array(["a", "b", "c"]))
    assert result["b"].grid_values.tolist() == [3, 4]


@pytest.mark.parametrize("declared", [["age"], [1], [False, True, False], np.array([1])])
def test_categorical_features(declared):
    result = ice(total, X, categorical_features=declared)
    assert [curves.is_categorical for curves in result.values()] == [False, True, False]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["brute", "trees"])
@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("container", [pd.DataFrame, np.array, sparse.csr_array])
def test_dummies_vary_together(container, drop_first, method):
    raw, y = table(gaps=False)

    def encode(raw):
        dummies = pd.get_dummies(raw, drop_first=drop_first)
        return dummies if container is pd.DataFrame else container(dummies.astype(float))

    names = pd.get_dummies(raw, drop_first=drop_first).columns
    model = RandomForestRegressor(3, random_state=0).fit(encode(raw), y)
    groups = {"job": [name for name in names if name.startswith("job_")]}
    grouped = ice(model, encode(raw), feature_names=names, feature_groups=groups, method=method)
    truth = ice(lambda raw: model.predict(encode(raw)), raw, ["job"])["job"]
    np.testing.assert_allclose(grouped["job"].individual, truth.individual)
    assert grouped["job"].grid_values[0] == ("(none)" if drop_first else "job_actor")
    assert not set(grouped) & set(groups["job"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["incom"]}, "Did you mean 'income'"),
        ({"features": [3]}, "out of range"),
        ({"features": []}, "empty"),
        ({"features": [(0, 0)]}, "two different features"),
        ({"custom_values": {"aeg": [1]}}, "Did you mean 'age'"),
        ({"feature_names": ["a"]}, "one name per column"),
        ({"categorical_features": [True]}, "mask"),
        ({"feature_groups": {"age": ["income", "age"]}}, "name of a column"),
        ({"feature_groups": {"g": "age"}}, "list of dummy columns"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        ice(lambda X: pytest.fail("the model was called"), X, **options)
