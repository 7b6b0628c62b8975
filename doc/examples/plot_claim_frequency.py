"""
Claim frequency, with exposure
==============================

How does the yearly claim rate of a motor policy depend on its driver and its car? Policies were in
force for different lengths of time, so the model was fitted with the log of that exposure as an
offset, and needs one to predict.

The data are simulated: risks multiply, and a powerful car adds to the risk of young drivers only.
"""

import numpy as np
import pandas as pd
from xgboost import XGBRegressor

from sklearn_ice import ICEDisplay

rng, n_policies = np.random.default_rng(0), 100_000
X = pd.DataFrame(
    {
        "driver age": rng.integers(18, 80, n_policies),
        "power (kW)": rng.integers(40, 200, n_policies),
        "km a year": rng.lognormal(9.3, 0.5, n_policies).round(-2),
    }
)
is_young = X["driver age"] < 30
rate = 0.09 * np.sqrt(X["km a year"] / 10_000) * np.exp(is_young * X["power (kW)"] / 120)
years = rng.uniform(0.1, 1, n_policies)
claims = rng.poisson(rate * years)

model = XGBRegressor(objective="count:poisson", n_estimators=200, max_depth=2, gamma=4)
model.fit(X, claims, base_margin=np.log(years))

# %%
# An offset of 0 is one year of exposure, so these curves are claims per year. For each policy's own
# expected number of claims, pass ``np.log(years)`` instead.
per_year = {"predict_params": {"base_margin": 0}, "max_samples": 2000, "random_state": 0}
display = ICEDisplay.from_estimator(model, X, list(X), **per_year)

# %%
# The curves above fan out for every feature, as those of any multiplicative model do. In logs,
# mileage raises everyone's rate by about the same percentage, and the one real interaction is left:
# power matters for young drivers.
display = ICEDisplay.from_estimator(
    model,
    X,
    ["km a year", "power (kW)"],
    response_method="log",
    centered=True,
    color_by="driver age",
    **per_year,
)
