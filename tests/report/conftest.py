import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier


@pytest.fixture(scope="package")
def loans():
    """A boosted model in which a record makes income count more, and its 400 rows."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(4, 0.6, 400),
            "age": rng.integers(18, 80, 400),
            "record": rng.random(400) < 0.3,
            "home": pd.Categorical(rng.choice(["rent", "own", "other"], 400)),
        },
        index=[f"client-{i:04}" for i in range(400)],
    )
    score = (np.log(X["income"]) - 4) * (1 + 4 * X["record"]) + (X["home"] == "own")
    y = score + rng.logistic(size=400) > 0
    return HistGradientBoostingClassifier(max_iter=15, random_state=0).fit(X, y), X
