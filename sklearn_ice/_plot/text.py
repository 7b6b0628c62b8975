"""Words on the figure. A user's names and levels are drawn as typed, never as markup."""

import textwrap
from typing import Any

from sklearn_ice._plot.style import Style
from sklearn_ice._result import ICEResult

AS_TYPED: dict[str, Any] = {"parse_math": False, "usetex": False}

_QUANTITY = {
    "probability": "probability",
    "log-odds": "log-odds",
    "log": "log of prediction",
    "score": "decision function",
    "label": "predicted class",
    "indicator": "prediction",
    "prediction": "prediction",
    "output": "model output",
}


def wrapped(text: Any, width: int) -> str:
    text = str(text)
    return text if len(text) <= width else textwrap.fill(text, width, break_on_hyphens=False)


def output_title(result: ICEResult, output: int) -> str:
    name = result.output_names[output]
    is_class = result.quantity.scale in ("probability", "log-odds", "score", "indicator")
    is_bare = name in ("True", "False") or name.lstrip("-").replace(".", "", 1).isdigit()
    return f"class {name}" if is_class and is_bare else name


def y_label(result: ICEResult, output: int | None, style: Style) -> str:
    """Say what the curves are. `output` is None where titles name the outputs."""
    quantity = _QUANTITY[result.quantity.scale]
    if output is not None and result.output_names[output] != "prediction":
        name = output_title(result, output)
        quantity += (
            f" for {name}" if result.quantity.scale in ("score", "output") else f" of {name}"
        )
    if style.derivative:
        return wrapped(f"Slope of {quantity}", 22)
    if style.centered == "average":
        caveat = (
            "not a probability"
            if result.quantity.scale == "probability"
            else "shifted to the average"
        )
        return wrapped(f"Centered {quantity}", 32) + f"\n({caveat})"
    if style.centered:
        origin = "from the row's own" if style.centered == "observed" else "centered"
        return wrapped(f"Change in {quantity}", 32) + f"\n({origin})"
    return wrapped(quantity[0].upper() + quantity[1:], 32)
