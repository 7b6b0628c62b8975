"""Show a parameter's documentation wherever it is taken, though it is written only once."""

import inspect
import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
_HEADING = "Parameters\n----------\n"


def inherit_parameters(
    *sources: Any, without: Collection[str] = ()
) -> Callable[[Function], Function]:
    """Complete a docstring's Parameters from those of `sources`, in the signature's order.

    A source is a function or a docstring, and an earlier one wins. `**options` stands for the
    keywords of all the functions, apart from those in `without`.
    """

    def complete(function: Function) -> Function:
        if function.__doc__ is None:  # with python -OO
            return function
        before, entries, after = _split(function)
        names = list(inspect.signature(function).parameters)
        for source in sources:
            entries = _split(source)[1] | entries
        for source in filter(callable, sources) if "options" in names else ():
            offered = inspect.signature(source).parameters.values()
            names += [x.name for x in offered if x.kind is x.KEYWORD_ONLY and x.name not in without]
        texts = dict.fromkeys(entries[name] for name in names if name in entries)
        function.__doc__ = "".join([before, _HEADING, *texts, after])
        return function

    return complete


def _split(documented: Any) -> tuple[str, dict[str, str], str]:
    """The text before the Parameters, each parameter's entry, and the text after them."""
    docstring = documented if isinstance(documented, str) else documented.__doc__
    before, _, rest = inspect.cleandoc(docstring).partition(_HEADING)
    section, _, after = rest.partition("\n\n")
    entries = re.findall(r"^\S.*\n(?: .*\n)*", f"{section}\n", re.MULTILINE)
    by_name = {name: text for text in entries for name in text.split(" : ")[0].split(", ")}
    return before, by_name, f"\n{after}"
