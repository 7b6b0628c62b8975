"""What the package asks about a model, answered by scikit-learn's conventions.

A library that departs from them overrides a few answers, in a file of its own in `libraries`.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from math import isfinite
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from joblib import cpu_count, effective_n_jobs
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from sklearn_ice._data import Table
from sklearn_ice._messages import listing
from sklearn_ice._model.formulas import levels_in, roles_in
from sklearn_ice._model.identity import estimator_type, exact_type, is_instance, library_of

METHODS = ("predict_proba", "decision_function", "predict")

Responses = dict[str, Callable[..., Any]]
# A "logit" of several columns takes a softmax, and a "binary logit" a sigmoid for each column.
Meaning = Literal["probability", "logit", "binary logit", "value"]

# "competing" outputs are scores of which the largest wins. Those of "unknown" kind may be.
RawOutputs = Literal["competing", "unknown"]

_NOT_MEANS = {
    "a quantile": r"quant|pinball|expectile",
    "a median": r"absolute|\b(l1|ma[ep]e?)\b",
    "a rank or a risk": r"rank|\bpair|survival:|\b(cox|aft)\b|logitraw",
}
_MADE_UP_NAME = re.compile(r"(?:Column_|feature_|_col_)?(\d+)")
_CENTRES = ("cluster_centers_", "cluster_centroids_", "centroids_")
_CONVENTIONAL = ("sklearn", "xgboost", "lightgbm", "catboost")
_THRESHOLDED = ("FixedThresholdClassifier", "TunedThresholdClassifierCV")


class Threshold(NamedTuple):
    value: float
    is_score: bool = False  # or else a probability
    is_inclusive: bool = False  # whether the value itself gives the second class


class Expected(NamedTuple):
    """What a network says of one of its inputs."""

    name: str | None
    shape: tuple[int | None, ...] | None = None  # of one row
    has_channels_last: bool = False
    mask_value: float | None = None  # that every channel has at a step of padding
    has_levels: bool = False


class Adapter:
    # Keywords of the model that take one entry per row. A single number is repeated.
    offsets: ClassVar[tuple[str, ...]] = ()
    # Whether the model, given none of them, predicts for an offset of 0: one unit of exposure.
    has_neutral_offset: ClassVar[bool] = True
    uses_all_cores: ClassVar[bool] = False  # to predict, unless `n_jobs` is set
    predicts_positions: ClassVar[bool] = False  # among its classes, in place of their labels
    advice_on_fitting: ClassVar[str] = (
        "Call its fit method first, and pass what that returns (a search also needs refit=True)."
    )
    advice_on_mixing: ClassVar[str] = ""  # if a row's prediction depends on the other rows

    def __init__(self, model: Any) -> None:
        self.model = model

    @staticmethod
    def recognises(model: Any) -> bool:
        return True

    # How to ask it

    def responses(self) -> Responses:
        """How to ask for each response, the one to draw by default first."""
        order = METHODS[::-1] if estimator_type(self.model) == "regressor" else METHODS
        found = {name: getattr(self.model, name) for name in order if hasattr(self.model, name)}
        return found or ({"predict": self.model} if callable(self.model) else {})

    def stand_in(self) -> Any:
        """The model, or a shallow copy that predicts the same in a faster and quieter way."""
        return self.model

    @property
    def network(self) -> Any:
        """The neural network that the model is or wraps, or None."""
        return None

    @property
    def has_embeddings(self) -> bool:
        """Whether it is a network with an embedding layer."""
        network = self.network
        layers = getattr(network, "_flatten_layers", None) or getattr(network, "modules", tuple)
        return any(type(layer).__name__ == "Embedding" for layer in layers())

    def hidden_widths(self) -> list[int]:
        """How many numbers per row the model holds at the stages of a prediction."""
        widths = [len(bias) for bias in getattr(self.model, "intercepts_", ())]
        for name in ("X_fit_", "X_train_"):  # a kernel against every training row
            widths += getattr(getattr(self.model, name, None), "shape", ())[:1]
        return widths

    def threads(self) -> int:
        """How many threads a prediction starts, whatever limits joblib sets in its workers."""
        n_jobs = getattr(self.model, "n_jobs", None)
        if not (isinstance(n_jobs, int) and n_jobs):
            return cpu_count() if self.uses_all_cores else 1
        is_for_fitting = library_of(type(self.model)) == "sklearn" and hasattr(self.model, "coef_")
        return 1 if is_for_fitting else effective_n_jobs(n_jobs)

    # What it returns

    @property
    def is_conventional(self) -> bool:
        """Whether the model is sure to return plain arrays that are what its methods promise."""
        return library_of(type(self.model)) in _CONVENTIONAL

    @property
    def is_stock(self) -> bool:
        """Whether `predict` is a known library's own, and so follows from the model's scores."""
        return self.is_conventional

    def meaning(self, method: str, rows: Table) -> Meaning | None:
        """What the model itself shows a response to be; None leaves it to the method's name."""
        return None

    def classes(self) -> Any:
        """The labels that `predict` chooses from."""
        clusters = self.clusters()
        return clusters if len(clusters) else getattr(self.model, "classes_", None)

    def clusters(self) -> np.ndarray:
        """The numbers of the model's clusters; none unless it is a clusterer."""
        model = self.model
        kind = estimator_type(self.model)
        if is_instance(model, "sklearn.mixture", "GaussianMixture", "BayesianGaussianMixture"):
            return np.arange(model.n_components)
        if kind not in ("clusterer", None) or hasattr(model, "classes_"):
            return np.arange(0)
        centres = [getattr(model, name, None) for name in _CENTRES]
        n_centres = max((len(x) for x in centres if isinstance(x, np.ndarray)), default=0)
        seen = [getattr(model, name, ()) for name in ("labels_", "subcluster_labels_") if kind]
        return np.unique(np.concatenate([range(n_centres), *seen])).astype(int)

    def threshold(self) -> Threshold | None:
        """Where `predict` turns to the second of two classes, if the model keeps such a number."""
        model = self.model
        value: Any = getattr(model, "best_threshold_", None)
        for name in ("threshold_", "threshold"):
            value = getattr(model, name, None) if value is None else value
        if not is_instance(model, "sklearn.model_selection", *_THRESHOLDED):
            return Threshold(float(value)) if isinstance(value, Real) else None
        method = model.response_method
        is_score = method == "decision_function" or not hasattr(model, "predict_proba")
        value = (0.0 if is_score else 0.5) if isinstance(value, str) else float(value)
        positive = getattr(model, "pos_label", None)
        if hasattr(model, "_curve_scorer"):
            positive = model._curve_scorer._get_pos_label()
        if positive is not None and positive == model.classes_[0]:
            return Threshold(-value if is_score else 1 - value, is_score)
        return Threshold(value, is_score, is_inclusive=True)

    @property
    def prediction_name(self) -> str | None:
        """What `predict` gives, if "prediction" would mislead."""
        return None

    @property
    def loss(self) -> str:
        """Words for what the fit minimised, which decides what the model predicts."""
        settings = [getattr(self.model, name, "") for name in ("loss", "objective", "criterion")]
        names = [getattr(one, "__name__", one) for one in (type(self.model), *settings)]
        return " ".join(name for name in names if isinstance(name, str))

    def why_not_mean(self) -> str | None:
        """What the model predicts, if its loss shows that this is no mean of its target."""
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", self.loss).lower()
        return next((what for what, loss in _NOT_MEANS.items() if re.search(loss, words)), None)

    @property
    def raw_outputs(self) -> RawOutputs | None:
        """What is in doubt about several outputs of one head, which nobody has declared."""
        return None

    def epsilon(self) -> float:
        """Of the coarsest arithmetic inside the model, if its outputs' dtype may not show it."""
        return 0.0

    def keeps_meaning(self, params: Mapping[str, Any]) -> bool:
        """Whether `meaning` still holds when the model is given these keywords."""
        return True

    def output_labels(self, params: Mapping[str, Any]) -> Sequence[Any]:
        """Names for the columns of a prediction, where neither they nor classes give any."""
        return ("mean", "standard deviation") if params.get("return_std") else ()

    # What can be checked before it is asked

    def is_fitted(self) -> bool:
        model = self.model
        if not (isinstance(model, BaseEstimator) and hasattr(model, "fit")):
            return True
        if exact_type(model) == "sklearn.FixedThresholdClassifier":  # needs no fit of its own
            model = getattr(model, "estimator_", model.estimator)
        if library_of(type(model)) == "sklearn" and type(model).__name__.endswith("SearchCV"):
            return False  # a fitted one would have been looked through
        if library_of(model.fit) not in _CONVENTIONAL:
            return True  # another estimator need not mark its state as these libraries do
        try:
            check_is_fitted(model)
        except NotFittedError:
            return False
        return True

    def columns(self) -> Sequence[Any] | None:
        """The names of the columns that the model was fitted on."""
        return getattr(self.model, "feature_names_in_", None)

    def inputs(self) -> list[Expected]:
        """What a network is known to take, in the order of a list of inputs."""
        return []

    def n_columns(self) -> int | None:
        return getattr(self.model, "n_features_in_", None)

    def levels(self, sample: Table) -> Mapping[int, Sequence[Any]]:
        """By position of its input, the levels that it was fitted on; none if it hides them."""
        model = self.model
        if library_of(type(model)) == "sklearn" and hasattr(model, "categories_"):
            return dict(enumerate(model.categories_))
        by_name = self.levels_by_name()
        names = self.columns() if by_name and not self.formula else None
        names = (sample.labels or ()) if names is None else names
        return (
            {j: by_name[name] for j, name in enumerate(names) if name in by_name} if by_name else {}
        )

    def levels_by_name(self) -> Mapping[Any, Sequence[Any]]:
        return levels_in(self.formula)

    @property
    def formula(self) -> Any:
        """If the model has one, it picks its columns by name."""
        return None

    def roles(self, labels: Sequence[Any]) -> Mapping[int, str]:
        """By position, the columns of a frame that are no inputs: "unread", or the "response"."""
        return roles_in(self.formula, labels) if self.formula else {}

    def strata(self) -> Sequence[Any]:
        """The columns that change a model's survival, and that its `predict` leaves out."""
        return ()

    def missing_marker(self, sample: Table) -> float | None:
        """The number, if any, that a model or an imputer reads as a missing value."""
        marker = getattr(self.model, "missing_values", None)
        return float(marker) if isinstance(marker, Real) and isfinite(marker) else None

    def check_table(self, table: Table) -> None:
        """Some libraries silently read reordered columns by position."""
        expected = self.columns()
        if expected is not None and table.labels and _check_names(list(expected), table.labels):
            return
        width = self.n_columns()
        if width and width != table.shape[1]:
            raise ValueError(
                f"X has {table.shape[1]} columns, but the model was fitted on {width} features. "
                "Pass the columns that it was fitted on."
            )

    def check_times(self, times: Sequence[float]) -> None:
        """Refuse times at which the model does not know survival."""

    def check_outcomes(self) -> None:
        """Refuse `y` if what the model was fitted on cannot be read from it."""

    def check_keywords(self, names: Collection[str], per_row: Collection[str]) -> None:
        """Refuse `predict_params` that the model would silently ignore, or cannot do without."""

    @property
    def has_log_link(self) -> bool:
        """Whether an offset is the log of an exposure."""
        return False

    def offset_width(self) -> int:
        """How many numbers of an offset each row takes."""
        return 1

    def fitted_offsets(self) -> list[str]:
        """Those of `offsets` that the model shows signs of having been fitted with."""
        return []

    def refuse_other_offsets(self, per_row: Collection[str]) -> None:
        if ignored := [name for name in per_row if name not in self.offsets]:
            cure = f"Use {listing(self.offsets)}" if self.offsets else "Pass a function that does"
            raise ValueError(
                f"{type(self.model).__name__} does not read {listing(ignored)} of predict_params. "
                f"{cure}."
            )


def _check_names(expected: list[Any], given: list[Any]) -> bool:
    """Raise if the names differ. False if they cannot be compared."""
    # LightGBM writes spaces as underscores.
    wanted, held = ({str(x).replace(" ", "_"): x for x in names} for names in (expected, given))
    numbers = [found and int(found[1]) for found in map(_MADE_UP_NAME.fullmatch, wanted)]
    are_made_up = numbers == list(range(len(wanted)))
    if set(wanted) != set(held) and (are_made_up or not all(isinstance(x, str) for x in given)):
        return False
    if list(wanted) == list(held):
        return True
    faults = [
        f"{verb} {listing(names)}"
        for verb, names in (
            ("lacks", [name for key, name in wanted.items() if key not in held]),
            ("has the extra", [name for key, name in held.items() if key not in wanted]),
        )
        if names
    ]
    raise ValueError(
        f"X does not have the columns that the model was fitted on: it "
        f"{' and '.join(faults) or 'has them in another order'}. "
        f"Pass these columns in this order: {listing(expected)}."
    )
