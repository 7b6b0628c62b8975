"""The tables in doc/engines.rst say what really runs."""

import re
from pathlib import Path

import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import all_estimators
from xgboost import XGBRegressor

from sklearn_ice import individual_conditional_expectation
from sklearn_ice._engines.registry import FAMILIES
from tests.samples import numbers

PAGE = (Path(__file__).parents[2] / "doc" / "engines.rst").read_text(encoding="utf-8")
ROWS = re.findall(r'^     - ``(.+)``\n     - (?:``(.+)``|"(.+)")$', PAGE, re.MULTILINE)
NAMES = dict(all_estimators()) | {
    x.__name__: x for x in (LGBMClassifier, LGBMRegressor, XGBRegressor, make_pipeline)
}


def test_every_row_is_read_and_every_engine_has_one():
    assert len(ROWS) == PAGE.count("   * - ") - PAGE.count("list-table::")
    assert set(dict(FAMILIES)) <= {engine for _, engine, _ in ROWS}


@pytest.mark.parametrize(("example", "engine", "reason"), ROWS)
def test_the_example_runs_on_that_engine(example, engine, reason, no_job_is_small):
    model = eval(example, dict(NAMES))
    if isinstance(model, LGBMClassifier | LGBMRegressor):
        model.set_params(n_jobs=1)  # its threads spin for seconds on a busy machine
    X, y = numbers("binary" if is_classifier(model) else "regression")
    result = individual_conditional_expectation(model.fit(X, y), X[:10], grid_resolution=3)
    assert result.method == (engine or "brute")
    assert reason in (result.fallback_reason or "")
