"""Fill the templates."""

import hashlib
from importlib.resources import files
from typing import Any

_PAGE = files(__package__) / "page"
_STYLES = ("page", "findings", "plot", "inspector", "explorer")  # later ones overrule


def render(template: str, summary: dict[str, Any]) -> str:
    """A template, filled with a page's summary, its styles and its script."""
    import jinja2  # few programs that import the package make a report

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = _text("script.min.js")  # the modules of js/, bundled by esbuild
    return environment.get_template(template).render(
        **summary,
        style="".join(_text(f"css/{name}.css") for name in _STYLES),
        script=script,
        # The first definition of an element holds for a whole notebook, so it is named by its code.
        element=f"ice-report-{hashlib.sha256(script.encode()).hexdigest()[:10]}",
    )


def _text(path: str) -> str:
    return _PAGE.joinpath(path).read_text(encoding="utf-8")
