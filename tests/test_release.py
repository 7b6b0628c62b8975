import inspect
import re
from pathlib import Path

import pytest

import sklearn_ice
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


CALLS = [getattr(sklearn_ice, name) for name in public_names if name.islower()]
CALLS += [sklearn_ice.ICEDisplay.from_estimator, sklearn_ice.ICEReport.from_estimator]


@pytest.mark.parametrize("public", [*CALLS, *(x for x in public_names if not x.islower())])
def test_every_public_name_has_an_example_and_points_to_its_kin(public):
    text = inspect.getdoc(getattr(sklearn_ice, public) if isinstance(public, str) else public)
    assert "\nSee Also\n" in text
    assert "\n>>> " in text


@pytest.mark.parametrize("function", [*CALLS, sklearn_ice.ICEDisplay.plot])
def test_help_describes_every_parameter_once(function):
    section = inspect.getdoc(function).partition("Parameters\n")[2].partition("\n\n")[0]
    described = ", ".join(re.findall(r"^(\S.*) : ", section, re.MULTILINE)).split(", ")
    taken = set(inspect.signature(function).parameters)
    assert len(described) == len(set(described))
    assert taken - {"self", "options"} <= set(described)
    assert ("reference" in described) >= ("options" in taken)


@pytest.mark.parametrize("function", CALLS)
def test_a_model_is_the_parameter_estimator(function):
    first, *others = inspect.signature(function).parameters
    assert (first == "estimator") == ("X" in others)


def test_a_warning_that_no_test_expects_is_an_error():
    with pytest.raises(UserWarning, match="not finite"):
        sklearn_ice.individual_conditional_expectation(lambda X: X[:, 0] * float("nan"), [[0], [1]])
