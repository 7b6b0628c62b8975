"""How the kernels lay numbers out, and their working memory.

Every layer is padded to whole panels of units. The kernels work on one stretch of one curve at a
time. For each panel of units, `work` holds `DEPTH` panels in a row: one for each point of the
stretch, and the last for the units' biases.
"""

from typing import NamedTuple

import numpy as np

from sklearn_ice._engines.blocks import aligned

MAX_POINTS = 128  # in a stretch; each starts afresh, so rounding cannot pile up along a long grid
TILE = 6  # points that a product works on at once
DEPTH = -(-MAX_POINTS // TILE) * TILE + 1


class Memory(NamedTuple):
    work: np.ndarray
    terms: np.ndarray  # (sweeps + 1, first units): what each sweep's features add in this row
    others: np.ndarray  # the same shape: what all the other features add
    live: np.ndarray  # the units that a product must read
    score_terms: np.ndarray  # for each point a panel, whose total goes to a score
    totals: np.ndarray  # of those panels
    # The rest is for following a line.
    steps: np.ndarray  # each point's distance from the line's centre
    sums: np.ndarray  # each unit's sum at the centre
    rates: np.ndarray  # and how fast it changes
    given_sums: np.ndarray  # what the activation passes on of each at the first point
    given_rates: np.ndarray
    switching: np.ndarray  # the units that switch
    crossings: np.ndarray  # for each, the first point after that
    switched: np.ndarray  # the same units, in the order in which they switch
    changes: np.ndarray  # pairs: how much more of its sum and of its rate each then gives
    reached: np.ndarray  # for each point, how many switches it has passed
    states: np.ndarray  # pairs of panels: the next layer's sums and rates after each switch

    @classmethod
    def of(cls, biases: np.ndarray, n_sweeps: int, n_first_units: int) -> "Memory":
        """`biases` has shape (panels, lanes)."""
        (n_panels, lanes), n_units, dtype = biases.shape, biases.size, biases.dtype
        work = aligned((n_panels, DEPTH, lanes), dtype)
        work[:, -1] = biases
        terms, others = aligned((2, n_sweeps + 1, n_first_units), float)
        sums, rates, given_sums, given_rates = aligned((4, n_units), dtype)
        switching, crossings, switched = np.empty((3, n_first_units), np.intp)
        return cls(
            work.ravel(),
            terms,
            others,
            live=np.empty(2 * n_units, np.intp),
            score_terms=aligned(MAX_POINTS * lanes, dtype),
            totals=aligned(MAX_POINTS, dtype),
            steps=aligned(MAX_POINTS, dtype),
            sums=sums,
            rates=rates,
            given_sums=given_sums,
            given_rates=given_rates,
            switching=switching,
            crossings=crossings,
            switched=switched,
            changes=np.empty(2 * n_first_units, dtype),
            reached=np.empty(MAX_POINTS + 2, np.intp),
            states=aligned(2 * (n_first_units + 1) * lanes, dtype),
        )


def in_panels(values: np.ndarray, lanes: int) -> np.ndarray:
    """Pad the last axis with zeros, and split it into (panels, lanes)."""
    *shape, width = values.shape
    padded = np.zeros((*shape, -(-width // lanes) * lanes))
    padded[..., :width] = values
    return padded.reshape(*shape, -1, lanes)


def record(fields: str) -> np.dtype:
    return np.dtype([(name, np.intp) for name in fields.split()])
