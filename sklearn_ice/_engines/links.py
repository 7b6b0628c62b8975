"""From raw scores to responses. Each takes (columns, rows, points), and may overwrite it."""

from collections.abc import Callable

import numpy as np

Link = Callable[[np.ndarray], np.ndarray]


def identity(scores: np.ndarray) -> np.ndarray:
    return scores


def exp(scores: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp(scores, out=scores)


def logistic(scores: np.ndarray, slope: float = 1.0) -> np.ndarray:
    scores *= -slope
    scores = exp(scores)
    scores += 1
    return np.reciprocal(scores, out=scores)


def both_classes(probabilities: np.ndarray) -> np.ndarray:
    """Put the negative class before a lone positive one."""
    if len(probabilities) > 1:
        return probabilities
    both = np.empty((2, *probabilities.shape[1:]))
    both[1] = probabilities[0]
    np.subtract(1, both[1], out=both[0])
    return both


def logistic_classes(scores: np.ndarray, slope: float = 1.0) -> np.ndarray:
    return both_classes(logistic(scores, slope))


def softmax(scores: np.ndarray) -> np.ndarray:
    if len(scores) == 1:
        return logistic_classes(scores)
    scores -= scores.max(axis=0)
    return _normalised(exp(scores))


def one_versus_rest(scores: np.ndarray) -> np.ndarray:
    return logistic_classes(scores) if len(scores) == 1 else _normalised(logistic(scores))


def modified_huber(scores: np.ndarray) -> np.ndarray:
    shares = (scores.clip(-1, 1) + 1) / 2
    return both_classes(shares) if len(shares) == 1 else _normalised(shares)


def unit_interval(shares: np.ndarray) -> np.ndarray:
    """Undo the rounding that takes a mean of probabilities just outside [0, 1]."""
    return np.clip(shares, 0, 1, out=shares)


def signed_square(scores: np.ndarray) -> np.ndarray:
    return scores * abs(scores)


def softplus(scores: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, scores, out=scores)


def _normalised(shares: np.ndarray) -> np.ndarray:
    shares[:, ~shares.any(axis=0)] = 1
    shares /= shares.sum(axis=0)
    return shares
