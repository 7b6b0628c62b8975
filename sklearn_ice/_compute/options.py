"""The options of a computation, and the checks that need no data."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Self

from sklearn_ice._engines import METHODS
from sklearn_ice._grid import MAX_POINTS
from sklearn_ice._messages import check_choice, check_switch, is_count, is_quantile_range

_RESPONSES = ("auto", "predict", "predict_proba", "decision_function", "log_odds", "log")


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `individual_conditional_expectation`."""

    target: Any = None
    response_method: str = "auto"
    output_scale: str = "auto"
    predict_params: Mapping[str, Any] | None = None
    feature_names: Iterable[Hashable] | None = None
    target_names: Sequence[Any] | None = None
    categorical_features: Iterable[Any] | None = None
    feature_groups: Mapping[Hashable, Sequence[Any]] | None = None
    grid_resolution: int = 100
    percentiles: tuple[float, float] = (0.05, 0.95)
    custom_values: Mapping[Any, Any] | None = None
    grid_method: str = "auto"
    include_missing: bool = False
    reference: Any = None
    sample_weight: Any = None
    subsample: float | None = None
    max_samples: float | None = None
    highlight: Any = None
    random_state: Any = None
    method: str = "auto"
    n_jobs: int | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Pick the options out of a public function's arguments."""
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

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
        check_switch("include_missing", self.include_missing)
        if not (self.n_jobs is None or (isinstance(self.n_jobs, Integral) and self.n_jobs != 0)):
            raise ValueError(
                f"n_jobs must be None, a number of workers or -1; got {self.n_jobs!r}."
            )
