"""What a page has room for. Checks are made without these limits."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._audit import Answer
from sklearn_ice._compute import rows

N_CURVES = 1_000  # that are drawn by default
MAX_OUTPUTS = 10
MAX_MODELS = 12
MAX_COLUMNS = 200
_MAX_FEATURES = 120
_MAX_POINTS = 6_000_000
_MIN_FEATURES = 6
_MIN_CURVES = 100
_OVERHEAD = 10  # what a curve's start and its flip weigh, in points
_CLEAREST_CASES = 5  # of each check, which are drawn for certain


class Room(NamedTuple):
    n_curves: int
    n_features: int


def room_for(n_points: Mapping[Hashable, int], n_outputs: int, n_models: int, most: int) -> Room:
    """How much to draw, of at `most` so many curves. Curves give way before features do."""
    n_series = min(n_outputs, MAX_OUTPUTS) * min(n_models, MAX_MODELS)
    points_per_line = np.mean(list(n_points.values())) + _OVERHEAD
    n_lines = int(_MAX_POINTS / (n_series * points_per_line))
    n_features = min(len(n_points), _MAX_FEATURES, max(n_lines // _MIN_CURVES, _MIN_FEATURES))
    return Room(min(most, max(n_lines // n_features, _MIN_CURVES)), n_features)


def choose_rows(
    positions: np.ndarray, count: int, answers: Sequence[Answer], random_state: Any
) -> np.ndarray:
    """Where the drawn rows are among those at these `positions` of X."""
    worst = [one.worst_first["position"].to_numpy() for one in answers]
    clearest = [one[i] for i in range(_CLEAREST_CASES) for one in worst if i < len(one)]
    required = list(dict.fromkeys(clearest))[: ceil(count / 4)]
    source = rows.random_source(random_state)
    return rows.draw(len(positions), count, source, np.searchsorted(positions, required))


def first_with_room(ranked: Collection[Any], preferred: Collection[Any], room: int) -> list[Any]:
    """The `preferred` ones and then the first of the others, in the order of their ranks."""
    kept = set(sorted(ranked, key=lambda one: one not in preferred)[:room])
    return [one for one in ranked if one in kept]


def models_with_room(
    models: Sequence[Hashable], failing: Collection[Hashable], is_ordered: bool
) -> list[Hashable]:
    """Those that fail a check, and the first. Of a series the last, and some from all along it."""
    if not is_ordered:
        return first_with_room(models, failing, MAX_MODELS)
    spread = [models[round(place)] for place in np.linspace(0, len(models) - 1, MAX_MODELS)]
    wanted = [models[-1], *(one for one in reversed(models) if one in failing), *spread]
    kept = list(dict.fromkeys(wanted))[:MAX_MODELS]
    return [one for one in models if one in kept]
