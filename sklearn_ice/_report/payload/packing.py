"""Turn plain data with arrays in it into short text. `page/js/unpack.js` undoes this."""

import base64
import json
import struct
import zlib
from typing import Any

import numpy as np

_GAP = -(2**15)
_STEPS = 1_000
_MAX_STEPS = 32_000


def pack(data: Any) -> str:
    """Base64 of a deflated stream: the length of a JSON text, that text, and its arrays."""
    buffers = bytearray()

    def set_aside(array: np.ndarray) -> dict[str, Any]:
        stored = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        reference = {"$array": array.dtype.name, "offset": len(buffers), "length": array.size}
        buffers.extend(stored.tobytes() + bytes(-array.nbytes % 8))
        return reference

    text = json.dumps(data, default=set_aside, separators=(",", ":"), allow_nan=False).encode()
    text += b" " * (-len(text) % 8)  # typed arrays must be aligned
    stream = struct.pack("<Q", len(text)) + text + buffers
    return base64.b64encode(zlib.compress(stream, level=4)).decode()


def unpack(text: str) -> Any:
    """The inverse of `pack`, but that arrays are flat."""
    stream = zlib.decompress(base64.b64decode(text))
    end = 8 + struct.unpack_from("<Q", stream)[0]

    def revive(one: dict[str, Any]) -> Any:
        if "$array" not in one:
            return one
        dtype = np.dtype(one["$array"]).newbyteorder("<")
        return np.frombuffer(stream, dtype, one["length"], end + one["offset"])

    return json.loads(stream[8:end], object_hook=revive)


def quantised(curves: np.ndarray, in_view: np.ndarray) -> dict[str, Any]:
    """Curves as whole steps away from where each starts, finer than a pixel where `in_view`.

    Each point is stored as its difference from the one before, which is mostly 0 or small.
    """
    is_known = np.isfinite(curves)
    first = (is_known * (1 + in_view)).argmax(axis=1)
    starts = np.where(is_known, curves, 0)[np.arange(len(curves)), first]
    heights = np.where(is_known, curves - starts[:, None], 0)
    reach = abs(heights).max(axis=0)
    step = max(reach[in_view].max(initial=0) / _STEPS, reach.max() / _MAX_STEPS) or 1.0
    steps = np.where(is_known, np.rint(heights / step), _GAP).astype(np.int16)
    return {"starts": starts, "step": float(step), "deltas": np.diff(steps, prepend=np.int16(0))}
