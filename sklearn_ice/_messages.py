"""The checks of arguments, and the wording, that all layers share."""

import difflib
import inspect
import warnings
from collections.abc import Collection, Iterable, Sequence
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np

SAY_THE_SCALE = (
    "Say what they are with output_scale: 'logit' for one event or for classes that exclude each "
    "other, 'independent_logits' for several labels, 'probability', or 'value' for plain numbers."
)


def listing(items: Iterable[Any], limit: int = 8) -> str:
    """Quote the first few items and count the rest."""
    quoted = [repr(item.item() if isinstance(item, np.generic) else item) for item in items]
    rest = f" and {len(quoted) - limit} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest


def unknown(what: str, given: Any, known: Collection[Any]) -> str:
    """Say that a name is unknown, and suggest the nearest known one."""
    by_text = {str(name).lower(): name for name in known}
    nearest = difflib.get_close_matches(str(given).lower(), by_text, n=1)
    guess = f" Did you mean {listing([by_text[nearest[0]]])}?" if nearest else ""
    return f"Unknown {what} {listing([given])}.{guess} Choose from {listing(known)}."


def check_choice(name: str, given: Any, choices: Collection[str]) -> None:
    if not (isinstance(given, str) and given in choices):
        raise ValueError(unknown(name, given, choices))


def check_switch(name: str, given: Any) -> None:
    if not isinstance(given, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {given!r}.")


def check_threshold(threshold: Any, is_probability: bool = False) -> None:
    if isinstance(threshold, bool) or not (isinstance(threshold, Real) and isfinite(threshold)):
        raise ValueError(f"threshold must be a finite number; got {threshold!r}.")
    if is_probability and not 0 <= float(threshold) <= 1:
        raise ValueError(f"threshold must be a probability here, from 0 to 1; got {threshold!r}.")


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").startswith("sklearn_ice."):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, UserWarning, stacklevel=level)


def matching_targets(target: Any, outputs: Sequence[Any]) -> list[int]:
    """Positions of the outputs that `target`, one or a list, calls by key, name or else alias."""
    names = [one.name for one in outputs]
    keys = [one.key for one in outputs]
    found: list[int] = []
    for wanted in target if np.iterable(target) and not isinstance(target, str) else [target]:
        matches = [i for i, key in enumerate(keys) if key == wanted]
        matches = matches or [i for i, name in enumerate(names) if name == wanted]
        matches = matches or [i for i, one in enumerate(outputs) if wanted in one.aliases]
        if not matches:
            others = [name for name, key in zip(names, keys) if name != str(key)]
            raise ValueError(unknown("target", wanted, [*dict.fromkeys(keys), *others]))
        found += matches
    if not found:
        raise ValueError("target is empty. Name a class or an output, or pass None for all.")
    return list(dict.fromkeys(found))


def is_count(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) > 0


def is_quantile_range(ends: Any) -> bool:
    """Whether these are two increasing numbers from 0 to 1."""
    ends = list(ends) if np.iterable(ends) else []
    is_pair = len(ends) == 2 and all(isinstance(end, Real) for end in ends)
    return is_pair and 0 <= ends[0] < ends[1] <= 1
