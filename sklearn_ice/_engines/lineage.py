"""Which input column each output column of a fitted transformer depends on.

This is read from the transformer, not found by trial: a missing-value indicator is constant
along a grid, and still belongs to its feature.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._engines.base import StepAside
from sklearn_ice._model import exact_type, look_through


class Lineage(NamedTuple):
    """For each output column: the one input column behind it, and whether it is a mere copy."""

    source: np.ndarray
    is_copy: np.ndarray


def trace(step: Any, n_inputs: int) -> Lineage:
    """Raises StepAside unless the step is known to act column by column."""
    step = look_through(step)
    if step is None or isinstance(step, str):  # "passthrough"
        return _copied(np.arange(n_inputs))
    tracer = _TRACERS.get(exact_type(step))
    if tracer is None or "transform" in vars(step):
        raise StepAside(f"the step {type(step).__name__} is not known to act column by column")
    return tracer(step, n_inputs)


def trace_steps(steps: Sequence[Any], n_inputs: int) -> Lineage:
    source, is_copy = _copied(np.arange(n_inputs))
    for step in steps:
        following = trace(step, len(source))
        source, is_copy = source[following.source], is_copy[following.source] & following.is_copy
    return Lineage(source, is_copy)


def _copied(source: Any) -> Lineage:
    return Lineage(np.asarray(source, int), np.ones(len(source), bool))


def _derived(source: Any) -> Lineage:
    return Lineage(np.asarray(source, int), np.zeros(len(source), bool))


def _expanded(n_inputs: int, widths: Any) -> Lineage:
    return _derived(np.repeat(np.arange(n_inputs), widths))


def _joined(parts: list[Lineage]) -> Lineage:
    return Lineage(*map(np.concatenate, zip(_copied([]), *parts)))


def _function(step: Any, n_inputs: int) -> Lineage:
    if step.func is None:
        return _copied(np.arange(n_inputs))
    if (
        isinstance(step.func, np.ufunc)
        and step.func.nin == step.func.nout == 1
        and not step.kw_args
    ):
        return _expanded(n_inputs, 1)
    raise StepAside("the function of a FunctionTransformer may mix columns")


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
    return _derived([*np.flatnonzero(is_kept), *indicated])


def _column_transformer(step: Any, n_inputs: int) -> Lineage:
    parts = []
    for name, transformer, _ in step.transformers_:
        inputs = np.asarray(step._transformer_to_input_indices[name], int)
        if transformer != "drop" and len(inputs):
            source, is_copy = _trace_weighted(step, name, transformer, len(inputs))
            parts.append(Lineage(inputs[source], is_copy))
    return _joined(parts)


def _union(step: Any, n_inputs: int) -> Lineage:
    branches = [(name, branch) for name, branch in step.transformer_list if branch != "drop"]
    return _joined([_trace_weighted(step, name, branch, n_inputs) for name, branch in branches])


def _trace_weighted(parent: Any, name: str, step: Any, n_inputs: int) -> Lineage:
    lineage = trace(step, n_inputs)
    return _derived(lineage.source) if name in (parent.transformer_weights or {}) else lineage


_ONE_TO_ONE = """Binarizer MaxAbsScaler MinMaxScaler OrdinalEncoder PowerTransformer
    QuantileTransformer RobustScaler StandardScaler"""
_SELECTORS = """GenericUnivariateSelect RFE RFECV SelectFdr SelectFpr SelectFromModel SelectFwe
    SelectKBest SelectPercentile SequentialFeatureSelector VarianceThreshold"""

_TRACERS: dict[str, Callable[[Any, int], Lineage]] = {
    f"sklearn.{name}": tracer
    for names, tracer in {
        _ONE_TO_ONE: lambda step, n: _expanded(n, 1),
        _SELECTORS: lambda step, n: _copied(step.get_support(indices=True)),
        "ColumnTransformer": _column_transformer,
        "FeatureUnion": _union,
        "FunctionTransformer": _function,
        "KBinsDiscretizer": lambda step, n: _expanded(
            n, 1 if step.encode == "ordinal" else step.n_bins_
        ),
        "MissingIndicator": lambda step, n: _derived(step.features_),
        "OneHotEncoder": _one_hot,
        "Pipeline": lambda step, n: trace_steps([inner for _, inner in step.steps], n),
        "SimpleImputer": _imputer,
        "SplineTransformer": lambda step, n: _expanded(n, step.n_features_out_ // n),
        "TargetEncoder": lambda step, n: _expanded(n, len(step.encodings_) // n),
    }.items()
    for name in names.split()
}
