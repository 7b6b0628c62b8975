"""
scikeras in a pipeline and a search
===================================

What did the best network of a search learn about wine? The search goes in as it is, and the axes
keep the units from before the scaler.

The data are from M. Forina and colleagues, and come with scikit-learn.
"""

import keras
from scikeras.wrappers import KerasClassifier
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_ice import ICEDisplay


def network(width):
    layers = [
        keras.Input((13,)),
        keras.layers.Dense(width, "relu"),
        keras.layers.Dense(3, "softmax"),
    ]
    return keras.Sequential(layers)


X, y = load_wine(return_X_y=True, as_frame=True)
classifier = KerasClassifier(
    network, loss="sparse_categorical_crossentropy", epochs=40, verbose=0, random_state=0
)
search = GridSearchCV(
    make_pipeline(StandardScaler(), classifier),
    {"kerasclassifier__model__width": [8, 32]},
    cv=KFold(2, shuffle=True, random_state=0),
).fit(X, y)

# %%
# Colour is each wine's true cultivar. More proline or alcohol moves wines from class 1 to class 0,
# and hardly moves those of cultivar 2.
display = ICEDisplay.from_estimator(
    search, X, ["proline", "alcohol"], color_by=y.rename("cultivar")
)
