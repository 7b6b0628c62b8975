"""The generalised linear models of statsmodels and glum, term by term."""

from sklearn_ice._engines.base import Engine, Job, UnsupportedModel
from sklearn_ice._engines.batched import Batched
from sklearn_ice._engines.composed import SideBySide
from sklearn_ice._engines.glm.engine import TermByTerm
from sklearn_ice._engines.glm.readers import READERS as MODELS
from sklearn_ice._engines.glm.readers import read

__all__ = ["KEYWORDS", "MODELS", "build", "read"]

KEYWORDS = {"offset", "exposure", "sample_weight"}


def build(job: Job) -> Engine:
    """The engine, beside the model itself for the features of any term that it cannot read."""
    if job.predictor.keywords or job.grid.is_sparse:
        raise UnsupportedModel("the model is given a sparse matrix, or one offset for all rows")
    model = read(job.estimator, job.grid, job.cache)
    sweeps = range(len(job.sweeps))
    unread = {i: term for i in sweeps if (term := model.unread_term(job.sweeps[i].columns))}
    if not unread:
        return TermByTerm(job, model)
    reason = f"the linear engine cannot read the term {next(iter(unread.values())).name}"
    known = [i for i in sweeps if i not in unread]
    if job.method != "auto" or not any(job.sweeps[i].columns for i in known):
        raise UnsupportedModel(reason)
    fast = TermByTerm(job.only(known), model)
    return SideBySide(job, [(known, fast), (list(unread), Batched(job.only(list(unread)), reason))])
