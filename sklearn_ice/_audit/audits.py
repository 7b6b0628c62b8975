"""Make the checks that the user asked for, on models or on stored results."""

from collections.abc import Hashable, Iterator

from sklearn_ice._analysis.comparison import Results
from sklearn_ice._audit import answers
from sklearn_ice._audit.checks import Check, Checks
from sklearn_ice._audit.finding import Finding
from sklearn_ice._audit.inspection import Inspection, inspect_result
from sklearn_ice._audit.scanning import inspect_model
from sklearn_ice._audit.verdicts import not_checked, verdict
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._messages import warn


def audit_models(explainer: Explainer, checks: Checks) -> Iterator[Finding]:
    for check in checks.each:
        for model in explainer.models:
            yield from _findings(check, model, inspect_model(explainer, model, check.question))


def audit_results(results: Results, checks: Checks) -> Iterator[Finding]:
    cure = "Make the report from the model itself."
    for check in checks.each:
        feature = check.question.feature
        for model, result in results.items():
            if (
                feature.name not in result.curves
                or result.sample.schema.named(feature.name) != feature
            ):
                what = (
                    f"its dummies {', '.join(feature.dummies)} together"
                    if feature.dummies
                    else "it"
                )
                reason = f"The result has no curves for {what}. {cure}"
                warn(
                    f"The {check.kind} check of {feature.name!r} was not made. {reason} "
                    "Use ICEReport.from_estimator."
                )
                yield not_checked(check, model, reason)
                continue
            inspection = inspect_result(result, check.question, None)
            if (
                check.kind == "protected"
                and not inspection.deciders
                and result.decision.kind != "none"
            ):
                reason = "The result's curves do not tell what the model's own predict decides."
                yield not_checked(check, model, f"{reason} {cure}")
            else:
                yield from _findings(check, model, inspection, result.scope.n_omitted_outputs)


def _findings(
    check: Check, model: Hashable, inspection: Inspection, n_omitted_outputs: int = 0
) -> Iterator[Finding]:
    if check.kind == "monotone":
        found = answers.reversals(inspection, check.is_increasing, check.tolerance)
    elif inspection.deciders:
        found = answers.flips(inspection)
        if check.question.threshold is not None:
            answers.check_reached(found, check.question.threshold)
    else:
        found = answers.moves(inspection, check.tolerance)
    return (verdict(check, model, answer, n_omitted_outputs) for answer in found)
