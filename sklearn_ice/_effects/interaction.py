"""How much of a model is interaction: of a feature with the rest, or of two with each other?"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from sklearn_ice._compute import Dataset, Evaluator, Options, SweepValues
from sklearn_ice._compute.jobs import OWN_PREDICTION
from sklearn_ice._compute.rows import spread_out
from sklearn_ice._compute.several import check_single
from sklearn_ice._data import Column
from sklearn_ice._docstrings import inherit_parameters
from sklearn_ice._effects.curves import warn_of_nonfinite
from sklearn_ice._effects.explainer import Explainer
from sklearn_ice._effects.public import individual_conditional_expectation
from sklearn_ice._effects.reducers import KeepMarginalMeans
from sklearn_ice._features import STEP, Feature
from sklearn_ice._grid import Distribution
from sklearn_ice._means import mean_curve
from sklearn_ice._messages import check_switch
from sklearn_ice._model import Outputs

_PAIRED_FEATURES = 5  # by default
_RARE_ROWS = 20  # the most that are added for one feature
_MAX_CELLS = 2**30  # for one feature

Entry = tuple[Feature, ...]


@inherit_parameters(individual_conditional_expectation)
def h_statistic(
    estimator: Any,
    X: Any,
    features: Any = None,
    *,
    target: Any = None,
    response_method: str = "auto",
    output_scale: str = "auto",
    output_transform: Callable[[Any], Any] | None = None,
    times: Any = None,
    predict_params: Mapping[str, Any] | None = None,
    feature_names: Any = None,
    channel_axis: int | Mapping[Any, int] | None = None,
    target_names: Sequence[Any] | None = None,
    feature_groups: Mapping[Hashable, Sequence[Any]] | str | None = "auto",
    derived: Mapping[Any, Callable[[Any], Any]] | None = None,
    sample_weight: Any = None,
    max_samples: float | None = 500,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: int | None = None,
    pairwise: bool = False,
) -> pd.DataFrame:
    """Friedman and Popescu's interaction statistic H², for each feature or for pairs.

    Overall H² is the share of the prediction's variance that is left once the partial dependence
    on the feature and that on all the others are taken away: 0 if it interacts with nothing.
    Pairwise H² is the share of a pair's joint dependence that its two features alone do not give.
    The bend of a probability counts as interaction, so consider ``response_method="log_odds"``.

    Parameters
    ----------
    max_samples : int or float, default=500
        The number or share of rows to use. The work grows with its square. A few rows are added,
        with their true weight, for any feature that would be constant without them.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the choice of rows.
    pairwise : bool, default=False
        Measure every pair among the named features, and any pair that is named as one. By
        default, the pairs among the five features with the most overall H².

    Returns
    -------
    DataFrame
        The column ``h2``, largest first, indexed by feature, and by output if there are several.
        For pairs it is indexed by ``first`` and ``second``, and sorted by a second column,
        ``strength``: the interaction's root mean square, in the output's units. Rank by that,
        since two weak features can have a large ``h2``. ``attrs["coverage"]`` counts the rows.

    See Also
    --------
    summarize_features : Heterogeneity and its likeliest cause, from curves alone.

    References
    ----------
    J. H. Friedman and B. E. Popescu (2008). Predictive learning via rule ensembles. *The Annals of
    Applied Statistics*, 2(3), 916-954.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_ice import h_statistic
    >>> X = np.random.default_rng(0).normal(size=(500, 3))
    >>> h_statistic(lambda X: X[:, 0] + X[:, 1] * X[:, 2], X)["h2"].round(1).sort_index()
    feature
    x0    0.0
    x1    0.5
    x2    0.5
    Name: h2, dtype: float64
    >>> h_statistic(lambda X: X[:, 0] + X[:, 1] * X[:, 2], X, pairwise=True).index[0]
    ('x1', 'x2')
    """
    options = Options(
        target=target,
        response_method=response_method,
        output_scale=output_scale,
        output_transform=output_transform,
        times=times,
        predict_params=predict_params,
        feature_names=feature_names,
        channel_axis=channel_axis,
        target_names=target_names,
        feature_groups=feature_groups,
        derived=derived,
        sample_weight=sample_weight,
        max_samples=max_samples,
        random_state=random_state,
        n_jobs=n_jobs,
        verbose=verbose,
    )
    check_single(estimator)
    explainer = Explainer.of(estimator, X, options, features)
    data = explainer.data
    check_switch("pairwise", pairwise)
    entries = data.entries(features, data.schema)
    given_pairs = [entry for entry in entries or () if len(entry) == 2]
    if any(STEP in pair for pair in given_pairs):
        raise ValueError(
            "'step' is no feature. Pair single steps, such as 'temp[-1]' and 'temp[-2]'."
        )
    if given_pairs and not pairwise:
        raise ValueError("features holds a pair. Pass pairwise=True for the H² of pairs.")
    if len(data.evaluated) ** 2 > _MAX_CELLS:
        raise ValueError(
            f"{len(data.evaluated):,} rows by as many are over 8 GiB of predictions for each "
            "feature. Lower max_samples."
        )
    usable, skipped = explainer.grid_maker.candidates(
        entries, data.schema, Distribution.check_usable, max_levels=np.inf
    )
    singles = list(usable)

    with explainer.progress:
        rows, weights = _with_rare_rows(data, singles)
        # Each fold is measured by itself, or what sets folds apart would pass for interaction.
        outputs = explainer.chosen_outputs(None)
        dependences = [
            _Dependence(Evaluator(model, explainer.progress), outputs, rows, weights)
            for model, _ in explainer.parts(None, data.evaluated)
        ]
        first = dependences[0]
        alone: list[Entry] = [(feature,) for feature in singles]
        overall = np.mean([one.overall(alone) for one in dependences], axis=0)
        if pairwise:
            strongest = np.argsort(-np.nansum(overall, axis=1), kind="stable")[:_PAIRED_FEATURES]
            paired = [singles[i] for i in sorted(strongest)]
            if entries is not None:
                paired = list(dict.fromkeys(entry[0] for entry in entries if len(entry) == 1))
            pairs = _pairs(given_pairs, paired)
            h2, strength = np.mean([one.pairwise(pairs) for one in dependences], axis=0)
            table = first.table(pairs, ["first", "second"], h2=h2, strength=strength)
        else:
            table = first.table(alone, ["feature"], h2=overall)
    warn_of_nonfinite([name for one in dependences for name in one.gaps])
    table.attrs["coverage"] = {"rows": len(rows), "of_rows": len(data.table)}
    table.attrs["skipped"] = {name: str(reason) for name, reason in skipped.items()}
    return table.sort_values(table.columns[-1], ascending=False, kind="stable")


def _with_rare_rows(data: Dataset, features: list[Feature]) -> tuple[np.ndarray, np.ndarray]:
    """The sample and its weights, with a few rows more for each feature that is constant in it.

    The rows that differ in such a feature are a stratum, and keep their share of the weight.
    """
    given = np.ones(len(data.table)) if data.weights is None else data.weights
    sample = data.evaluated[given[data.evaluated] > 0]
    is_left = given > 0
    if len(data.evaluated) == len(given):
        return data.evaluated, given
    weights = np.zeros(len(given))
    drawn = data.table[sample]
    constant = [one for one in features if not np.ptp(one.read(drawn).factorize()[0])]
    size = np.clip(len(sample) // max(1, len(constant)), 1, _RARE_ROWS)
    for feature in constant:
        codes = feature.read(data.table).factorize()[0]
        differs = codes != codes[sample[0]]
        if len(stratum := np.flatnonzero(differs & is_left)):
            some = stratum[spread_out(len(stratum), size)]
            weights[some] = given[some] * given[stratum].sum() / given[some].sum()
            is_left &= ~differs
    weights[sample] = given[sample] * given[is_left].sum() / given[sample].sum()
    rows = np.union1d(data.evaluated, np.flatnonzero(weights))
    return rows, weights[rows]


def _pairs(given: Sequence[Entry], features: list[Feature]) -> list[Entry]:
    """The given pairs and all those among the features, each once."""
    among = [(a, b) for a, b in combinations(features, 2) if not a.overlaps(b)]
    if not given and not among:
        raise ValueError("pairwise=True needs at least two features. Name more, or pass None.")
    return list({frozenset(pair): pair for pair in [*given, *among]}.values())


class _Dependence:
    """Partial dependences at the evaluated rows' own values, each of shape (outputs, rows)."""

    def __init__(
        self, evaluator: Evaluator, outputs: Outputs, rows: np.ndarray, weights: np.ndarray
    ) -> None:
        self.evaluator = evaluator
        self.weights = weights
        self.rows = self.evaluator.rows_at(rows)
        self.outputs = outputs
        self.on: dict[Entry, np.ndarray] = {}
        self.gaps: list[Hashable] = []

    def overall(self, entries: list[Entry]) -> np.ndarray:
        """Shape (entries, outputs): H² of each feature with all the others."""
        *on_the_rest, self.own = self._evaluate(entries)
        left = [self.own - self.on[entry] - rest for entry, rest in zip(entries, on_the_rest)]
        return np.array([self._share(self._variance(one), self.own) for one in left])

    def pairwise(self, pairs: list[Entry]) -> tuple[np.ndarray, np.ndarray]:
        """H² and the strength of each pair, each of shape (pairs, outputs)."""
        self._evaluate(pairs)
        left = [self._variance(self.on[a, b] - self.on[a,] - self.on[b,]) for a, b in pairs]
        left = [np.where(self._is_rounding(variance), 0, variance) for variance in left]
        h2 = [self._share(variance, self.on[pair]) for variance, pair in zip(left, pairs)]
        return np.array(h2), np.sqrt(left)

    def table(self, entries: list[Entry], levels: list[str], **columns: np.ndarray) -> pd.DataFrame:
        """A line for each entry and output, from columns of shape (entries, outputs)."""
        keys = [tuple(one.name for one in entry) for entry in entries]
        if len(self.outputs) > 1:
            keys = [(*key, output.name) for key in keys for output in self.outputs.members]
            levels = [*levels, "output"]
        parts = [pd.Index(part, name=x, tupleize_cols=False) for part, x in zip(zip(*keys), levels)]
        index = parts[0] if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)
        return pd.DataFrame({name: values.ravel() for name, values in columns.items()}, index)

    def _evaluate(self, entries: list[Entry]) -> np.ndarray:
        """Store the partial dependence on each entry in `self.on`.

        Returns that on all other features, for each entry, and lastly the rows' own predictions.
        """
        sweeps, points = zip(*map(self._sweep, entries))
        sizes = [*(sweep.n_points for sweep in sweeps), 1]
        point_weights = np.concatenate([*(np.bincount(one, self.weights) for one in points), [1]])
        sweep_of_point = np.repeat(np.arange(len(sizes)), sizes)
        reducer = KeepMarginalMeans(self.outputs, self.weights, point_weights, sweep_of_point)
        by_point, by_row = self.evaluator.run(self.rows, [*sweeps, OWN_PREDICTION], reducer)
        for i, (entry, start) in enumerate(zip(entries, np.cumsum([0, *sizes]))):
            self.on[entry] = by_point[:, start + points[i]]
            is_gap = np.isnan(self.on[entry] + by_row[..., i] + by_row[..., -1])
            if is_gap[:, self.weights > 0].any():
                self.gaps += [feature.name for feature in entry]
        return np.moveaxis(by_row, -1, 0)

    def _sweep(self, entry: Entry) -> tuple[SweepValues, np.ndarray]:
        """The distinct values that the rows have, in order, and each row's point among them."""
        columns = {j: self.rows.column(j) for feature in entry for j in feature.columns}
        codes = np.column_stack([_codes(column) for column in columns.values()])
        if codes.shape[1] == 2:
            # Snake through strips of the plane, so that a tree's answer seldom changes on the way.
            strips = codes[:, 0] // np.sqrt(1 + codes[:, 0].max(initial=0)).astype(int)
            codes = np.column_stack([strips, codes[:, 1] * (1 - strips % 2 * 2), codes[:, 0]])
        _, examples, points = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        name = entry[0].name if len(entry) == 1 else tuple(one.name for one in entry)
        values = {j: column.values.take(examples) for j, column in columns.items()}
        return SweepValues(name, values), points.ravel()

    def _variance(self, values: np.ndarray) -> np.ndarray:
        """For each output, the weighted variance over the rows that have a prediction."""
        values = np.where(np.isnan(self.own), np.nan, values)[..., None]
        deviations = values - mean_curve(values, self.weights)[:, None]
        return mean_curve(deviations**2, self.weights)[:, 0]

    def _is_rounding(self, variance: np.ndarray) -> np.ndarray:
        """For each output, whether the model's arithmetic alone could make this variance."""
        size = np.nan_to_num(abs(self.own)).max(axis=1)
        return np.sqrt(variance) <= max(1e-13, self.outputs.quantity.epsilon / 4) * size

    def _share(self, variance: np.ndarray, of: np.ndarray) -> np.ndarray:
        """For each output, a variance as a share of that `of` some values."""
        whole = self._variance(of)
        share = np.divide(
            variance, whole, out=np.zeros(len(whole)), where=~self._is_rounding(whole)
        )
        return share.round(14)  # no interaction reads as 0


def _codes(column: Column) -> np.ndarray:
    """A number for each row, the same where the model sees the same value."""
    codes = column.factorize()[0]
    if column.values.dtype == object:  # encoders treat None and NaN as different levels
        return codes - np.array([value is None for value in column.values])
    return codes
