"""Which panels a figure of a result has."""

from dataclasses import dataclass

from sklearn_ice._analysis.ranking import strongest_features, what_fits
from sklearn_ice._result import Entry, ICEResult


@dataclass(frozen=True)
class Contents:
    """A panel for each entry and output."""

    entries: list[Entry]
    n_outputs: int  # the first so many of the result
    note: str  # what was left out


def contents_of(result: ICEResult) -> Contents:
    scope, entries = result.scope, list(result.scope.entries)
    n_entries, n_outputs = what_fits(scope, len(result.outputs))
    if n_entries < len(entries):
        entries = [(name,) for name in strongest_features([result], n_entries)]
    lines = []
    if n_entries < (known := len(scope.entries) + len(result.omitted)):
        lines.append(
            f"Showing the {n_entries} of {known} features with the largest effect; "
            "pass features= for others."
        )
    if n_outputs < (known := len(result.outputs) + scope.n_omitted_outputs):
        lines.append(f"Showing the first {n_outputs} of {known} outputs; pass target= for others.")
    return Contents(entries, n_outputs, "\n".join(lines))
