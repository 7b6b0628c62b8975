"""Read the terms, coefficients and link of a fit of statsmodels or glum."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from sklearn_ice._data import Table, to_pandas
from sklearn_ice._engines import links
from sklearn_ice._engines.base import Cache, UnsupportedModel
from sklearn_ice._engines.glm.terms import Factor, LinearModel, Term
from sklearn_ice._model import exact_type
from sklearn_ice._model.formulas import names_column
from sklearn_ice._model.identity import library_of

# A column by its name, which may be quoted; and its levels, with any options that name no column.
_NAME = r"(?:(\w+)|`([^`]+)`|Q\(['\"]([^'\"]+)['\"]\))"
_COLUMN = re.compile(_NAME)
_LEVELS = re.compile(rf"C\(\s*{_NAME}\s*(?:,.*)?\)")
_IDENTITY = ("GLS", "GLSAR", "MixedLM", "OLS", "QuantReg", "RLM", "WLS")
_COUNTS = ("GeneralizedPoisson", "NegativeBinomial", "NegativeBinomialP", "Poisson")
_LINK_OF_MODEL: dict[str, links.Link] = {
    **dict.fromkeys(_IDENTITY, links.identity),
    **dict.fromkeys(_COUNTS, links.exp),
    "Logit": links.logistic,
    "Probit": ndtr,
    "MNLogit": links.softmax,
}
# By the lower-case name of a link's class. The others are asked, and may turn or have a pole.
_MONOTONE_LINKS: dict[str, links.Link | None] = {
    "identity": links.identity,
    "log": links.exp,
    "logit": links.logistic,
    **dict.fromkeys(("cauchy", "cloglog", "loglog", "probit")),
}


def read(model: Any, sample: Table, cache: Cache) -> LinearModel:
    """The model, for tables that have the columns of the `sample`."""
    key = (LinearModel, id(model), tuple(sample.labels or ()))
    if key not in cache:
        cache[key] = READERS[exact_type(model)](model, sample)
    return cache[key]


def _statsmodels(fit: Any, sample: Table) -> LinearModel:
    model = fit.model
    name = exact_type(model).removeprefix("statsmodels.")
    if name in ("GEE", "GLM"):
        link, is_monotone = _link(model.family.link, "statsmodels")
    elif name in _LINK_OF_MODEL:
        link, is_monotone = _LINK_OF_MODEL[name], True
    else:
        raise UnsupportedModel(f"the linear engine cannot read {name}")
    design: Callable[[Table], np.ndarray] = Table.to_floats
    if getattr(model, "formula", None) is None:
        terms = [_plain_term(j, j) for j in range(sample.shape[1])]
    else:
        spec = getattr(model.data, "model_spec", None) or model.data.design_info
        terms = _formula_terms(spec, sample)
        design = partial(_design, spec)
    coef = np.asarray(fit.params, float)[: terms[-1].span.stop]  # a dispersion may follow
    coef = np.insert(coef, 0, 0, axis=1) if name == "MNLogit" else coef[:, None]
    return LinearModel(terms, coef, 0.0, link, design, is_monotone)


def _glum(model: Any, sample: Table) -> LinearModel:
    link, is_monotone = _link(model.link_instance, "glum")
    design: Callable[[Table], np.ndarray] = Table.to_floats
    if (spec := getattr(model, "X_model_spec_", None)) is not None:
        terms = _formula_terms(spec, sample)
        design = partial(_design, spec)
    elif levels := getattr(model, "categorical_levels_", None):
        terms = _frame_terms(model.term_names_, levels, sample)
        design = partial(_dummies, terms, levels, int(model.drop_first))
    else:
        terms = [_plain_term(j, j) for j in range(sample.shape[1])]
    if terms[-1].span.stop != len(model.coef_):
        raise UnsupportedModel("the coefficients are not those of the columns")
    coef = np.asarray(model.coef_, float)[:, None]
    return LinearModel(terms, coef, float(model.intercept_), link, design, is_monotone)


def _link(link: Any, library: str) -> tuple[links.Link, bool]:
    """The inverse of a library's link, and whether that is known to be monotone."""
    if library_of(type(link)) != library:
        raise UnsupportedModel("the link is a class of the user's own")
    name = type(link).__name__.lower().removesuffix("link")
    return _MONOTONE_LINKS.get(name) or partial(_flat, link.inverse), name in _MONOTONE_LINKS


@np.errstate(all="ignore")
def _flat(function: Callable[[np.ndarray], np.ndarray], scores: np.ndarray) -> np.ndarray:
    return np.asarray(function(scores.ravel()), float).reshape(scores.shape)


def _plain_term(column: int, place: int) -> Term:
    return Term(str(column), (Factor(frozenset([column]), "number"),), slice(place, place + 1))


def _frame_terms(names: Sequence[str], levels: Any, sample: Table) -> list[Term]:
    """A term for each column of a frame, from the column that each coefficient belongs to."""
    terms = []
    start = 0
    for name, run in groupby(names):
        span = slice(start, start := start + len(list(run)))
        column = frozenset([list(sample.labels or ()).index(name)])
        terms.append(Term(name, (Factor(column, "levels" if name in levels else "number"),), span))
    return terms


def _dummies(terms: Sequence[Term], levels: Any, n_dropped: int, table: Table) -> np.ndarray:
    """The design matrix that glum makes of a frame."""
    design = np.empty((len(table), terms[-1].span.stop))
    for term in terms:
        column = table.column(min(term.columns))
        if term.name not in levels:
            design[:, term.span.start] = column.to_floats()
            continue
        codes = pd.Index(levels[term.name]).get_indexer(column.to_numpy())
        if codes.min() < 0:
            raise UnsupportedModel(f"{term.name!r} has a level that the model does not know")
        n_columns = term.span.stop - term.span.start
        design[:, term.span] = codes[:, None] == n_dropped + np.arange(n_columns)
    return design


def _formula_terms(spec: Any, sample: Table) -> list[Term]:
    """The terms that patsy or formulaic made of a formula."""
    labels = [str(label) for label in sample.labels or ()]
    terms = []
    for term, span in spec.term_slices.items():
        if library_of(type(spec)) == "patsy":
            kinds = {one.code: spec.factor_infos[one].type for one in term.factors}
        else:
            texts = [one.expr for one in term.factors if one.expr != "1"]
            kinds = {text: spec.encoder_state.get(text, [None])[0] for text in texts}
        factors = [_factor(text, getattr(x, "value", x), labels) for text, x in kinds.items()]
        terms.append(Term(":".join(kinds), tuple(factors), span))
    return sorted(terms, key=lambda term: term.span.stop)


def _factor(text: str, kind: str | None, labels: list[str]) -> Factor:
    """A factor, from its text and whether the library found it "numerical" or "categorical"."""
    columns = frozenset(j for j, label in enumerate(labels) if names_column(text, label))
    is_coded = kind == "categorical"
    found = _COLUMN.fullmatch(text) or (is_coded and _LEVELS.fullmatch(text))
    name = next(filter(None, found.groups())) if found else text
    if name in labels and kind is not None and (text == name or len(columns) == 1):
        return Factor(frozenset([labels.index(name)]), "levels" if is_coded else "number")
    return Factor(columns, "expression")


def _design(spec: Any, table: Table) -> np.ndarray:
    frame = to_pandas(table.without_index().native)
    if library_of(type(spec)) == "patsy":
        [design] = import_module("patsy").build_design_matrices([spec], frame)
    else:
        design = spec.get_model_matrix(frame)
    design = np.asarray(design.toarray() if hasattr(design, "toarray") else design, float)
    if len(design) != len(table):
        raise UnsupportedModel("the formula has no value for some rows")
    return design


READERS: dict[str, Callable[[Any, Table], LinearModel]] = {
    "glum.GeneralizedLinearRegressor": _glum,
    "glum.GeneralizedLinearRegressorCV": _glum,
} | {
    f"statsmodels.{name}ResultsWrapper": _statsmodels
    for name in """
    Binary Count GEE GLM GeneralizedPoisson L1Binary L1Multinomial L1Poisson MixedLM Multinomial
    NegativeBinomial NegativeBinomialP Poisson RLM Regression Regularized
    """.split()  # noqa: SIM905
}
