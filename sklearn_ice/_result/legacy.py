"""Pickles of release 0.1, which hold the fields that its two classes had."""

from dataclasses import replace
from typing import Any

from sklearn_ice._result.axis import Axis
from sklearn_ice._result.setting import Output, Quantity, Sample, Scope


def curves_fields(old: dict[str, Any]) -> dict[str, Any]:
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
    return {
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
