"""Choose which rows are evaluated, and which keep their curves."""

from functools import lru_cache
from math import ceil
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sklearn_ice._data import Rows
from sklearn_ice._messages import is_count

_MOST_SHUFFLED = 2**18


def random_source(random_state: Any) -> Any:
    """A NumPy generator or RandomState, from the `random_state` argument."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    try:
        return check_random_state(random_state)
    except ValueError:
        raise ValueError(
            f"random_state must be None, a seed or a NumPy generator; got {random_state!r}."
        ) from None


def sample_size(name: str, size: Any, n_rows: int) -> int:
    """How many of `n_rows` the argument `name` asks for, with a number, a share or None."""
    if size is None:
        return n_rows
    if is_count(size):
        return min(int(size), n_rows)
    if not (isinstance(size, Real) and not isinstance(size, Integral) and 0 < float(size) <= 1):
        raise ValueError(
            f"{name} must be a positive number of rows, a share between 0 and 1, or None; "
            f"got {size!r}."
        )
    # Rounded as scikit-learn rounds each: PartialDependenceDisplay up, permutation_importance down.
    return ceil(n_rows * float(size)) if name == "subsample" else max(1, int(n_rows * float(size)))


def draw(n_rows: int, size: int, source: Any, required: np.ndarray) -> np.ndarray:
    """Ascending positions of `size` random rows, among them all of `required`."""
    if size >= n_rows:
        return np.arange(n_rows)
    if n_rows > _MOST_SHUFFLED and isinstance(source, np.random.RandomState):
        source = np.random.default_rng(source.randint(2**31))  # which need not shuffle them all
    drawn = source.choice(n_rows, size, replace=False)  # the rows that scikit-learn would draw
    others = drawn[~np.isin(drawn, required)]
    return np.union1d(required, others[: max(0, size - len(required))])


def spread_out(n_rows: int, size: int) -> np.ndarray:
    """A fixed sample, for work that should not vary from call to call."""
    if size >= n_rows:
        return np.arange(n_rows)
    return _fixed_sample(n_rows, size).copy()


@lru_cache(32)
def _fixed_sample(n_rows: int, size: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))


def check_weights(sample_weight: Any, rows: Rows) -> np.ndarray | None:
    """A weight for each row, or None if the rows count alike."""
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, dtype=float)
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold numbers, one for each row of X.") from None
    if weights.ndim:
        weights = rows.pick("sample_weight", sample_weight).to_floats()
    if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.any()):
        raise ValueError("sample_weight must be finite, not negative, and not all zero.")
    return np.broadcast_to(weights, len(rows))
