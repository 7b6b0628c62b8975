"""The one road from models and data to results."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, compress
from typing import Any, Self

import numpy as np

from sklearn_ice._analysis.comparison import Comparison, Results
from sklearn_ice._compute import CheckedModel, Dataset, Evaluator, Grids, Options
from sklearn_ice._compute.cross_validation import CrossValidation
from sklearn_ice._compute.domain import domains_of
from sklearn_ice._compute.folds import FoldEvaluator, Folds
from sklearn_ice._compute.grids import GridMaker, check_result_size
from sklearn_ice._compute.reading import features_read
from sklearn_ice._compute.several import (
    by_name,
    check_models,
    estimators_in,
    matched_outputs,
    shared_splits,
)
from sklearn_ice._data import Rows
from sklearn_ice._effects.actuals import check_comparable, check_scale, read_actuals
from sklearn_ice._effects.curves import (
    curves_of,
    fold_averages,
    plan_curves,
    surfaces_of,
    warn_of_nonfinite,
)
from sklearn_ice._effects.decision import checked_decision
from sklearn_ice._effects.local import local_effects
from sklearn_ice._effects.outcomes import OutcomeBinner
from sklearn_ice._model import Outputs
from sklearn_ice._model.decision import proposed_rule
from sklearn_ice._progress import Progress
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
from sklearn_ice._result.curves import FoldAverages

_CELLS_AT_ONCE = 2**25


class Explainer:
    """The checked models, data and options of one call. A lone model is called None.

    In its methods, `rows` and `keep` are ascending positions in X: the rows to evaluate, and those
    of them whose curves to return. `outputs` are positions among the models' outputs. All default
    to what the options chose. Compute inside `with explainer.progress`, which closes the bar.
    """

    def __init__(
        self, given: Mapping[Hashable, Any], data: Dataset, options: Options, are_refits: bool
    ) -> None:
        """`given` has each model or `CrossValidation` by name."""
        self.options = options
        self.are_refits = are_refits
        checked = {name: check_models(name, one, data, options) for name, one in given.items()}
        # The first model of a cross-validation speaks for the outputs of all.
        self.models = {name: models[0] for name, models in checked.items()}
        self.folds = {
            name: Folds(checked[name], one.split_of_row(len(data.given)), one.factor)
            for name, one in given.items()
            if isinstance(one, CrossValidation)
        }
        self._every_model = list(chain.from_iterable(checked.values()))
        domains = domains_of(data, self._every_model, data.special_values)
        self.data = replace(data, schema=data.schema.extended(domains=domains))
        self.grid_maker = GridMaker(self.data, options, self._every_model)
        self.progress = Progress(options.verbose)
        self._is_read: dict[int, bool] = {}  # by column: whether any of the models reads it
        self._binners: dict[Hashable, OutcomeBinner] = {}

    @classmethod
    def of(
        cls, estimator: Any, X: Any, options: Options, naming: Any, highlight: Any = None
    ) -> Self:
        """The explainer for the arguments of a public function. See `Dataset.of`."""
        given = by_name(estimator)
        estimators = [estimators_in(one)[0] for one in given.values()]
        data = Dataset.of(X, estimators, options, naming, highlight, shared_splits(given))
        are_refits = len(given) > 1 and not (isinstance(estimator, Mapping) or options.ordered)
        return cls(given, data, options, are_refits)

    @property
    def first_model(self) -> CheckedModel:
        return next(iter(self.models.values()))

    @cached_property
    def outputs(self) -> dict[Hashable, Outputs]:
        """Every output of each model, in the order and under the names of the first model's."""
        return matched_outputs(self.models)

    @property
    def first_outputs(self) -> Outputs:
        return next(iter(self.outputs.values()))

    @property
    def targets(self) -> list[int]:
        """The outputs that `target` asks for."""
        return self.first_outputs.positions(self.options.target)

    def chosen_outputs(self, model: Hashable, outputs: Sequence[int] | None = None) -> Outputs:
        """Some of a model's outputs."""
        return self.outputs[model].only(self.targets if outputs is None else outputs)

    def evaluator(self, model: Hashable) -> Evaluator:
        if model in self.folds:
            return FoldEvaluator(self.folds[model], self.progress)
        return Evaluator(self.models[model], self.progress)

    def parts(self, model: Hashable, rows: np.ndarray) -> list[tuple[CheckedModel, np.ndarray]]:
        """Each fitted model that answers for some of these rows, and for which."""
        return (
            self.folds[model].parts(rows) if model in self.folds else [(self.models[model], rows)]
        )

    def explain(
        self,
        grids: Grids,
        *,
        keep: np.ndarray | None = None,
        outputs: Sequence[int] | None = None,
        grouping: Grouping | None = None,
        with_outcomes: bool = True,
    ) -> Results:
        """The curves with their pairs, local effects, outcomes and decision. Warns of gaps.

        A `grouping` has a code for each row of X, and adds each group's average.
        """
        binners = self._binners_for(outputs) if with_outcomes else {}
        surfaces = self.surfaces(grids, outputs=outputs)
        results = self._with_tails(
            grids, self.data.kept if keep is None else keep, outputs, grouping
        )
        reading = self._reading(grids, results)
        named = [*grids.asked, *self.grid_maker.custom]
        named += [self.data.schema[key] for key in self.data.special_values or ()]
        for name, model in self.models.items():
            result = results[name]
            chosen = self.chosen_outputs(name, outputs)
            curves = dict(result.curves)
            if bins := self.options.ale:
                is_fast = "brute" not in result.method
                effects = local_effects(
                    self.evaluator(name), self.data, grids, chosen, bins, is_fast
                )
                for key, ale in effects:
                    curves[key] = replace(curves[key], ale=ale)
            if binners:
                table = model.rows_at(self.data.evaluated)
                for feature, grid in grids.by_feature.items():
                    outcomes = binners[name].outcomes(feature, feature.read(table), grid.axis)
                    curves[feature.name] = replace(curves[feature.name], outcomes=outcomes)
            if name in self.folds:
                refits = self._fold_averages(name, grids, chosen)
                curves = {key: replace(one, folds=refits[key]) for key, one in curves.items()}
            results[name] = replace(
                result,
                curves=curves,
                pairs=surfaces[name],
                decision=self._checked_decision(name, outputs, grids, result),
                sample=replace(result.sample, **reading).naming(named),
            )
        return results

    def _fold_averages(
        self, name: Hashable, grids: Grids, outputs: Outputs
    ) -> dict[Hashable, FoldAverages]:
        """By feature, the average curve of each split's model over all the evaluated rows."""
        folds = self.folds[name]
        evaluators = [Evaluator(model, self.progress) for model in folds.models]
        return fold_averages(
            self.progress.over(evaluators), self.data, grids, outputs, folds.factor
        )

    def _checked_decision(
        self, name: Hashable, outputs: Sequence[int] | None, grids: Grids, result: ICEResult
    ) -> Decision:
        """The rule that holds for every row, under its own model."""
        chosen = self.chosen_outputs(name, outputs)
        if name not in self.folds or result.decision.kind == "none":
            return checked_decision(self.models[name], chosen, grids, result)
        positions = result.sample.positions
        found = {
            checked_decision(
                model, chosen, grids, result.trimmed(rows=positions.searchsorted(rows))
            )
            if self.proposed_rule(name, outputs, model) == result.decision
            else Decision(kind="predict")
            for model, rows in self.parts(name, positions)
        }
        return found.pop() if len(found) == 1 else Decision(kind="predict")

    def _with_tails(
        self,
        grids: Grids,
        keep: np.ndarray,
        outputs: Sequence[int] | None,
        grouping: Grouping | None,
    ) -> Results:
        """Every model's curves, with the measured points unless a model refuses those."""
        arguments = (self.data.evaluated, keep, outputs, grouping)
        found = grids.with_tails_if_possible(
            lambda grids: {
                name: self._curves(name, grids, *arguments)
                for name in self.progress.over(self.models)
            }
        )
        for name, (result, gaps) in found.items():
            if name is not None and not np.isfinite(result.prediction).any():
                raise ValueError(f"Model {name!r} gives no finite prediction. Leave it out.")
            warn_of_nonfinite(gaps, name)
        return {name: result for name, (result, _) in found.items()}

    def _reading(self, grids: Grids, results: Results) -> dict[str, Any]:
        """The fields of a `Sample` that tell what the models read. A curve that moves is proof."""
        is_read = self._is_read
        for result in results.values():
            for feature in grids.by_feature:
                if not (result.quantity.is_random or result[feature.name].is_flat):
                    is_read |= dict.fromkeys(feature.columns, True)
        has_lags = self.data.table.layout and self.data.table.layout.is_table
        asked = grids.schema if has_lags else grids.schema.features
        unknown = [one for one in asked if not is_read.keys() >= set(one.columns)]
        for model in self._every_model:
            unknown = [one for one in unknown if not all(map(is_read.get, one.columns))]
            for feature, answer in features_read(model, unknown, self.data.reference).items():
                is_read |= {j: answer or is_read.get(j, False) for j in feature.columns}
        is_read |= dict.fromkeys(self.data.schema.derived, True)
        spans = grids.schema.spans
        channels = {span.channel for j, span in spans.items() if is_read.get(j)}
        is_read |= {j: span.channel in channels for j, span in spans.items() if j not in is_read}
        return {
            "read": tuple(sorted(j for j in is_read if is_read[j])),
            "unread": tuple(sorted(j for j in is_read if not is_read[j])),
        }

    def explain_in_batches(self, grids: Grids, names: Collection[Hashable]) -> Iterator[Results]:
        """As `explain` for the features with these `names`, as many at a time as fit in memory."""
        features = [feature for feature in grids.by_feature if feature.name in names]
        cells_per_point = len(self.data.kept) * len(self.targets) * len(self.models)
        n_cells = np.cumsum([len(grids.by_feature[one]) for one in features]) * cells_per_point
        batch_numbers = n_cells // _CELLS_AT_ONCE
        for number in self.progress.over(np.unique(batch_numbers)):
            yield self.explain(grids.only(compress(features, batch_numbers == number)))

    def curves(
        self,
        grids: Grids,
        *,
        rows: np.ndarray,
        keep: np.ndarray,
        outputs: Sequence[int] | None = None,
    ) -> Results:
        """The curves alone."""
        return {name: self._curves(name, grids, rows, keep, outputs)[0] for name in self.models}

    def surfaces(
        self, grids: Grids, *, outputs: Sequence[int] | None = None
    ) -> dict[Hashable, dict[Entry, Surface]]:
        """For each model, its average over each pair of features."""
        if not grids.pairs:
            return {name: {} for name in self.models}
        grids.check_pairs()
        return {
            name: surfaces_of(
                self.evaluator(name), self.data, grids, self.chosen_outputs(name, outputs)
            )
            for name in self.models
        }

    def proposed_rule(
        self, model: Hashable, outputs: Sequence[int] | None, fold: CheckedModel | None = None
    ) -> Decision:
        """How the decision should follow from the curves. Only `explain` checks that it does."""
        checked = fold or self.models[model]
        return proposed_rule(checked.predictor, checked.outputs, self.own_positions(model, outputs))

    def own_positions(self, model: Hashable, outputs: Sequence[int] | None) -> list[int]:
        """Where some outputs are in the model's own order, which may not be the first model's."""
        own = [one.source for one in self.models[model].outputs.members]
        return [own.index(one.source) for one in self.chosen_outputs(model, outputs).members]

    def for_user(self, results: Results) -> ICEResult | Comparison:
        """A lone model's result, or the comparison of several."""
        if len(results) == 1:
            return results[None]
        return Comparison(
            results=results, are_refits=self.are_refits, is_ordered=self.options.ordered
        )

    def _binners_for(self, outputs: Sequence[int] | None) -> dict[Hashable, OutcomeBinner]:
        """Each model's, if there is a `y`. The labels of a stream serve if they can be compared."""
        if self.options.y is None and self.data.labels is None:
            return {}
        try:
            return {name: self._binner(name, outputs) for name in self.models}
        except ValueError:
            if self.options.y is not None:
                raise
        return {}

    def _binner(self, name: Hashable, outputs: Sequence[int] | None) -> OutcomeBinner:
        """A model's predictions beside `y`, which all batches of features share."""
        key = (name, None if outputs is None else tuple(outputs))
        if key not in self._binners:
            model = self.models[name]
            data = self.data
            chosen = self.chosen_outputs(name, outputs)
            check_comparable(model, chosen, data)
            y = self.options.y
            if y is None:
                y = data.labels
                data = replace(data, rows=Rows.of(data.table))
            actuals = read_actuals(y, self.first_model, data, chosen)
            evaluator = self.evaluator(name)
            predicted = evaluator.own(evaluator.rows_at(data.evaluated), chosen)
            weights = data.weights_at(data.evaluated)
            origins = data.rows.in_x(data.evaluated)
            binner = OutcomeBinner(actuals, predicted, chosen, weights, origins)
            if actuals.events is None:
                check_scale(model, chosen, binner.y, binner.predicted)
            self._binners[key] = binner
        return self._binners[key]

    def _curves(
        self,
        model: Hashable,
        grids: Grids,
        rows: np.ndarray,
        keep: np.ndarray,
        outputs: Sequence[int] | None,
        grouping: Grouping | None = None,
    ) -> tuple[ICEResult, list[Hashable]]:
        """One model's result, and the features whose curves have gaps."""
        evaluator = self.evaluator(model)
        plan = plan_curves(evaluator, self.data, grids, rows)  # first, since it finds the outputs
        chosen = self.chosen_outputs(model, outputs)
        check_result_size(len(self.models) * len(chosen) * len(keep) * grids.n_points)
        sample = self.data.sample(keep, rows, grids.schema)
        curves, gaps = curves_of(evaluator, plan, self.data, grids, chosen, rows, sample, grouping)
        is_random = bool(self.models[model].probe.is_random)
        rounding = 0.0 if evaluator.engines == ["brute"] else ENGINE_ROUNDING
        n_splits = len(self.folds[model].models) if model in self.folds else 0
        result = ICEResult(
            curves=curves,
            outputs=tuple(Output(one.name, one.key, one.aliases) for one in chosen.members),
            quantity=replace(
                chosen.quantity, engine_rounding=rounding, is_random=is_random, n_splits=n_splits
            ),
            decision=self.proposed_rule(model, outputs),
            sample=sample,
            scope=replace(self.scope(grids), n_unasked_outputs=self._n_unasked_outputs),
            method="+".join(evaluator.engines),
            fallback_reason=evaluator.fallback_reason,
            left_out=grids.skipped,
            grouping=grouping and replace(grouping, codes=grouping.codes[keep]),
            call=self.models[model].record() | {"options": self.options.record()},
        )
        return result, gaps

    def scope(self, grids: Grids) -> Scope:
        """What the user asked for."""
        return Scope(
            entries=tuple(tuple(one.name for one in entry) for entry in grids.entries),
            features_were_named=grids.named is not None,
            outputs_were_named=self.options.target is not None,
        )

    @property
    def _n_unasked_outputs(self) -> int:
        """How many outputs `target` leaves out. One of two classes tells the other."""
        return 0 if self.first_outputs.is_binary else len(self.first_outputs) - len(self.targets)
