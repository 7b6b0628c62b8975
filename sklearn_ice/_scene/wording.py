"""Titles and y labels. A line break sets off a remark; renderers wrap the rest."""

from sklearn_ice._result import ICEResult
from sklearn_ice._scene.options import PlotOptions


def is_ratio(result: ICEResult, options: PlotOptions) -> bool:
    """Whether the values are differences of logs, which read best as a percentage change."""
    return result.quantity.scale == "log" and options.centring not in (False, "average")


def y_label(result: ICEResult, output: int | None, options: PlotOptions, is_average: bool) -> str:
    """Say what the curves are. `output` is None where titles name the outputs."""
    scale = result.quantity.scale
    models = result.quantity.difference_of
    centring = options.centring
    is_level = not (options.derivative or models) and centring in (False, "average")
    if is_average and is_level and scale != "log" and not result.quantity.label:
        quantity = result.quantity
        remark = quantity.remark or quantity.name
        if quantity.is_survival:
            remark = quantity.noun("survival" if output is None else result.output_names[output])
        return "Partial dependence" + (f"\n({remark})" if remark else "")  # as in scikit-learn
    as_percent = is_ratio(result, options)
    name = None if output is None else result.output_names[output]
    noun = result.quantity.noun(name, "prediction" if as_percent else None)
    remarks = []
    if models:
        noun = f"{'ratio of' if as_percent else 'difference in'} {noun}"
        remarks.append(f"{models[0]} {'over' if as_percent else 'minus'} {models[1]}")
    if options.derivative:
        noun = f"slope of {noun}"
    elif centring == "average":
        is_probability = result.quantity.is_probability
        noun = f"centered {noun}"
        remarks.append("not a probability" if is_probability else "shifted to the average")
    elif centring:
        noun = f"{'% change' if as_percent else 'change'} in {noun}"
        remarks.append("from the row's own" if centring == "observed" else "centered")
        if as_percent:
            remarks.append("log scale")
    return noun[0].upper() + noun[1:] + (f"\n({', '.join(remarks)})" if remarks else "")
