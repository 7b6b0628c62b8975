"""Linear and generalised linear models, in closed form."""

from typing import Any

import numpy as np
from scipy import sparse

from sklearn_ice._data import Table
from sklearn_ice._engines import links
from sklearn_ice._engines.base import (
    TOLERANCE,
    Engine,
    Job,
    StepAside,
    reading,
    require_finite,
    rows_within_budget,
)
from sklearn_ice._engines.blocks import CELLS_IN_CACHE, in_blocks

MODELS = {
    f"sklearn.{name}"
    for name in """
    ARDRegression BayesianRidge ElasticNet ElasticNetCV GammaRegressor HuberRegressor Lars LarsCV
    Lasso LassoCV LassoLars LassoLarsCV LassoLarsIC LinearDiscriminantAnalysis LinearRegression
    LinearSVC LinearSVR LogisticRegression LogisticRegressionCV MultiTaskElasticNet
    MultiTaskElasticNetCV MultiTaskLasso MultiTaskLassoCV OrthogonalMatchingPursuit
    OrthogonalMatchingPursuitCV Perceptron PoissonRegressor QuantileRegressor Ridge
    RidgeClassifier RidgeClassifierCV RidgeCV SGDClassifier SGDRegressor TheilSenRegressor
    TweedieRegressor
    """.split()  # noqa: SIM905
}


def build(job: Job) -> Engine:
    return Linear(job, _link(job.estimator, job.predictor.method))


def _link(model: Any, method: str) -> links.Link:
    name = type(model).__name__
    if method == "predict_proba":
        if name == "SGDClassifier":
            return links.one_versus_rest if model.loss == "log_loss" else links.modified_huber
        # Before scikit-learn 1.8, logistic regression could also be one-versus-rest.
        scheme = getattr(model, "multi_class", "auto")
        if scheme == "multinomial" and len(model.classes_) == 2:
            raise StepAside("binary multinomial logistic regression is not read")
        is_ovr = scheme == "ovr" or model.solver == "liblinear"
        return links.one_versus_rest if is_ovr else links.softmax
    if name == "TweedieRegressor":
        is_log = model.link == "log" or (model.link == "auto" and model.power > 0)
        return links.exp if is_log else links.identity
    return links.exp if name in ("PoissonRegressor", "GammaRegressor") else links.identity


class Linear(Engine):
    """A curve's score is the term of the other columns plus the term of the grid."""

    name = "linear"

    def __init__(self, job: Job, link: links.Link) -> None:
        self.model, self.link, self.n_threads = job.estimator, link, job.n_threads
        coef = self.model.coef_
        coef = np.atleast_2d(coef.toarray() if sparse.issparse(coef) else coef)
        self.tolerance = TOLERANCE.get(coef.dtype, self.tolerance)
        self.intercept = np.reshape(self.model.intercept_, (-1, 1, 1))

        # Multiplying by `weights` gives each sweep's term in each score, and the unswept columns'.
        self.shape = (len(coef), len(job.sweeps) + 1)
        score, column = np.indices(coef.shape).reshape(2, -1)
        term = score * self.shape[1] + job.owners()[column]
        self.weights = sparse.csr_array(
            (coef.ravel().astype(float), (column, term)), (coef.shape[1], np.prod(self.shape))
        )
        on_grid = self._terms(job.grid)
        self.sizes = np.diff(job.starts)
        self.grid_terms = np.dstack([on_grid[:, None, :n, i] for i, n in enumerate(self.sizes)])
        self.max_rows = rows_within_budget(job.grid.cells_per_row)

    def _terms(self, table: Table) -> np.ndarray:
        """Shape (scores, rows, sweeps + 1)."""
        with reading(self.model):
            terms = table.to_matrix() @ self.weights
        terms = terms.toarray() if sparse.issparse(terms) else terms
        require_finite(terms)
        return terms.reshape(len(table), *self.shape).transpose(1, 0, 2)

    def curves(self, rows: Table) -> np.ndarray:
        terms = self._terms(rows)
        # Add up the terms before and after each sweep's own. Subtracting its own from the total
        # would lose the rest beside an outlier.
        others = self.intercept + terms[..., :0:-1].cumsum(axis=2)[..., ::-1]
        others[..., 1:] += terms[..., :-2].cumsum(axis=2)

        def score(block: slice) -> np.ndarray:
            scores = others[:, block].repeat(self.sizes, axis=2)
            scores += self.grid_terms
            return scores

        shape = (len(terms), len(rows), self.grid_terms.shape[2])
        size = max(1, CELLS_IN_CACHE // self.grid_terms.size)
        return in_blocks(score, self.link, shape, size, self.n_threads)
