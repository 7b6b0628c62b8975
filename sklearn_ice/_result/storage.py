"""One zip file: `result.json`, and the NumPy arrays that it names."""

import io
import json
import os
import re
import zipfile
import zlib
from contextlib import ExitStack
from math import prod
from typing import IO, Any, TypeVar

import numpy as np
from numpy.lib import format as npy

from sklearn_ice._files import Target, writing
from sklearn_ice._result.codec import CannotKeep, Decoder, Encoder
from sklearn_ice._result.part import FORMAT, Part, check_format
from sklearn_ice._threads import on_threads, threads_for

MAX_BYTES = 8 * 2**30  # of any result, in memory or unpacked
_MAX_RATIO = 1_032  # that deflate can reach
_RUN = 512  # values in a row, of which a few show how well an array deflates
_CHUNK = 2**20  # bytes that are inflated within the cache
_OPEN_AT_ONCE = 64  # members, each of which holds a decompressor
_DOCUMENT = "result.json"
# What reading a file that was cut short, changed, or is of another kind can raise.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)

Stored = TypeVar("Stored", bound=Part)


def save_part(part: Part, path: Target) -> None:
    if isinstance(path, io.TextIOBase):
        raise TypeError("A result is a zip file. Open the file in binary mode, with 'wb'.")
    encoder = Encoder()
    header = {"library": "sklearn_ice", "format_version": FORMAT, "holds": type(part).__name__}
    document = json.dumps(header | {"content": encoder.encode(part)}, allow_nan=False)
    arrays = encoder.arrays
    sizes = [len(document), *(array.nbytes + 256 for array in arrays.values())]
    _check_size(sum(sizes), "Save fewer features or rows, chosen with select.")
    try:  # what is saved must open again
        Decoder(arrays).decode(json.loads(document)["content"])
    except _DAMAGE as error:
        raise CannotKeep(f"all of X ({error})") from None
    with (
        writing(path) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_DOCUMENT, document)
        for name, array in arrays.items():
            entry = name if _shrinks(array) else zipfile.ZipInfo(name)  # which is stored as it is
            with archive.open(entry, "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def _shrinks(array: np.ndarray) -> bool:
    """Whether deflating pays. Smooth curves take it the longest, and lose only a few percent."""
    if array.size < 4 * _RUN:
        return array.size >= _RUN
    starts = np.linspace(0, array.size - _RUN, 4).astype(int)
    sample = b"".join(array.flat[start : start + _RUN].tobytes() for start in starts)
    return len(zlib.compress(sample, 1)) < 0.9 * len(sample)


def load_part(kind: type[Stored], path: Target) -> Stored:
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else getattr(path, "name", "file")

    def refusal(error: Exception) -> ValueError:
        return ValueError(
            f"{name!r} is damaged, or was not written by {kind.__name__}.save "
            f"({type(error).__name__}: {error}). Get an intact copy; for a pickle, use pickle.load."
        )

    try:
        archive = zipfile.ZipFile(path)
    except _DAMAGE as error:
        raise refusal(error) from None
    with archive:
        members = archive.infolist()
        _check_size(sum(member.file_size for member in members), "It was not written by save.")
        try:
            if any(one.file_size > _MAX_RATIO * (archive.start_dir + 1) for one in members):
                raise ValueError("it declares more than it can hold")
            document = json.loads(archive.read(_DOCUMENT))
            version = int(document["format_version"])
            holds = document["holds"]
        except (*_DAMAGE, OSError) as error:
            raise refusal(error) from None
        check_format(version)
        if holds != kind.__name__:
            raise ValueError(f"{name!r} holds a {holds}. Open it with {holds}.load.")
        try:
            decoder = Decoder(_read_arrays(archive), version)
            if not isinstance(part := decoder.decode(document["content"]), kind):
                raise TypeError(f"it holds a {type(part).__name__}")
        except (*_DAMAGE, OSError) as error:
            raise refusal(error) from None
    return part


def _check_size(size: int, cure: str) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"The file unpacks to {size / 2**30:,.1f} GiB; the limit is 8 GiB. {cure}")


def _read_arrays(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    """Every array by its name."""
    entries = [x for x in archive.infolist() if re.fullmatch(r"arrays/\d+\.npy", x.filename)]
    arrays = []
    for first in range(0, len(entries), _OPEN_AT_ONCE):
        arrays += _read_together(archive, entries[first : first + _OPEN_AT_ONCE])
    return {entry.filename: array for entry, array in zip(entries, arrays)}


def _read_together(archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo]) -> list[np.ndarray]:
    """Most of the time goes to inflating, which threads can share."""
    with ExitStack() as stack:  # only filling is safe on threads
        members = [stack.enter_context(archive.open(entry)) for entry in entries]
        arrays = list(map(_room_for, members, entries))
        n_threads = min(threads_for(), 1 + sum(array.nbytes for array in arrays) // _CHUNK)
        on_threads(lambda pair: _fill(*pair), list(zip(arrays, members)), n_threads)
    return arrays


def _room_for(member: IO[bytes], entry: zipfile.ZipInfo) -> np.ndarray:
    """An array as the header describes it. NumPy's reader would make room for any claim."""
    npy.read_magic(member)
    shape, is_by_column, dtype = npy.read_array_header_1_0(member)
    if dtype.hasobject:
        raise ValueError(f"{entry.filename} holds a pickle")
    if prod(shape) * max(1, dtype.itemsize) > entry.file_size:
        raise ValueError(f"{entry.filename} is shorter than its header says")
    return np.empty(shape, dtype, "F" if is_by_column else "C")


def _fill(array: np.ndarray, member: Any) -> None:
    content = array.ravel("K").view(np.uint8)
    for start in range(0, len(content), _CHUNK):
        if member.readinto(chunk := content[start : start + _CHUNK]) < len(chunk):
            raise ValueError(f"{member.name} is shorter than its header says")
