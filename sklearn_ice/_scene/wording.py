"""Titles and y labels. A line break sets off a remark; renderers wrap the rest."""

from sklearn_ice._result import ICEResult
from sklearn_ice._scene.options import PlotOptions


def is_ratio(result: ICEResult, options: PlotOptions) -> bool:
    """Whether the values are differences of logs, which read best as a percentage change."""
    return result.quantity.scale == "log" and options.centring not in (False, "average")


def y_label(result: ICEResult, output: int | None, options: PlotOptions, is_average: bool) -> str:
    """Say what the curves are. `output` is None where titles name the outputs."""
    scale, models, centring = result.quantity.scale, result.quantity.difference_of, options.centring
    if is_average and not (options.derivative or models or scale == "log"):
        remark = result.quantity.remark
        return "Partial dependence" + (f"\n({remark})" if remark else "")  # as in scikit-learn
    as_percent = is_ratio(result, options)
    name = None if output is None else result.output_names[output]
    quantity, remarks = result.quantity.noun(name, "prediction" if as_percent else None), []
    if models:
        quantity = f"{'ratio of' if as_percent else 'difference in'} {quantity}"
        remarks.append(f"{models[0]} {'over' if as_percent else 'minus'} {models[1]}")
    if options.derivative:
        quantity = f"slope of {quantity}"
    elif centring == "average":
        is_probability = result.quantity.is_probability
        quantity = f"centered {quantity}"
        remarks.append("not a probability" if is_probability else "shifted to the average")
    elif centring:
        quantity = f"{'% change' if as_percent else 'change'} in {quantity}"
        remarks.append("from the row's own" if centring == "observed" else "centered")
        if as_percent:
            remarks.append("log scale")
    return quantity[0].upper() + quantity[1:] + (f"\n({', '.join(remarks)})" if remarks else "")
