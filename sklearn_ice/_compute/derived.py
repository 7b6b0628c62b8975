"""Columns that are computed from other columns, and so must follow them along a curve."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from sklearn_ice._compute.rows import spread_out
from sklearn_ice._data import Column, Table, Values
from sklearn_ice._data.column import unboxed
from sklearn_ice._features import Schema
from sklearn_ice._messages import listing

_TOLERANCE = 1e-5  # relative: enough for a column that was stored in single precision


class Formula(NamedTuple):
    """A derived column, and the user's function that computes it."""

    name: Hashable
    position: int
    function: Callable[[Any], Any]

    def values(self, table: Table) -> Values:
        """What the function gives for these rows, in the column's own dtype."""
        found = self._call(table)
        own = table[:1].column(self.position)
        if found.values.dtype == own.values.dtype:
            return found.values
        try:
            if own.values.dtype.kind == "f":
                return unboxed(pd.Series(found.to_floats()).astype(own.values.dtype))
            return own.hold_levels_of(found)
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"The formula of {self.name!r} gives values that do not fit its column: {error}. "
                "Round them in the formula, or give the column a dtype that holds them."
            ) from None

    def _call(self, table: Table) -> Column:
        """What the function gives, which must be one value for each row."""
        try:
            with np.errstate(all="ignore"):
                returned = self.function(table.native)
        except Exception as error:
            error.add_note(f"Raised by the formula of the derived column {self.name!r}.")
            raise
        returned = returned.toarray() if hasattr(returned, "toarray") else returned
        if np.shape(returned) not in ((len(table),), (len(table), 1)):
            raise ValueError(
                f"The formula of {self.name!r} must return one value for each of the {len(table)} "
                f"rows that it is given; got {type(returned).__name__} of shape "
                f"{np.shape(returned)}."
            )
        is_pandas = isinstance(returned, pd.Series | pd.api.extensions.ExtensionArray)
        return Column(unboxed(pd.Series(returned)) if is_pandas else np.ravel(returned))


@dataclass(frozen=True)
class Derivation:
    """Recomputes the derived columns of a table, in order."""

    formulas: tuple[Formula, ...]

    @classmethod
    def checked(cls, table: Table, schema: Schema, functions: Mapping[Any, Any]) -> Self:
        """Raises unless each function gives its column of X, row by row."""
        formulas = tuple(
            Formula(schema.names[position], position, function)
            for position, function in zip(schema.derived, functions.values())
        )
        some = spread_out(len(table), max(1, len(table) // 3))[::-1]
        for formula in formulas:
            _check(formula, table.copy(), "Correct the formula, or recompute the column with it.")
            _check(
                formula,
                table[some],
                "It does on all of X, so it reads other rows (their mean or order, perhaps). "
                "Write such a statistic into the formula as a number.",
            )
        return cls(formulas)

    def __call__(self, table: Table) -> Table:
        for formula in self.formulas:
            table = table.with_columns({formula.position: formula.values(table)})
        return table


def check_formulas(derived: Any) -> Mapping[Any, Any]:
    """The `derived` argument as a dict of functions."""
    if derived is None:
        return {}
    if not (isinstance(derived, Mapping) and all(map(callable, derived.values()))):
        raise ValueError(
            "derived must be a dict from a column of X to a function of X, such as "
            "{'ratio': lambda X: X['a'] / X['b']}."
        )
    return derived


def _check(formula: Formula, table: Table, cure: str) -> None:
    """Raise, with the `cure`, unless the formula gives the column that the table has."""
    own = Column(table.column(formula.position).values.copy())
    found = Column(formula.values(table))
    if own.kind == found.kind == "float":
        given = own.numbers()
        typical = np.median(abs(given[np.isfinite(given)])) if np.isfinite(given).any() else 0
        agrees = np.isclose(
            found.numbers(), given, rtol=_TOLERANCE, atol=_TOLERANCE * typical, equal_nan=True
        )
    else:
        agrees = own.missing & found.missing
        known = ~(own.missing | found.missing)
        agrees[known] = np.asarray(own.values[known] == found.values[known])
    if not agrees.all():
        first = agrees.argmin()
        raise ValueError(
            f"The formula of {formula.name!r} does not give that column of X: {(~agrees).sum():,} "
            f"of {len(table):,} rows differ, such as {listing([found.values[first]])} for "
            f"{listing([own.values[first]])}. {cure}"
        )
