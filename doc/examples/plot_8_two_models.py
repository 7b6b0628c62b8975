"""
Two models overlaid
===================

Do a linear model and a forest tell the same story about the progress of diabetes?

The data are from Efron, Hastie, Johnstone and Tibshirani (2004), and come with scikit-learn.
"""

from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import RidgeCV

from sklearn_ice import ICEDisplay

X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
models = {
    "ridge": RidgeCV().fit(X, y),
    "forest": RandomForestRegressor(min_samples_leaf=5, random_state=0).fit(X, y),
}

# %%
# Passing one display's axes to the next overlays them. The ridge's centred curves all coincide.
# The forest agrees on the direction, but rises in steps, and by more for some patients than others.
axes = None
for (name, model), color in zip(models.items(), ["#D55E00", "#0072B2"]):
    axes = ICEDisplay.from_estimator(
        model,
        X,
        ["bmi", "s5", "bp"],
        centered=True,
        subsample=80,
        random_state=0,
        line_kw={"color": color},
        pd_line_kw={"label": name},
        ax=axes,
    ).axes_
