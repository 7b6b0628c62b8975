"""Lay a page out as one plain dict. The templates read nothing else."""

from datetime import date
from typing import Any, get_args

from sklearn_ice._findings import Finding, words
from sklearn_ice._findings.finding import Status
from sklearn_ice._report.disclosure import Page
from sklearn_ice._report.payload import pack

_SECTIONS = {
    "monotone": "Monotonicity",
    "protected": "Protected features",
    "identifiers": "Identifiers",
    "outcomes": "Against what happened",
    "effect": "What matters",
    "subgroups": "Where the average misleads",
    "disagreement": "Where models disagree",
    "extrapolation": "Extrapolation",
}
_ASKED = {"monotone": "the direction of {}", "protected": "the influence of {}"}
_BY_OUTPUT = ("effect", "subgroups")
_N_UNFOLDED = {"monotone": 8, "protected": 8, "extrapolation": 1}  # and 2 in the other sections
_REMARKS = {
    "identifiers": "The model reads what looks like an identifier: {}.",
    "outcomes": "Predictions miss what happened along {}.",
    "subgroups": "Rows respond in very different ways to {}.",
    "extrapolation": "The curves leave the data for {}.",
}
_URGENCY = get_args(Status)


def summarize(page: Page, title: str) -> dict[str, Any]:
    """The variables of the templates."""
    payload = page.payload
    columns = payload["rows"]["columns"] if payload["rows"] else []
    return {
        "title": title,
        "facts": [*page.facts, date.today().isoformat()],
        "verdict": _verdict(page),
        "include_rows": payload["rows"] is not None,
        "drawn_rows": words.counted(page.n_drawn, "row"),
        "sections": _sections(page),
        "models": payload["models"],
        "outputs": [output["name"] for output in payload["outputs"]],
        "colours": {i: column["name"] for i, column in enumerate(columns) if column["classes"]},
        "has_curves": bool(payload["features"]),
        "has_pairs": bool(payload["pairs"]),
        "has_flips": page.has_flips,
        "provenance": page.provenance,
        "technical": ("Response", "Engine", "Options", "Versions"),
        "left_out": page.left_out,
        "packed": pack(payload),
    }


def _verdict(page: Page) -> dict[str, Any]:
    """What the checks came to, and the few other things that deserve a look."""
    checks = [one for one in page.findings if one.check in _ASKED]
    status = min((one.status for one in checks), key=_URGENCY.index, default="note")
    worst = [one for one in checks if one.status == status]
    which = words.series(dict.fromkeys(_ASKED[x.check].format(x.feature) for x in worst), 5)
    every = words.all_of(len(checks), "check").capitalize()
    some = f"{len(worst):,} of {len(checks):,} checks" if len(worst) < len(checks) else every
    headline = {
        "failed": f"{some} failed: {which}.",
        "unchecked": f"{some} could not be made: {which}.",
        "partial": f"No check failed, but not everything could be looked at for {which}.",
        "searched": f"No check failed. For {which} that rests on a search, which is no proof: a "
        "very narrow fault could hide.",
        "passed": f"{every} passed.",
        "note": "No checks were asked for, so this page describes and does not judge.",
    }[status]
    remarks = [
        finding.headline
        for finding in page.findings
        if (finding.check, finding.status, finding.feature) == ("outcomes", "note", None)
    ][:1]
    for check, remark in _REMARKS.items():
        noted = [x.feature for x in page.findings if x.check == check and x.status == "note"]
        if names := dict.fromkeys(str(x) for x in noted if x is not None):
            remarks.append(remark.format(words.series(names, 4)))
    return {"status": status, "headline": headline, "remarks": remarks}


def _sections(page: Page) -> list[dict[str, Any]]:
    """The findings under each heading, the most urgent first. Some are about one output."""
    numbered = sorted(enumerate(page.findings), key=lambda one: _URGENCY.index(one[1].status))
    sections = []
    for check, heading in _SECTIONS.items():
        by_output: dict[int | None, list[dict[str, Any]]] = {}
        for number, finding in numbered:
            if finding.check == check:
                entries = by_output.setdefault(_output_of(finding, page), [])
                entries.append(_entry(number, finding, page))
        n_open = _N_UNFOLDED.get(check, 2)
        sections += [
            {"heading": heading, "output": output, "open": one[:n_open], "folded": one[n_open:]}
            for output, one in by_output.items()
        ]
    return sections


def _output_of(finding: Finding, page: Page) -> int | None:
    """Which choice of the page's outputs shows the finding; None if all of them do."""
    if finding.check not in _BY_OUTPUT or finding.output is None or len(page.outputs) == 1:
        return None
    return page.outputs.index(finding.output)


def _entry(number: int, finding: Finding, page: Page) -> dict[str, Any]:
    """One finding, with the button that leads to its panel."""
    model = None
    if finding.model is not None and finding.check != "disagreement":
        model = f"Refit {finding.model}" if page.payload["areRefits"] else str(finding.model)
    target = page.payload["findings"][number]
    return {
        "status": finding.status,
        "model": model,
        "headline": finding.headline,
        "detail": finding.details,
        "in_full": finding.in_full,
        "covers": finding.covers,
        "number": number,
        "shows": target and ("rows" if target["rows"] else "curves"),
    }
