"""What a prediction costs in memory and threads."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from sklearn import config_context, get_config

from sklearn_ice._model.identity import exact_type, library_of
from sklearn_ice._model.libraries import adapter_for, final_adapter
from sklearn_ice._model.parts import final_step, inner_model, is_patched

_ROWS_PER_CHUNK = 256  # enough to repay going through the stored rows once more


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


def is_thread_safe(model: Any) -> bool:
    """Whether a prediction runs only scikit-learn's own code, and starts no workers.

    That rules out members, metrics and kernels of the user's own. It also rules out a metric with
    settings, such as Mahalanobis's, which keeps one buffer for all threads.
    """
    if not is_cheap_to_call(model):
        return False
    settings = list(_settings(model))
    if any(isinstance(one, dict) and one for one in settings):
        return False
    return libraries_in(model) <= {"numpy", "sklearn"} and all(
        inner_model(part) is None
        and not is_patched(part)
        and getattr(part, "n_jobs", None) in (None, 1)
        for part in (model, *settings)
    )


def libraries_in(model: Any) -> set[str]:
    """The packages that define a model and its settings, however deep. A user's counts as one."""
    return {library_of(part) for part in (model, *_settings(model))} - {""}


def _settings(model: Any) -> Iterator[Any]:
    """As `get_params`, which raises for a pickle that lacks a parameter of a later release."""
    for name, value in vars(model).items():
        if not (name.startswith("_") or name.endswith("_")):
            for part in _flattened(value):
                yield part
                if hasattr(part, "get_params") and not isinstance(part, type):
                    yield from _settings(part)


def _flattened(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [leaf for one in value for leaf in _flattened(one)]
    return [value]


def own_threads(model: Any) -> int:
    return final_adapter(model).threads()


def chunks_in_cache(part: Any) -> AbstractContextManager[None]:
    """For calling a step or a model that measures distances to stored rows.

    scikit-learn does that in chunks of `working_memory`. At its default of 1 GiB, KNNImputer takes
    twice as long as with chunks that stay near the cache.
    """
    n_stored = getattr(getattr(part, "_fit_X", None), "shape", [0])[0]
    if not n_stored:
        return nullcontext()
    mebibytes = 8 * n_stored * _ROWS_PER_CHUNK / 2**20
    return config_context(working_memory=min(max(mebibytes, 8), get_config()["working_memory"]))
