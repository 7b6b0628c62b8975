"""What a page says of itself: what it is of, how it was made, and what it leaves out."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from sklearn_ice._compute import Options
from sklearn_ice._features import Feature
from sklearn_ice._findings import Unchecked, words
from sklearn_ice._report.payload.crowds import CROWD
from sklearn_ice._report.review import Review
from sklearn_ice._result import ICEResult

# The options whose values say nothing of the data.
_PLAIN_OPTIONS = (
    *("response_method", "output_scale", "times", "grid_resolution", "percentiles", "grid_method"),
    *("include_missing", "ale", "subsample", "max_samples", "random_state", "method", "n_jobs"),
)


def facts(review: Review) -> list[str]:
    """The model, and the numbers of rows, features and outputs."""
    first = review.first
    n_models = len(review.results)
    noun = "refit" if review.survey.are_refits else "model"
    found = [
        words.counted(n_models, noun) if n_models > 1 else first.call["model"],
        words.counted(first.sample.kept.n_in_x, "row"),
        words.counted(len(first), "feature"),
    ]
    if n_splits := first.quantity.n_splits:
        found.append(f"held out in {words.counted(n_splits, 'split')}")
    if len(first.outputs) > 1:
        found.append(words.counted(len(first.outputs), "output"))
    return found


def of_call(review: Review, quoted: Callable[[str | None], str], with_rows: bool) -> dict[str, str]:
    """The model, engine, options and versions. Without rows, most options are only named."""

    def by_model(describe: Callable[[ICEResult], str]) -> str:
        texts = {model: describe(result) for model, result in review.results.items()}
        if len(set(texts.values())) == 1:
            return texts[review.models[0]]
        return "; ".join(f"{model}: {text}" for model, text in texts.items())

    def engine(result: ICEResult) -> str:
        reason = quoted(result.fallback_reason)  # which may quote an error
        return f"{result.method} ({reason})" if reason else result.method

    first = review.first
    defaults = Options().record()
    options = [
        _option(name, value) if with_rows or name in _PLAIN_OPTIONS else name
        for name, value in first.call["options"].items()
        if value not in (None, defaults.get(name))
    ]
    drawn = f", {len(first.sample):,} in the panels" if with_rows else ""
    repeats = ""
    if first.sample.origins is not None:
        repeats = ". A row counts once for each split that held it out."
    versions: dict[str, str] = {}
    for result in review.results.values():
        versions |= result.call["versions"]
    return {
        "Model": by_model(lambda result: result.call["model"]),
        "Response": first.response_method,
        "Rows": f"{first.sample.kept.n_in_x:,} given, {len(review.sample):,} in the findings"
        f"{drawn}{repeats}",
        "Engine": by_model(engine),
        "Options": ", ".join(map(words.shortened, options)) or "the defaults",
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }


def _option(name: str, value: Any) -> str:
    return f"{name}={list(value) if name == 'derived' else value!r}"  # a formula may print its data


def without_room(
    review: Review, private: set[Hashable], n_columns: int, n_allowed_columns: int
) -> list[str]:
    """Notes on the rows, features, columns, outputs and models that the page does not draw."""
    first = review.first
    n_rows = len(review.sample)
    which_models = "failing or evenly spread" if review.survey.is_ordered else "failing or first"
    notes = []
    if n_rows < first.sample.n_given:
        notes.append(f"Only {n_rows:,} of the {first.sample.n_given:,} rows have curves.")
    for noun, n_shown, n_all, which in [
        ("features", len(review.features), len(set(first) - private), "strongest or checked"),
        ("columns", n_columns, n_allowed_columns, "drawn or first"),
        ("outputs", len(review.outputs), len(first.outputs), "failing or most affected"),
        ("models", len(review.models), len(review.results), which_models),
    ]:
        if n_shown < n_all:
            notes.append(f"The page has room for the {n_shown} {which} of {n_all:,} {noun}.")
    if len(review.outputs) < len(first.outputs):
        notes.append("What matters, and for which rows, is said of those outputs alone.")
    if n_omitted := first.scope.n_omitted_outputs:
        notes.append(f"{words.counted(n_omitted, 'more output')} had no curves.")
    if n_unasked := first.scope.n_unasked_outputs:
        notes.append(f"The model's {words.counted(n_unasked, 'other output')}, as asked.")
    return notes


def sampled(review: Review, with_rows: bool) -> list[str]:
    """A note if the panels rest on only some of the rows."""
    n_drawn = len(review.first.sample)
    if n_drawn == len(review.sample):
        return []
    if not with_rows:
        return ["The bands rest on a sample of the rows, and the averages on all of them."]
    return [
        f"The page draws {n_drawn:,} of {len(review.sample):,} rows: a random sample, and the "
        "clearest cases of any failed check."
    ]


def withheld(
    columns: Sequence[Feature], identifiers: Sequence[Feature], name_of: Callable[[Hashable], str]
) -> list[str]:
    """Notes on the columns of which a page holds only the names."""
    by_reason: dict[str, list[str]] = {}
    for one in columns:
        reason = "may identify people" if one in identifiers else "the model was not seen to read"
        by_reason.setdefault(reason, []).append(name_of(one.name))
    return [f"The values of {words.series(x)}, which {reason}." for reason, x in by_reason.items()]


def without_rows(hidden: Sequence[str]) -> list[str]:
    """Notes on what a page without rows does not hold, and on the features that it cannot draw."""
    notes = [
        "The rows' labels, values and curves, and whatever would tell of them: rules, extreme "
        f"values, levels with fewer than {CROWD} rows, pairs and accumulated local effects."
    ]
    if hidden:
        notes.append(f"{words.series(hidden)}: the values could tell of single people.")
    return notes


def without_curves(review: Review, name_of: Callable[[Hashable], str]) -> list[str]:
    """A note for each reason why features have no curves."""
    first = review.first
    reasons = {one.name: "not asked for" for one in first.sample.schema.features}
    reasons |= {name: reason.text for name, reason in first.left_out.items()}
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        if name not in first.curves:
            by_reason.setdefault(reason, []).append(name_of(name))
    return [f"{words.series(names)}: {reason}." for reason, names in by_reason.items()]


def without_flips(failures: Sequence[Unchecked]) -> list[str]:
    """A note for each reason why a model could not be asked for the drawn rows' flips."""
    by_reason: dict[str, list[Unchecked]] = {}
    for failure in failures:
        by_reason.setdefault(failure.reason.text, []).append(failure)
    notes = []
    for reason, found in by_reason.items():
        names = words.series(dict.fromkeys(one.check.feature.name for one in found))
        note = f"The search for flips beyond the drawn values of {names} could not run: {reason}."
        notes.append(f"{note} {found[0].said}".strip())
    return notes
