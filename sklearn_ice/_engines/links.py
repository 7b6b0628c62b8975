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
    return _probability_at(exp(scores))


def _probability_at(odds_against: np.ndarray) -> np.ndarray:
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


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


def classes_at_odds(against: np.ndarray) -> np.ndarray:
    """From the odds against the positive class."""
    return both_classes(_probability_at(against))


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


def highest(labels: np.ndarray, tolerance: float, scores: np.ndarray) -> np.ndarray:
    """The label of the highest score, or NaN unless it is clearly the highest."""
    best = scores.max(axis=0)
    with np.errstate(invalid="ignore"):
        is_near = scores >= best - tolerance * (1 + abs(best))
    # A sum of small integers finds a lone True far sooner than argmax does along this axis.
    small = np.min_scalar_type(len(labels))
    is_near = is_near.astype(small)
    place = np.einsum("s,s...->...", np.arange(len(labels), dtype=small), is_near)
    place[is_near.sum(axis=0, dtype=small) != 1] = len(labels)
    return np.append(labels, np.nan).take(place)[None]


def among_all_classes(
    seen: np.ndarray, n_classes: int, absent: float, scores: np.ndarray
) -> np.ndarray:
    """Spread the scores of the classes that a model has seen over all that are declared."""
    every = np.full((n_classes, *scores.shape[1:]), absent)
    every[seen] = scores[: len(seen)]
    return every


def weighted_median(weights: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """AdaBoost's, of one score for each member. A cell like the one before is not sorted anew."""
    cells = scores.reshape(len(scores), -1)
    is_new = np.append(True, (cells[:, 1:] != cells[:, :-1]).any(axis=0))
    distinct = cells.T[is_new]
    order = distinct.argsort(axis=1)
    below = weights[order].cumsum(axis=1)
    middle, each = (below >= below[:, -1:] / 2).argmax(axis=1), np.arange(len(order))
    return distinct[each, order[each, middle]][is_new.cumsum() - 1].reshape(1, *scores.shape[1:])


def signed_square(scores: np.ndarray) -> np.ndarray:
    return scores * abs(scores)


def softplus(scores: np.ndarray) -> np.ndarray:
    return np.logaddexp(0, scores, out=scores)


def _normalised(shares: np.ndarray) -> np.ndarray:
    shares[:, ~shares.any(axis=0)] = 1
    shares /= shares.sum(axis=0)
    return shares
