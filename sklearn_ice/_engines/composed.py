"""An engine made of the engines of inner models."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.base import Engine, Job
from sklearn_ice._engines.batched import batch_size
from sklearn_ice._engines.links import Link

Combine = Callable[[Iterator[np.ndarray]], np.ndarray]


def only(link: Link) -> Combine:
    """Combine the curves of a single member by passing them through `link`."""
    return partial(_apply, link)


def _apply(link: Link, blocks: Iterator[np.ndarray]) -> np.ndarray:
    return link(next(blocks))


class Composed(Engine):
    """Combines its members' curves.

    Where rounding could tip the outcome, as in a tied vote, `combine` may answer NaN. The model
    of the job `undecided` then settles that cell itself.
    """

    def __init__(
        self, members: Sequence[Engine], combine: Combine, undecided: Job | None = None
    ) -> None:
        self.members, self.combine, self.undecided = members, combine, undecided
        self.batch_size = 0 if undecided is None else batch_size(undecided)
        self.name = "+".join(sorted({name for one in members for name in one.name.split("+")}))
        self.calls_model = any(member.calls_model for member in members)
        self.max_rows = min(member.max_rows for member in members)
        self.tolerance = max(member.tolerance for member in members)
        reasons = dict.fromkeys(one.fallback_reason for one in members if one.fallback_reason)
        self.fallback_reason = "; ".join(reasons) or None

    def curves(self, rows: Table) -> np.ndarray:
        block = self.combine(member.curves(rows) for member in self.members)
        if (job := self.undecided) is not None:
            all_points, all_rows = np.nonzero(np.isnan(block).any(axis=0).T)
            size = self.batch_size
            for start in range(0, len(all_points), size):
                row, point = all_rows[start : start + size], all_points[start : start + size]
                block[:, row, point] = job.predictor.predict(job.cells(rows, row, point)).T
        return block
