"""What the parts of a result share: they are read-only, and are stored as a name and fields."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from typing import Any, NoReturn, Self

import numpy as np

# Raise this when a part or a field is added, renamed or redefined, and add to `migrations.py`.
FORMAT = 3

_PARTS: dict[str, type["Part"]] = {}
# By format and part: a function from its fields to those of the next format.
MIGRATIONS: dict[tuple[int, str], Callable[[dict[str, Any]], dict[str, Any]]] = {}


class FrozenDict(dict):
    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("A result is read-only. Change a copy, made with dict().")

    __setitem__ = __delitem__ = __ior__ = _refuse  # type: ignore[assignment]
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


@dataclass(frozen=True, eq=False, repr=False)
class Part:
    def __init_subclass__(cls) -> None:
        _PARTS.setdefault(cls.__name__, cls)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
            elif type(value) is dict:
                vars(self)[name] = FrozenDict(value)
            elif isinstance(value, tuple):
                for one in value:
                    if isinstance(one, np.ndarray):
                        one.setflags(write=False)

    def _fields(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __copy__(self) -> Self:
        return replace(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Whole, where a pickle leaves out what is private."""
        return replace(self, **deepcopy(Part._fields(self), memo))

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (FORMAT, type(self).__name__, self._fields())


def check_format(version: int) -> None:
    if version > FORMAT:
        raise ValueError(
            f"This result was stored in format {version} by a newer sklearn_ice, and this one "
            f"reads formats up to {FORMAT}. Upgrade sklearn_ice."
        )


def restore(version: int, name: str, values: dict[str, Any]) -> Part:
    check_format(version)
    for older in range(version, FORMAT):
        values = MIGRATIONS.get((older, name), dict)(values)
    return _PARTS[name](**values)


restore.__module__ = __package__  # pickles must not depend on which file it is in
