"""Try a model on a few rows, to see whether it answers row by row and always alike."""

from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from sklearn_ice._compute.rows import spread_out
from sklearn_ice._data import Table
from sklearn_ice._engines import TOLERANCE, Job, batch_size
from sklearn_ice._messages import warn
from sklearn_ice._model import Head, Predictor, final_adapter, parts
from sklearn_ice._model.identity import library_of

_FIRST_ROWS = 8
_FEWEST_ROWS = 64
_MOST_ROWS = 1_000
_SECONDS_A_CALL = 4  # at most, since neither the bar nor Ctrl-C can reach into a call
_N_REPEATS = 8  # before a difference is put down to the batch, and not to chance


@dataclass(eq=False)
class Probe:
    """A model's prediction for a few rows, and how the model must be asked."""

    predictor: Predictor
    table: Table
    rows: Table  # a few of it
    heads: list[Head]  # the prediction for those
    is_by_index: bool = True  # whether the model was shown their index
    is_random: bool | None = None  # unknown until an engine needs to call the model
    seconds_per_row: float = 0.0

    @classmethod
    def of(cls, predictor: Predictor, table: Table) -> "Probe":
        """Ask the model for a few rows of the table."""
        rows = table[probed_rows(table)]
        ask = replace(predictor, reads_index=True).heads
        try:
            return cls(predictor, table, rows, ask(rows.copy()))
        except Exception as error:
            error.add_note(
                f"Raised when the model was asked for {len(rows)} of the rows. It must answer row "
                "by row, which a forecaster of a series does not: pass a function of X that does."
            )
            raise

    @property
    def is_examined(self) -> bool:
        return self.is_random is not None

    def asking_by_index(self) -> Predictor:
        """A predictor that serves before `examine` has told whether the model needs an index."""
        return self.predictor if self.is_examined else replace(self.predictor, reads_index=True)

    def examine(self, job: Job) -> None:
        """Find out, once, how to ask the model. Raises if no way gives each row its own answer."""
        if self.is_examined:
            return
        self.predictor = replace(self.predictor, reads_index=self._reads_index())
        batch = self._batch(job)
        whole, is_row_wise, self.seconds_per_row = _try_in_pieces(self.predictor, batch)
        is_random = False
        if not is_row_wise:
            repeats = (self.predictor.predict(batch.copy()) for _ in range(_N_REPEATS))
            is_random = not all(_are_close(again, whole) for again in repeats)
            if not is_random:
                self.predictor = self._by_label(batch)
        self.is_random = is_random
        if is_random:
            warn(
                "The model's predictions differ between two identical calls, so the curves are "
                "noisy. It is random at prediction time (dropout with training=True, perhaps): "
                "turn that off, or pass a function that averages the same draws for every row."
            )

    def batch_size(self, like: Table) -> int:
        """Rows per call of the model, and fewer if it is slow."""
        size = batch_size(self.predictor.estimator, like)
        while size > _FEWEST_ROWS and size * self.seconds_per_row > _SECONDS_A_CALL:
            size //= 2
        return size

    def _reads_index(self) -> bool:
        """Whether the model needs the index of a frame to repeat its prediction."""

        def gives_the_same(reads_index: bool) -> bool:
            again = replace(self.predictor, reads_index=reads_index).predict(self.rows.copy())
            return agree(again, self.predictor.joined(self.heads), 0)

        if not (self.rows.has_index and self.is_by_index):
            return False
        with suppress(Exception):  # whatever a model raises when it misses its index
            if gives_the_same(False):
                return False
        return gives_the_same(True)

    def _batch(self, job: Job) -> Table:
        """Rows of X, at a small share of the job's cost. If there are few, cells of the job too."""
        size = np.clip(job.n_rows * job.starts[-1] // 50, _FEWEST_ROWS, _MOST_ROWS)
        rows = self.table[spread_out(len(self.table), size)]
        if len(rows) < _FIRST_ROWS:
            points = np.union1d(
                spread_out(job.starts[-1], _FEWEST_ROWS), [job.starts[:-1], job.starts[1:] - 1]
            )
            cells = rows.stacked_on([job.cells(rows, points % len(rows), points)])
            with suppress(Exception):  # the engine will meet it too, and name the feature
                self.predictor.predict(cells.copy())
                return cells
        return rows

    def _by_label(self, batch: Table) -> Predictor:
        """A predictor that matches the answers to the rows by label. Raises if that fails too."""
        model = self.predictor.estimator
        if _is_stock(model):
            return self.predictor  # only its rounding, or its ties, depend on the batch
        labelled = replace(self.predictor, matches_labels=True)
        with suppress(AttributeError, KeyError, ValueError):
            if _try_in_pieces(labelled, batch).is_row_wise:
                return labelled
        raise ValueError(
            "The model does not answer row by row: a row's prediction changes with the order of "
            "the rows, or with the others in its batch, so no row has a curve of its own. It may "
            "sort or group its answers, take lags, scale by the batch or use batch statistics. "
            "Pass a function that keeps the order of the rows, or compute such columns beforehand "
            f"and explain the rest of the model. {final_adapter(model).advice_on_mixing}".strip()
        )


def probed_rows(table: Table) -> np.ndarray:
    """The positions of the few rows of a probe."""
    return spread_out(len(table), _FIRST_ROWS)


class _Trial(NamedTuple):
    whole: np.ndarray  # the prediction for a batch
    is_row_wise: bool  # whether it gives the same when it is shuffled and split
    seconds_per_row: float  # without what any call costs


def _try_in_pieces(predictor: Predictor, batch: Table) -> _Trial:
    """Ask for a batch as it is, and then shuffled, in a small piece and a large one."""
    order = np.random.default_rng(0).permutation(len(batch))
    pieces = np.split(order, [max(2, len(batch) // 32)]) if len(batch) > 3 else [order[::-1]]
    answers = []
    times = [perf_counter()]
    for rows in [np.arange(len(batch)), *pieces]:
        answers.append(predictor.predict(batch[rows].copy()))
        times.append(perf_counter())
    whole, *others = answers
    is_row_wise = all(_are_close(one, whole[rows], whole) for one, rows in zip(others, pieces))
    seconds = np.diff(times)
    return _Trial(whole, is_row_wise, (min(seconds[[0, -1]]) - seconds[1]) / len(batch))


def _is_stock(model: Any) -> bool:
    """Whether this is all scikit-learn's own code, which answers row by row."""
    if isinstance(model, str):
        return True
    if library_of(type(model)) != "sklearn" or parts.is_patched(model):
        return False
    if parts.inner_model(model) is not None:
        return all(map(_is_stock, parts.steps_of(model)))
    holds_others = any(
        callable(value) or hasattr(value, "fit") or name.startswith("transformer")
        for name, value in model.get_params(deep=False).items()
        if value is not None and not isinstance(value, type)
    )
    return not (holds_others or parts.members_of(model))


def _are_close(found: np.ndarray, truth: np.ndarray, whole: np.ndarray | None = None) -> bool:
    """Whether they are equal up to single precision, in which a sum may depend on the batch."""
    if found.shape != truth.shape:
        return True  # which the evaluator reports
    whole = truth if whole is None else whole
    if all(map(_starts_with_complement, (found, whole))):  # whose rounding is that of the other
        found, truth, whole = found[:, 1:], truth[:, 1:], whole[:, 1:]
    epsilon = float(np.finfo(truth.dtype).eps)
    whole = np.nan_to_num(whole, posinf=0, neginf=0).astype(float)
    size = abs(truth) + np.quantile(abs(whole), 0.75, axis=0)
    with np.errstate(all="ignore"):
        # A level far from 0 must not hide a difference that matters beside the spread.
        margin = np.minimum(1e-4 * size, 0.01 * np.ptp(whole, axis=0) + 1e-6 * size)
        is_close = abs(found - truth) <= np.maximum(margin, 8 * epsilon * size)
    return bool((is_close | (found == truth) | (np.isnan(found) & np.isnan(truth))).all())


def _starts_with_complement(shares: np.ndarray) -> bool:
    """Whether the first of two columns is just 1 minus the second."""
    return shares.shape[1] == 2 and np.array_equal(shares[:, 0], 1 - shares[:, 1], equal_nan=True)


def agree(found: np.ndarray, truth: np.ndarray, tolerance: float) -> bool:
    """Whether two predictions are equal within a tolerance, relative to the largest of them."""
    tolerance = max(tolerance, TOLERANCE.get(truth.dtype, 0))
    size = abs(truth[np.isfinite(truth)]).max(initial=0)
    return found.shape == truth.shape and np.allclose(
        found, truth, rtol=0, atol=tolerance * size + 1e-13 * (size == 0), equal_nan=True
    )
