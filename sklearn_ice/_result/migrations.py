"""Open what earlier releases stored: format 2 of 0.3, format 1 of 0.2, and the pickles of 0.1."""

import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from sklearn_ice._result.axis import Axis
from sklearn_ice._result.decision import Decision
from sklearn_ice._result.part import MIGRATIONS, Part
from sklearn_ice._result.reason import Reason
from sklearn_ice._result.setting import (
    CLASS_SCALES,
    ENGINE_ROUNDING,
    Output,
    Quantity,
    Sample,
    Scope,
)

_DECIDES_AS_USUAL = re.compile(
    r"(^| of )(<lambda>|Booster|Functional|Sequential|LinearSVC|LogisticRegression(CV)?|"
    r"(DecisionTree|ExtraTrees|(Hist)?GradientBoosting|Keras|LGBM|MLP|RandomForest|Ridge|XGB)"
    r"Classifier)$"
)
# Format 2 kept a reason as one sentence. These are all that it wrote, by a part of each.
_CODES_OF_FORMAT_2 = {
    "the model's response": "response",
    "nested values": "nested",
    "all its values are missing": "empty",
    "constant where it is not missing": "constant_or_missing",
    "it is constant": "constant",
    "it is derived": "derived",
    "numbers stored as text": "numeric_text",
    "identifier": "identifier",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Untrimmed(Part):
    """The curves of every class, which a display's result held in format 1."""

    curves: dict[Any, Any]
    pairs: dict[Any, Any]
    outputs: tuple[int, ...]  # where the result's own are among them


def _without(name: str, old: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in old.items() if key != name}


def _scope_of_format_1(old: dict[str, Any]) -> dict[str, Any]:
    return _without("is_for_figure", old) | {"rows_were_chosen": old["is_for_figure"]}


def _result_of_format_1(old: dict[str, Any]) -> dict[str, Any]:
    rounding = 0.0 if old["method"] == "brute" else ENGINE_ROUNDING
    quantity = replace(old["quantity"], engine_rounding=rounding)
    return old | {"quantity": quantity, "decision": _decision_of_format_1(old)}


def _decision_of_format_1(old: dict[str, Any]) -> Decision:
    """It was not recorded, so the usual rule is trusted only for a model known by its name."""
    quantity = old["quantity"]
    n_outputs = len(old["outputs"])
    scope = old["scope"]
    if quantity.difference_of or quantity.scale not in CLASS_SCALES:
        return Decision()
    if not _DECIDES_AS_USUAL.search(old["call"]["model"] or ""):
        return Decision(kind="predict")
    is_multiclass = next(iter(old["curves"].values())).mean_log_probability is not None
    if is_multiclass and not (scope.outputs_were_named or scope.n_omitted_outputs):
        return Decision(kind="winner", n_classes=n_outputs)
    if is_multiclass or n_outputs > 1 or (quantity.scale == "score" and scope.outputs_were_named):
        return Decision(kind="predict")
    return Decision.above(0.5 if quantity.scale in ("probability", "indicator") else 0, 1)


def _result_of_format_2(old: dict[str, Any]) -> dict[str, Any]:
    left_out = {name: Reason("no_room", text) for name, text in old.get("omitted", {}).items()}
    left_out |= {name: _reason_of_format_2(text) for name, text in old["skipped"].items()}
    return _without("skipped", _without("omitted", old)) | {"left_out": left_out}


def _reason_of_format_2(sentence: str) -> Reason:
    code = next((code for part, code in _CODES_OF_FORMAT_2.items() if part in sentence), "other")
    text, _, cure = sentence.partition("; ")
    return Reason(code, text, cure)


@np.errstate(all="ignore")
def _outcomes_of_format_2(old: dict[str, Any]) -> dict[str, Any]:
    """It kept a p-value in place of the standard error that gave it."""
    z = stdtrit(old["rows"] - 1, old["p_values"] / 2)
    implied = np.nan_to_num(abs((old["actual"] - old["predicted"]) / z), posinf=0)
    kept = _without("p_values", _without("least_gap", old))
    return kept | {"safe_stderr": np.fmax(implied, old["stderr"])}


MIGRATIONS[1, "Scope"] = _scope_of_format_1
MIGRATIONS[1, "ICEResult"] = _result_of_format_1
MIGRATIONS[1, "Untrimmed"] = partial(_without, "rows")  # which were the result's own
MIGRATIONS[2, "Outcomes"] = _outcomes_of_format_2
MIGRATIONS[2, "ICEResult"] = _result_of_format_2


def curves_fields(old: dict[str, Any]) -> dict[str, Any]:
    """From the attributes in a pickle of 0.1."""
    axis = Axis(
        values=old["grid_values"],
        positions=old["_positions"],
        kind=old["_kind"],
        origin="unknown" if old["_edges"] is None else "splits",
        deciles=old["_deciles"],
        edges=old["_edges"],
    )
    renamed = {name: old[f"_{name}"] for name in ("own", "own_average", "mean_log_probability")}
    return {"axis": axis, **renamed} | {
        name: old[name] for name in ("individual", "average", "observed")
    }


def result_fields(old: dict[str, Any]) -> dict[str, Any]:
    """From the attributes in a pickle of 0.1."""
    sample = Sample(
        rows=old["rows"],
        positions=old["row_indices"],
        index=old["_index"],
        weights=old["_weights"],
        n_given=old["_n_source_rows"],
        n_evaluated=old["_n_source_rows"] if len(old["_index"]) == old["_n_source_rows"] else None,
        reference=old["_reference"],
        columns=old["_schema"],
    )
    curves = {}
    for name, one in old["_curves"].items():
        column = sample.schema.named(name).read(sample.reference_table)
        is_ordered = not one.is_categorical or column.is_ordered
        axis = replace(one.axis, counts=one.axis.count(column), is_ordered=is_ordered)
        curves[name] = replace(one, axis=axis)
    fields = {
        "curves": curves,
        "outputs": tuple(map(Output, old["output_names"], old["_output_keys"])),
        "quantity": Quantity(
            response=old["response_method"], scale=old["_scale"], epsilon=old["_epsilon"]
        ),
        "sample": sample,
        "scope": Scope(
            entries=tuple((name,) for name in curves),
            features_were_named=old["_features_were_named"],
            outputs_were_named=old["_outputs_were_named"],
        ),
        "call": {"model": None, "versions": {"sklearn_ice": "0.1.0"}, "options": {}},
    } | {name: old[name] for name in ("method", "fallback_reason", "skipped")}
    return _result_of_format_2(_result_of_format_1(fields))
