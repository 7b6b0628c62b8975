import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sklearn_ice import ICEDisplay, find_subgroups
from sklearn_ice import individual_conditional_expectation as ice

X = pd.DataFrame({"a": [1.0, 2, 4], "b": [1, -1, 3], "c": 0}, index=list("xyz"))
RESULT = ice(lambda X: X["a"] * X["b"] + 1, X)


def test_a_result_is_a_read_only_mapping():
    assert (list(RESULT), "c" in RESULT) == (["a", "b"], False)
    with pytest.raises(TypeError):
        RESULT["a"] = None
    with pytest.raises(ValueError, match="read-only"):
        RESULT["a"].individual[0] = 0
    with pytest.raises(KeyError, match="skipped: it is constant"):
        RESULT["c"]


@pytest.mark.parametrize(
    ("how", "anchor", "curves"),
    [
        (False, 0, [[2, 3, 5], [0, -1, -3], [4, 7, 13]]),
        (True, 0, [[0, 1, 3], [0, -1, -3], [0, 3, 9]]),
        (True, 1, [[-3, -2, 0], [3, 2, 0], [-9, -6, 0]]),
        ("average", 0, [[2, 3, 5], [2, 1, -1], [2, 5, 11]]),
        ("observed", 0, [[0, 1, 3], [1, 0, -2], [-9, -6, 0]]),
    ],
)
def test_centring(how, anchor, curves):
    centred = RESULT["a"].centered(how, anchor)
    assert centred.individual.tolist() == [curves]
    np.testing.assert_allclose(centred.average[0], np.mean(curves, axis=0))


def test_the_long_table_keeps_the_index():
    long = RESULT.to_frame().set_index(["feature", "row", "value"])["prediction"]
    assert (len(long), long["a", "z", 2], long["b", "x", -1]) == (18, 7, 0)


def test_a_result_pickles_without_its_model():
    assert pickle.loads(pickle.dumps(RESULT)).to_frame().equals(RESULT.to_frame())


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).with_name("stored").iterdir()), ids=lambda path: path.name
)
def test_results_stored_by_a_release_still_open(path):
    """Each file holds ice(x0 * sign(x1)) for the rows below. Never rewrite one."""
    result = pickle.loads(path.read_bytes())
    rows = np.column_stack([np.arange(40) % 5, np.arange(40) - 19.5])
    assert np.array_equal(result.rows, rows)
    assert np.array_equal(result["x0"].individual[0], np.outer(np.sign(rows[:, 1]), range(5)))
    assert find_subgroups(result, "x0").rules == ["x1 <= 0", "x1 > 0"]
    display = ICEDisplay(result).plot(centered="observed", show_support=True, highlight=[1])
    assert display.lines_.shape == (1, 2, 41)
    assert len(result.to_frame()) == 40 * 45
