"""The one road from models and data to results."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from sklearn_ice._analysis.comparison import Comparison, Results
from sklearn_ice._compute import CheckedModel, Dataset, Evaluator, Grids, Options, Progress
from sklearn_ice._compute.domain import domains_of
from sklearn_ice._compute.grids import GridMaker, check_result_size
from sklearn_ice._effects.actuals import check_comparable, read_actuals
from sklearn_ice._effects.curves import curves_of, plan_curves, surfaces_of, warn_of_nonfinite
from sklearn_ice._effects.decision import cells_of_curves, checked_decision
from sklearn_ice._effects.local import local_effects
from sklearn_ice._effects.outcomes import OutcomeBinner
from sklearn_ice._features import Feature
from sklearn_ice._grid import Grid
from sklearn_ice._messages import listing
from sklearn_ice._model import Outputs
from sklearn_ice._model.decision import proposed_rule
from sklearn_ice._result import (
    ENGINE_ROUNDING,
    Decision,
    Entry,
    Grouping,
    ICEResult,
    Output,
    Scope,
    Surface,
)


@dataclass(frozen=True, eq=False)
class Explainer:
    """The checked models, data and options of one call. A lone model is called None.

    In its methods, `rows` and `keep` are ascending positions in X: the rows to evaluate, and those
    of them whose curves to return. `outputs` are positions among the models' outputs. All default
    to what the options chose. Compute inside `with explainer.progress`, which closes the bar.
    """

    models: Mapping[Hashable, CheckedModel]
    are_refits: bool
    data: Dataset
    options: Options
    progress: Progress
    grouping: Grouping | None = None  # with a code for each row of X
    _binners: dict[Hashable, OutcomeBinner] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        models: Any,
        X: Any,
        options: Options,
        highlight: Any = None,
        *,
        is_patient: bool = False,
    ) -> Self:
        """For a model, a dict of rivals, or a list of refits. See `Job` for `is_patient`."""
        data, progress = Dataset.checked(X, options, highlight), Progress(options.verbose)
        if not are_several(models):
            checked: dict[Hashable, CheckedModel] = {
                None: CheckedModel(models, data, options, is_patient)
            }
        else:
            check_several(models)
            checked = {}
            for name, model in models.items() if isinstance(models, Mapping) else enumerate(models):
                try:
                    checked[name] = CheckedModel(model, data, options, is_patient)
                except Exception as error:
                    error.add_note(f"Raised while sklearn_ice was checking model {name!r}.")
                    raise
        domains = domains_of(data, checked.values(), options.special_values)
        data = replace(data, schema=data.schema.extended(domains=domains))
        are_refits = len(checked) > 1 and not isinstance(models, Mapping)
        return cls(checked, are_refits, data, options, progress)

    @cached_property
    def outputs(self) -> dict[Hashable, Outputs]:
        """Every output of each model, in the order and under the names of the first model's."""
        (first, model), *others = self.models.items()
        found = {first: model.outputs}
        for name, other in others:
            if (matched := other.outputs.matched_to(model.outputs)) is None:
                raise ValueError(
                    f"The models' outputs do not match: model {first!r} gives "
                    f"{_described(model.outputs)}, and model {name!r} gives "
                    f"{_described(other.outputs)}. Choose a response_method that both have, say "
                    "what a function returns with output_scale, or name the same classes alike "
                    "with target_names."
                )
            found[name] = matched
        return found

    @property
    def first_outputs(self) -> Outputs:
        return next(iter(self.outputs.values()))

    @property
    def targets(self) -> list[int]:
        """The outputs that `target` asks for."""
        return self.first_outputs.positions(self.options.target)

    def grids(self, features: Any, *, n_curves: int = 0, max_splits: int = 0) -> Grids:
        """For the `features` argument. See `GridMaker` for the keywords."""
        maker = GridMaker(self.data, self.options, self.models.values(), max_splits)
        return maker.grids(self.data.entries(features), n_curves * len(self.models))

    def grid(self, feature: Feature, *, max_splits: int = 0) -> Grid:
        return GridMaker(self.data, self.options, self.models.values(), max_splits).grid(feature)

    def explain(
        self, grids: Grids, *, keep: np.ndarray | None = None, outputs: Sequence[int] | None = None
    ) -> Results:
        """The curves with their pairs, local effects, outcomes and decision. Warns of gaps."""
        binners = {name: self._binner(name, outputs) for name in self.models}
        results, surfaces = {}, self.surfaces(grids, outputs=outputs)
        for name in self.models:
            result, gaps = self._curves(name, grids, None, keep, outputs)
            warn_of_nonfinite(gaps)
            curves, chosen = dict(result.curves), self._chosen(name, outputs)
            if bins := self.options.ale:
                is_fast, evaluator = "brute" not in result.method, self.evaluator(name)
                for key, ale in local_effects(evaluator, self.data, grids, chosen, bins, is_fast):
                    curves[key] = replace(curves[key], ale=ale)
            if binner := binners[name]:
                table = self.models[name].rows_at(self.data.evaluated)
                for feature, grid in grids.by_feature.items():
                    outcomes = binner.outcomes(feature, feature.read(table), grid.axis)
                    curves[feature.name] = replace(curves[feature.name], outcomes=outcomes)
            model, own = self.models[name], result.prediction
            cells = cells_of_curves(model, grids, result)
            decision = checked_decision(
                result.decision, model, chosen, result.row_indices, own, cells
            )
            results[name] = replace(result, curves=curves, pairs=surfaces[name], decision=decision)
        return results

    def curves(
        self,
        grids: Grids,
        *,
        rows: np.ndarray | None = None,
        keep: np.ndarray | None = None,
        outputs: Sequence[int] | None = None,
    ) -> Results:
        """The curves alone. If `rows` are given, all of them are kept by default."""
        return {name: self._curves(name, grids, rows, keep, outputs)[0] for name in self.models}

    def surfaces(
        self, grids: Grids, *, outputs: Sequence[int] | None = None
    ) -> dict[Hashable, dict[Entry, Surface]]:
        if not grids.pairs:
            return {name: {} for name in self.models}
        grids.check_pairs()
        return {
            name: surfaces_of(self.evaluator(name), self.data, grids, self._chosen(name, outputs))
            for name in self.models
        }

    def evaluator(self, model: Hashable) -> Evaluator:
        return Evaluator(self.models[model], self.progress)

    def proposed_rule(self, model: Hashable, outputs: Sequence[int] | None = None) -> Decision:
        """How the decision should follow from the curves. Only `explain` checks that it does."""
        checked = self.models[model]
        return proposed_rule(checked.estimator, checked.outputs, self.own_positions(model, outputs))

    def own_positions(self, model: Hashable, outputs: Sequence[int] | None) -> list[int]:
        """Where some outputs are in the model's own order, which may not be the first model's."""
        own, chosen = (
            [(one.column, one.is_opposite, one.label) for one in some.members]
            for some in (self.models[model].outputs, self._chosen(model, outputs))
        )
        return list(map(own.index, chosen))

    def with_groups(self, groups: Iterable[Feature]) -> Self:
        """With more groups of dummies in the schema."""
        return replace(self, data=replace(self.data, schema=self.data.schema.extended(groups)))

    def for_user(self, results: Results) -> ICEResult | Comparison:
        if len(results) == 1:
            return results[None]
        return Comparison(results=results, are_refits=self.are_refits)

    def _binner(self, name: Hashable, outputs: Sequence[int] | None) -> OutcomeBinner | None:
        key = (name, None if outputs is None else tuple(outputs))
        if self.options.y is not None and key not in self._binners:
            model, data, chosen = self.models[name], self.data, self._chosen(name, outputs)
            check_comparable(model, chosen, data)
            actuals = read_actuals(self.options.y, next(iter(self.models.values())), data, chosen)
            predicted = self.evaluator(name).own(model.rows_at(data.evaluated), chosen)
            weights = data.weights_at(data.evaluated)
            self._binners[key] = OutcomeBinner(actuals, predicted, chosen, weights)
        return self._binners.get(key)

    def _chosen(self, model: Hashable, outputs: Sequence[int] | None) -> Outputs:
        return self.outputs[model].only(self.targets if outputs is None else outputs)

    def _curves(
        self,
        model: Hashable,
        grids: Grids,
        rows: np.ndarray | None,
        keep: np.ndarray | None,
        outputs: Sequence[int] | None,
    ) -> tuple[ICEResult, list[Hashable]]:
        if keep is None:
            keep = self.data.kept if rows is None else rows
        rows = self.data.evaluated if rows is None else rows
        evaluator = self.evaluator(model)
        plan = plan_curves(evaluator, self.data, grids, rows)  # first, since it finds the outputs
        chosen = self._chosen(model, outputs)
        check_result_size(len(self.models) * len(chosen) * len(keep) * grids.n_points)
        sample = self.data.sample(keep, rows)
        curves, gaps = curves_of(
            evaluator, plan, self.data, grids, chosen, rows, sample, self.grouping
        )
        entries = grids.named or zip(grids.by_feature)
        rounding = 0.0 if evaluator.engines == ["brute"] else ENGINE_ROUNDING
        result = ICEResult(
            curves=curves,
            outputs=tuple(Output(one.name, one.key, one.aliases) for one in chosen.members),
            quantity=replace(chosen.quantity, engine_rounding=rounding),
            decision=self.proposed_rule(model, outputs),
            sample=sample,
            scope=Scope(
                entries=tuple(tuple(one.name for one in entry) for entry in entries),
                features_were_named=grids.named is not None,
                outputs_were_named=self.options.target is not None,
                n_unasked_outputs=0
                if self.first_outputs.is_binary
                else len(self.first_outputs) - len(self.targets),
            ),
            method="+".join(evaluator.engines),
            fallback_reason=evaluator.fallback_reason,
            skipped=grids.skipped,
            grouping=self.grouping and replace(self.grouping, codes=self.grouping.codes[keep]),
            call=self.models[model].record() | {"options": self.options.record()},
        )
        return result, gaps


def are_several(models: Any) -> bool:
    """Whether this is a dict or a list of models, and not a model that can be indexed."""
    is_model = isinstance(models, BaseEstimator) or hasattr(models, "predict") or callable(models)
    return isinstance(models, Mapping | list | tuple) and not is_model


def check_several(models: Any) -> None:
    if not are_several(models) or len(models) < 2:
        raise ValueError(
            "models must be two or more fitted models: a dict by name, or a list of refits of "
            "one model. For a single model, use individual_conditional_expectation."
        )


def check_single(model: Any) -> None:
    if are_several(model):
        raise TypeError(
            f"A {type(model).__name__} cannot predict. Pass one fitted model; for the curves of "
            "several, use compare_models."
        )


def _described(outputs: Outputs) -> str:
    return f"the {outputs.scale} of {listing(one.name for one in outputs.members)}"
