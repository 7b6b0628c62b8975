"""A generalised linear model as the engine sees it, whichever library it came from."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines.links import Link


class Factor(NamedTuple):
    """One of the things that a term multiplies."""

    columns: frozenset[int]  # of the table, that it may read
    # "number" for a column as it is, "levels" for a coding of one, or any other "expression".
    kind: str


class Term(NamedTuple):
    name: str
    factors: tuple[Factor, ...]
    span: slice  # of the design matrix and of the coefficients

    @property
    def columns(self) -> frozenset[int]:
        return frozenset().union(*(factor.columns for factor in self.factors))

    @property
    def is_product(self) -> bool:
        """Whether it only multiplies columns as they are. An intercept multiplies none."""
        return all(factor.kind == "number" for factor in self.factors)

    def kinds_for(self, columns: Collection[int]) -> list[str]:
        """The kinds of the factors that read any of these columns."""
        return [one.kind for one in self.factors if not one.columns.isdisjoint(columns)]


@dataclass(frozen=True, eq=False)
class LinearModel:
    terms: Sequence[Term]
    coef: np.ndarray  # (columns of the design matrix, scores)
    intercept: float
    link: Link
    design: Callable[[Table], np.ndarray]  # the library's own, for rows without a gap
    is_monotone: bool = True  # whether the link is, if there is one score

    @cached_property
    def columns(self) -> list[int]:
        """Those that it reads."""
        return sorted(frozenset().union(*(term.columns for term in self.terms)))

    def unread_term(self, columns: Collection[int]) -> Term | None:
        """A term that cannot be followed along these columns without a design row for each cell."""
        for term in self.terms:
            is_mixed = not term.columns <= set(columns)
            if is_mixed and term.kinds_for(columns) not in ([], ["number"], ["levels"]):
                return term
        return None

    def values(self, table: Table, terms: Sequence[Term]) -> np.ndarray:
        """Shape (terms, scores, rows): what each of some terms adds to the scores."""
        values = np.empty((len(terms), self.coef.shape[1], len(table)))
        if not all(term.is_product for term in terms):
            design = self.design(table)
            for term, value in zip(terms, values):
                value[...] = (design[:, term.span] @ self.coef[term.span]).T
            return values
        # The libraries take milliseconds to say as much.
        columns = sorted(frozenset().union(*(term.columns for term in terms)))
        numbers = dict(zip(columns, table.to_floats(columns).T))
        for term, value in zip(terms, values):
            value[...] = self.coef[term.span].T
            for (column,), _ in term.factors:
                value *= numbers[column]
        return values
