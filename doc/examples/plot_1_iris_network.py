"""
A Keras network on iris
=======================

Does a network treat all flowers alike? Train one, save it, load it back, and pass it as it is.

The data are Edgar Anderson's measurements, published by R. A. Fisher in 1936.
"""

import logging
from pathlib import Path
from tempfile import mkdtemp

import keras
from sklearn.datasets import load_iris

from sklearn_ice import ICEDisplay

iris, folder = load_iris(), Path(mkdtemp(prefix="iris-ice-"))
keras.utils.set_random_seed(0)
network = keras.Sequential(
    [keras.Input((4,)), keras.layers.Dense(16, "relu"), keras.layers.Dense(3, "softmax")]
)
network.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
network.fit(iris.data, iris.target, epochs=60, verbose=0)
logging.getLogger("absl").setLevel("ERROR")  # Keras would call the .h5 format old
network.save(folder / "iris.h5")
network = keras.models.load_model(folder / "iris.h5", compile=False)

# %%
# Each thin line is one flower, with one measurement swept from its smallest value to its largest.
# Short petals mean setosa. The curves fall into bundles, and the average often runs between them,
# where there is hardly a flower.
display = ICEDisplay.from_estimator(
    network,
    iris.data,
    feature_names=iris.feature_names,
    target_names=iris.target_names,
    percentiles=(0, 1),
    grid_method="uniform",
)
display.figure_.savefig(folder / "ice.png")

# %%
# Starting every curve at one point takes away the differences in level and leaves those in shape.
# The values are no longer probabilities.
display.plot(centered="average")
display.figure_.savefig(folder / "centered_ice.png")
print("Saved", folder / "ice.png", "and", folder / "centered_ice.png")
