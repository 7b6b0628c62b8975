"""What a Keras network returns, from the operation that produces it and from its loss."""

import re
from typing import Any

from sklearn_ice._model.adapter import Meaning
from sklearn_ice._model.identity import library_of

PACKAGES = ("keras", "tf_keras")

_BACKENDS = (*PACKAGES, "tensorflow", "jax", "torch")
_HEADS = ("sigmoid", "softmax", "logsoftmax")
_KEEPS_VALUES = ("Cast", "Dropout", "Flatten", "Identity", "Reshape", "Squeeze")
_ENDS_IN_ACTIVATION = ("Activation", "Conv1D", "Dense", "EinsumDense")
_REGRESSION_LOSS = re.compile(r"m(s|a|sl|ap)e|mean(squared|absolute).*|huber.*|logcosh|poisson")


def overrides(network: Any, *methods: str) -> bool:
    return any(library_of(getattr(network, name)) not in PACKAGES for name in methods)


def symbols_of(network: Any, name: str) -> list[Any]:
    """A network's "inputs" or "outputs". A subclass may keep anything else under those names."""
    found = getattr(network, name, None)
    are_symbols = isinstance(found, list) and all(hasattr(x, "_keras_history") for x in found)
    return list(found or ()) if are_symbols else []


def loss_names(network: Any) -> list[str]:
    """The name of each loss that the network was compiled with; "" for one of the user's own."""
    return [_describe(loss)[0] for loss in _losses(network)]


def is_regression_loss(name: str) -> bool:
    return bool(_REGRESSION_LOSS.fullmatch(name))


def meaning_of(network: Any) -> Meaning | None:
    if overrides(network, "predict", "predict_step"):  # which may do anything to the output
        return None
    head = head_of(network)
    (loss, from_logits) = _loss(network)
    if is_regression_loss(loss):
        return "value"
    if head in ("sigmoid", "softmax"):
        return "probability"
    if head == "logsoftmax":
        return "logit"
    if from_logits:
        return "binary logit" if loss.startswith("b") else "logit"
    if head == "affine":
        return "value"
    return "probability" if "crossentropy" in loss or loss in ("bce", "cce") else None


def head_of(network: Any) -> str | None:
    """The operation behind a network's only output; None if that cannot be seen."""
    outputs = symbols_of(network, "outputs")
    if len(outputs) != 1 or overrides(network, "call"):
        return None
    return _operation(outputs[0])


def _operation(tensor: Any) -> str | None:
    step, node, _ = tensor._keras_history
    if hasattr(step, "predict"):
        return head_of(step)
    name = _name(step)
    if name == "linear" or (name and type(step).__name__ in _KEEPS_VALUES):
        used = step._inbound_nodes[node].input_tensors
        return _operation(used[0] if isinstance(used, list) else used)
    return name


def _name(step: Any) -> str | None:
    """Of a layer, an operation or a function: one of _HEADS, "linear" if it does nothing."""
    kind = type(step).__name__
    if library_of(step) not in _BACKENDS:
        return None
    if kind in _ENDS_IN_ACTIVATION:
        name = _name(step.activation)
        return "affine" if name == "linear" and kind != "Activation" else name
    if kind in ("Lambda", "TFOpLambda"):
        return _name(step.function)
    name = _plain(getattr(step, "__name__", kind)).removesuffix("v2")
    return name if name in (*_HEADS, "linear") or kind in _KEEPS_VALUES else None


def _loss(network: Any) -> tuple[str, bool]:
    """The name of the only loss, if there is one, and whether it reads logits."""
    losses = _losses(network)
    if len(losses) != 1 or len(symbols_of(network, "outputs")) > 1:
        return "", False
    return _describe(losses[0])


def _losses(network: Any) -> list[Any]:
    loss = getattr(network, "loss", None)
    if isinstance(loss, dict):
        loss = list(loss.values())
    return [x for x in (loss if isinstance(loss, list | tuple) else [loss]) if x is not None]


def _describe(loss: Any) -> tuple[str, bool]:
    """The name of one of Keras's own losses, and whether it reads logits."""
    if isinstance(loss, str):
        return _plain(loss), False
    if library_of(loss) not in PACKAGES:
        return "", False
    settings: dict[str, Any] = getattr(loss, "get_config", dict)()
    return _plain(getattr(loss, "__name__", type(loss).__name__)), bool(settings.get("from_logits"))


def _plain(name: str) -> str:
    return name.lower().replace("_", "")
