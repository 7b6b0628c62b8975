"""The drawn rows: their labels, values and predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sklearn_ice._data import Column
from sklearn_ice._features import Feature
from sklearn_ice._formats import exact_text
from sklearn_ice._report.classes import classes_of
from sklearn_ice._report.review import Review
from sklearn_ice._result import Sample

_MOST_RANGES = 50_000  # of the labels of all rows


def rows_of(review: Review, columns: Sequence[Feature], with_labels: bool) -> dict[str, Any]:
    """The drawn rows with these `columns`. Without labels they go by position."""
    sample = review.first.sample
    n_given = sample.kept.n_in_x
    return {
        "labels": list(map(exact_text, sample.index if with_labels else sample.positions_in_x)),
        "labelsAreText": with_labels and sample.index.dtype.kind not in "iufM",
        "goByPosition": not with_labels,
        "nGiven": n_given,
        "labelRanges": _label_ranges(review.sample) if with_labels else [[0, n_given - 1]],
        "weights": None if sample.weights is None else sample.weights.astype(float),
        "predictions": [list(review.results[x].prediction[review.outputs]) for x in review.models],
        "columns": [_column(review, one) for one in columns],
    }


def texts_of(column: Column) -> list[str | None]:
    """Each value in full, or None where it is missing."""
    return [None if gap else exact_text(x) for x, gap in zip(column.to_numpy(), column.missing)]


def _label_ranges(everyone: Sample) -> list[list[int]] | None:
    """The first and last of each run of all rows' labels, if those are mere numbers."""
    index = everyone.index
    if len(everyone) < everyone.n_given or index.dtype.kind not in "iu" or index.hasnans:
        return None
    labels = np.unique(index.to_numpy())
    is_last = np.append(np.diff(labels) != 1, True)
    ranges = np.column_stack([labels[np.roll(is_last, 1)], labels[is_last]])
    return ranges.tolist() if len(ranges) <= _MOST_RANGES else None


def _column(review: Review, feature: Feature) -> dict[str, Any]:
    """One column's values in the drawn rows, and the classes by which it colours them."""
    column = feature.read(review.first.sample.table)
    classes = classes_of(review.sample, feature)
    return {
        "name": review.labels.of(feature.name),
        "levelNames": list(review.labels.levels.get(feature.name, {}).items()),
        "isIdentifier": review.first.sample.identifies(feature),
        "isNumber": column.kind in ("float", "integer"),
        "isText": any(isinstance(value, str) for value in column.to_numpy()),
        "texts": texts_of(column),
        "classes": classes
        and {
            "labels": [review.labels.of_level(feature.name, text) for text in classes.labels],
            "codes": classes.codes[review.survey.drawn],
            "isOrdered": classes.is_ordered,
            "hasMissing": classes.has_missing,
        },
    }
