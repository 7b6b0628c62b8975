"""What a prediction costs in memory and threads."""

from typing import Any

from joblib import cpu_count, effective_n_jobs

from sklearn_ice._model.identity import exact_type, final_step, is_instance
from sklearn_ice._model.libraries import adapter_for


def working_width(model: Any) -> int:
    """The most numbers per row that the model is known to hold while it predicts."""
    last = final_step(model)
    widths = [1, *adapter_for(last).hidden_widths()]
    if last is not model:
        widths.append(min(getattr(last, "n_features_in_", 1), 256))  # beyond that it is sparse
    return max(widths)


def is_cheap_to_call(model: Any) -> bool:
    """Whether this is a bare scikit-learn model that starts no threads."""
    is_bare = exact_type(model).startswith("sklearn.") and final_step(model) is model
    return is_bare and own_threads(model) == 1


def own_threads(model: Any) -> int:
    """Threads that the model starts whatever limits joblib sets in its workers."""
    last = final_step(model)
    n_jobs = getattr(last, "n_jobs", None)
    if not (isinstance(n_jobs, int) and n_jobs):
        takes_all = is_instance(last, "lightgbm", "LGBMModel") or is_instance(
            last, "catboost", "CatBoost"
        )
        return cpu_count() if takes_all else 1
    is_for_fitting_only = exact_type(last).startswith("sklearn.") and hasattr(last, "coef_")
    return 1 if is_for_fitting_only else effective_n_jobs(n_jobs)
