"""Lay a page out as one plain dict. The templates read nothing else."""

from collections.abc import Hashable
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
_BY_OUTPUT = ("effect", "subgroups", "disagreement")
_N_UNFOLDED = {"monotone": 8, "protected": 8, "extrapolation": 1}  # and 2 in the other sections
_REMARKS = {
    "identifiers": "The model reads what looks like an identifier: {}.",
    "outcomes": "Predictions miss what happened along {}.",
    "subgroups": "The average hides large differences between rows for {}.",
    "extrapolation": "Parts of the curves of {} are about cases unlike any real one.",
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
        "finder": _finder(payload["rows"]),
        "has_flips": page.has_flips,
        "provenance": page.provenance,
        "technical": ("Response", "Engine", "Options", "Versions"),
        "left_out": page.left_out,
        "packed": pack(payload),
    }


def _finder(rows: dict[str, Any] | None) -> str:
    """What to type into the box that finds a row."""
    if rows is None:
        return ""
    keys = ["position, from 0" if rows["goByPosition"] else "label"]
    keys += [column["name"] for column in rows["columns"] if column["isIdentifier"]]
    return f"Find a row by its {words.series(keys, 4, 'or')}"


def _verdict(page: Page) -> dict[str, Any]:
    """What the checks came to, and the few other things that deserve a look."""
    checks = [one for one in page.findings if one.check in _ASKED]
    status = min((one.status for one in checks), key=_URGENCY.index, default="note")
    worst = [one for one in checks if one.status == status]
    which = words.series(
        dict.fromkeys(_ASKED[x.check].format(page.labels.of(x.feature)) for x in worst), 5
    )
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
    remarks = [*_what_matters(page), *_agreement(page)]
    remarks += [
        finding.headline
        for finding in page.findings
        if (finding.check, finding.status, finding.feature) == ("outcomes", "note", None)
    ][:1]
    for check, remark in _REMARKS.items():
        noted = [x.feature for x in page.findings if x.check == check and x.status == "note"]
        if names := dict.fromkeys(page.labels.of(x) for x in noted if x is not None):
            remarks.append(remark.format(words.series(names, 4)))
    return {"status": status, "headline": headline, "remarks": remarks}


def _what_matters(page: Page) -> list[str]:
    """What matters most and in which direction, for the first model and its leading output."""
    effect = next((one for one in page.findings if one.check == "effect"), None)
    if effect is None:
        return []
    model = _model_of(effect, page)
    return [f"{model}: " * bool(model) + (effect.remark or effect.headline)]


def _agreement(page: Page) -> list[str]:
    """Whether rivals or refits disagree, if there are any."""
    found = [one for one in page.findings if one.check == "disagreement"]
    noted = dict.fromkeys(page.labels.of(x.feature) for x in found if x.status == "note")
    if noted:
        who = "refits" if page.payload["areRefits"] else "models"
        return [f"The {who} disagree about {words.series(noted, 4)}."]
    if page.payload["areRefits"] and found:
        return ["The refits agree on every effect that was looked at."]
    return [one.headline for one in found]


def _sections(page: Page) -> list[dict[str, Any]]:
    """The findings under each heading, the most urgent first. Some are about one output."""
    numbered = sorted(enumerate(page.findings), key=lambda one: _URGENCY.index(one[1].status))
    sections = []
    for check, heading in _SECTIONS.items():
        by_output: dict[int | None, dict[Hashable, list[int]]] = {}
        for number, finding in numbered:
            if finding.check == check:
                gist = finding.gist and (finding.gist.lead, finding.status, finding.model)
                alike = by_output.setdefault(_output_of(finding, page), {})
                alike.setdefault(gist or number, []).append(number)
        n_open = _N_UNFOLDED.get(check, 2)
        for output, alike in by_output.items():
            entries = [_merged(numbers, page) for numbers in alike.values()]
            parts = {"open": entries[:n_open], "folded": entries[n_open:]}
            sections.append({"heading": heading, "output": output} | parts)
    return sections


def _output_of(finding: Finding, page: Page) -> int | None:
    """Which choice of the page's outputs shows the finding; None if all of them do."""
    if finding.check in _BY_OUTPUT and finding.output in page.outputs and len(page.outputs) > 1:
        return page.outputs.index(finding.output)
    return None


def _model_of(finding: Finding, page: Page) -> str | None:
    """The name of the one model that a finding is about, where there are several."""
    if finding.model is None or finding.check == "disagreement":
        return None
    return f"Refit {finding.model}" if page.payload["areRefits"] else str(finding.model)


def _entry(number: int, page: Page) -> dict[str, Any]:
    """One finding, with the button that leads to its panel."""
    finding = page.findings[number]
    target = page.payload["findings"][number]
    return {
        "status": finding.status,
        "model": _model_of(finding, page),
        "headline": finding.headline,
        "detail": finding.details,
        "in_full": finding.in_full,
        "covers": finding.covers,
        "number": number,
        "shows": target and ("rows" if target["rows"] else "curves"),
        "members": [],
    }


def _merged(numbers: list[int], page: Page) -> dict[str, Any]:
    """One entry for findings with the same gist, which has a line and a button for each."""
    entries = [_entry(number, page) for number in numbers]
    gists = [gist for number in numbers if (gist := page.findings[number].gist)]
    if len(entries) == 1:
        return entries[0]
    covers = {entry["covers"] for entry in entries}
    shared = covers.pop() if len(covers) == 1 else ""
    members = [
        entry
        | {
            "subject": gist.subject,
            "detail": f"{gist.figure} {page.findings[entry['number']].particulars}".strip(),
            "covers": "" if shared else entry["covers"],
        }
        for entry, gist in zip(entries, gists)
    ]
    subjects = dict.fromkeys(gist.subject for gist in gists)
    return entries[0] | {
        "headline": f"{gists[0].lead} {words.series(subjects)}.",
        "detail": gists[0].explanation,
        "covers": shared,
        "shows": None,
        "members": members,
    }
