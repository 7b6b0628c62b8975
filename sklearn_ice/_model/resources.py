"""What a prediction costs in memory and threads."""

from typing import Any

from sklearn_ice._model.identity import exact_type
from sklearn_ice._model.libraries import adapter_for, final_adapter
from sklearn_ice._model.parts import final_step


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
    return final_adapter(model).threads()
