"""Read a page as its script does."""

import base64
import json
import re
import zlib

import numpy as np


def inflated(page):
    return zlib.decompress(base64.b64decode(re.search(r'"text/plain">(.*?)<', page)[1]))


def payload(report):
    stream = inflated(report.html())
    end = 8 + int.from_bytes(stream[:8], "little")

    def revive(one):
        if "$array" not in one:
            return one
        return np.frombuffer(stream, one["$array"], one["length"], end + one["offset"])

    return json.loads(stream[8:end], object_hook=revive)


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
