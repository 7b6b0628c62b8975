"""What a fitted model says of the columns of X: their levels, and what stands for missing."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import networks, trees
from sklearn_ice._engines.base import Cache, UnsupportedModel, kind_of, reading
from sklearn_ice._engines.networks.encoders import Lookup
from sklearn_ice._engines.pipeline.lineage import SELECTORS, branches_of, known_source
from sklearn_ice._engines.pipeline.steps import transform
from sklearn_ice._model import Predictor, exact_type, parts
from sklearn_ice._model.libraries import adapter_for, final_adapter

_KEEP_VALUES = {f"sklearn.{name}" for name in f"SimpleImputer {SELECTORS}".split()}
_KEEP_VALUES.add("sklearn_ice.ColumnSubset")

# For each column that a step reads, the column of X that it still equals, or -1. None if lost.
_Source = np.ndarray | None


@dataclass
class Declared:
    level_lists: list[Sequence[Any]] = field(default_factory=list)  # one for each part that has any
    is_by_name: bool = False  # whether an unknown step lies before them, which may have recoded
    order: Sequence[Any] | None = None  # if the user gave an encoder one
    markers: set[float] = field(default_factory=set)  # numbers that are read as missing
    role: str = "input"  # see `Domain`


def declared_by(predictor: Predictor, sample: Table, cache: Cache) -> Mapping[int, Declared]:
    """By column. Each is followed into the model for as long as its values stay as they are."""
    sample = sample.unpacked
    reader = _Reader(sample, cache)
    with suppress(UnsupportedModel), reading(predictor.estimator):
        reader.read_roles(predictor)
        reader.read_model(predictor.estimator, np.arange(sample.shape[1]), [])
    return dict(reader.found)


class _Reader:
    def __init__(self, sample: Table, cache: Cache) -> None:
        self.sample, self.cache = sample, cache
        self.found: dict[int, Declared] = defaultdict(Declared)
        self.positions = {label: j for j, label in enumerate(sample.labels or ())}

    def read_roles(self, predictor: Predictor) -> None:
        """Find the columns that the very first step leaves out."""
        first, *_ = parts.steps_of(predictor.estimator)
        roles = adapter_for(first).roles(self.sample.labels or [])
        if exact_type(first) == "sklearn.ColumnTransformer":
            read = {j for branch in branches_of(first) for j in branch.inputs.tolist()}
            roles = {j: "unread" for j in range(self.sample.shape[1]) if j not in read}
        for column, role in roles.items():
            self.found[column].role = role
        if predictor.method != "survival":
            for name in set(final_adapter(predictor.estimator).strata()) & set(self.positions):
                self.found[self.positions[name]].role = "stratum"

    def read_model(self, model: Any, source: _Source, before: list[Any]) -> None:
        if source is not None and (source < 0).all():  # so no member can speak of a column of X
            return
        if (inner := parts.inner_model(model)) is not None:
            members = [parts.Member(parts.steps_before(model), inner)]
        else:
            members = parts.members_of(model)
        for steps, member in members:
            self.read_model(member, self._read_steps(steps, source), before + steps)
        if not members and (source := self._note(model, source)) is not None:
            with suppress(UnsupportedModel), reading(model):
                self._read_trees(model, source, before)
                self._read_embeddings(model, source, before)

    def _read_steps(self, steps: Sequence[Any], source: _Source) -> _Source:
        for step in steps:
            source = self._note(step, source)
            source = None if source is None else self._after(step, source)
        return source

    def _after(self, step: Any, source: np.ndarray) -> _Source:
        kind = exact_type(step)
        if kind == "sklearn.ColumnTransformer":
            after = np.full(max(part.stop for part in step.output_indices_.values()), -1)
            for branch in branches_of(step):
                own = self._read_steps(parts.steps_of(branch.transformer), source[branch.inputs])
                if own is not None and len(own) == len(after[branch.outputs]):
                    after[branch.outputs] = own
            return after
        if kind == "sklearn.FeatureUnion":
            for _, branch in step.transformer_list:
                self._read_steps(parts.steps_of(branch), source)
        if (inputs := known_source([step], len(source))) is None:
            return None
        after = np.full(len(inputs), -1)
        if kind in _KEEP_VALUES or (kind == "sklearn.FunctionTransformer" and step.func is None):
            first = np.unique(inputs, return_index=True)[1]  # an imputer's indicators come later
            after[first] = source[inputs[first]]
        return after

    def _note(self, part: Any, source: _Source) -> _Source:
        """Record what a step or a model declares. Behind an unknown step, go by the names."""
        adapter = adapter_for(part)
        if source is None:
            if (names := adapter.columns()) is None:
                return None
            source = np.array([self.positions.get(name, -1) for name in names])
            for column in source[source >= 0].tolist():
                self.found[column].is_by_name = True
        if (marker := adapter.missing_marker(self.sample)) is not None:
            for column in source[source >= 0].tolist():
                self.found[column].markers.add(marker)
        is_ordered = exact_type(part) == "sklearn.OrdinalEncoder" and not isinstance(
            part.categories, str
        )
        for place, levels in adapter.levels(self.sample).items():
            if place < len(source) and source[place] >= 0:
                declared = self.found[int(source[place])]
                declared.level_lists.append(levels)
                declared.order = levels if is_ordered else declared.order
        return source

    def _read_trees(self, model: Any, source: np.ndarray, before: list[Any]) -> None:
        """Boosters keep their levels with their trees."""
        kind = exact_type(model)
        takes_levels = kind.startswith(("xgboost.", "lightgbm.", "sklearn.HistGradient"))
        if kind in trees.MODELS and takes_levels and (source >= 0).any():
            inputs = transform(before, self.sample) if before else self.sample
            forest = trees.read(model, Predictor.of(model, "auto").method, inputs, self.cache)
            for place in np.flatnonzero(source >= 0).tolist():
                if len(levels := forest.levels_of(place)):
                    self.found[int(source[place])].level_lists.append(levels)

    def _read_embeddings(self, model: Any, source: np.ndarray, before: list[Any]) -> None:
        """Numbers that go straight into an embedding are codes."""
        adapter = adapter_for(model)
        if not (adapter.has_embeddings and kind_of(model) in networks.MODELS):
            return
        inputs = transform(before, self.sample) if before else self.sample
        network = networks.read(model, Predictor.of(model, "auto").method, inputs, self.cache)
        for encoder in network.encoders:
            if isinstance(encoder, Lookup) and encoder.is_embedding and source[encoder.column] >= 0:
                self.found[int(source[encoder.column])].level_lists.append(())
