"""All that a page says and draws, as one plain dict. The templates read nothing else."""

from datetime import date
from typing import Any

from sklearn_ice._audit import Finding, words
from sklearn_ice._compute import Options
from sklearn_ice._report.data import ReportData
from sklearn_ice._report.disclosure import CROWD
from sklearn_ice._report.payload import pack, payload_of

_SECTIONS = {
    "monotone": "Monotonicity",
    "protected": "Protected features",
    "outcomes": "Against what happened",
    "effect": "What matters",
    "subgroups": "Where the average misleads",
    "disagreement": "Where models disagree",
    "extrapolation": "Extrapolation",
}
_ASKED = {"monotone": "the direction of {}", "protected": "the influence of {}"}
_BY_OUTPUT = ("effect", "subgroups")
_REMARKS = {
    "outcomes": "Predictions miss what happened along {}.",
    "subgroups": "Rows respond in very different ways to {}.",
    "extrapolation": "The curves leave the data for {}.",
}
_URGENCY = ["failed", "unchecked", "partial", "note", "passed"]
REPORT_DEFAULTS: dict[str, Any] = {"feature_groups": "auto"}
# The options whose values say nothing of the data. A page without rows only names the others.
_PLAIN_OPTIONS = (
    *("response_method", "output_scale", "times", "grid_resolution", "percentiles", "grid_method"),
    *("include_missing", "ale", "subsample", "max_samples", "random_state", "method", "n_jobs"),
)


def summarize(data: ReportData, title: str) -> dict[str, Any]:
    payload, include_rows = payload_of(data), data.disclosure.include_rows
    columns = payload["rows"]["columns"] if include_rows else []
    return {
        "title": title,
        "facts": [*_facts(data), date.today().isoformat()],
        "verdict": _verdict(data),
        "include_rows": include_rows,
        "drawn_rows": words.counted(len(data.first.sample), "row"),
        "sections": _sections(data, payload["findings"]),
        "models": payload["models"],
        "outputs": [output["name"] for output in payload["outputs"]],
        "colours": {i: column["name"] for i, column in enumerate(columns) if column["classes"]},
        "has_curves": bool(payload["features"]),
        "has_pairs": bool(payload["pairs"]),
        "has_flips": data.flips.threshold is not None or data.first.decision.kind != "none",
        "provenance": _provenance(data, include_rows),
        "technical": ("Response", "Engine", "Options", "Versions"),
        "left_out": data.left_out if include_rows else _left_out_of_anonymous(data, payload),
        "packed": pack(payload),
    }


def _facts(data: ReportData) -> list[str]:
    first, noun = data.first, "refit" if data.stats.are_refits else "model"
    facts = [
        words.counted(len(data.results), noun) if len(data.results) > 1 else first.call["model"],
        words.counted(first.sample.n_given, "row"),
        words.counted(len(first), "feature"),
    ]
    if len(first.outputs) > 1:
        facts.append(words.counted(len(first.outputs), "output"))
    return facts


def _verdict(data: ReportData) -> dict[str, Any]:
    """What the checks came to, and the few other things that deserve a look."""
    checks = [one for one in data.findings if one.check in _ASKED]
    status = min((one.status for one in checks), key=_URGENCY.index, default="note")
    worst, n_checks = [one for one in checks if one.status == status], len(checks)
    which = words.series(dict.fromkeys(_ASKED[x.check].format(x.feature) for x in worst), 5)
    every = words.all_of(n_checks, "check").capitalize()
    some = f"{len(worst):,} of {n_checks:,} checks" if len(worst) < n_checks else every
    headline = {
        "failed": f"{some} failed: {which}.",
        "unchecked": f"{some} could not be made: {which}.",
        "partial": f"No check failed, but not everything could be looked at for {which}.",
        "passed": f"{every} passed.",
        "note": "No checks were asked for, so this page describes and does not judge.",
    }[status]
    remarks = []
    for check, remark in _REMARKS.items():
        found = (x for x in data.findings if x.check == check and x.status == "note")
        if names := dict.fromkeys(data.name_of(x.feature) for x in found if x.feature is not None):
            remarks.append(remark.format(words.series(names, 4)))
    return {"status": status, "headline": headline, "remarks": remarks}


def _sections(data: ReportData, targets: list[Any]) -> list[dict[str, Any]]:
    """The findings under each heading, the most urgent first. Some are about one output."""
    numbered = sorted(enumerate(data.findings), key=lambda one: _URGENCY.index(one[1].status))
    sections = []
    for check, heading in _SECTIONS.items():
        by_output: dict[int | None, list[dict[str, Any]]] = {}
        for number, finding in (one for one in numbered if one[1].check == check):
            follows = check in _BY_OUTPUT and len(data.outputs) > 1 and finding.output is not None
            place = data.outputs.index(finding.output) if follows else None  # type: ignore[arg-type]
            entry = _entry(finding, data) | _button(number, targets[number])
            by_output.setdefault(place, []).append(entry)
        for output, entries in by_output.items():
            n_open = 8 if check in _ASKED else 1 if check == "extrapolation" else 2
            shown = {"open": entries[:n_open], "folded": entries[n_open:]}
            sections.append({"heading": heading, "output": output} | shown)
    return sections


def _entry(finding: Finding, data: ReportData) -> dict[str, Any]:
    model, detail = None, finding.detail
    if data.disclosure.include_rows:
        detail = finding.details(data.disclosure.shows_labels(data.first.sample))
    if finding.model is not None and finding.check != "disagreement":
        model = f"Refit {finding.model}" if data.stats.are_refits else str(finding.model)
    return {
        "status": finding.status,
        "model": model,
        "headline": finding.headline,
        "detail": detail,
        "in_full": finding.in_full if data.disclosure.include_rows else (),
        "covers": finding.covers,
    }


def _button(number: int, target: dict[str, Any] | None) -> dict[str, Any]:
    return {"number": number, "shows": target and ("rows" if target["rows"] else "curves")}


def _provenance(data: ReportData, include_rows: bool) -> dict[str, str]:
    def by_model(describe: Any) -> str:
        texts = {model: describe(result) for model, result in data.results.items()}
        if len(set(texts.values())) == 1:
            return texts[data.models[0]]
        return "; ".join(f"{model}: {text}" for model, text in texts.items())

    def engine(result: Any) -> str:
        reason = result.fallback_reason if include_rows else None  # which may quote an error
        return f"{result.method} ({reason})" if reason else result.method

    first, defaults = data.first, Options(**REPORT_DEFAULTS).record()
    options = [
        _option(name, value, include_rows)
        for name, value in first.call["options"].items()
        if value not in (None, defaults.get(name))
    ]
    versions = {k: v for one in data.results.values() for k, v in one.call["versions"].items()}
    return {
        "Model": by_model(lambda result: result.call["model"]),
        "Response": first.response_method,
        "Rows": f"{first.sample.n_given:,} given, {data.n_rows:,} in the findings, "
        f"{len(first.sample):,} in the panels",
        "Engine": by_model(engine),
        "Options": ", ".join(map(words.shortened, options)) or "the defaults",
        "Versions": ", ".join(f"{name} {version}" for name, version in versions.items()),
    }


def _option(name: str, value: Any, include_rows: bool) -> str:
    if not (include_rows or name in _PLAIN_OPTIONS):
        return name
    return f"{name}={list(value) if name == 'derived' else value!r}"  # a formula may print its data


def _left_out_of_anonymous(data: ReportData, payload: dict[str, Any]) -> list[str]:
    notes = [
        "The rows' labels, values and curves, and whatever would tell of them: rules, extreme "
        f"values, levels with fewer than {CROWD} rows, pairs and accumulated local effects."
    ]
    drawn = {feature["name"] for feature in payload["features"]}
    if hidden := [data.name_of(name) for name in data.features if str(name) not in drawn]:
        notes += [f"{words.series(hidden)}: too few rows share the values."]
    return notes + data.left_out
