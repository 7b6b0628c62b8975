"""Which input column each output column of a fitted transformer depends on.

This is read from the transformer, not found by trial: a missing-value indicator is constant
along a grid, and still belongs to its feature.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sklearn_ice._engines.base import UnsupportedModel, reading
from sklearn_ice._engines.pipeline import libraries
from sklearn_ice._model import exact_type
from sklearn_ice._model.parts import is_patched, steps_of

MONOTONE_FUNCTIONS = {
    *(np.arcsinh, np.arctan, np.cbrt, np.ceil, np.exp, np.exp2, np.expm1, np.floor, np.log),
    *(np.log10, np.log1p, np.log2, np.negative, np.rint, np.sign, np.sinh, np.sqrt, np.tanh),
}


class Lineage(NamedTuple):
    """For each output column: the one input behind it, and whether it is monotone in that."""

    source: np.ndarray
    is_monotone: np.ndarray


class Branch(NamedTuple):
    """One transformer of a ColumnTransformer."""

    transformer: Any
    inputs: np.ndarray
    outputs: slice
    takes_vector: bool  # one column, not as a table
    is_weighted: bool


def trace(steps: Sequence[Any], n_inputs: int) -> Lineage:
    """Raises UnsupportedModel unless every step is known to act column by column."""
    source, is_monotone = _monotone(np.arange(n_inputs))
    for step in steps:
        tracer = _TRACERS.get(exact_type(step))
        if tracer is None or is_patched(step):
            raise UnsupportedModel(
                f"the step {type(step).__name__} is not known to act column by column"
            )
        with reading(step):
            following = tracer(step, len(source))
        source = source[following.source]
        is_monotone = is_monotone[following.source] & following.is_monotone
    return Lineage(source, is_monotone)


def known_source(steps: Sequence[Any], n_inputs: int) -> np.ndarray | None:
    """The input behind each output column, or None if that is not known."""
    try:
        return trace(steps, n_inputs).source
    except UnsupportedModel:
        return None


def branches_of(step: Any) -> Iterator[Branch]:
    for name, transformer, columns in step.transformers_:
        inputs = np.asarray(step._transformer_to_input_indices[name], int)
        if transformer != "drop" and len(inputs):
            is_weighted = name in (step.transformer_weights or {})
            outputs = step.output_indices_[name]
            yield Branch(transformer, inputs, outputs, np.isscalar(columns), is_weighted)


def _monotone(source: Any) -> Lineage:
    return Lineage(np.asarray(source, int), np.ones(len(source), bool))


def _derived(source: Any) -> Lineage:
    return Lineage(np.asarray(source, int), np.zeros(len(source), bool))


def _expanded(n_inputs: int, widths: Any) -> Lineage:
    return _derived(np.repeat(np.arange(n_inputs), widths))


def _one_to_one(n_inputs: int, is_monotone: bool = True) -> Lineage:
    return Lineage(np.arange(n_inputs), np.full(n_inputs, is_monotone))


def _joined(parts: list[Lineage]) -> Lineage:
    return Lineage(*map(np.concatenate, zip(_monotone([]), *parts)))


def _function(step: Any, n_inputs: int) -> Lineage:
    if step.func is None:
        return _one_to_one(n_inputs)
    if (
        isinstance(step.func, np.ufunc)
        and step.func.nin == step.func.nout == 1
        and not step.kw_args
    ):
        return _one_to_one(n_inputs, step.func in MONOTONE_FUNCTIONS)
    raise UnsupportedModel("the function of a FunctionTransformer may mix columns")


def _one_hot(step: Any, n_inputs: int) -> Lineage:
    widths = np.array([len(levels) for levels in step.categories_])
    for column, rare in enumerate(getattr(step, "infrequent_categories_", ())):
        widths[column] -= 0 if rare is None else len(rare) - 1
    if step.drop_idx_ is not None:
        widths -= [dropped is not None for dropped in step.drop_idx_]
    return _expanded(n_inputs, widths)


def _imputer(step: Any, n_inputs: int) -> Lineage:
    is_kept = [step.keep_empty_features or value == value for value in step.statistics_]
    indicated = step.indicator_.features_ if step.add_indicator else []
    return _of_gaps(step, [*np.flatnonzero(is_kept), *indicated])


def _of_gaps(step: Any, source: Any) -> Lineage:
    """Numbers pass in order, unless one of them stands for a missing value."""
    return _monotone(source) if pd.isna(step.missing_values) else _derived(source)


def _bins(step: Any, n_inputs: int) -> Lineage:
    return _one_to_one(n_inputs) if step.encode == "ordinal" else _expanded(n_inputs, step.n_bins_)


def _column_transformer(step: Any, n_inputs: int) -> Lineage:
    parts = []
    for branch in branches_of(step):
        source, is_monotone = trace(steps_of(branch.transformer), len(branch.inputs))
        parts.append(Lineage(branch.inputs[source], is_monotone))
    return _joined(parts)


def _union(step: Any, n_inputs: int) -> Lineage:
    branches = [branch for _, branch in step.transformer_list if branch != "drop"]
    return _joined([trace(steps_of(branch), n_inputs) for branch in branches])


def _of_library(step: Any, n_inputs: int) -> Lineage:
    return Lineage(*libraries.columns_of(step))


_MONOTONE = """Binarizer MaxAbsScaler MinMaxScaler PowerTransformer QuantileTransformer
    RobustScaler StandardScaler"""
SELECTORS = """GenericUnivariateSelect RFE RFECV SelectFdr SelectFpr SelectFromModel SelectFwe
    SelectKBest SelectPercentile SequentialFeatureSelector VarianceThreshold"""

_TRACERS: dict[str, Callable[[Any, int], Lineage]] = {
    f"sklearn.{name}": tracer
    for names, tracer in {
        _MONOTONE: lambda step, n: _one_to_one(n),
        SELECTORS: lambda step, n: _monotone(step.get_support(indices=True)),
        "ColumnTransformer": _column_transformer,
        "FeatureUnion": _union,
        "FunctionTransformer": _function,
        "KBinsDiscretizer": _bins,
        "MissingIndicator": lambda step, n: _of_gaps(step, step.features_),
        "OneHotEncoder": _one_hot,
        "OrdinalEncoder": lambda step, n: _expanded(n, 1),
        "SimpleImputer": _imputer,
        "SplineTransformer": lambda step, n: _expanded(n, step.n_features_out_ // n),
        "TargetEncoder": lambda step, n: _expanded(n, len(step.encodings_) // n),
    }.items()
    for name in names.split()
}
_TRACERS["sklearn_ice.ColumnSubset"] = lambda step, n: _monotone(step.positions)
_TRACERS |= dict.fromkeys(libraries.STEPS, _of_library)
