"""The drawn rows: their labels, values and predictions."""

from typing import Any

import numpy as np

from sklearn_ice._audit import words
from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._report.data import ReportData

_MOST_LABELS = 50_000  # of rows that are not drawn, unless they are a range


def rows_of(data: ReportData) -> dict[str, Any]:
    sample = data.first.sample
    has_labels = data.disclosure.shows_labels(sample)
    predictions = [data.results[model].prediction[data.outputs] for model in data.models]
    return {
        "labels": data.disclosure.labels(sample),
        "labelsAreText": has_labels and sample.index.dtype.kind not in "iufM",
        "goByPosition": not has_labels,
        "nGiven": sample.n_given,
        "labelRanges": _label_ranges(data),
        "weights": None if sample.weights is None else sample.weights.astype(float),
        "predictions": [list(one) for one in predictions],
        "columns": [_column(data, one) for one in data.columns],
    }


def _label_ranges(data: ReportData) -> list[list[int]] | None:
    """The first and last of each run of all rows' labels, if those are mere numbers."""
    everyone = data.classes.view.result.sample
    if not data.disclosure.shows_labels(everyone):
        return [[0, everyone.n_given - 1]]
    index = everyone.index
    if len(everyone) < everyone.n_given or index.dtype.kind not in "iu" or index.hasnans:
        return None
    labels = np.unique(index.to_numpy())
    lasts = np.append(np.diff(labels) != 1, True)
    ranges = np.column_stack([labels[np.roll(lasts, 1)], labels[lasts]])
    return ranges.tolist() if len(ranges) <= _MOST_LABELS else None


def texts_of(column: Column) -> list[str | None]:
    return [None if gap else words.label(x) for x, gap in zip(column.to_numpy(), column.missing)]


def _column(data: ReportData, feature: Feature) -> dict[str, Any]:
    column, classes = feature.read(data.first.sample.table), data.classes.of(feature)
    return {
        "name": str(feature.name),
        "isNumber": column.kind in ("float", "integer"),
        "isText": any(isinstance(value, str) for value in column.to_numpy()),
        "texts": texts_of(column),
        "classes": classes
        and {
            "labels": classes.labels,
            "codes": classes.codes[data.stats.drawn],
            "isOrdered": classes.is_ordered,
            "hasMissing": classes.has_missing,
        },
    }
