from imblearn.ensemble import BalancedRandomForestClassifier

from tests.oracle import assert_conforms
from tests.samples import numbers


def test_a_balanced_forest_is_read_like_any_other():
    X, y = numbers("binary")
    assert_conforms(BalancedRandomForestClassifier(4, random_state=0).fit(X, y), X, "trees")
