"""The subset of FlatBuffers in which CatBoost stores a model.

Its JSON takes longer to write than all curves do, and cannot hold an infinite border.
"""

from struct import unpack_from
from typing import Any

import numpy as np


class Record:
    """Fields are known by their place in CatBoost's schema (libs/model/flatbuffers)."""

    def __init__(self, data: bytes, pointer: int) -> None:
        self.data, self.start = data, pointer + unpack_from("<I", data, pointer)[0]
        layout = self.start - unpack_from("<i", data, self.start)[0]
        n_fields = unpack_from("<H", data, layout)[0] // 2 - 2
        self.offsets = dict(enumerate(unpack_from(f"<{n_fields}H", data, layout + 4)))

    def number(self, field: int, code: str, default: float = 0) -> Any:
        offset = self.offsets.get(field)
        return unpack_from(f"<{code}", self.data, self.start + offset)[0] if offset else default

    def array(self, field: int, dtype: Any) -> np.ndarray:
        first, length = self._vector(field)
        return np.frombuffer(self.data, dtype, length, first)

    def record(self, field: int) -> "Record":
        return Record(self.data, self.start + self.offsets[field])

    def records(self, field: int) -> list["Record"]:
        first, length = self._vector(field)
        return [Record(self.data, first + 4 * i) for i in range(length)]

    def _vector(self, field: int) -> tuple[int, int]:
        if not self.offsets.get(field):
            return 0, 0
        start = self.start + self.offsets[field] + self.number(field, "I")
        return start + 4, unpack_from("<I", self.data, start)[0]


def sized_records(data: bytes, start: int, count: int) -> tuple[list[Record], int]:
    """Records that each follow their size in bytes, and the position after them."""
    found = []
    for _ in range(count):
        found.append(Record(data, start + 4))
        start += 4 + unpack_from("<I", data, start)[0]
    return found, start
