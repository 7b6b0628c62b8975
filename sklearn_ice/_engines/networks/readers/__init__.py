"""A reader takes a model, a prediction method and a sample of its input, and returns a Network."""

from collections.abc import Callable
from typing import Any

from sklearn_ice._data import Table
from sklearn_ice._engines.networks.network import Network
from sklearn_ice._engines.networks.readers import keras, sklearn, torch

READERS: dict[str, Callable[[Any, str, Table], Network]] = {
    **keras.READERS,
    **sklearn.READERS,
    **torch.READERS,
}
