"""Print the lowest version that the project declares of each package that the tests need."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in (*project["dependencies"], *extras["keras"], *extras["test"]):
    if ">=" in requirement:
        print(requirement.replace(">=", "=="))
