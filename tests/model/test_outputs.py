import numpy as np
import pytest
from scipy.special import logit
from sklearn.ensemble import IsolationForest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import assert_conforms, plain_loop
from tests.samples import numbers


def first_curves(model, X, predict, **options):
    result = ice(model, X, [0], grid_resolution=4, **options)
    return result, result["x0"].individual, plain_loop(predict, X, 0, result["x0"].grid_values)


@pytest.mark.parametrize(
    ("target", "columns"), [(None, [1]), ("no", [0]), ("yes", [1]), (["yes", "no"], [1, 0])]
)
def test_binary_targets(target, columns):
    X, y = numbers("binary")
    model = LogisticRegression().fit(X, np.array(["no", "yes"])[y])
    result, found, truth = first_curves(model, X, model.predict_proba, target=target)
    np.testing.assert_allclose(found, truth[columns])
    assert result.output_names == model.classes_[columns].tolist()


def test_the_first_class_of_a_decision_function_is_its_negative():
    X, y = numbers("binary")
    model, options = LogisticRegression().fit(X, y), {"response_method": "decision_function"}
    _, found, truth = first_curves(model, X, model.decision_function, target=0, **options)
    np.testing.assert_allclose(found, -truth)


def test_a_target_is_a_label_or_a_given_name_and_never_a_position():
    X, y = numbers("multiclass")
    model = LogisticRegression().fit(X, y + 1)
    for options in ({"target": 1}, {"target": "a", "target_names": ["a", "b", "c"]}):
        _, found, truth = first_curves(model, X, model.predict_proba, **options)
        np.testing.assert_allclose(found, truth[:1])
    with pytest.raises(ValueError, match=r"Unknown target 0.*1, 2, 3"):
        ice(model, X, target=0)


def test_predicted_text_labels_become_indicators():
    X, y = numbers("multiclass")
    model = LogisticRegression().fit(X, np.array(["a", "b", "c"])[y])
    options = {"response_method": "predict", "target": "b"}
    _, found, truth = first_curves(model, X, lambda X: model.predict(X) == "b", **options)
    assert np.array_equal(found, truth)


def test_log_odds():
    X, y = numbers("binary")
    model = LogisticRegression().fit(X, y)
    _, found, truth = first_curves(model, X, model.predict_proba, response_method="log_odds")
    np.testing.assert_allclose(found, logit(truth[1:]))
    certain = ice(DecisionTreeClassifier().fit(X, y), X, response_method="log_odds")["x0"]
    assert 20 < abs(certain.individual).min() <= abs(certain.individual).max() < 30


def test_multilabel_models_give_each_positive_class():
    X, y = numbers("multilabel")
    model = MultiOutputClassifier(LogisticRegression()).fit(X, y)
    _, found, truth = first_curves(model, X, model.predict_proba)
    np.testing.assert_allclose(found, truth[[1, 3]])
    assert (
        len(
            assert_conforms(
                MLPClassifier(max_iter=5).fit(X, y), X, "brute", method="brute"
            ).output_names
        )
        == 2
    )


def test_one_output_of_several():
    X, y = numbers("multioutput")
    model = Ridge().fit(X, y)
    _, found, truth = first_curves(model, X, model.predict, target=1)
    np.testing.assert_allclose(found, truth[1:])


def test_an_outlier_detector_gives_its_score():
    X, _ = numbers()
    result = assert_conforms(IsolationForest(n_estimators=5).fit(X), X, "brute", method="brute")
    assert result.response_method == "decision_function"
