"""The file that the contributors' page works through is all that a library takes."""

import re
import sys
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pandas as pd
import pytest
from scipy.special import expit

from sklearn_ice import individual_conditional_expectation as ice
from tests.oracle import assert_conforms
from tests.samples import numbers

PAGE = (Path(__file__).parents[2] / "doc" / "contributing.rst").read_text("utf-8")


class Scorecard:
    inputs = tuple("abcd")

    def score(self, frame):
        return expit(frame["a"] * frame["b"]).to_numpy()


def test_the_example_adds_a_library(monkeypatch):
    monkeypatch.setitem(sys.modules, "scorecards", SimpleNamespace(Scorecard=Scorecard))
    model, X = Scorecard(), pd.DataFrame(numbers()[0], columns=Scorecard.inputs)
    with pytest.raises(TypeError, match="cannot predict"):
        ice(model, X)
    module = {}
    exec(dedent(re.search(r"code-block:: python\n\n((?: .*\n|\n)+)", PAGE)[1]), module)
    assert assert_conforms(model, X, "brute", predict=model.score).quantity.is_probability
    with pytest.raises(ValueError, match="another order"):
        ice(model, X[list("bacd")])
