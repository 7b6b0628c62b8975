"""Read a page as its script does."""

import base64
import re
import zlib

import numpy as np

from sklearn_ice._report.payload.packing import unpack
from sklearn_ice._scene import Slot


def packed(page):
    return re.search(r'"text/plain">(.*?)<', page)[1]


def inflated(page):
    return zlib.decompress(base64.b64decode(packed(page)))


def payload(report):
    return unpack(packed(report.html()))


def slots(data, feature, view=0):
    return [Slot(*one) for one in named(data, feature)["scales"][0]["views"][view]["slots"]]


def curves(data, feature, model=0, output=0):
    stored = named(data, feature)["series"][model][output]["curves"]
    steps = stored["deltas"].reshape(len(stored["starts"]), -1).cumsum(axis=1, dtype=np.int16)
    return np.where(steps == -(2**15), np.nan, steps * stored["step"] + stored["starts"][:, None])


def named(data, feature):
    return next(one for one in data["features"] if one["name"] == feature)


def finding(report, check, **wanted):
    """The one finding of a check that has these values."""
    table = report.findings.query("check == @check")
    for column, value in wanted.items():
        table = table[table[column] == value]
    assert len(table) == 1, report.findings
    return table.iloc[0]
