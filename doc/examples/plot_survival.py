"""
Who survives five years?
========================

A survival forest on the trial of the German Breast Cancer Study Group (Schumacher and others,
1994). ``times`` turns its risk score into probabilities, and with ``y`` the figure sets Kaplan and
Meier's estimates beside the forest's own.
"""

from sklearn.model_selection import train_test_split
from sksurv.datasets import load_gbsg2
from sksurv.ensemble import RandomSurvivalForest

from sklearn_ice import ICEDisplay, average_effects

patients, y = load_gbsg2()
X = patients[["age", "pnodes", "progrec", "tsize"]].assign(therapy=patients["horTh"] == "yes")
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=0)
forest = RandomSurvivalForest(100, min_samples_leaf=15, random_state=0).fit(X_train, y_train)
years = {"times": [2 * 365, 5 * 365], "target_names": ["surviving 2 years", "surviving 5 years"]}

# %%
# The patients were held out, so this is a fair test. Survival falls with the number of nodes.
display = ICEDisplay.from_estimator(forest, X_test, ["pnodes", "progrec"], y=y_test, **years)

# %%
# The same as numbers: each feature from its lower to its upper quartile, and therapy against none.
average_effects(forest, X_test, **years)[["change", "output", "before", "after", "effect"]].round(2)
