"""From the margins between each pair of classes to a support vector classifier's responses."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
from scipy.special import expit

from sklearn_ice._engines.base import Job
from sklearn_ice._engines.blocks import CELLS_IN_CACHE
from sklearn_ice._engines.rounding import noise

# libsvm's own settings
_LEAST_PROBABILITY, _STOP, _MOST_ROUNDS = 1e-7, 0.005, 100


def link(job: Job) -> Callable[[float, np.ndarray], np.ndarray] | None:
    """A function of the engine's tolerance and the margins; None if they are the response."""
    model, method = job.estimator, job.predictor.method
    n_classes = len(model.classes_)
    if method == "predict_proba":
        return partial(_probabilities, n_classes, model._probA, model._probB)
    if method == "predict":
        labels = np.asarray(job.predictor.label_values, float)
        return partial(_winner, labels, model.break_ties)
    is_per_class = n_classes > 2 and model.decision_function_shape == "ovr"
    return partial(_scores, n_classes) if is_per_class else None


def _as_libsvm(margins: np.ndarray) -> np.ndarray:
    """scikit-learn turns the sign of a lone margin, so that it favours the second class."""
    return -margins if len(margins) == 1 else margins


def _scores(n_classes: int, tolerance: float, margins: np.ndarray) -> np.ndarray:
    """Each class's wins, and less than a third of one for its margins."""
    wins, total = np.zeros((2, n_classes, *margins.shape[1:]))
    for margin, (i, j) in zip(_as_libsvm(margins), combinations(range(n_classes), 2)):
        wins[i] += margin >= 0
        wins[j] += margin < 0
        total[i] += margin
        total[j] -= margin
    wins[:, (abs(margins) < tolerance).any(axis=0)] = np.nan
    return wins + total / (3 * (abs(total) + 1))


def _winner(
    labels: np.ndarray, breaks_ties: bool, tolerance: float, margins: np.ndarray
) -> np.ndarray:
    scores = _scores(len(labels), tolerance, margins)
    wins = scores.round()
    is_sure = ~np.isnan(wins[0])
    if breaks_ties:
        is_sure &= (wins == wins.max(axis=0)).sum(axis=0) == 1
    return np.where(is_sure, labels[wins.argmax(axis=0)], np.nan)[None]


def _probabilities(
    n_classes: int, slopes: np.ndarray, offsets: np.ndarray, tolerance: float, margins: np.ndarray
) -> np.ndarray:
    cells = _as_libsvm(margins).reshape(len(margins), -1)
    doubt = float(noise(np.ones(1), tolerance)[0] * (1 + abs(slopes).max()))
    coupled, size = (
        np.empty((n_classes, cells.shape[1])),
        max(1, CELLS_IN_CACHE // n_classes**2 // 4),
    )
    for first in range(0, cells.shape[1], size):
        pairs = expit(-(cells[:, first : first + size] * slopes[:, None] + offsets[:, None]))
        pairs = pairs.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        coupled[:, first : first + size] = _coupled(n_classes, pairs, doubt)
    return coupled.reshape(n_classes, *margins.shape[1:])


def _coupled(n_classes: int, pairs: np.ndarray, doubt: float) -> np.ndarray:
    """Minimise p'Qp over distributions p (Wu, Lin and Weng 2004, their second method).

    libsvm stops far short of the minimum, so its rounds are followed one by one. A cell at which
    rounding could decide whether it stops is NaN.
    """
    quadratic = np.zeros((n_classes, n_classes, pairs.shape[1]))
    for won, (i, j) in zip(pairs, combinations(range(n_classes), 2)):
        quadratic[i, i] += (1 - won) ** 2
        quadratic[j, j] += won**2
        quadratic[i, j] = quadratic[j, i] = -won * (1 - won)
    found = np.full(quadratic.shape[1:], np.nan)
    shares, cells = np.full(found.shape, 1 / n_classes), np.arange(pairs.shape[1])
    for _ in range(_MOST_ROUNDS):
        slope = np.einsum("ijc,jc->ic", quadratic, shares)
        excess = abs(slope - (shares * slope).sum(axis=0)).max(axis=0) - _STOP / n_classes
        found[:, cells[excess < -doubt]] = shares[:, excess < -doubt]
        goes_on = np.flatnonzero(excess > doubt)
        if not len(goes_on):
            break
        cells, quadratic = cells[goes_on], quadratic.take(goes_on, axis=2)
        shares, slope = shares.take(goes_on, axis=1), slope.take(goes_on, axis=1)
        for i in range(n_classes):
            step = ((shares * slope).sum(axis=0) - slope[i]) / quadratic[i, i]
            shares[i] += step
            shares /= 1 + step
            slope = (slope + step * quadratic[i]) / (1 + step)
    return found
