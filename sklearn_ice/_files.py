"""Write a file whole, or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

Target = str | os.PathLike[str] | IO[Any]


@contextmanager
def writing(target: Target) -> Iterator[IO[Any]]:
    """An open file as it is. A path gets a draft, which takes its place once it is complete."""
    if not isinstance(target, str | os.PathLike):
        if not hasattr(target, "write"):
            raise TypeError(f"Expected a path or an open file; got {type(target).__name__}.")
        yield target
        return
    if os.path.exists(target) and not os.path.isfile(target):  # such as a pipe
        with open(target, "wb") as file:
            yield file
        return
    path = Path(target).resolve()  # a link stays a link
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r}. Make it first.")
    draft = path.with_name(f".{uuid.uuid4().hex}")
    mode = 0o600 if path.exists() else 0o666
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if path.exists():
                path.open("ab").close()  # raises if the file is protected
                with suppress(AttributeError, OSError):
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)
                shutil.copymode(path, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
