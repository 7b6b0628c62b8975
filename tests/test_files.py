"""`save` and `write_html` write in one way."""

import io
import os

import pytest

from sklearn_ice import ICEReport, _files
from sklearn_ice import individual_conditional_expectation as ice

RESULT = ice(lambda X: X[:, 0], [[0.0], [1.0], [2.0]], feature_names=["größe"])
REPORT = ICEReport(RESULT)
pytestmark = pytest.mark.parametrize(
    "write", [RESULT.save, REPORT.write_html], ids=["save", "html"]
)


def test_a_failure_leaves_the_old_file(write, tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    (path := tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(_files.os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        write(path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"old", ["a"])


def test_a_link_and_its_permissions_stay(write, tmp_path):
    (path := tmp_path / "a").touch()
    path.chmod(0o640)
    (link := tmp_path / "link").symlink_to(path)
    write(link)
    assert link.is_symlink()
    assert path.stat().st_size > 0
    assert path.stat().st_mode & 0o777 == 0o640


def test_an_open_file(write):
    write(binary := io.BytesIO())
    assert binary.getvalue()[:2] in (b"PK", b"<!")
    if write == RESULT.save:
        with pytest.raises(TypeError, match="binary"):
            write(io.StringIO())
        return
    write(text := io.StringIO())
    assert text.getvalue() == REPORT.html()
    write(narrow := io.TextIOWrapper(io.BytesIO(), "latin-1", write_through=True))
    assert b"gr&#246;&#223;e" in narrow.buffer.getvalue()
