"""Bring a report that an earlier release pickled up to today's templates and script."""

from typing import Any

import numpy as np

from sklearn_ice._report.payload.packing import pack, unpack

FORMAT = 3


def migrated(summary: dict[str, Any], version: int) -> dict[str, Any]:
    """The summary, as today's release would hold it."""
    return summary if version >= FORMAT else _from_format_2(summary)


def _from_format_2(summary: dict[str, Any]) -> dict[str, Any]:
    """Those had windows in place of views, and findings that were never merged."""
    data = unpack(summary["packed"])
    data |= {"start": {}, "areOrdered": False}
    for feature in data["features"]:
        for scale in feature["scales"]:
            scale["views"] = [_view(scale, window) for window in scale["windows"]]
            scale["edges"] = (
                np.append(scale["x"][::2], scale["x"][-1]) if scale.get("hasSteps") else None
            )
        for series in (one for by_output in feature["series"] for one in by_output):
            series["outcomes"] = _bins(series.get("outcomes"))
    for pair in data["pairs"]:
        for surface in (one for by_output in pair["surfaces"] for one in by_output):
            surface["sides"] = [side | {"nApart": 0, "note": ""} for side in surface["sides"]]
    for target in filter(None, data["findings"]):
        check = target.pop("check")
        target["centring"] = "none" if check in ("protected", "outcomes") else "start"
        target["fade"] = check == "extrapolation"
    sections = [
        section
        | {part: [x | {"members": []} for x in section[part]] for part in ("open", "folded")}
        for section in summary["sections"]
    ]
    finder = "Find a row by its label"
    return summary | {"packed": pack(data), "sections": sections, "finder": finder}


def _view(scale: dict[str, Any], window: dict[str, Any]) -> dict[str, Any]:
    """A window's slots. Rows were counted only by level, and by bar."""
    low, high, bars = window["low"], window["high"], window["bars"]
    view = {"low": low, "high": high, "baseline": 0, "ticks": None, "note": "", "bars": bars}
    if scale["kind"] == "level":
        counts = [bar[2] for bar in bars] or [0] * len(scale["levels"])
        slots = [["level", text, counts[i], i, i] for i, text in enumerate(scale["levels"])]
        return view | {"slots": slots, "bars": []}
    slots = []
    for point in dict.fromkeys(scale["points"].tolist()):
        ends = scale["x"][scale["points"] == point]
        if ends.max() >= low and ends.min() <= high:
            place = float(ends.clip(low, high).mean())
            text = scale["texts"][point] if "texts" in scale else f"{place:.4g}"
            slots.append(["value", text, 0, point, place])
    slots += [["special", x["text"], x["count"], x["point"], x["place"]] for x in scale["apart"]]
    return view | {"slots": slots}


def _bins(columns: dict[str, Any] | None) -> list[dict[str, Any]]:
    """Bins of outcomes, from a column for each of their fields."""
    if columns is None:
        return []
    names = ("labels", "rows", "x", "actual", "predicted", "stderr")
    return [
        {
            "label": label,
            "rows": rows,
            "isMissing": label == "missing",
            "x": None if np.isnan(x) else x,
            "heights": np.array([actual, predicted, actual - 2 * error, actual + 2 * error]),
        }
        for label, rows, x, actual, predicted, error in zip(*map(columns.get, names))
    ]
