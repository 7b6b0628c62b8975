"""What a reader should know of any model: what matters, for whom, and how far to trust it."""

from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from sklearn_ice._analysis.subgroups import Subgroups
from sklearn_ice._audit import words
from sklearn_ice._audit.finding import Finding, Status
from sklearn_ice._audit.stats import FeatureStats, Key

_MINOR = 0.1  # of the largest effect: anything smaller is not worth a committee's time
_MARKED = 0.25  # of a feature's own effect, for a difference between rows or between models
_EXPLAINED_ENOUGH = 0.25  # of how the curves differ, for rules to be worth reading
_SUPPORTED_ENOUGH = 0.75


class FindingsBuilder:
    """`positions` are those in X of the rows that are covered. `aliases` rename features."""

    def __init__(
        self, stats: FeatureStats, positions: np.ndarray, aliases: Mapping[Hashable, str]
    ) -> None:
        self.stats, self.positions = stats, positions
        self.name = lambda feature: aliases.get(feature, str(feature))
        self.result = next(iter(stats.results.values()))  # for names and grids
        self.note = partial(Finding, of_rows=len(positions), status="note")
        self.effect = stats.largest("effect", "feature")
        self.least = _MINOR * max(self.effect.values())

    def findings(self) -> Iterator[Finding]:
        for model in self.stats.described_models:
            yield self._effects(model)
            yield from self._subgroups(model)
        yield from self._extrapolation()
        if len(self.stats.results) > 1:
            yield from self._disagreements()

    def _effects(self, model: Hashable) -> Finding:
        effects = self.stats.largest("effect", "feature", model)
        note = partial(self.note, check="effect", model=model, covers=self._covers_all(effects))
        first = next(iter(effects))
        if not effects[first]:
            return note(headline="No feature has a measurable effect on the prediction.")
        own = {key: line for key, line in self.stats.lines.items() if key[:2] == (model, first)}
        output = _ranked(own, "effect")[0].output
        quantity = words.quantity(self.result, output if len(own) == 1 else None)
        leading = [name for name in effects if effects[name] >= _MINOR * effects[first]][:3]
        sizes = words.series(
            f"{words.number(effects[name])} with {self.name(name)}" for name in leading
        )
        detail = f"A row's {quantity} typically moves up or down by {sizes}."
        idle = [self.name(x) for x in effects if not effects[x] and x not in self.stats.with_gaps]
        if idle:
            detail += f" {words.series(idle, 5)} {'has' if len(idle) == 1 else 'have'} no effect."
        headline = f"{words.series(map(self.name, leading))} {'matters' if len(leading) == 1 else 'matter'} most."
        return note(headline=headline, detail=detail, feature=first, output=output)

    def _subgroups(self, model: Hashable) -> list[Finding]:
        lines = {key: line for key, line in self.stats.lines.items() if key.model == model}
        bent = {k for k, x in lines.items() if x["additive_in_log_odds"] or x["additive_in_logs"]}
        straight = {key: line for key, line in lines.items() if key not in bent}
        return [self._uneven(key) for key in self._marked(straight, "heterogeneity")] or [
            self.note(
                check="subgroups",
                status=self._status_of_pass(self.effect),
                model=model,
                headline="No feature acts very differently on different rows.",
                detail="Curves differ mostly by the bend of the scale." if bent else "",
                covers=self._covers_all(self.effect),
            )
        ]

    def _uneven(self, key: Key) -> Finding:
        name, line, groups = key.feature, self.stats.lines[key], self.stats.subgroups.get(key)
        note = partial(self.note, check="subgroups", covers=self._covers(name), **key._asdict())
        partner = line["interacts_with"]
        detail = "" if partner is None else f"Its effect depends most on {self.name(partner)}."
        if groups and groups.rules and groups.explained >= _EXPLAINED_ENOUGH:
            odd, contrast = self._contrast(key, groups)
            rows = self.positions[groups.labels.to_numpy() == odd]
            return note(
                headline=f"The average curve of {self.name(name)} misleads for {self._share(rows)}.",
                detail=detail,
                particulars=contrast,
                covers=f"{self._covers(name)} {groups.caveat or ''}".strip(),
                rows=rows,
            )
        spread, effect = (words.number(line[x]) for x in ("heterogeneity", "effect"))
        detail += f" Of an effect of {effect}, rows typically differ by {spread}"
        detail += ", and no simple rule says for whom." if groups else "."
        return note(
            headline=f"{self.name(name)} acts differently from row to row.", detail=detail.strip()
        )

    def _contrast(self, key: Key, groups: Subgroups) -> tuple[int, str]:
        """The group furthest from the average, and a sentence that sets it against its opposite."""
        table, name = groups.table, key.feature
        # End to end says little of levels without an order, or of curves that turn back.
        is_by_change = self.result[name].axis.is_ordered and (
            np.ptp(table["change"]) >= 2 * np.ptp(table["effect"])
        )
        values = table["change" if is_by_change else "effect"].to_numpy()
        apart = values - values @ table["share"]
        odd = int(abs(apart).argmax())
        opposite = next(i for i in np.argsort(np.sign(apart[odd]) * apart) if i != odd)
        one, other = (
            f"by {words.number(values[i], signed=is_by_change)} for the "
            f"{words.counted(table['rows'][i], 'row')} where {words.rule(table['rule'][i])}"
            for i in (odd, opposite)
        )
        quantity = words.quantity(self.result, key.output)
        if is_by_change:
            opening = f"From the lowest {name} to the highest, the {quantity} changes"
        else:
            opening = f"{name} typically moves the {quantity} up or down"
        return odd, f"{opening} {one}; but {other}."

    def _extrapolation(self) -> list[Finding]:
        support, findings = self.stats.support, []
        covers = f"{self._covers_all(support)} This is an estimate."
        note = partial(self.note, check="extrapolation", covers=covers)
        for name, one in support.items():
            if one.share < _SUPPORTED_ENOUGH and self.effect[name] > self.least:
                rows = self._worst(1 - one.of_rows, 1 - _SUPPORTED_ENOUGH)
                headline = f"The curves of {self.name(name)} leave the data at {1 - one.share:.0%} of their points."
                detail = f"There, no similar row has such a value of {self.name(name)}, so the model extrapolates."
                detail += f" For {self._share(rows)} that is over a quarter of the curve."
                findings.append(note(feature=name, rows=rows, headline=headline, detail=detail))
        return findings or [
            note(
                status=self._status_of_pass(support),
                headline="The curves of the features that matter stay mostly within the data.",
                detail=f"For each, at least {_SUPPORTED_ENOUGH:.0%} of the points have values that "
                "similar rows take.",
            )
        ]

    def _disagreements(self) -> list[Finding]:
        lines = {key: one.line for key, one in self.stats.disagreements.items()}
        return [self._disagreement(key) for key in self._marked(lines, "disagreement")] or [
            self.note(
                check="disagreement",
                status=self._status_of_pass(self.effect),
                headline="The models' curves have much the same shapes.",
                detail="This does not compare their levels.",
                covers=self._covers_all(self.effect),
            )
        ]

    def _disagreement(self, key: Key) -> Finding:
        found = self.stats.disagreements[key]
        rows, where = (
            self._worst(found.of_rows, found.line["effect"] / 2),
            found.line["opposite_where"],
        )
        distance, effect = (words.number(found.line[x]) for x in ("disagreement", "effect"))
        models = f"{'Refits' if self.stats.are_refits else 'Models'} {words.series(found.between)}"
        return self.note(
            check="disagreement",
            rows=rows,
            headline=f"{models} disagree about {self.name(key.feature)}.",
            detail=f"Of an effect of {effect} on the {words.quantity(self.result, key.output)}, "
            f"they typically differ by {distance}, and by more than half for {self._share(rows)}.",
            particulars=f"The averages go opposite ways at {words.shortened(where)}."
            if where
            else "",
            covers=self._covers(key.feature),
            **key._asdict(),
        )

    def _marked(self, lines: dict[Key, dict[str, Any]], statistic: str) -> list[Key]:
        """The features for which a statistic is large, each with the output where it is largest."""
        found: dict[Hashable, Key] = {}
        for key in _ranked(lines, statistic):
            if lines[key][statistic] > max(self.least, _MARKED * lines[key]["effect"]):
                found.setdefault(key.feature, key)
        return list(found.values())

    def _covers(self, name: Hashable) -> str:
        return f"{self._covers_rows([name])} {words.grid_covered(self.result[name].axis)}"

    def _covers_all(self, features: Collection[Hashable]) -> str:
        n_features = len(list(self.result.sample.schema)) - len(self.result.skipped)
        which = words.all_of(n_features, "feature")
        if len(features) < n_features:
            is_by_effect = self.result.omitted or len(features) < len(self.effect)
            which = f"{len(features):,} of {n_features:,} features"
            which += ", chosen for their large effects" if is_by_effect else ""
        return f"{self._covers_rows(features)} Looks at {which}."

    def _covers_rows(self, features: Collection[Hashable]) -> str:
        text = words.rows_covered(len(self.positions), self.result.sample.n_given)
        text += words.outputs_omitted(self.result.scope.n_omitted_outputs)
        if self.stats.with_gaps.isdisjoint(features):
            return text
        return f"{text} Curves with gaps (NaN or infinite values) are partly left out."

    def _status_of_pass(self, features: Collection[Hashable]) -> Status:
        has_all = len(self.positions) == self.result.sample.n_given and not self.result.omitted
        has_all &= not self.result.scope.n_omitted_outputs
        missed = [x for x, size in self.effect.items() if x not in features and size > self.least]
        return "passed" if has_all and not missed and not self.stats.with_gaps else "partial"

    def _worst(self, sizes: np.ndarray, above: float) -> np.ndarray:
        order = np.argsort(-sizes, kind="stable")
        return self.positions[order[sizes[order] > above]]

    def _share(self, rows: np.ndarray) -> str:
        return words.share_of_rows(len(rows), len(self.positions))


def _ranked(lines: dict[Key, dict[str, Any]], statistic: str) -> list[Key]:
    return sorted(lines, key=lambda key: -np.nan_to_num(lines[key][statistic]))
