"""Swap wrapped networks for faster, quieter twins, in a copy of the user's model."""

import copy
import sys
from typing import Any

from sklearn.base import BaseEstimator

from sklearn_ice._model.libraries import adapter_for, network_of


def with_stand_ins(model: Any) -> Any:
    """A model with each wrapped network in it, however deep, replaced by its stand-in.

    Only the objects on the way to one are copied, shallowly.
    """
    return _replaced(model, ()) if {"keras", "skorch"} & sys.modules.keys() else model


def _replaced(item: Any, parents: tuple[int, ...]) -> Any:
    if id(item) in parents:
        return item
    parents = (*parents, id(item))
    if type(item) in (list, tuple):
        members = [_replaced(x, parents) if _may_nest(x) else x for x in item]
        return item if all(new is old for new, old in zip(members, item)) else type(item)(members)
    if (twin := adapter_for(item).stand_in()) is not item or not _may_nest(item):
        return twin
    parts = {name: _replaced(x, parents) for name, x in vars(item).items() if _may_nest(x)}
    if all(part is vars(item)[name] for name, part in parts.items()):
        return item
    twin = copy.copy(item)
    vars(twin).update(parts)
    return twin


def _may_nest(item: Any) -> bool:
    return (
        type(item) in (list, tuple)
        or isinstance(item, BaseEstimator)
        or type(item).__module__ == "sklearn.calibration"
    )


def holds_network(model: Any) -> bool:
    return network_of(model) is not None or with_stand_ins(model) is not model
