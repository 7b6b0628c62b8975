"""Between which values of a column is a row's curve known to go only one way?

That tells an audit where to look. It takes every value from the model itself.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from typing import Any, Self

import numpy as np

from sklearn_ice._data import Table
from sklearn_ice._engines import glm, linear, networks
from sklearn_ice._engines.base import (
    Cache,
    UnsupportedModel,
    kind_of,
    load_kernels,
    reading,
    unwrapped,
)
from sklearn_ice._engines.lines import Line
from sklearn_ice._engines.links import identity, softmax
from sklearn_ice._engines.networks import activations
from sklearn_ice._engines.networks.encoders import CastColumns
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.pipeline.lineage import MONOTONE_FUNCTIONS, trace
from sklearn_ice._engines.splits import find_splits
from sklearn_ice._model import Predictor, exact_type
from sklearn_ice._model.parts import PIPELINES, members_of, steps_of


class Form(IntEnum):
    """What is known of the outputs between two neighbouring cuts or corners."""

    CONSTANT = 0
    STRAIGHT = 1  # linear in the column
    LINEAR = 2  # in one monotone function of it, the same for all outputs
    MONOTONE = 3
    SOFTMAX = 4  # of linear scores: an output may turn, but no class wins twice
    UNKNOWN = 5


# From rows, the ends of their ranges (rows, 2), `turns_only` and a number of threads, to the row
# and the value of each corner. See `CornerFinder`.
Corners = Callable[[Table, np.ndarray, bool, int], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Shape:
    """Cuts and corners are worth a look even if the form is unknown."""

    form: Form
    cuts: np.ndarray = field(default_factory=lambda: np.empty(0))  # the last value before a jump
    corners: tuple[Corners, ...] = ()
    sign: int = 0  # 1 or -1 if a lone output goes that way for every row, over the whole range
    is_alone: bool = True  # False if other parts of the model move too, so that all corners count
    has_peaks: bool = False  # whether the corners are where each output of a softmax turns

    def at_best(self, form: Form) -> Self:
        """After a function that keeps a constant, and of anything else at most this form."""
        return self if self.form is Form.CONSTANT else replace(self, form=max(self.form, form))


def shape_of(
    predictor: Predictor, sample: Table, column: int, span: np.ndarray, cache: Cache
) -> Shape:
    """`span` has the lowest and the highest value, in the dtype of the column's numbers."""
    tracer = _Tracer(sample, column, span, cache)
    shape = tracer.shape([], predictor.estimator, predictor.method)
    is_disturbed = predictor.derive is not None or predictor.keywords
    return replace(shape, form=Form.UNKNOWN) if is_disturbed else shape


@dataclass(frozen=True)
class _Tracer:
    sample: Table
    column: int
    span: np.ndarray
    cache: Cache

    def shape(self, steps: list[Any], model: Any, method: str) -> Shape:
        with suppress(UnsupportedModel):
            predictor = Predictor.of(model, "auto")
            if splits := find_splits(predictor, self.sample, self.cache, steps)(self.column):
                return Shape(Form.CONSTANT, splits.reaching(*self.span).last_below(self.span.dtype))
        with suppress(UnsupportedModel), reading(model):
            return self._read(steps, unwrapped(model), method)
        return Shape(Form.UNKNOWN)

    def _read(self, steps: list[Any], model: Any, method: str) -> Shape:
        kind, members = kind_of(model), members_of(model)
        if kind in PIPELINES:
            return self.shape(steps + members[0].steps, members[0].model, method)
        if method == "predict" and hasattr(model, "classes_"):
            return self._predicted_class(steps, model)
        if kind in linear.MODELS or kind in _LINEAR_KERNELS:
            return self._linear(Line(steps, self.sample, self.column, self.span), model, method)
        if kind in glm.MODELS:
            return self._glm(Line(steps, self.sample, self.column, self.span), model)
        if kind in networks.MODELS:
            return self._network(Line(steps, self.sample, self.column, self.span), model, method)
        name = kind.removeprefix("sklearn.")
        if name == "CalibratedClassifierCV":
            return _summed([self._calibrated(steps, x) for x in model.calibrated_classifiers_])

        methods = getattr(model, "stack_method_", [method] * len(members))
        shapes = [self.shape(steps + x.steps, x.model, one) for x, one in zip(members, methods)]
        return _wrapped(name, model, method, shapes)

    def _predicted_class(self, steps: list[Any], model: Any) -> Shape:
        """A class is predicted where its score leads, or where one score is above a threshold."""
        if getattr(model, "voting", "soft") != "soft":
            raise UnsupportedModel("votes are counted")
        by_scores = not members_of(model) or exact_type(model) == "sklearn.OneVsRestClassifier"
        methods = ["decision_function", "predict_proba"][:: 1 if by_scores else -1]
        shape = self.shape(steps, model, methods[0] if hasattr(model, methods[0]) else methods[1])
        if len(model.classes_) == 2:
            return replace(shape.at_best(Form.MONOTONE), sign=0)
        return shape.at_best(Form.UNKNOWN if shape.form is Form.MONOTONE else Form.SOFTMAX)

    def _linear(self, line: Line, model: Any, method: str) -> Shape:
        if exact_type(model) in _LINEAR_KERNELS:
            has_votes = len(getattr(model, "classes_", ())) > 2 or method == "predict_proba"
            if model.kernel != "linear" or has_votes:
                raise UnsupportedModel("the kernel or the output is not linear")
        link = linear.link_of(model, method)
        low, high = (end.to_floats()[0] for end in line.first_row_at_ends())
        slopes = np.ravel(model.coef_ @ (high - low))
        shape = _along(line, sign=int(np.sign(slopes[0])) if len(slopes) == 1 else 0)
        if link is identity:
            return shape
        if len(slopes) == 1:
            return shape.at_best(Form.MONOTONE)
        if link is not softmax:
            return shape.at_best(Form.UNKNOWN)
        return _with_peaks(shape, line, lambda X: X.to_matrix() @ model.coef_.T + model.intercept_)

    def _glm(self, line: Line, estimator: Any) -> Shape:
        """The score is straight along a column that its terms multiply as it is."""
        low, high = line.first_row_at_ends()
        model = glm.read(estimator, low, self.cache)
        moved = [j for j in model.columns if not low.column(j).equals(high.column(j))]
        if any(term.kinds_for(moved) not in ([], ["number"]) for term in model.terms):
            raise UnsupportedModel("a term bends the column")
        shape = _along(line)
        if model.link is identity:
            return shape
        if model.link is softmax:
            return _with_peaks(shape, line, lambda X: model.values(X, model.terms).sum(axis=0).T)
        return shape.at_best(Form.MONOTONE if model.is_monotone else Form.UNKNOWN)

    def _network(self, line: Line, model: Any, method: str) -> Shape:
        low, high = line.first_row_at_ends()
        network = networks.read(model, method, low, self.cache)
        if line.is_constant:
            return Shape(Form.CONSTANT)
        if line.column in network.beyond:
            raise UnsupportedModel("the column reaches a layer that is not read")
        direction = _direction(network, low, high)
        if not network.is_piecewise_linear:
            raise UnsupportedModel("the network has smooth activations")
        finder = load_kernels("networks.kernels.corners").CornerFinder(network)
        shape = _along(line, corners=(partial(_corners, network, finder, line, direction),))
        return shape.at_best(_after_heads(network))

    def _calibrated(self, steps: list[Any], fold: Any) -> Shape:
        if len(fold.calibrators) > 1 or len(fold.classes) > 2:
            raise UnsupportedModel("several calibrated classes are shared out")
        has_scores = hasattr(fold.estimator, "decision_function")
        shape = self.shape(
            steps, fold.estimator, "decision_function" if has_scores else "predict_proba"
        )
        # A sigmoid may be fitted either way round. The other methods only rise.
        way = -np.sign(fold.calibrators[0].a_) if fold.method == "sigmoid" else 1
        return replace(shape.at_best(Form.MONOTONE), sign=int(way * shape.sign))


_FLAT_TOP = 1e-7  # so near a peak in its scores, a probability is off by less than its rounding
_LINEAR_KERNELS = {f"sklearn.{name}" for name in ("NuSVC", "NuSVR", "SVC", "SVR")}
_MONOTONE_HEADS = {
    getattr(activations, name)
    for name in ("capped", "exp", "sigmoid", "softplus", "softsign", "tanh")
}


def _wrapped(name: str, model: Any, method: str, members: list[Shape]) -> Shape:
    total = _summed(members)
    if name in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        return members[0]
    if name == "TransformedTargetRegressor" and _keeps_order(model.transformer_):
        return replace(total.at_best(Form.MONOTONE), sign=0)
    if name in ("BaggingRegressor", "VotingRegressor", "VotingClassifier", "BaggingClassifier"):
        weights = getattr(model, "weights", None)
        if weights is None or min(weights) >= 0:
            return total
    if name in ("MultiOutputRegressor", "MultiOutputClassifier") or (
        name == "OneVsRestClassifier" and (method == "decision_function" or len(members) == 1)
    ):
        forms = [member.form for member in members]
        form = max(forms) if max(forms) <= Form.STRAIGHT else max(*forms, Form.MONOTONE)
        return replace(total, form=Form.UNKNOWN if form is Form.SOFTMAX else form, sign=0)
    if name == "StackingRegressor" and exact_type(model.final_estimator_) in linear.MODELS:
        is_sum = linear.link_of(model.final_estimator_, method) is identity
        if is_sum and not model.passthrough and total.form <= Form.STRAIGHT:
            return replace(total, sign=0)
    return replace(total, form=Form.UNKNOWN, sign=0)


def _summed(shapes: Sequence[Shape]) -> Shape:
    """The shape of a sum with positive weights."""
    moving = [shape for shape in shapes if shape.form is not Form.CONSTANT]
    form = max((shape.form for shape in shapes), default=Form.UNKNOWN)
    signs = {shape.sign for shape in moving}
    sign = signs.pop() if len(signs) == 1 else 0
    if len(moving) > 1 and form > Form.STRAIGHT:
        form = max(form, Form.MONOTONE) if sign else Form.UNKNOWN
    elif len(shapes) > 1 and form is Form.SOFTMAX:
        form = Form.UNKNOWN
    cuts = np.unique(np.concatenate([[], *(shape.cuts for shape in shapes)]))
    corners = tuple(one for shape in shapes for one in shape.corners)
    is_alone = len(moving) < 2 and all(shape.is_alone for shape in moving)
    return Shape(form, cuts, corners, 0 if len(cuts) else sign, is_alone)


def _keeps_order(transformer: Any) -> bool:
    """Whether the inverse of a target's transformer is monotone."""
    for step in steps_of(transformer):
        if exact_type(step) == "sklearn.FunctionTransformer":
            if step.inv_kw_args or step.inverse_func not in (None, *MONOTONE_FUNCTIONS):
                return False
        elif not trace([step], 1).is_monotone.all():
            return False
    return True


def _along(line: Line, **more: Any) -> Shape:
    if line.is_constant:
        return Shape(Form.CONSTANT)
    return Shape(Form.STRAIGHT if line.is_straight else Form.LINEAR, **more)


def _with_peaks(shape: Shape, line: Line, scores_of: Callable[[Table], np.ndarray]) -> Shape:
    """The shape of a softmax of scores (rows, classes) that are linear along the line."""
    if shape.form is Form.CONSTANT:
        return shape
    corners = (partial(_peaks, line, scores_of),)
    return replace(shape, form=Form.SOFTMAX, corners=corners, has_peaks=True)


def _peaks(
    line: Line, scores_of: Callable[[Table], np.ndarray], rows: Table, *_: Any
) -> tuple[np.ndarray, np.ndarray]:
    """The log of each probability is concave, so it turns at most once.

    It does so where its score's slope is the mean of all slopes under the probabilities, and that
    mean only rises.
    """
    start, end = (np.asarray(scores_of(line.inputs(rows, end)), float) for end in (0, 1))
    slopes = end - start

    def mean_slope(numbers: Any, t: Any) -> np.ndarray:
        scores = start[numbers] + t * slopes[numbers]
        return (softmax(scores.T).T * slopes[numbers]).sum(axis=1, keepdims=True)

    everyone = slice(None)
    numbers, classes = np.nonzero(
        (mean_slope(everyone, 0) < slopes) & (slopes < mean_slope(everyone, 1))
    )
    t = np.full((len(numbers), 1), 0.5)
    step = 0.25
    while step * abs(slopes[numbers]).max(initial=0) > _FLAT_TOP:
        t += np.where(mean_slope(numbers, t) < slopes[numbers, classes, None], step, -step)
        step /= 2
    values = line.values_around(t[:, 0], np.dtype(float))
    return numbers.repeat(values.shape[1]), values.ravel()


def _after_heads(network: Network) -> Form:
    form = Form.STRAIGHT
    for head in network.heads:
        if head.activation.function in (activations.softmax, activations.log_softmax):
            is_alone = len(head.scale) == network.scores.width
            is_even = np.ptp(head.scale) == np.ptp(head.offset) == 0 and head.scale[0] > 0
            many = Form.SOFTMAX if is_alone and is_even else Form.UNKNOWN
            form = max(form, Form.MONOTONE if len(head.scale) <= 2 else many)
        else:
            is_monotone = head.activation.function in _MONOTONE_HEADS
            form = max(form, Form.MONOTONE if is_monotone else Form.UNKNOWN)
    return form


def _direction(network: Network, low: Table, high: Table) -> np.ndarray:
    """How the network's features move along the line, before any cast has rounded them."""
    moves = []
    for encoder in network.encoders:
        if isinstance(encoder, CastColumns) and encoder.dtype.kind == "f":
            moves.append((high.to_floats(encoder.columns) - low.to_floats(encoder.columns))[0])
        elif all(_is_same(low, high, column) for column in set(encoder.columns) - {-1}):
            moves.append(np.zeros(encoder.width))
        else:
            raise UnsupportedModel("the network looks the column up, or truncates it")
    return np.nan_to_num(np.concatenate(moves))  # where another feature is missing


def _is_same(one: Table, other: Table, column: int) -> bool:
    return str(one.column(column).values[0]) == str(other.column(column).values[0])


def _corners(
    network: Network,
    finder: Any,
    line: Line,
    direction: np.ndarray,
    rows: Table,
    ends: np.ndarray,
    turns_only: bool,
    n_threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    features = np.nan_to_num(network.features(line.inputs(rows, 0)), posinf=0, neginf=0)
    t = line.t_at(ends.ravel()).reshape(ends.shape)
    numbers, t = finder.find(features, direction, t, turns_only, n_threads)
    values = line.values_around(t, network.dtype)
    return numbers.repeat(values.shape[1]), values.ravel()
