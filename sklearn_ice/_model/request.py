"""What the user asks of a model: the only door from the compute layer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from sklearn_ice._data import Table
from sklearn_ice._messages import check_choice, matching_targets
from sklearn_ice._model.evidence import Evidence, choose_method
from sklearn_ice._model.keywords import offset_remark, split_keywords
from sklearn_ice._model.libraries import adapter_for, classes_of, final_adapter
from sklearn_ice._model.libraries.keras import network_behind
from sklearn_ice._model.names import OutputColumn, name_outputs, per_class, renamed
from sklearn_ice._model.outputs import Outputs
from sklearn_ice._model.parts import first_reader
from sklearn_ice._model.predictor import Head, Predictor, offered_by
from sklearn_ice._model.responses import responses
from sklearn_ice._model.stand_ins import with_stand_ins

_SCALES = ("auto", "probability", "logit", "independent_logits", "value")
_OF_PROBABILITIES = ("predict_proba", "log_odds")


@dataclass(frozen=True, kw_only=True)
class Request:
    """See `individual_conditional_expectation`."""

    response_method: str = "auto"
    output_scale: str = "auto"
    predict_params: Mapping[str, Any] | None = None
    target: Any = None
    target_names: Sequence[Any] | None = None
    times: Any = None

    def __post_init__(self) -> None:
        if self.times is not None:
            vars(self)["times"] = _check_times(self.times, self.response_method)
        check_choice("output_scale", self.output_scale, _SCALES)
        if self.output_scale == "value" and self.response_method in _OF_PROBABILITIES:
            raise ValueError(
                f"response_method={self.response_method!r} needs probabilities or logits, but "
                "output_scale is 'value'. Leave out one of the two."
            )
        params = {} if self.predict_params is None else self.predict_params
        if not (isinstance(params, Mapping) and all(isinstance(name, str) for name in params)):
            raise ValueError(
                "predict_params must be a dict from keyword to value, such as {'exposure': years}."
            )

    def prepare(self, estimator: Any, table: Table) -> tuple[Predictor, Table]:
        """How to ask the model, and the table with the keywords that follow its rows."""
        estimator = network_behind(estimator)
        _check_fitted(estimator)
        given = self.predict_params or {}
        adapter = final_adapter(estimator)
        params, per_row = split_keywords(given, adapter, table)
        remark = offset_remark(given, adapter)
        estimator = with_stand_ins(estimator)
        table = table.with_row_params(per_row)
        if (given_table := table[:1].unpacked if table.layout else table).layout is None:
            adapter_for(first_reader(estimator)).check_table(given_table)
        if self.times is None:
            method = choose_method(
                estimator, self.response_method, self.output_scale, table, params
            )
        elif "survival" in responses(estimator):
            adapter.check_times(self.times)
            method = "survival"
            params = params | {"times": self.times}
        else:
            raise ValueError(
                f"times needs a survival function, which this {type(adapter.model).__name__} does "
                "not have. Pass a model of scikit-survival or lifelines that has one, or a "
                "function of X that returns the probabilities."
            )
        predictor = replace(Predictor.of(estimator, method), params=params, remark=remark)
        self._check_class_target(predictor)
        return predictor, table

    def _check_class_target(self, predictor: Predictor) -> None:
        """Check a classifier's `target` without asking it for a prediction."""
        classes = classes_of(predictor.estimator)
        is_asked = self.target is not None and predictor.method == "predict_proba"
        if is_asked and isinstance(classes, np.ndarray):
            members = renamed(per_class(classes), self.target_names, len(classes) == 2)
            matching_targets(self.target, members)

    def outputs(
        self, predictor: Predictor, table: Table, rows: Table, heads: list[Head]
    ) -> Outputs:
        """Every output of the model, given its prediction for a few `rows` of the table."""
        if self.times is not None:
            return self._survival_outputs()
        declared = self.output_scale
        offered = offered_by(predictor.estimator)
        is_chosen = predictor.method == "decision_function" and "predict_proba" in offered
        if self.response_method == "log_odds" and is_chosen:  # since its scores are the logits
            declared = "logit"
        evidence = Evidence.of(predictor, table, rows, heads, declared)
        sample = predictor.joined(heads)
        source = self._source(predictor, evidence)
        scale = "probability" if source else self._plain_scale(predictor, evidence, sample)
        self._check_response(predictor, scale)

        adapter = final_adapter(predictor.estimator)
        members = name_outputs(predictor, evidence, scale)
        is_exclusive = source is not None and evidence.is_exclusive
        is_binary = len(members) == 2 and (is_exclusive or len(evidence.columns) == 1)
        if scale == "indicator" and len(adapter.clusters()):
            is_binary = False  # neither cluster is the positive one
        response = self.response_method
        if response == "auto":
            response = "predict_proba" if source else predictor.method
        return Outputs(
            members=tuple(renamed(members, self.target_names, is_binary)),
            response=response,
            scale={"log_odds": "log-odds", "log": "log"}.get(response, scale),
            source=source,
            softmax_groups=evidence.softmax_groups(),
            width=sample.shape[1],
            epsilon=max(float(np.finfo(sample.dtype).eps), adapter.epsilon()),
            raw=self._raw(predictor, evidence, scale),
            is_exclusive=is_exclusive,
            is_binary=is_binary,
            remark=predictor.remark,
            name=adapter.prediction_name,
            is_unproven=self.output_scale == "probability",
        )

    def _raw(self, predictor: Predictor, evidence: Evidence, scale: str) -> str | None:
        """See `Quantity.raw`."""
        if self.output_scale != "auto":
            return None
        if scale == "output" and evidence.are_logits:
            return "competing" if evidence.softmax_groups() else "logits"
        widths = [head.values.shape[1] for head in evidence.heads] or [len(evidence.columns)]
        if max(widths) == 1 or evidence.is_exclusive or scale not in ("output", "probability"):
            return None
        raw = final_adapter(predictor.estimator).raw_outputs
        return None if raw == "unknown" and scale == "probability" else raw

    def _survival_outputs(self) -> Outputs:
        members = [OutputColumn(f"surviving past {t:.15g}", t, j) for j, t in enumerate(self.times)]
        response = "predict_proba" if self.response_method == "auto" else self.response_method
        return replace(
            Outputs.of_labels(len(members)),
            members=tuple(renamed(members, self.target_names, False)),
            response=response,
            scale={"log_odds": "log-odds", "log": "log"}.get(response, "probability"),
            source="probability",
            epsilon=float(np.finfo(float).eps),
            name="probability",
            is_survival=True,
        )

    def _source(self, predictor: Predictor, evidence: Evidence) -> str | None:
        """What probabilities are made from, if they are what is drawn."""
        is_declared = self.output_scale != "auto"
        is_raw = self.response_method in ("predict", "decision_function")
        if evidence.meaning == "probability":
            return "probability" if is_declared or not is_raw else None
        # Logits that nobody declared are shown as they are, until probabilities are asked for.
        is_wanted = self.response_method in (*_OF_PROBABILITIES, "log") or is_declared
        return "logit" if evidence.are_logits and is_wanted and not is_raw else None

    def _plain_scale(self, predictor: Predictor, evidence: Evidence, sample: np.ndarray) -> str:
        """Of values that are drawn as the model returns them."""
        adapter = final_adapter(predictor.estimator)
        labels = predictor.label_values
        if "decision_function" in (predictor.method, self.response_method):
            return "score"
        if labels is not None and sample.shape[1] == 1:
            if not np.isin(sample, labels).all():
                return "output"
            has_order = np.asarray(classes_of(predictor.estimator)).dtype.kind in "biuf"
            is_plain = has_order and self.target is None and not len(adapter.clusters())
            return "label" if is_plain else "indicator"
        if self.output_scale == "value":
            return "prediction"
        is_unknown = predictor.method == "predict_proba" or adapter.network is adapter.model
        return "output" if is_unknown or evidence.are_logits else "prediction"

    def _check_response(self, predictor: Predictor, scale: str) -> None:
        response = self.response_method
        name = type(predictor.estimator).__name__
        if response == "log" and scale in ("label", "indicator", "score"):
            raise ValueError(
                f"response_method='log' needs a positive quantity, but {name} gives "
                f"{'scores' if scale == 'score' else 'labels'}. Use response_method='auto'."
            )
        if response not in _OF_PROBABILITIES or scale == "probability":
            return
        if predictor.method != "predict_proba":
            need = ", which needs predict_proba" if response == "log_odds" else ""
            fault = f"{name} does not offer response_method={response!r}{need}"
        elif response == "log_odds":
            fault = (
                "response_method='log_odds' needs probabilities, but this model's predict_proba "
                "returns other values"
            )
        else:
            return
        raise ValueError(
            f"{fault}. Use response_method='auto', or say what the model returns with "
            "output_scale='probability' or output_scale='logit'."
        )


def _check_times(times: Any, response: str) -> tuple[float, ...]:
    given = list(times) if np.iterable(times) else [times]
    are_valid = all(
        isinstance(t, Real) and type(t) is not bool and 0 <= float(t) < np.inf for t in given
    )
    if not (given and are_valid and len(set(given)) == len(given)):
        raise ValueError(
            f"times must be distinct numbers from 0 on, such as [1, 5]; got {times!r}."
        )
    if response in ("predict", "decision_function"):
        raise ValueError(f"times gives probabilities. Leave out response_method={response!r}.")
    return tuple(map(float, given))


def _check_fitted(model: Any) -> None:
    if isinstance(model, type):
        raise TypeError(f"{model.__name__} is a class. Pass a fitted instance of it.")
    adapter = final_adapter(model)
    if not adapter.is_fitted():
        raise NotFittedError(
            f"This {type(model).__name__} is not fitted. {adapter.advice_on_fitting}"
        )
