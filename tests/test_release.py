from pathlib import Path

from sklearn_ice import __all__ as public_names
from sklearn_ice import __version__

ROOT = Path(__file__).parents[1]


def test_every_file_states_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_the_reference_lists_the_public_names():
    lines = (ROOT / "doc/api.rst").read_text("utf-8").splitlines()
    listed = [line.split()[-1].removesuffix("()") for line in lines if line.startswith(".. auto")]
    assert sorted(listed) == sorted(public_names)
