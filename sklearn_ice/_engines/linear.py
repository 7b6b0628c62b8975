"""Linear and generalised linear models, in closed form."""

from math import ceil
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_even_slices

from sklearn_ice._data import Table, as_table
from sklearn_ice._engines import links
from sklearn_ice._engines.additive import Additive
from sklearn_ice._engines.base import TOLERANCE, Blocks, Engine, Job, UnsupportedModel, reading
from sklearn_ice._engines.polynomial import Polynomial
from sklearn_ice._threads import on_threads

_CELLS_A_THREAD = 2**19

FOLDS_AFFINE = FOLDS_POWERS = True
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
    model = job.estimator
    link = link_of(model, job.predictor.method)
    own = np.atleast_2d(model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_)
    coef, intercept = folded(job, own.astype(float), np.ravel(model.intercept_))
    engine: Engine
    if job.powers is None:
        engine = Linear(job, coef, intercept, link)
    else:
        engine = Polynomial(job, job.powers, coef, intercept, link)
    engine.tolerance = TOLERANCE.get(own.dtype, engine.tolerance)
    return engine


def folded(job: Job, coef: np.ndarray, intercept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and the intercept in terms of what the job's affine steps are given."""
    if job.affine is None:
        return coef, intercept
    return coef @ job.affine.matrix.T, intercept + coef @ job.affine.offset


def link_of(model: Any, method: str) -> links.Link:
    name = type(model).__name__
    if method == "predict_proba":
        if name == "SGDClassifier":
            return links.one_versus_rest if model.loss == "log_loss" else links.modified_huber
        # Before scikit-learn 1.8, logistic regression could also be one-versus-rest.
        scheme = getattr(model, "multi_class", "auto")
        if scheme == "multinomial" and len(model.classes_) == 2:
            raise UnsupportedModel("binary multinomial logistic regression is not read")
        is_ovr = scheme == "ovr" or model.solver == "liblinear"
        return links.one_versus_rest if is_ovr else links.softmax
    if name == "TweedieRegressor":
        is_log = model.link == "log" or (model.link == "auto" and model.power > 0)
        return links.exp if is_log else links.identity
    return links.exp if name in ("PoissonRegressor", "GammaRegressor") else links.identity


class Linear(Additive):
    name = "linear"

    def __init__(self, job: Job, coef: np.ndarray, intercept: np.ndarray, link: links.Link) -> None:
        self.coef = coef
        super().__init__(job, intercept, link)

    def pooled(self, blocks: Blocks) -> Blocks:
        """The mean of the terms is the terms of the mean row."""
        sums = np.zeros(self.coef.shape[1])
        total = 0.0
        for rows, weights in blocks:
            if weight := weights.sum():
                with reading(self.model):
                    matrix = rows.to_matrix()
                sums += matrix.T @ weights if rows.is_sparse else self._column_sums(matrix, weights)
                total += weight
        return [(as_table(sums[None] / total), np.array([total]))]

    def _column_sums(self, matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Not through BLAS, whose sums vary with its threads."""

        def summed(rows: slice) -> np.ndarray:
            return np.einsum("r,rc->c", weights[rows], matrix[rows])

        parts = list(gen_even_slices(len(matrix), ceil(matrix.size / _CELLS_A_THREAD)))
        return np.sum(on_threads(summed, parts, self.n_threads), axis=0)

    def sums(
        self, table: Table, columns: np.ndarray, groups: np.ndarray, n_groups: int
    ) -> np.ndarray:
        coef = self.coef[:, columns]
        if n_groups == 1:
            return (table.to_matrix() @ coef.T).T[..., None]
        # Multiplying by `weights` gives each group's term in each score.
        places = groups[:, None] + n_groups * np.arange(len(coef))
        weights = sparse.csr_array(
            (coef.T.ravel(), places.ravel(), np.arange(0, coef.size + 1, len(coef))),
            (len(columns), len(coef) * n_groups),
        )
        terms = table.to_matrix() @ weights
        terms = terms.toarray() if sparse.issparse(terms) else terms
        return terms.reshape(len(table), len(coef), n_groups).transpose(1, 0, 2)
