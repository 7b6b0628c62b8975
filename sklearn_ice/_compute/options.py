"""The options of a computation, and the checks that need no data."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from math import isfinite
from numbers import Integral
from typing import Any, Self

import numpy as np

from sklearn_ice._engines import METHODS
from sklearn_ice._grid import MAX_POINTS
from sklearn_ice._messages import check_choice, check_switch, is_count, is_quantile_range, unknown

_RESPONSES = ("auto", "predict", "predict_proba", "decision_function", "log_odds", "log")
# Of no use to a call that chooses its own values and keeps all rows.
CURVE_OPTIONS = ("grid_resolution", "percentiles", "grid_method", "ale", "subsample", "y")
_HOLD_DATA = ("predict_params", "reference", "sample_weight", "y")


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `individual_conditional_expectation`."""

    target: Any = None
    response_method: str = "auto"
    output_scale: str = "auto"
    output_transform: Callable[[Any], Any] | None = None
    times: Any = None
    predict_params: Mapping[str, Any] | None = None
    feature_names: Any = None
    channel_axis: int | Mapping[Any, int] | None = None
    target_names: Sequence[Any] | None = None
    categorical_features: Iterable[Any] | None = None
    feature_groups: Mapping[Hashable, Sequence[Any]] | str | None = "auto"
    grid_resolution: int = 100
    percentiles: tuple[float, float] = (0.05, 0.95)
    custom_values: Mapping[Any, Any] | None = None
    grid_method: str = "auto"
    include_missing: bool = False
    special_values: Mapping[Any, Any] | None = None
    derived: Mapping[Any, Callable[[Any], Any]] | None = None
    ale: bool | int = False
    y: Any = None
    reference: Any = None
    sample_weight: Any = None
    subsample: float | None = None
    max_samples: float | None = None
    random_state: Any = 0
    method: str = "auto"
    n_jobs: int | None = None
    verbose: int | None = None
    ordered: bool = False

    @classmethod
    def given(
        cls, keywords: Mapping[str, Any], function: str, without: Collection[str] = ()
    ) -> Self:
        """The options that a function took as `**keywords`."""
        known = [one.name for one in fields(cls) if one.name not in without]
        for name in keywords:
            if name in without:
                raise TypeError(f"{function}() has no use for {name}. Leave it out.")
            if name not in known:
                raise TypeError(f"{function}(): {unknown('keyword argument', name, known)}")
        return cls(**keywords)

    @property
    def has_usual_range(self) -> bool:
        return tuple(self.percentiles) == Options.percentiles

    def record(self) -> dict[str, Any]:
        """The options as JSON would hold them. Data is described, not copied."""
        options = {name: one for name, one in vars(self).items() if name != "verbose"}
        return {name: _plain(one, name in _HOLD_DATA) for name, one in options.items()}

    def __post_init__(self) -> None:
        if isinstance(self.method, str) and self.method == "recursion":
            raise ValueError(
                "method='recursion' gives no individual curves. Use 'auto', which reads trees "
                "exactly, and response_method='decision_function' for raw scores."
            )
        check_choice("method", self.method, METHODS)
        check_choice("response_method", self.response_method, _RESPONSES)
        check_choice("grid_method", self.grid_method, ("auto", "uniform", "quantile", "splits"))
        if not (is_count(self.grid_resolution) and 2 <= self.grid_resolution <= MAX_POINTS):
            raise ValueError(
                f"grid_resolution must be a whole number from 2 to {MAX_POINTS:,}; "
                f"got {self.grid_resolution!r}."
            )
        if not is_quantile_range(self.percentiles):
            raise ValueError(
                "percentiles must be two increasing numbers from 0 to 1, such as (0.05, 0.95); "
                f"got {self.percentiles!r}."
            )
        if not isinstance(self.custom_values, Mapping | None):
            raise ValueError("custom_values must be a dict from feature to a list of values.")
        if not (self.output_transform is None or callable(self.output_transform)):
            raise ValueError(
                "output_transform must be a function of an array, such as np.exp; got "
                f"{self.output_transform!r}."
            )
        check_switch("ordered", self.ordered)
        check_switch("include_missing", self.include_missing)
        is_bin_count = is_count(self.ale) and self.ale <= MAX_POINTS
        if not (isinstance(self.ale, bool | np.bool_) or is_bin_count):
            raise ValueError(
                f"ale must be True, False or a number of bins up to {MAX_POINTS:,}; "
                f"got {self.ale!r}."
            )
        if not isinstance(self.verbose, Integral | np.bool_ | None):
            raise ValueError(f"verbose must be None, True or False; got {self.verbose!r}.")
        if not (self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs != 0)):
            raise ValueError(
                f"n_jobs must be None, a number of workers or -1; got {self.n_jobs!r}."
            )


def _plain(value: Any, is_data: bool) -> Any:
    """The value as JSON would hold it. Of data, and of anything long, only the type and shape."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    is_finite_float = type(value) is float and isfinite(value)
    if value is None or type(value) in (bool, int, str) or is_finite_float:
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(one, is_data) for key, one in value.items()}
    if hasattr(value, "shape") or isinstance(value, list | tuple | range):
        shape = value.shape if hasattr(value, "shape") else (len(value),)
        if shape and (is_data or len(shape) > 1 or shape[0] > 100):
            return f"{type(value).__name__} of shape {tuple(shape)}"
        return [_plain(one, is_data) for one in value] if shape else str(value)
    if is_data or callable(value):  # a partial would print all that it has bound
        return getattr(value, "__name__", None) or type(value).__name__
    return str(value)
