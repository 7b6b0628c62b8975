"""Titles and y labels. A line break sets off a remark; renderers wrap the rest."""

from sklearn_ice._result import ICEResult
from sklearn_ice._scene.choices import Choices

CLASS_SCALES = ("probability", "log-odds", "score", "indicator")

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


def output_title(result: ICEResult, output: int) -> str:
    name = result.output_names[output]
    is_bare = name in ("True", "False") or name.lstrip("-").replace(".", "", 1).isdigit()
    return f"class {name}" if result.quantity.scale in CLASS_SCALES and is_bare else name


def is_ratio(result: ICEResult, choices: Choices) -> bool:
    """Whether the values are differences of logs, which read best as a percentage change."""
    return result.quantity.scale == "log" and choices.centring not in (False, "average")


def y_label(result: ICEResult, output: int | None, choices: Choices, is_average: bool) -> str:
    """Say what the curves are. `output` is None where titles name the outputs."""
    scale, models, centring = result.quantity.scale, result.quantity.difference_of, choices.centring
    if is_average and not (choices.derivative or models or scale == "log"):
        return "Partial dependence"  # as in scikit-learn
    as_percent = is_ratio(result, choices)
    quantity, remarks = "prediction" if as_percent else _QUANTITY[scale], []
    if output is not None and result.output_names[output] != "prediction":
        word = "for" if scale in ("score", "output", "log") else "of"
        quantity += f" {word} {output_title(result, output)}"
    if models:
        quantity = f"{'ratio of' if as_percent else 'difference in'} {quantity}"
        remarks.append(f"{models[0]} {'over' if as_percent else 'minus'} {models[1]}")
    if choices.derivative:
        quantity = f"slope of {quantity}"
    elif centring == "average":
        is_probability = result.quantity.is_probability
        quantity = f"centered {quantity}"
        remarks.append("not a probability" if is_probability else "shifted to the average")
    elif centring:
        quantity = f"{'% change' if as_percent else 'change'} in {quantity}"
        remarks.append("from the row's own" if centring == "observed" else "centered")
        remarks += ["log scale"] * as_percent
    return quantity[0].upper() + quantity[1:] + (f"\n({', '.join(remarks)})" if remarks else "")
