"""The drawn rows: their labels, values and predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._analysis.view import ResultView
from sklearn_ice._audit import words
from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._grid import Distribution
from sklearn_ice._messages import level_text
from sklearn_ice._report.data import ReportData
from sklearn_ice._scene.coloring import by_values

_N_CLASSES = 5  # of a number, for colours and for telling selected rows from the rest


def rows_of(data: ReportData) -> dict[str, Any]:
    view, sample = ResultView(data.first), data.first.sample
    has_labels = data.disclosure.shows_labels(sample)
    predictions = [data.results[model].prediction[data.outputs] for model in data.models]
    return {
        "labels": data.disclosure.labels(sample),
        "labelsAreText": has_labels and sample.index.dtype.kind not in "iufM",
        "goByPosition": not has_labels,
        "predictions": [list(one) for one in predictions],
        "columns": [_column(view, one, _has_classes(view, one)) for one in data.columns],
    }


def _has_classes(view: ResultView, feature: Feature) -> bool:
    plain = replace(feature, domain=replace(feature.domain, role="input"))  # read or not
    return Distribution.of(plain, view.reference).is_informative


def _column(view: ResultView, feature: Feature, has_classes: bool) -> dict[str, Any]:
    column = feature.read(view.rows)
    values = column.to_numpy()
    return {
        "name": str(feature.name),
        "isNumber": column.kind in ("float", "integer"),
        "isText": any(isinstance(value, str) for value in values),
        "texts": [None if gap else words.label(x) for x, gap in zip(values, column.missing)],
        "classes": _classes(view, feature, column) if has_classes else None,
    }


def _classes(view: ResultView, feature: Feature, column: Column) -> dict[str, Any]:
    """A few labelled classes, and each row's. The missing ones come last."""
    coloring = by_values(view, feature)
    if coloring.numbers is None:
        labels = [group.label for group in coloring.groups]
        codes = np.argmax([group.members for group in coloring.groups], axis=0)
    else:
        labels, codes = _ranges(column)
    return {
        "labels": labels,
        "codes": codes.astype(np.uint8),
        "isOrdered": not feature.is_categorical(column) or column.is_ordered,
        "hasMissing": bool(column.missing.any()),
    }


def _ranges(column: Column) -> tuple[list[str], np.ndarray]:
    numbers, values, is_known = column.numbers(), column.to_numpy(), ~column.missing
    shares = np.arange(1, _N_CLASSES) / _N_CLASSES
    cuts = np.unique(np.quantile(numbers[is_known], shares, method="lower"))
    codes = np.where(is_known, np.searchsorted(cuts, numbers), len(cuts) + 1)
    ranges = pd.Series(numbers[is_known], np.flatnonzero(is_known)).groupby(codes[is_known])
    labels = [
        " to ".join(dict.fromkeys(_brief(values[row]) for row in ends))
        for ends in zip(ranges.idxmin(), ranges.idxmax())
    ]
    if not is_known.all():
        labels.append("missing")
    return labels, np.unique(codes, return_inverse=True)[1]


def _brief(value: Any) -> str:
    return (
        f"{value:.3g}"
        if isinstance(value, float | np.floating) and abs(float(value)) < 100
        else level_text(value)
    )
