"""An install without extras works, compiled kernels included."""

import sys
from importlib.util import find_spec

from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier

import sklearn_ice

assert sklearn_ice.__file__.startswith(sys.prefix), "the checkout was imported"
assert not find_spec("tensorflow"), "TensorFlow came without the keras extra"
X, y = load_iris(return_X_y=True)
model = RandomForestClassifier(5).fit(X, y)
display = sklearn_ice.ICEDisplay.from_estimator(model, X, method="trees")
assert display.axes_.shape == (4, 3)
display.figure_.savefig("ice.png")
