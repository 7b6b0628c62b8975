"""Naive Bayes, whose log-likelihood has a term for each column."""

from typing import Any

import numpy as np
from scipy import sparse

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.additive import Additive
from sklearn_ice._engines.base import TOLERANCE, Engine, Job
from sklearn_ice._engines.linear import Linear

MODELS = {"sklearn.ComplementNB", "sklearn.GaussianNB", "sklearn.MultinomialNB"}


def build(job: Job) -> Engine:
    model: Any = job.estimator
    engine: Engine
    if hasattr(model, "theta_"):
        engine = _Gaussian(job)
    else:
        ignores_prior = type(model).__name__ == "ComplementNB"
        prior = 0 * model.class_count_ if ignores_prior else model.class_log_prior_
        engine = Linear(job, model.feature_log_prob_, prior, _Posterior(np.dtype(float)))
    engine.name, engine.hands_back = "bayes", True
    return engine


class _Posterior:
    """NaN where the log-likelihoods are so large that rounding shows in their differences."""

    def __init__(self, dtype: np.dtype) -> None:
        self.limit = TOLERANCE[dtype] / float(np.finfo(dtype).eps) / 8

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        best = scores.max(axis=0)
        scores -= np.where(abs(best) < self.limit, best, np.nan)
        shares = links.exp(scores)
        return np.divide(shares, shares.sum(axis=0), out=shares)


class _Gaussian(Additive):
    def __init__(self, job: Job) -> None:
        model = job.estimator
        self.means, self.variances = model.theta_.astype(float), model.var_.astype(float)
        self.tolerance = TOLERANCE[model.theta_.dtype]
        with np.errstate(divide="ignore"):
            constant = np.log(model.class_prior_) - np.log(2 * np.pi * self.variances).sum(1) / 2
        super().__init__(job, constant, _Posterior(model.theta_.dtype))

    def sums(
        self, table: Table, columns: np.ndarray, groups: np.ndarray, n_groups: int
    ) -> np.ndarray:
        values, places = table.to_floats(), np.arange(len(columns))
        return np.stack(
            [
                (values - mean) ** 2
                @ sparse.csr_array((-0.5 / variance, (places, groups)), (len(columns), n_groups))
                for mean, variance in zip(self.means[:, columns], self.variances[:, columns])
            ]
        )
