"""Fill the templates."""

import hashlib
import re
from functools import cache
from importlib.resources import files
from typing import Any

from sklearn_ice._compute import Options
from sklearn_ice._report import words
from sklearn_ice._report.payload import pack, payload_of
from sklearn_ice._report.payload.anonymous import CROWD
from sklearn_ice._report.review import Review

_PAGE = files(__package__) / "page"
_STYLES = ("page", "findings", "plot", "inspector", "explorer")  # later ones overrule
_IMPORT = re.compile(r'^import [^;]* from "\./(.+)";\n', re.MULTILINE)
_SECTIONS = {
    "monotone": "Monotonicity",
    "protected": "Protected features",
    "effect": "What matters",
    "subgroups": "Where the average misleads",
    "disagreement": "Where models disagree",
    "extrapolation": "Extrapolation",
}
_URGENCY = ["failed", "unchecked", "partial", "note", "passed"]
_OPTIONS_WITH_VALUES = ("custom_values", "predict_params")


def render(template: str, review: Review, title: str, include_rows: bool) -> str:
    import jinja2  # few programs that import the package make a report

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["counted"] = words.counted
    payload, script = payload_of(review, include_rows), _script()
    return environment.get_template(template).render(
        title=title,
        review=review,
        include_rows=include_rows,
        sections=_sections(review),
        payload=payload,
        packed=pack(payload),
        provenance=_provenance(review, include_rows),
        left_out=review.left_out if include_rows else _left_out_of_anonymous(review, payload),
        style="".join(_text(f"css/{name}.css") for name in _STYLES),
        script=script,
        # The first definition of an element holds for a whole notebook, so it is named by its code.
        element=f"ice-report-{hashlib.sha256(script.encode()).hexdigest()[:10]}",
    )


def _text(path: str) -> str:
    return _PAGE.joinpath(path).read_text(encoding="utf-8")


@cache
def _script() -> str:
    """The modules as one script, each after those it imports. They then share one scope."""
    done: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in done:
            source = _text(f"js/{name}")
            for imported in _IMPORT.findall(source):
                add(imported)
            done[name] = re.sub(r"^export ", "", _IMPORT.sub("", source), flags=re.MULTILINE)

    add("main.js")
    return "\n".join(done.values())


def _sections(review: Review) -> dict[str, list]:
    """From each heading to its findings and their numbers, the most urgent first."""
    found = sorted(enumerate(review.findings), key=lambda one: _URGENCY.index(one[1].status))
    sections = {
        heading: [one for one in found if one[1].check == check]
        for check, heading in _SECTIONS.items()
    }
    return {heading: members for heading, members in sections.items() if members}


def _provenance(review: Review, include_rows: bool) -> dict[str, str]:
    def by_model(describe: Any) -> str:
        texts = {model: describe(result) for model, result in review.results.items()}
        if len(set(texts.values())) == 1:
            return texts[review.models[0]]
        return "; ".join(f"{model}: {text}" for model, text in texts.items())

    def engine(result: Any) -> str:
        reason = result.fallback_reason if include_rows else None  # which may quote an error
        return f"{result.method} ({reason})" if reason else result.method

    first, defaults = review.first, Options(random_state=0).record()
    options = [
        name if name in _OPTIONS_WITH_VALUES and not include_rows else f"{name}={value!r}"
        for name, value in first.call["options"].items()
        if value != defaults.get(name)
    ]
    versions = {k: v for one in review.results.values() for k, v in one.call["versions"].items()}
    return {
        "Model": by_model(lambda result: result.call["model"]),
        "Response": first.response_method,
        "Rows": f"{first.sample.n_given:,} given, {review.n_rows:,} in the findings, "
        f"{len(first.sample):,} in the panels",
        "Engine": by_model(engine),
        "Options": ", ".join(map(words.shortened, options)) or "the defaults",
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }


def _left_out_of_anonymous(review: Review, payload: dict[str, Any]) -> list[str]:
    notes = [
        "The rows' labels, values and curves, and whatever would tell of them: rules, extreme "
        f"values, levels with fewer than {CROWD} rows, pairs and accumulated local effects."
    ]
    drawn = {feature["name"] for feature in payload["features"]}
    if hidden := [name for name in review.features if str(name) not in drawn]:
        notes += [f"{words.series(hidden)}: too few rows share the values."]
    return notes + review.left_out
